"""`rl bag info`: what a bag holds, and what of it can be learned from."""

import argparse
import json
from pathlib import Path
from typing import Any

from rl_bringup.arguments import user_path
from rl_core.contracts.errors import RobotLearningError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("bag", help="look into a bag")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    info = verbs.add_parser("info", help="list topics, episodes, and what cannot be used")
    info.add_argument("path", type=user_path, metavar="PATH", help="a bag's folder or file")
    info.add_argument("--json", action="store_true", help="print one JSON object")


def _survey(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Read a bag as training would, but only decode frames. Return figures, and lines to print."""
    from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
    from rl_core.runs.training.bag_reading import BagReader, ReadCounts, first_run, lacking
    from rl_core.storage.bags.bag import Bag

    def decode(_perceiver: object, moment: Any) -> None:
        moment.decode()

    bag = Bag(path)
    task = None
    reader = None
    missing = []
    try:
        task, recorded = first_run(bag)
        if task:
            setup = resolve(SetupRequest(task, weights=WeightsSource.FRESH, recorded=recorded))
            reader = BagReader(setup, decode)
    except RobotLearningError as error:
        missing.append(str(error))
    # Read to the end, which completes the counts. If `first_run` found no task, it has done so.
    if reader or missing:
        for _ in reader.transitions([bag]) if reader else bag.records():
            pass
    counts = reader.counts if reader else ReadCounts(notes=bag.faults)
    if not (counts.transitions or missing):
        missing += list(counts.dropped) or [lacking(bag)]
        counts.notes = [note for note in counts.notes if not note.endswith(missing[0])]
    figures = {
        "path": str(bag.path),
        "parts": len(bag.parts),
        "bytes": sum(part.stat().st_size for part in bag.parts),
        "messages": bag.counts.total(),
        "topics": {
            topic: {"type": kind, "messages": bag.counts[topic]}
            for topic, kind in sorted(bag.types.items())
        },
        "task": task,
        **counts.figures(),
        "missing": missing,
    }
    runs = [f"Run {run}: {len(keys)} episodes of {task}." for run, keys in counts.runs.items()]
    verdicts = [f"This bag cannot be trained on. {reason}" for reason in missing]
    return figures, [*runs, *counts.lines(), *verdicts]


def run(args: argparse.Namespace) -> int:
    from rich.table import Column, Table
    from rich.text import Text

    from rl_core.runs.display import plain_console, stdout_to_stderr

    with stdout_to_stderr():
        figures, lines = _survey(args.path)
    if args.json:
        print(json.dumps(figures))
        return 0
    console = plain_console()
    columns = Column("topic", overflow="fold"), Column("type", overflow="fold")
    table = Table(*columns, Column("messages", justify="right"), box=None)
    for topic, found in figures["topics"].items():
        table.add_row(Text(topic), Text(found["type"]), str(found["messages"]))
    size = f"{figures['parts']} files, {figures['bytes'] / 1e6:.1f} MB"
    console.print(f"{figures['path']}: {figures['messages']} messages in {size}", soft_wrap=True)
    console.print(table)
    console.print("\n".join(lines), soft_wrap=True)
    return 0
