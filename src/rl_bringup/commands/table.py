"""`rl table`: a sweep of every policy of a task over every split, on the same scenes."""

import argparse
import json
from dataclasses import replace
from typing import Any

from rl_bringup.arguments import NamedPaths, add_task_arguments, setup_request, whole_number
from rl_core.contracts.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("table", help="score every policy on every split")
    add_task_arguments(parser)
    add = parser.add_argument
    add("--policies", nargs="+", action="extend", metavar="P", help="default: all of the task's")
    add("--splits", nargs="+", action="extend", metavar="S", help="default: all of the task's")
    text = "weights or a run folder in place of a policy's shipped weights; repeatable"
    add("--checkpoint", dest="weights", action=NamedPaths, metavar="POLICY=PATH", help=text)
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: 200")
    add("--validation", action="store_true", help="play validation scenes, to tune on")
    add("--json", action="store_true", help="print one JSON object, not Markdown")


def run(args: argparse.Namespace) -> int:
    """Play what the folder lacks, and print its table."""
    from rl_core.contracts.data import Stream
    from rl_core.contracts.registry import policy_names
    from rl_core.runs.display import stdout_to_stderr
    from rl_core.runs.evaluation.sweep import SweepPlan, run_sweep
    from rl_core.runs.resolution import WeightsSource, resolve
    from rl_core.runs.rigs.check import check_rig

    request = setup_request(args)
    stream = Stream.VALIDATION if args.validation else Stream.TEST
    with stdout_to_stderr():
        base = resolve(replace(request, weights=WeightsSource.FRESH))
        check_rig(base)
        names = args.policies or policy_names(args.task)
        checkpoints = args.weights or {}
        if unused := [name for name in checkpoints if name not in names]:
            raise InputError(
                f"--checkpoint names {unused[0]!r}. Name one of the policies: {', '.join(names)}."
            )
        # A user's scene replaces the splits, which would all be the same.
        splits = args.splits or ([None] if args.scene else base.task.splits)
        shipped = replace(request, weights=WeightsSource.AS_SHIPPED)
        policies = {
            name: resolve(replace(shipped, policy=name, checkpoint=checkpoints.get(name)))
            for name in names
        }
        plan = SweepPlan(
            base,
            policies,
            splits=list(dict.fromkeys(map(base.split, splits))),
            episodes=base.episodes(args.episodes, stream),
            seed=args.seed or 0,
            stream=stream,
        )
        results, status = run_sweep(plan, out=args.out, workers=args.workers)
    if args.json:
        print(json.dumps(results.summary() | {"out": str(results.folder)}, allow_nan=False))
    elif results.entries:
        print(results.markdown(), end="")
    return status
