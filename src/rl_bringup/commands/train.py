"""`rl train`: learn a task in simulation, or from bags."""

import argparse
from typing import Any

from rl_bringup.arguments import (
    NamedPaths,
    add_run_arguments,
    list_adder,
    positive_number,
    run_options,
    user_path,
    whole_number,
)


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("train", help="learn a task in simulation, or from bags")
    add_run_arguments(parser, "weights or a run folder to start from, with its config")
    add = parser.add_argument
    add("--minutes", type=positive_number, metavar="N", help="end this command within N minutes")
    add(
        "--steps",
        type=whole_number(1, 10**12),
        metavar="N",
        help="end once the run has learned from N transitions (default: train.steps)",
    )
    text = "start one network, such as grasp, from these weights or this run; repeatable"
    add("--warm-start", action=NamedPaths, default={}, metavar="ROLE=PATH", help=text)
    add("--cluster", metavar="ADDRESS", help="collect on this Ray cluster: HOST:PORT, or auto")
    add("--resume", action="store_true", help="go on with the run in --out, exactly")
    add("--replay", type=user_path, metavar="RUN", help="first learn from another run's episodes")
    add_list = list_adder(parser)
    text = "learn from these bags, with no simulator; --replay is then mixed in"
    add_list("--bag", dest="bags", type=user_path, metavar="PATH", help=text)
    text = "as --bag, for other folders: VPG's and MORE's logs in push_grasp, pictures in pixels"
    add_list("--log", dest="logs", type=user_path, metavar="DIR", help=text)


def run(args: argparse.Namespace) -> int:
    from rl_core.library.runs import RunInterrupted, train

    try:
        train(
            args.task,
            warm_starts=args.warm_start,
            steps=args.steps,
            minutes=args.minutes,
            seed=args.seed,
            resume=args.resume,
            replay=args.replay,
            bags=args.bags,
            logs=args.logs,
            cluster=args.cluster,
            **run_options(args),
        )
    except RunInterrupted as interruption:
        return interruption.result.exit_status
    return 0
