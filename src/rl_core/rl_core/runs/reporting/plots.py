"""Plots of scores, as PNG."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rl_core.runs.display import curve_labels
from rl_core.runs.reporting.curves import LearningCurve
from rl_core.runs.reporting.scores import Estimate

# Okabe and Ito's colours, which stay apart for colour-blind readers; markers help in grey.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#444444", "#F0E442")
_MARKERS = "osD^vPXh"
_COLUMNS = 3
_PANEL_INCHES = (4.4, 3.6)
_LEGEND_INCHES = 0.25  # a row
_LEGEND_LETTERS_PER_INCH = 10
_MOST_TICKS = 7
_WINDOWS_PER_RUN = 20  # of the moving average over an exploring curve

Styles = dict[str, dict[str, Any]]


def _styles(names: Iterable[str]) -> Styles:
    return {
        name: {"color": color, "marker": marker, "markersize": 4.5}
        for name, color, marker in zip(dict.fromkeys(names), cycle(_COLORS), cycle(_MARKERS))
    }


def _figure(panels: int, styles: Styles) -> tuple[Figure, list[Axes]]:
    """Return panels that share their y axis, with a legend in a spare place or under them."""
    columns = min(panels, _COLUMNS)
    rows = math.ceil(panels / columns)
    width = _PANEL_INCHES[0] * max(columns, 1.6)
    height = _PANEL_INCHES[1] * rows
    figure = Figure(layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for axes in grid:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    handles = [Line2D([], [], **style) for style in styles.values()]
    names = [name.replace("$", r"\$") for name in styles]  # or they would be read as formulas
    if spare := grid[panels:]:
        for axes in spare:
            axes.set_axis_off()
        spare[0].legend(handles, names, loc="center", frameon=False, fontsize=12)
    else:
        across = max(1, int(width * _LEGEND_LETTERS_PER_INCH / (max(map(len, names)) + 7)))
        figure.legend(handles, names, loc="outside lower center", ncols=across, frameon=False)
        height += _LEGEND_INCHES * (math.ceil(len(names) / across) + 1)
    figure.set_size_inches(width, height)
    return figure, grid[:panels]


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110, metadata={"Software": None})
    return content.getvalue()


def plot_episode_curves(
    panels: Mapping[str, Mapping[str, Mapping[str, Estimate]]], curve: Sequence[str], headline: str
) -> bytes:
    """Draw a panel for each title, with a line and a 95% band for each run's metrics."""
    styles = _styles(name for runs in panels.values() for name in runs)
    figure, grid = _figure(len(panels), styles)
    ticks = np.arange(len(curve))
    labels = curve_labels(curve, headline)
    stride = math.ceil(len(curve) / _MOST_TICKS)
    for axes, (title, runs) in zip(grid, panels.items(), strict=True):
        for name, metrics in runs.items():
            style = styles[name]
            mean = np.array([metrics[metric]["mean"] for metric in curve])
            ci95 = np.array([metrics[metric]["ci95"] or 0.0 for metric in curve])
            if len(curve) == 1:  # a band would have no width
                place = (list(styles).index(name) + 1) / (len(styles) + 1) - 0.5
                axes.errorbar(place, mean, ci95, capsize=4, **style)
                axes.set_xlim(-0.5, 0.5)
            else:
                band = (mean - ci95, mean + ci95)
                axes.fill_between(ticks, *band, color=style["color"], alpha=0.15, linewidth=0)
                axes.plot(ticks, mean, **style)
        axes.set_title(title)
        axes.set_xticks(ticks[::stride], labels[::stride], fontsize=9)
    for axes in grid[::_COLUMNS]:
        axes.set_ylabel(f"{headline}, mean and 95% interval")
    return _png(figure)


def plot_learning_curves(runs: Mapping[str, Mapping[str, LearningCurve]], metric: str) -> bytes:
    """Draw each run's `train` and `validation` curves against samples and against minutes."""
    styles = _styles(runs)
    figure, grid = _figure(2, styles)
    for axes, unit in zip(grid, ("samples", "minutes"), strict=True):
        for name, curves in runs.items():
            exploring = curves["train"]
            greedy = curves["validation"]
            window = max(1, len(exploring.values) // _WINDOWS_PER_RUN)
            kernel = np.ones(window) / window
            x = np.convolve(getattr(exploring, unit), kernel, "valid")
            y = np.convolve(exploring.values, kernel, "valid")
            axes.plot(x, y, ".--", color=styles[name]["color"], alpha=0.6, markersize=2, lw=1)
            axes.plot(getattr(greedy, unit), greedy.values, **styles[name])
        axes.set_xlabel(unit)
        axes.set_xlim(left=0)
    grid[0].set_ylabel(metric)
    figure.suptitle("Solid: greedy validation. Dashed: while exploring, smoothed.", fontsize=10)
    return _png(figure)
