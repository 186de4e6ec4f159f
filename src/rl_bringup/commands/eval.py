"""`rl eval`: score a policy on scenes that training never sees."""

import argparse
import json
from typing import Any

from rl_bringup.arguments import add_run_arguments, run_options, whole_number


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("eval", help="score a policy on unseen scenes")
    add_run_arguments(parser, "weights or a run folder, with its config (default: the shipped)")
    add = parser.add_argument
    add("--split", metavar="S", help="the kind of scenes (default: the task's own choice)")
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: 200")
    add("--validation", action="store_true", help="play validation scenes, to tune on")
    add("--json", action="store_true", help="print the summary as one JSON object")


def run(args: argparse.Namespace) -> int:
    from rl_core.library.runs import RunInterrupted, evaluate
    from rl_core.runs.display import metrics_table, plain_console, stdout_to_stderr

    try:
        with stdout_to_stderr():
            result = evaluate(
                args.task,
                split=args.split,
                episodes=args.episodes,
                seed=args.seed or 0,
                stream="validation" if args.validation else "test",
                **run_options(args),
            )
    except RunInterrupted as interruption:
        result = interruption.result
    if args.json:
        print(json.dumps(result.summary | {"out": str(result.folder)}, allow_nan=False))
    elif result.summary["episodes"]:
        plain_console().print(metrics_table(result.summary))
    return result.exit_status
