"""`rl compare`: paired differences between runs on the same scenes."""

import argparse
import json
from pathlib import Path
from typing import Any

from rl_bringup.arguments import user_path


def add_parser(subparsers: Any) -> None:
    """Declare the command."""
    parser = subparsers.add_parser("compare", help="compare evaluations, scene by scene")
    add = parser.add_argument
    add("first", type=user_path, metavar="RUN", help="the folder of an eval or a launch")
    add("others", type=user_path, nargs="+", metavar="RUN", help="runs to subtract from the first")
    add("--json", action="store_true", help="print one JSON object")


def _settings(first: Path, other: Path) -> dict[str, tuple[Any, Any]] | None:
    """Return both values of each setting that differs, or None if a run has no record."""
    from rl_core.contracts.config_files import differing_settings
    from rl_core.runs.folder import read_record

    a, b = read_record(first), read_record(other)
    return differing_settings(a.config, b.config) if a and b else None


def run(args: argparse.Namespace) -> int:
    """Print the first run minus each of the others."""
    from rich.table import Column, Table

    from rl_core.runs.display import format_estimate, plain_console
    from rl_core.runs.scores import paired_differences, read_scores, summarise

    scores = {str(path): read_scores(path) for path in (args.first, *args.others)}
    first, others = str(args.first), [str(path) for path in args.others]
    differences = {other: paired_differences(scores[first], scores[other]) for other in others}
    metrics = {name: summarise(rows) for name, rows in scores.items()}
    episodes = len(scores[first])
    settings = {str(path): _settings(args.first, path) for path in args.others}
    if args.json:
        result = {"runs": metrics, "differences": differences, "settings": settings}
        print(json.dumps({"episodes": episodes, **result}))
        return 0
    console = plain_console()
    for other in others:
        table = Table(
            Column("metric", overflow="fold"),
            *(Column(name, justify="right", overflow="fold") for name in (first, other)),
            Column("difference", justify="right", no_wrap=True),
            caption=f"mean ± 95% over {episodes} scenes; * the paired interval excludes zero",
        )
        for name, difference in differences[other].items():
            mean, ci95 = difference["mean"], difference["ci95"]
            clear = mean is not None and ci95 is not None and abs(mean) > ci95
            means = [format_estimate(metrics[run][name]) for run in (first, other)]
            table.add_row(name, *means, format_estimate(difference, "+") + (" *" if clear else ""))
        console.print(table)
        if (changed := settings[other]) is None:
            console.print("The settings were not compared: a folder has no run.json.")
        elif changed:
            headings = ("setting that differs", first, other)
            table = Table(*(Column(name, overflow="fold") for name in headings))
            for key, values in changed.items():
                table.add_row(key, *(json.dumps(value, ensure_ascii=False) for value in values))
            console.print(table)
    return 0
