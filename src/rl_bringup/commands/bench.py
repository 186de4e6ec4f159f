"""`rl bench`: measure the figures that the docs quote."""

import argparse
import json
import pkgutil
from importlib import import_module
from typing import Any

from rl_bringup import benchmarks
from rl_bringup.arguments import whole_number

_DEFAULT_EPISODES = 50


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("bench", help="measure speed or the simulator's fidelity")
    modules = pkgutil.iter_modules(benchmarks.__path__)
    names = [each.name for each in modules if not (each.ispkg or each.name.startswith("_"))]
    add = parser.add_argument
    add("name", choices=names, metavar="NAME", help=", ".join(names))
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: the benchmark's own")
    add("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    from rich.pretty import pprint

    benchmark = import_module(f"{benchmarks.__name__}.{args.name}")
    episodes = args.episodes or getattr(benchmark, "EPISODES", _DEFAULT_EPISODES)
    figures = {"ratios": {}, "episodes": episodes, **benchmark.measure(episodes)}
    text = json.dumps(figures, allow_nan=False)
    if args.json:
        print(text)
    else:
        pprint(json.loads(text, parse_float=lambda number: float(f"{float(number):.3g}")))
    return 0
