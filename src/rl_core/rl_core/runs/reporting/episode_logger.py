"""Scores episodes into a folder: a CSV row each, a summary, a report and an animation."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rl_core.capabilities import curve_metrics
from rl_core.contracts.data import Episode
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.reporting.report import DRAWN_EPISODES, EpisodeResult, compressed, render_report
from rl_core.runs.reporting.scores import SCORES_FILE, Score, is_whole, score_episode, summarise
from rl_core.runs.setup import Setup
from rl_core.storage.checkpoints import weights_digest
from rl_core.storage.files import Format, write_atomically, write_json
from rl_core.storage.spreadsheets import write_row

FORMAT = Format("summary", version=1)
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
VIDEO_FILE = "animation.webp"


def cause_of(error: BaseException) -> str:
    """Return what a run's results say of the exception that ended it."""
    if isinstance(error, KeyboardInterrupt):
        return "Stopped by SIGINT."
    unforeseen = isinstance(error, Exception) and not isinstance(error, RobotLearningError)
    return f"{type(error).__name__}: {error}" if unforeseen else str(error)


def read_summary(run: Path) -> dict[str, Any] | None:
    """Return the summary of an evaluation or a launch, or None if the folder has none."""
    path = run / SUMMARY_FILE
    return FORMAT.read_json(path) if path.is_file() else None


class EpisodeLogger(AbstractContextManager["EpisodeLogger"]):
    """Writes episodes' scores, and on exit a summary and a report. It keeps no observations."""

    def __init__(
        self,
        folder: Path,
        setup: Setup,
        planned: int,
        *,
        earlier: Sequence[Score] = (),
        report: bool = True,
    ) -> None:
        """`earlier` are the rows that the folder has. Without `report`, nothing is drawn."""
        self._report = report
        self._folder = folder
        self._setup = setup
        self._planned = planned
        self._results = [EpisodeResult(score) for score in earlier]
        self._unfinished = 0
        self.cause: str | None = None  # why the run ended early

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None:
            self.cause = cause_of(error)
        self.save()

    def add(self, episode: Episode, video: bytes | None = None) -> Score | None:
        """Score an episode. An interrupted one is only counted, since it would bias the means."""
        if not is_whole(episode):
            self._unfinished += 1
            return None
        task = self._setup.task
        score = score_episode(task, episode)
        drawn = self._report and len(self._results) < DRAWN_EPISODES
        drawing = compressed(task.report(episode)) if drawn else ()
        self.add_result(EpisodeResult(score, drawing, video))
        return score

    def add_result(self, result: EpisodeResult) -> None:
        """Record an episode that was scored elsewhere."""
        row = result.score.row()
        self._folder.mkdir(parents=True, exist_ok=True)
        # Row by row, so that even a killed run leaves its scores.
        columns = list(self._results[0].score.row() if self._results else row)
        write_row(self._folder / SCORES_FILE, columns, row, first=not self._results)
        self._results.append(result)

    def summary(self) -> dict[str, Any]:
        """Return what summary.json holds."""
        setup = self._setup
        scores = [result.score for result in self._results]
        key = scores[0].key if scores else None
        metrics = summarise(scores)
        headline = setup.task.headline_metric
        curve = curve_metrics(setup.task)
        if metrics and headline not in metrics:  # it needs what only a simulator knows
            headline = next(iter(metrics))
            curve = [headline]
        return {
            "metrics": metrics,
            "headline_metric": headline,
            "curve_metrics": curve,
            "task": setup.task_name,
            "policy": setup.config.policy,
            "mode": setup.config.mode,
            "checkpoint": str(setup.checkpoint) if setup.checkpoint else None,
            "weights": weights_digest(setup.weights) if setup.weights else None,
            "scene": str(setup.files.scene) if setup.files.scene else None,
            "stream": key.stream.value if key else None,
            "split": key.split if key else None,
            "seed": key.seed if key else None,
            "episodes": len(scores),
            "planned_episodes": self._planned,
            "unfinished_episodes": self._unfinished,
            "complete": len(scores) >= self._planned,
            "cause": self.cause,
            **FORMAT.header,
        }

    def save(self) -> None:
        """Write the summary, the report and the animation."""
        summary = self.summary()
        write_json(self._folder / SUMMARY_FILE, summary)
        if not self._report:
            return
        page = render_report(summary, self._results)
        write_atomically(self._folder / REPORT_FILE, page.encode(errors="replace"))
        if video := next((result.video for result in self._results if result.video), None):
            write_atomically(self._folder / VIDEO_FILE, video)
