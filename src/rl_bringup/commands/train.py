"""`rl train`: learn a task in simulation."""

import argparse
import math
import os
import time
from typing import Any

from rl_bringup.arguments import (
    add_run_arguments,
    named_path,
    paths_by_name,
    positive_number,
    user_path,
    whole_number,
)
from rl_core.contracts.errors import InputError
from rl_core.runs.threads import ONE_THREAD


def add_parser(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("train", help="learn a task in simulation")
    add_run_arguments(parser, "weights or a run folder to start from, with its config")
    add = parser.add_argument
    add("--minutes", type=positive_number, metavar="N", help="end this command within N minutes")
    add(
        "--steps",
        type=whole_number(1, 10**12),
        metavar="N",
        help="end once the run has learned from N transitions (default: train.steps)",
    )
    add(
        "--warm-start",
        dest="warm_starts",
        type=named_path,
        action="append",
        default=[],
        metavar="ROLE=PATH",
        help="start one network, such as grasp, from these weights or this run; repeatable",
    )
    add("--resume", action="store_true", help="go on with the run in --out, exactly")
    add("--replay", type=user_path, metavar="RUN", help="first learn from another run's episodes")


def run(args: argparse.Namespace) -> int:
    """Train."""
    started = time.monotonic()
    os.environ.update(ONE_THREAD)
    from rl_core.runs.folder import read_record
    from rl_core.runs.setup import resolve
    from rl_core.runs.training import Budget, train
    from rl_core.runs.warm_starts import check_same_sources
    from rl_core.runs.workers import default_workers
    from rl_core.storage.checkpoints import list_checkpoints
    from rl_core.storage.files import check_task

    if args.resume and args.out is None:
        raise InputError("--resume needs the run's folder. Add --out DIR.")
    warm_starts = paths_by_name("--warm-start", args.warm_starts)
    record = read_record(args.out) if args.resume else None
    if record is not None:
        check_task(args.out, record.task, args.task)
        for name in ("seed", "scene", "assets", "checkpoint", "replay"):
            if getattr(args, name) is None:
                setattr(args, name, getattr(record, name))
        check_same_sources(args.out, record.warm_starts, warm_starts)
        warm_starts = {role: origin.path for role, origin in record.warm_starts.items()}
        if list_checkpoints(args.out):
            args.checkpoint, warm_starts = None, {}  # they are in the run's own checkpoints by now
    setup = resolve(
        args.task,
        policy=args.policy,
        mode=args.mode,
        checkpoint=args.checkpoint,
        config=args.config,
        overrides=args.overrides + ([f"train.steps={args.steps}"] if args.steps else []),
        scene=args.scene,
        assets=args.assets,
        device=args.device,
        shipped=False,
        saved=record.config_layer() if record else None,
        warm_starts=warm_starts,
    )
    budget = Budget(
        steps=math.inf if args.minutes and not args.steps else setup.config.train.steps,
        seconds=60 * (args.minutes or math.inf),
    )
    return train(
        setup,
        out=args.out,
        seed=args.seed or 0,
        budget=budget,
        workers=args.workers or default_workers(),
        resume=args.resume,
        replay=args.replay,
        started=started,
    )
