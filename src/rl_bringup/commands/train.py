"""`rl train`: learn a task in simulation, or from bags."""

import argparse
import math
import time
from dataclasses import replace
from typing import Any

from rl_bringup.arguments import (
    NamedPaths,
    add_run_arguments,
    list_adder,
    positive_number,
    setup_request,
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
    started = time.monotonic()  # the imports count against --minutes
    from rl_core.runs.training.train import train
    from rl_core.runs.training.trainer import Budget, TrainOptions

    options = TrainOptions(
        out=args.out,
        seed=args.seed,
        budget=Budget(steps=args.steps or math.inf, seconds=60 * (args.minutes or math.inf)),
        resume=args.resume,
        replay=args.replay,
        bags=args.bags,
        logs=args.logs,
        workers=args.workers,
        cluster=args.cluster,
        started=started,
    )
    return train(replace(setup_request(args), warm_starts=args.warm_start), options).exit_status
