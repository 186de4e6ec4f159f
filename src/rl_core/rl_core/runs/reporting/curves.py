"""Reads the curves that `rl compare` draws: of evaluated episodes, and of training runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rl_core.config.layers import build_config
from rl_core.contracts.errors import InputError
from rl_core.contracts.registry import find_task
from rl_core.runs.folder import read_record
from rl_core.runs.reporting.episode_logger import read_summary
from rl_core.runs.reporting.scalars import SCALARS_FOLDER, read_scalars

GROUPS = ("train", "validation")  # while exploring, and greedy


@dataclass(frozen=True)
class LearningCurve:
    """A metric in the course of a training run."""

    samples: list[int]
    minutes: list[float]
    values: list[float]


def is_training(run: Path) -> bool:
    """Return whether a folder is that of `rl train` or of a launch's learner."""
    return (run / SCALARS_FOLDER).is_dir()


def learning_curves(runs: Sequence[Path]) -> tuple[str, dict[str, dict[str, LearningCurve]]]:
    """Return the task's headline metric, and its curves by run and by each of `GROUPS`."""
    records = [read_record(run) for run in runs]
    first = records[0]
    if not first or any(not each or each.task != first.task for each in records):
        raise InputError(
            "The runs do not all name the same task in their run.json. Leave some out."
        )
    task = find_task(first.task)
    config = build_config(task.config_type, {}, [first.config_layer()])
    headline: str = task(config).headline_metric
    return headline, {str(run): _learning_curves(run, headline) for run in runs}


def _learning_curves(run: Path, metric: str) -> dict[str, LearningCurve]:
    scalars = read_scalars(run)
    curves = {}
    if f"train/{metric}" not in scalars or "run/minutes" not in scalars:
        raise InputError(f"{run} has not finished an iteration. Train it further, or leave it out.")
    clock = scalars["run/minutes"]
    for group in GROUPS:
        points = scalars.get(f"{group}/{metric}", {})
        minutes = np.interp(list(points), list(clock), list(clock.values()))
        curves[group] = LearningCurve(list(points), minutes.tolist(), list(points.values()))
    return curves


def shared_curve(run: Path, shared: Sequence[str]) -> tuple[list[str], str]:
    """Return an evaluation's curve, as far as it lies among `shared` metrics, and its headline."""
    summary = read_summary(run) or {}
    curve = [name for name in summary.get("curve_metrics", ()) if name in shared]
    if curve:
        return curve, summary["headline_metric"]
    if not shared:
        raise InputError("The runs have no metric in common. Give runs of one task.")
    return [shared[0]], shared[0]
