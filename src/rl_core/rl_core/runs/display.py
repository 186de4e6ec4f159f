"""What a person sees in the terminal. Progress goes to standard error, results to output."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text


def plain_console(*, stderr: bool = False) -> Console:
    """Return a console that prints paths and names as they are, not as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def describe(figures: Mapping[str, float]) -> str:
    """Return figures as one line."""
    return "  ".join(f"{name} {value:.3g}" for name, value in figures.items())


def format_estimate(estimate: Mapping[str, Any], sign: str = "") -> str:
    """Return `mean ± ci95`; a `sign` of "+" marks positive means too."""
    interval = "" if estimate["ci95"] is None else f" ± {estimate['ci95']:.3f}"
    return f"{estimate['mean']:{sign}.3f}{interval}"


def format_difference(estimate: Mapping[str, Any]) -> str:
    """Return a paired difference, with a * if its interval excludes zero."""
    clear = estimate["ci95"] is not None and abs(estimate["mean"]) > estimate["ci95"]
    return format_estimate(estimate, "+") + (" *" if clear else "")


def curve_labels(curve: Sequence[str], headline: str) -> list[str]:
    """Return short names for a curve's metrics: `round 1` for `coverage_round_1`."""
    return [
        " ".join(name.replace(headline, "").replace("_", " ").split()) or name for name in curve
    ]


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep whatever a task prints, from Python or from C, out of the result."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def scenes_name(summary: Mapping[str, Any]) -> str:
    """Return what a summary's episodes were played on: the user's file, or else the split."""
    return Path(summary["scene"]).name if summary["scene"] else summary["split"] or ""


def metrics_table(summary: Mapping[str, Any]) -> Table:
    """Return the metrics of an `EpisodeLogger`'s summary as a table."""
    title = f"{summary['task']}, {summary['policy']}, {scenes_name(summary)}"
    table = Table(
        "metric",
        Column("mean ± 95%", justify="right"),
        title=Text(title),
        caption=f"{summary['episodes']} of {summary['planned_episodes']} episodes",
    )
    for name, estimate in summary["metrics"].items():
        table.add_row(Text(name), format_estimate(estimate))
    return table


class Display:
    """Lines of a log and, on a terminal, a bar with the newest step under them."""

    def __init__(self, title: str) -> None:
        self._console = plain_console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self._console,
        )
        self._task = self._bar.add_task(title, total=1.0)
        self._step = "starting"
        self._live = Live(
            console=self._console,
            get_renderable=lambda: Group(self._bar, Text(self._step, "dim", no_wrap=True)),
            transient=True,
            redirect_stdout=False,
        )

    def __enter__(self) -> "Display":
        if self._console.is_terminal:
            self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show_step(self, line: str) -> None:
        """Show what is happening now. Any thread may call this."""
        self._step = line

    def show_fraction(self, fraction: float) -> None:
        """Move the bar."""
        self._bar.update(self._task, completed=min(fraction, 1.0))

    def log(self, *lines: str) -> None:
        """Print lines that stay."""
        for line in lines:
            self._console.print(line, soft_wrap=True)
