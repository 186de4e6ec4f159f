"""`rl console`: watch and operate a running graph from a browser."""

import argparse
import os
from typing import Any

from rl_bringup.graphs import CONSOLE, GraphNode, checked_namespace, domain_id
from rl_core.contracts.errors import InputError
from rl_nodes.common.parameters import PARAMETERS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("console", help="watch and operate a graph from a browser")
    add = parser.add_argument
    add("--namespace", default="", metavar="NAME", help="as the launch argument")
    host = PARAMETERS["console_host"].default
    add("--host", default=host, metavar="ADDRESS", help=f"to listen at (default: {host})")
    add("--port", type=int, default=0, metavar="N", help="default: the first free one from 8765")


def run(args: argparse.Namespace) -> int:
    """Become the console."""
    from rl_bringup.supervisor import command_line
    from rl_nodes.web.port import listen

    domain_id()
    namespace = checked_namespace(args.namespace)
    if not 0 <= args.port <= 65535:
        raise InputError(f"--port {args.port} is no port. Give one from 1024 to 65535.")
    listen(args.host, args.port).close()
    node = GraphNode(CONSOLE, {"console_host": args.host, "console_port": args.port})
    command = command_line(node, namespace)
    os.execv(command[0], command)
