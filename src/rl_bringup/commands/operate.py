"""`rl operate`: enable, supervise and stop a running robot."""

import argparse
import os
from typing import Any

from rl_bringup.graphs import WORKCELL_NAMESPACE, GraphNode, checked_namespace, domain_id
from rl_nodes.common.parameters import Value


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("operate", help="enable, supervise and stop a running robot")
    parser.add_argument(
        "answer",
        nargs="*",
        help="send only this: stop, enable, approve, reject, or an action (default: converse)",
    )
    parser.add_argument("--namespace", default="", metavar="NAME", help="as the launch argument")


def run(args: argparse.Namespace) -> int:
    """Become the console."""
    from rl_bringup.supervisor import command_line
    from rl_core.control.action_text import answer_word

    domain_id()
    namespace = f"{checked_namespace(args.namespace)}/{WORKCELL_NAMESPACE}".strip("/")
    answer = " ".join(" ".join(args.answer).split())
    parameters: dict[str, Value] = {
        "answer": answer,
        "timeout": 10.0 if answer_word(answer) == "stop" else 600.0,
    }
    command = command_line(GraphNode("operator_console", parameters), namespace)
    os.execv(command[0], command)
