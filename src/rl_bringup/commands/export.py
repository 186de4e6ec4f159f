"""`rl export`: make a small weights file to ship."""

import argparse
import json
from typing import Any

from rl_bringup.arguments import user_path


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("export", help="write float16 weights with a card")
    add = parser.add_argument
    add("run", type=user_path, metavar="RUN", help="a training run's folder, or one checkpoint")
    add("--out", type=user_path, required=True, metavar="FILE", help="a new .safetensors file")
    add(
        "--eval", type=user_path, metavar="RUN", help="an evaluation of these weights, for the card"
    )


def run(args: argparse.Namespace) -> int:
    """Export, and print the card."""
    from rl_core.runs.training.export import export_weights

    print(json.dumps(export_weights(args.run, args.out, args.eval), indent=2))
    return 0
