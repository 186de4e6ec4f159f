"""Scores of episodes: their intervals, their CSV rows, and paired comparison."""

import csv
import hashlib
import io
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from rl_core.config.pasted_text import refuse_leftovers
from rl_core.contracts.data import Episode, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Task
from rl_core.contracts.specs import check_finite
from rl_core.runs.reserved_scenes import PHYSICAL
from rl_core.storage.files import damaged
from rl_core.storage.spreadsheets import read_rows

SCORES_FILE = "episodes.csv"
_ROUNDED_DIGEST = re.compile(r"[\d.,]+E\+\d+")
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
    text = ""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        lines = io.StringIO(text, newline="")
        rows = read_rows(line for line in lines if line.endswith("\n") or not growing)
        return [_parse_row(row, f"{path}, row {number}") for number, row in enumerate(rows, 1)]
    except KeyError as error:
        cause = f"it lacks the column {error}; its first line is {text.splitlines()[0][:60]!r}"
        raise damaged(path, "scores", cause) from error
    except (OSError, ValueError, csv.Error) as error:
        refuse_leftovers(text, path)
        raise damaged(path, "scores", error) from error


def _parse_row(row: Mapping[str, str], where: str) -> Score:
    stream = row["stream"].lower()
    if stream not in list(Stream):
        raise InputError(
            f"{where} is no episode: its stream is {stream[:40]!r}. Delete rows that were added."
        )
    if _ROUNDED_DIGEST.fullmatch(row["scene"]):
        raise InputError(
            f"{where}: a spreadsheet has made a number of the scene. Use the original."
        )
    seed, index, steps = (_whole(row, name, where) for name in ("seed", "episode", "steps"))
    names = [name for name in row if name not in KEY_COLUMNS]
    metrics = {name: _number(row, name, where) for name in names if row[name]}
    blank = tuple(name for name in names if name not in metrics)
    key = EpisodeKey(Stream(stream), row["split"], seed, index)
    return Score(key, row["scene"], steps, metrics, blank)


def _whole(row: Mapping[str, str], name: str, where: str) -> int:
    if not (found := re.fullmatch(r"(-?\d+)([.,]0*)?", row[name])):
        raise InputError(f"{where}: {name} is {row[name][:40]!r}. Write a whole number.")
    return int(found[1])


def _number(row: Mapping[str, str], name: str, where: str) -> float:
    text = row[name]
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    cause = "which is not a finite number"
    if text.startswith("#"):
        cause = "which is a spreadsheet's error"
    elif "," in text:
        cause = "with a comma"
    raise InputError(
        f"{where}: {name} is {text[:40]!r}, {cause}. Write a plain number with a decimal point, "
        "or empty the cell."
    )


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
