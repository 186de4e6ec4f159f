"""`rl train`: learn a task in simulation, or from bags."""

import argparse
import math
import os
import time
from contextlib import ExitStack
from pathlib import Path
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
    add(
        "--warm-start",
        dest="warm_starts",
        type=named_path,
        action="append",
        default=[],
        metavar="ROLE=PATH",
        help="start one network, such as grasp, from these weights or this run; repeatable",
    )
    add("--cluster", metavar="ADDRESS", help="collect on this Ray cluster: HOST:PORT, or auto")
    add("--resume", action="store_true", help="go on with the run in --out, exactly")
    add("--replay", type=user_path, metavar="RUN", help="first learn from another run's episodes")
    add(
        "--bag",
        dest="bags",
        type=user_path,
        action="extend",
        nargs="+",
        default=[],
        metavar="PATH",
        help="learn from these bags, with no simulator; --replay is then mixed in",
    )
    add(
        "--log",
        dest="logs",
        type=user_path,
        action="extend",
        nargs="+",
        default=[],
        metavar="DIR",
        help="as --bag, for other folders: VPG's and MORE's logs in push_grasp, pictures in pixels",
    )


def _open_bags(args: argparse.Namespace) -> tuple[list[Any], Any]:
    """Return the bags, and the settings of the first run in them."""
    from rl_core.runs.training.bag_reading import first_run
    from rl_core.storage.bags.bag import Bag
    from rl_core.storage.files import check_task

    if args.scene or args.assets:
        raise InputError("--bag uses no simulator. Leave out --scene and --assets.")
    bags = [Bag(path) for path in args.bags]
    for bag in bags:
        task, layer = first_run(bag)
        check_task(bag.path, task or args.task, args.task)
        if layer:
            return bags, layer
    return bags, None


def _offline_layer(args: argparse.Namespace) -> Any:
    from rl_core.capabilities import HasOfflineSettings
    from rl_core.config.layers import Layer
    from rl_core.contracts.registry import find_task

    task = find_task(args.task)
    if (args.bags or args.logs) and isinstance(task, HasOfflineSettings):
        return Layer("The settings for training from bags", task.offline_settings)
    return None


def run(args: argparse.Namespace) -> int:
    """Train."""
    started = time.monotonic()
    os.environ.update(ONE_THREAD)
    from rl_bringup.rigs import find_rig
    from rl_core.capabilities import reads_camera_bags
    from rl_core.contracts.registry import find_task
    from rl_core.runs.collection.worker_pool import default_workers
    from rl_core.runs.folder import read_record
    from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
    from rl_core.runs.training.bag_import import DRAFT_FOLDER
    from rl_core.runs.training.off_policy import Budget, train
    from rl_core.runs.training.offline import train_offline
    from rl_core.runs.warm_starts import check_same_sources
    from rl_core.storage.checkpoints import list_checkpoints
    from rl_core.storage.files import check_task
    from rl_core.storage.replay import REPLAY_FOLDER

    if args.resume and args.out is None:
        raise InputError("--resume needs the run's folder. Add --out DIR.")
    if args.logs and (args.bags or args.scene or args.assets):
        raise InputError(
            "--log is the only source of a run. Leave out --bag, --scene and --assets."
        )
    warm_starts = paths_by_name("--warm-start", args.warm_starts)
    record = read_record(args.out) if args.resume else None
    if record is not None:
        check_task(args.out, record.task, args.task)
        for name in ("seed", "scene", "assets", "checkpoint", "replay"):
            if getattr(args, name) is None:
                setattr(args, name, getattr(record, name))
        if (args.bags or args.logs) and not record.bags:
            option = "--bag" if args.bags else "--log"
            raise InputError(f"The run in {args.out} learns in simulation. Leave out {option}.")
        # Once they are its replay, the run no longer needs its bags.
        imported = (args.out / REPLAY_FOLDER).is_dir() and not all(map(Path.exists, record.bags))
        sources = [] if imported else record.bags
        if record.pinned.get("source") == "logs":
            args.logs = args.logs or sources
        else:
            args.bags = args.bags or sources
        check_same_sources(args.out, record.warm_starts, warm_starts)
        warm_starts = {role: origin.path for role, origin in record.warm_starts.items()}
        if list_checkpoints(args.out):
            args.checkpoint = None  # they are in the run's own checkpoints by now
            warm_starts = {}  # they are in the run's own checkpoints by now
    elif args.resume and not (args.bags or args.logs) and (args.out / DRAFT_FOLDER).is_dir():
        raise InputError(f"The run in {args.out} ended while it read its bags. Give --bag again.")
    bags, recorded = _open_bags(args) if args.bags else ([], None)
    if bags and not recorded and reads_camera_bags(find_task(args.task)):
        args.logs = args.bags
        bags = []
    setup = resolve(
        SetupRequest(
            args.task,
            policy=args.policy,
            mode=args.mode,
            checkpoint=args.checkpoint,
            config=args.config,
            overrides=args.overrides + ([f"train.steps={args.steps}"] if args.steps else []),
            scene=args.scene,
            assets=args.assets,
            device=args.device,
            weights=WeightsSource.FRESH,
            saved=record.config_layer() if record else _offline_layer(args),
            warm_starts=warm_starts,
            rig=find_rig(args.rig) if args.rig else None,
            recorded=None if record else recorded,
        )
    )
    offline = bool(bags or args.logs or (record and record.bags))
    unlimited = (args.minutes or offline) and not args.steps
    options = {
        "out": args.out,
        "seed": args.seed or 0,
        "budget": Budget(
            steps=math.inf if unlimited else setup.config.train.steps,
            seconds=60 * (args.minutes or math.inf),
        ),
        "resume": args.resume,
        "replay": args.replay,
        "started": started,
    }
    if offline and args.cluster:
        raise InputError("Bags and logs need no workers. Leave out --cluster.")
    if offline:
        return train_offline(setup, bags, logs=args.logs, **options)
    with ExitStack() as stack:
        workers = threads = args.workers or default_workers()
        if args.cluster:
            from rl_core.runs.collection.cluster import Cluster

            cluster = stack.enter_context(Cluster(args.cluster))
            workers = args.workers or cluster.room
            threads = default_workers()
            if workers > cluster.room:
                raise InputError(f"The cluster has room for {cluster.room} workers. Give no more.")
            options["elsewhere"] = cluster.start_worker
        if setup.kind.on_policy:
            from rl_core.runs.training.on_policy import train_on_policy  # it imports PyTorch

            workers = workers if args.cluster else 1
            return train_on_policy(setup, threads=threads, workers=workers, **options)
        return train(setup, workers=workers, **options)
