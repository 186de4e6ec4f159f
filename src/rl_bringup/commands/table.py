"""`rl table`: every policy of a task on every split, on the same scenes."""

import argparse
import json
import os
from typing import Any

from rl_bringup.arguments import add_task_arguments, named_path, paths_by_name, whole_number
from rl_core.contracts.errors import InputError
from rl_core.runs.threads import ONE_THREAD


def add_parser(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("table", help="score every policy on every split")
    add_task_arguments(parser)
    add = parser.add_argument
    add("--policies", nargs="+", action="extend", metavar="P", help="default: all of the task's")
    add("--splits", nargs="+", action="extend", metavar="S", help="default: all of the task's")
    add(
        "--checkpoint",
        dest="checkpoints",
        type=named_path,
        action="append",
        default=[],
        metavar="POLICY=PATH",
        help="weights or a run folder in place of a policy's shipped weights; repeatable",
    )
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: 200")
    add("--validation", action="store_true", help="play validation scenes, to tune on")
    add("--json", action="store_true", help="print one JSON object, not Markdown")


def run(args: argparse.Namespace) -> int:
    """Play what the folder lacks, and print its table."""
    os.environ.update(ONE_THREAD)
    from dataclasses import replace

    from rl_core.contracts.data import Stream
    from rl_core.contracts.registry import policy_names
    from rl_core.runs.collection.worker_pool import default_workers
    from rl_core.runs.display import stdout_to_stderr
    from rl_core.runs.evaluation.sweep import SweepPlan, make_table
    from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
    from rl_core.runs.rig_check import check_rig

    request = SetupRequest(
        args.task,
        mode=args.mode,
        config=args.config,
        overrides=args.overrides,
        scene=args.scene,
        assets=args.assets,
        device=args.device,
    )
    stream = Stream.VALIDATION if args.validation else Stream.TEST
    with stdout_to_stderr():
        base = resolve(replace(request, weights=WeightsSource.FRESH))
        check_rig(base, None)
        names = args.policies or policy_names(args.task)
        checkpoints = paths_by_name("--checkpoint", args.checkpoints)
        if unused := [name for name in checkpoints if name not in names]:
            raise InputError(
                f"--checkpoint names {unused[0]!r}. Name one of the policies: {', '.join(names)}."
            )
        # A user's scene replaces the splits, which would all be the same.
        splits = args.splits or ([None] if args.scene else base.task.splits)
        shipped = replace(request, weights=WeightsSource.AS_SHIPPED)
        plan = SweepPlan(
            base,
            {p: resolve(replace(shipped, policy=p, checkpoint=checkpoints.get(p))) for p in names},
            list(dict.fromkeys(map(base.split, splits))),
            base.episodes(args.episodes, stream),
            args.seed or 0,
            stream,
        )
        results, status = make_table(plan, out=args.out, workers=args.workers or default_workers())
    if args.json:
        print(json.dumps(results.summary() | {"out": str(results.folder)}, allow_nan=False))
    elif results.cells:
        print(results.markdown(), end="")
    return status
