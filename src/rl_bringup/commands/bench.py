"""`rl bench`: measure the figures that the docs quote."""

import argparse
import json
import pkgutil
from importlib import import_module
from typing import Any

from rl_bringup import benchmarks
from rl_bringup.arguments import list_adder, user_path, whole_number
from rl_core.contracts.errors import InputError

_DEFAULT_EPISODES = 50


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("bench", help="measure speed or the simulator's fidelity")
    modules = pkgutil.iter_modules(benchmarks.__path__)
    names = [each.name for each in modules if not (each.ispkg or each.name.startswith("_"))]
    add = parser.add_argument
    add("name", choices=names, metavar="NAME", help=", ".join(names))
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: the benchmark's own")
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--frames", type=user_path, metavar="DIR", help="for real_frames: the pictures to score")
    add("--policy", metavar="P", help="with --frames: one of the cloth policies")
    add("--checkpoint", type=user_path, metavar="PATH", help="with --frames: its weights")
    list_adder(parser)("--set", metavar="KEY=VALUE", help="with --frames: its settings")


def run(args: argparse.Namespace) -> int:
    from rich.pretty import pprint

    benchmark = import_module(f"{benchmarks.__name__}.{args.name}")
    episodes = args.episodes or getattr(benchmark, "EPISODES", _DEFAULT_EPISODES)
    takes_frames = hasattr(benchmark, "measure_frames")
    if takes_frames and not args.frames:
        raise InputError(f"The benchmark {args.name} scores your pictures. Give --frames DIR.")
    if not takes_frames and (args.frames or args.policy or args.checkpoint or args.set):
        raise InputError(f"The benchmark {args.name} takes only --episodes and --json.")
    found = (
        benchmark.measure_frames(episodes, args) if takes_frames else benchmark.measure(episodes)
    )
    figures = {"ratios": {}, "episodes": episodes, **found}
    text = json.dumps(figures, allow_nan=False)
    if args.json:
        print(text)
    elif takes_frames:
        print(benchmark.describe(figures))
    else:
        pprint(json.loads(text, parse_float=lambda number: float(f"{float(number):.3g}")))
    return 0
