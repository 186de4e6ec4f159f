"""Greedy episodes at checkpoints. They share the workers with training and never enter replay."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rl_core.contracts.data import EpisodeKey, Stream, Weights
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.display import Display, format_estimate
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.episode_logger import FILM_FILE, REPORT_FILE, EpisodeLogger
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.setup import Setup
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.storage.files import write_atomically


@dataclass(frozen=True)
class _Round:
    checkpoint: Path
    weights: Weights
    samples: int
    jobs: list[Future[EpisodeResult | str]]


class Validation:
    """Queues episodes for a checkpoint, and reports them once they have been played."""

    def __init__(
        self,
        setup: Setup,
        folder: RunFolder,
        learner: StoredLearner,
        pool: WorkerPool,
        display: Display,
    ) -> None:
        self._setup = setup
        self._folder = folder
        self._learner = learner
        self._pool = pool
        self._display = display
        self._rounds: list[_Round] = []
        self.latest: dict[str, Any] | None = None  # the summary of the newest report

    @property
    def jobs(self) -> list[Future[EpisodeResult | str]]:
        """The episodes that have not been reported yet."""
        return [job for pending in self._rounds for job in pending.jobs]

    def metrics(self) -> dict[str, Any]:
        """Return the metrics of the newest report."""
        return dict(self.latest["metrics"]) if self.latest else {}

    def start(self, checkpoint: Path, *, film: bool = False) -> None:
        """Queue episodes with the learner's present weights, on the same scenes every time.

        A film of the first costs as much as several episodes.
        """
        split = self._setup.task.train_split
        weights = self._learner.weights
        keys = [
            EpisodeKey(Stream.VALIDATION, split, self._folder.seed, index)
            for index in range(self._setup.config.train.report_episodes)
        ]
        jobs = [self._pool.submit(RolloutWorker.validate, weights, key, film) for key in keys[:1]]
        if self._rounds and self._rounds[-1].checkpoint == checkpoint:
            queued = self._rounds.pop().jobs  # only the film is missing
            for job in queued[:1]:
                job.cancel()
            jobs += queued[1:]
        else:
            jobs += [
                self._pool.submit(RolloutWorker.validate, weights, key, False) for key in keys[1:]
            ]
        self._rounds.append(_Round(checkpoint, weights, self._learner.samples, jobs))

    def report(self, *, unfinished_too: bool = False) -> None:
        """Write the reports that are ready."""
        while self._rounds and (unfinished_too or all(j.done() for j in self._rounds[0].jobs)):
            ready = self._rounds.pop(0)
            played = [job.result() for job in ready.jobs if job.done()]
            for fault in (item for item in played if isinstance(item, str)):
                self._display.log(fault)
            if results := [item for item in played if isinstance(item, EpisodeResult)]:
                self._write(ready, results)

    def _write(self, ready: _Round, results: list[EpisodeResult]) -> None:
        run = self._folder.path
        folder = run / "validation" / ready.checkpoint.stem
        setup = replace(self._setup, checkpoint=ready.checkpoint, weights=ready.weights)
        with EpisodeLogger(folder, setup, len(ready.jobs)) as recorder:
            for result in results:
                recorder.add_result(result)
        for name in (REPORT_FILE, FILM_FILE):
            if (folder / name).exists():
                write_atomically(run / name, (folder / name).read_bytes())
        self.latest = recorder.summary()
        metrics = self.latest["metrics"]
        headline = setup.task.headline_metric
        means = {name: found["mean"] for name, found in metrics.items()}
        self._learner.scalars.add("validation", means, ready.samples)
        self._display.log(
            f"checkpoint {ready.checkpoint.stem}: validation {headline} "
            f"{format_estimate(metrics[headline])} over {len(results)} episodes"
        )
