"""`rl bench`: measure the figures that the docs quote."""

import argparse
import json
import os
import pkgutil
from importlib import import_module
from typing import Any

from rl_bringup import benchmarks
from rl_bringup.arguments import whole_number
from rl_core.runs.threads import ONE_THREAD


def add_parser(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("bench", help="measure speed or the simulator's fidelity")
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    add = parser.add_argument
    add("name", choices=names, metavar="NAME", help=", ".join(names))
    add("--episodes", type=whole_number(1, 10**6), default=50, metavar="N", help="default: 50")
    add("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    """Run one benchmark."""
    os.environ.update(ONE_THREAD)
    from rich.pretty import pprint

    measured = import_module(f"{benchmarks.__name__}.{args.name}").measure(args.episodes)
    text = json.dumps({"ratios": {}, **measured, "episodes": args.episodes}, allow_nan=False)
    if args.json:
        print(text)
    else:
        pprint(json.loads(text, parse_float=lambda number: float(f"{float(number):.3g}")))
    return 0
