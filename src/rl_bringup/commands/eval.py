"""`rl eval`: score a policy on scenes that training never sees."""

import argparse
import json
import os
from typing import Any

from rl_bringup.arguments import add_run_arguments, whole_number
from rl_core.runs.threads import ONE_THREAD


def add_parser(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("eval", help="score a policy on unseen scenes")
    add_run_arguments(parser, "weights or a run folder, with its config (default: the shipped)")
    add = parser.add_argument
    add("--split", metavar="S", help="the kind of scenes (default: the task's own choice)")
    add("--episodes", type=whole_number(1, 10**6), metavar="N", help="default: 200")
    add("--validation", action="store_true", help="play validation scenes, to tune on")
    add("--json", action="store_true", help="print the summary as one JSON object")


def run(args: argparse.Namespace) -> int:
    """Evaluate."""
    os.environ.update(ONE_THREAD)
    from rl_bringup.rigs import find_rig
    from rl_core.contracts.data import Stream
    from rl_core.runs.collection.worker_pool import default_workers
    from rl_core.runs.display import metrics_table, plain_console, stdout_to_stderr
    from rl_core.runs.evaluation.evaluate import evaluate
    from rl_core.runs.resolution import SetupRequest, resolve
    from rl_core.runs.rig_check import check_rig

    stream = Stream.VALIDATION if args.validation else Stream.TEST
    rig = find_rig(args.rig) if args.rig else None
    with stdout_to_stderr():
        setup = resolve(
            SetupRequest(
                args.task,
                policy=args.policy,
                mode=args.mode,
                checkpoint=args.checkpoint,
                config=args.config,
                overrides=args.overrides,
                scene=args.scene,
                assets=args.assets,
                device=args.device,
                rig=rig,
            )
        )
        check_rig(setup, rig)
        summary, status = evaluate(
            setup,
            out=args.out,
            split=args.split,
            episodes=setup.episodes(args.episodes, stream),
            seed=args.seed or 0,
            workers=args.workers or default_workers(),
            stream=stream,
        )
    if args.json:
        print(json.dumps(summary, allow_nan=False))
    elif summary["episodes"]:
        plain_console().print(metrics_table(summary))
    return status
