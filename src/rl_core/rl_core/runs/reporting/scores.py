"""Scores of episodes: their intervals, their CSV rows, and paired comparison."""

import csv
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from rl_core.contracts.data import Episode, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Task
from rl_core.contracts.specs import check_finite
from rl_core.runs.reserved_scenes import PHYSICAL
from rl_core.storage.files import damaged
from rl_core.storage.spreadsheets import read_rows

SCORES_FILE = "episodes.csv"
KEY_COLUMNS = ("episode", "stream", "split", "seed", "scene", "steps")

Estimate = dict[str, float | None]  # mean, and ci95: the half-width of its 95% interval


@dataclass(frozen=True)
class Score:
    """How one whole episode went."""

    key: EpisodeKey
    scene: str  # a digest of the true start state
    steps: int
    metrics: Mapping[str, float]
    blank: tuple[str, ...] = ()  # the metrics to which this episode does not count

    def row(self) -> dict[str, object]:
        """Return the CSV row."""
        key = self.key
        values = (key.index, key.stream.value, key.split, key.seed, self.scene, self.steps)
        blanks = dict.fromkeys(self.blank, "")
        return {**dict(zip(KEY_COLUMNS, values, strict=True)), **self.metrics, **blanks}


def is_whole(episode: Episode) -> bool:
    """Return whether an episode has its start, its end and every step between."""
    return bool(episode) and episode[-1].last and episode[-1].step == len(episode) - 1


def score_episode(task: Task, episode: Episode) -> Score:
    """Score a whole episode."""
    given = task.metrics(episode)
    metrics = {name: float(value) for name, value in given.items() if value is not None}
    check_finite("The metrics", {name: np.array(value) for name, value in metrics.items()})
    digest = hashlib.sha256()
    for name, array in sorted(episode[0].truth.items()):
        if name != PHYSICAL:  # it tells of the drivers, and not of the start
            digest.update(name.encode() + array.tobytes())
    blank = tuple(name for name in given if name not in metrics)
    return Score(episode[0].episode, digest.hexdigest()[:16], len(episode), metrics, blank)


def estimate(values: Sequence[float]) -> Estimate:
    """Return the mean and Student's interval, which is None for a single value."""
    count = len(values)
    if count == 1:
        return {"mean": values[0], "ci95": None}
    half_width = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)
    return {"mean": float(np.mean(values)), "ci95": float(half_width)}


def summarise(scores: Sequence[Score]) -> dict[str, Estimate]:
    """Return the estimate of each metric to which any episode counts."""
    return _estimates([score.metrics for score in scores])


def _estimates(rows: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: estimate([row[name] for row in rows if name in row]) for name in names}


def read_scores(run: Path, *, growing: bool = False) -> list[Score]:
    """Read the rows of an evaluation or a launch. If `growing`, a last one may be half written."""
    path = run / SCORES_FILE
    if not path.is_file():
        raise InputError(f"{run} has no {SCORES_FILE}. Give the folder of an eval or a launch.")
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            lines = (line for line in file if line.endswith("\n") or not growing)
            return [_parse_row(row) for row in read_rows(lines)]
    except KeyError as error:
        raise damaged(path, "scores", f"it lacks the column {error}") from error
    except (OSError, ValueError, TypeError, csv.Error) as error:
        raise damaged(path, "scores", error) from error


def _parse_row(row: Mapping[str, str]) -> Score:
    key = EpisodeKey(Stream(row["stream"]), row["split"], int(row["seed"]), int(row["episode"]))
    texts = {name: value for name, value in row.items() if name not in KEY_COLUMNS}
    metrics = {name: float(value) for name, value in texts.items() if value != ""}
    if not all(map(math.isfinite, metrics.values())):
        raise ValueError(f"episode {key.index} has a metric that is not finite")
    blank = tuple(name for name in texts if name not in metrics)
    return Score(key, row["scene"], int(row["steps"]), metrics, blank)


def paired_differences(first: Sequence[Score], second: Sequence[Score]) -> dict[str, Estimate]:
    """Estimate first minus second for each shared metric; refuse runs on different scenes."""
    remedy = "Evaluate both with the same split, seed, episodes, scene and world settings."
    if len(first) != len(second) or not first:
        raise InputError(f"The runs have {len(first)} and {len(second)} episodes. {remedy}")
    partners = {(score.key, score.scene): score for score in second}
    pairs = []
    for score in first:
        if (partner := partners.pop((score.key, score.scene), None)) is None:
            raise InputError(f"The runs' scenes differ in episode {score.key.index}. {remedy}")
        pairs.append((score.metrics, partner.metrics))
    return _estimates([{name: a[name] - b[name] for name in a if name in b} for a, b in pairs])
