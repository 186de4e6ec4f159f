"""`rl starts`: save start states as a set that others can play."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rl_bringup.arguments import (
    MAX_SEED,
    add_scene_arguments,
    setup_request,
    user_path,
    whole_number,
)
from rl_core.contracts.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("starts", help="save start states, to play with --scene")
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--out", type=user_path, required=True, metavar="FILE", help="a new .h5 file")
    add("--split", metavar="S", help="the kind of scenes (default: that of `rl eval`)")
    add("--episodes", type=whole_number(1, 10**6), default=200, metavar="N", help="default: 200")
    add("--seed", type=whole_number(0, MAX_SEED), default=0, metavar="K", help="default: 0")
    add("--validation", action="store_true", help="save validation starts, to tune on")


def run(args: argparse.Namespace) -> int:
    """Draw the starts that `rl eval` would, and save them."""
    from rl_core.capabilities import SavesStarts
    from rl_core.contracts.data import Arrays, Stream
    from rl_core.runs.display import Display
    from rl_core.runs.folder import source_commit
    from rl_core.runs.resolution import WeightsSource, resolve
    from rl_core.storage.start_sets import MAX_STARTS, Origin, is_start_set, write_start_set

    if args.episodes > MAX_STARTS:
        raise InputError(f"A set holds up to {MAX_STARTS} starts. Save several, by their --seed.")
    if args.scene and is_start_set(args.scene):
        raise InputError(f"{args.scene} is a set of starts already. Play it with `rl eval`.")
    setup = resolve(replace(setup_request(args), weights=WeightsSource.FRESH))
    if not isinstance(setup.task, SavesStarts):
        raise InputError(f"The {args.task} task cannot save its starts. Share the --seed instead.")
    origin = Origin(
        task=args.task,
        stream=Stream.VALIDATION if args.validation else Stream.TEST,
        split=setup.split(args.split),
        seed=args.seed,
        scene=args.scene.name if args.scene else None,
        commit=source_commit(),
    )
    draw = setup.task.make_starts(setup.files)
    with Display(f"starts {args.task}") as display:

        def starts() -> Iterator[Arrays]:
            for index in range(args.episodes):
                display.show_step(f"start {index}")
                yield draw(origin.key(index))
                display.show_fraction((index + 1) / args.episodes)

        write_start_set(args.out, origin, starts())
        display.log(f"Saved {args.episodes} {origin.stream.value} starts in {args.out}")
    return 0
