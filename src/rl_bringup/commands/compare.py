"""`rl compare`: paired differences between runs on the same scenes, and curves over runs."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from rl_bringup.arguments import user_path
from rl_core.contracts.errors import InputError
from rl_core.storage.files import write_atomically


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("compare", help="compare evaluations, or training runs")
    add = parser.add_argument
    add("first", type=user_path, metavar="RUN", help="the folder of an eval, launch or training")
    add("others", type=user_path, nargs="+", metavar="RUN", help="runs to subtract from the first")
    add("--plot", type=user_path, metavar="FILE", help="draw the runs' curves into this .png file")
    add("--json", action="store_true", help="print one JSON object")


def _settings(args: argparse.Namespace) -> dict[str, dict[str, tuple[Any, Any]] | None]:
    """Return by run both values of each setting that differs, or None if a record is missing."""
    from rl_core.config.layers import differing_settings
    from rl_core.runs.folder import read_record

    first = read_record(args.first)
    others = {str(path): read_record(path) for path in args.others}
    return {
        run: differing_settings(first.config, other.config) if first and other else None
        for run, other in others.items()
    }


def run(args: argparse.Namespace) -> int:
    """Compare runs of one kind."""
    from rl_core.runs.reporting.curves import is_training

    if args.plot and args.plot.suffix.lower() != ".png":
        raise InputError(f"The plot is a PNG picture, which {args.plot} is not. End it in .png.")
    runs = [args.first, *args.others]
    training = [path for path in runs if is_training(path)]
    if len(training) == len(runs):
        _compare_training(args)
    elif training:
        other = next(path for path in runs if path not in training)
        raise InputError(
            f"{training[0]} is a training run and {other} is not. Give runs of one kind."
        )
    else:
        _compare_scores(args)
    return 0


def _compare_training(args: argparse.Namespace) -> None:
    """Print where each run's curves end."""
    from rich.table import Column, Table

    from rl_core.runs.display import plain_console
    from rl_core.runs.reporting.curves import learning_curves

    metric, runs = learning_curves([args.first, *args.others])
    if args.plot:
        from rl_core.runs.reporting.plots import plot_learning_curves

        write_atomically(args.plot, plot_learning_curves(runs, metric))
    if args.json:
        curves = {run: {k: asdict(curve) for k, curve in runs[run].items()} for run in runs}
        print(json.dumps({"metric": metric, "curves": curves, "settings": _settings(args)}))
        return
    table = Table(
        Column("run", overflow="fold"),
        *(Column(name, justify="right") for name in ("samples", "minutes", "exploring", "greedy")),
        caption=f"the newest {metric}" + ("" if args.plot else "; --plot FILE draws the curves"),
    )
    for name, groups in runs.items():
        last = [f"{curve.values[-1]:.3f}" if curve.values else "–" for curve in groups.values()]
        train = groups["train"]
        table.add_row(name, str(train.samples[-1]), f"{train.minutes[-1]:.1f}", *last)
    plain_console().print(table)


def _compare_scores(args: argparse.Namespace) -> None:
    """Print the first run minus each of the others."""
    from rich.table import Column, Table

    from rl_core.runs.display import format_difference, format_estimate, plain_console
    from rl_core.runs.reporting.curves import shared_curve
    from rl_core.runs.reporting.scores import paired_differences, read_scores, summarise

    scores = {str(path): read_scores(path) for path in (args.first, *args.others)}
    first = str(args.first)
    others = [str(path) for path in args.others]
    differences = {other: paired_differences(scores[first], scores[other]) for other in others}
    metrics = {name: summarise(rows) for name, rows in scores.items()}
    episodes = len(scores[first])
    settings = _settings(args)
    shared = [name for name in metrics[first] if all(name in each for each in metrics.values())]
    curve, headline = shared_curve(args.first, shared)
    if args.plot:
        from rl_core.runs.reporting.plots import plot_episode_curves

        title = f"The same {episodes} scenes"
        write_atomically(args.plot, plot_episode_curves({title: metrics}, curve, headline))
    if args.json:
        result = {"runs": metrics, "differences": differences, "settings": settings}
        print(json.dumps({"episodes": episodes, "curve_metrics": curve, **result}))
        return
    console = plain_console()
    for other in others:
        table = Table(
            Column("metric", overflow="fold"),
            *(Column(name, justify="right", overflow="fold") for name in (first, other)),
            Column("difference", justify="right", no_wrap=True),
            caption=f"mean ± 95% over {episodes} scenes; * the paired interval excludes zero",
        )
        for name, difference in differences[other].items():
            means = [format_estimate(metrics[run][name]) for run in (first, other)]
            table.add_row(name, *means, format_difference(difference))
        console.print(table)
        if (changed := settings[other]) is None:
            console.print("The settings were not compared: a folder has no run.json.")
        elif changed:
            headings = ("setting that differs", first, other)
            table = Table(*(Column(name, overflow="fold") for name in headings))
            for key, values in changed.items():
                table.add_row(key, *(json.dumps(value, ensure_ascii=False) for value in values))
            console.print(table)
