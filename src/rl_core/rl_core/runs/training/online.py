"""What training in a simulator adds: workers, and greedy validation episodes at checkpoints."""

from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from rl_core.contracts.data import EpisodeKey, Stream, Weights
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool, default_workers
from rl_core.runs.display import format_estimate
from rl_core.runs.reporting.episode_logger import REPORT_FILE, VIDEO_FILE, EpisodeLogger
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.training.trainer import Trainer
from rl_core.storage.files import write_atomically


@dataclass(frozen=True)
class _Validation:
    """The episodes that are queued for one checkpoint. They never enter replay."""

    checkpoint: Path
    weights: Weights
    samples: int
    jobs: list[Future[EpisodeResult | str]]


class OnlineTrainer(Trainer):
    """A trainer with a pool of workers, which training and validation share."""

    def _start_workers(self, resources: ExitStack, most: int) -> None:
        """Start up to `most` workers. They load while the caller builds its learner."""
        options = self._options
        count = options.workers or default_workers()
        start_worker = None
        if options.cluster:
            from rl_core.runs.collection.cluster import RayWorker, joined_cluster  # it needs Ray

            count = resources.enter_context(joined_cluster(options.cluster, options.workers))
            start_worker = RayWorker
        setup = replace(self._setup, weights=None)
        pool = WorkerPool(setup, min(count, most), self._display.show_step, start_worker)
        self._pool = resources.enter_context(pool)
        self._validations: list[_Validation] = []  # that have not been reported yet

    def _wait_for_workers(self) -> None:
        self._pool.wait_until_ready()
        self._display.log(*self._setup.scene_notes())

    def _validation_jobs(self) -> list[Future[EpisodeResult | str]]:
        return [job for validation in self._validations for job in validation.jobs]

    def _start_validation(self, checkpoint: Path, *, video: bool = False) -> None:
        """Queue episodes with the learner's present weights, on the same scenes every time.

        A video of the first costs as much as several episodes.
        """
        weights = self._learner.weights
        queued = []
        if self._validations and self._validations[-1].checkpoint == checkpoint:
            queued = self._validations.pop().jobs  # only the video is missing
            for job in queued[:1]:
                job.cancel()
        jobs = []
        split = self._setup.task.train_split
        for index in range(self._setup.config.train.report_episodes):
            key = EpisodeKey(Stream.VALIDATION, split, self._folder.seed, index)
            if queued and index > 0:
                jobs.append(queued[index])
            else:
                with_video = video and index == 0
                jobs.append(self._pool.submit(RolloutWorker.validate, weights, key, with_video))
        self._validations.append(_Validation(checkpoint, weights, self._learner.samples, jobs))

    def _report_validations(self, *, unfinished_too: bool = False) -> None:
        """Write the reports whose episodes have all been played, in order."""
        pending = self._validations
        while pending and (unfinished_too or all(job.done() for job in pending[0].jobs)):
            validation = pending.pop(0)
            played = [job.result() for job in validation.jobs if job.done()]
            self._display.log(*(fault for fault in played if isinstance(fault, str)))
            if results := [item for item in played if isinstance(item, EpisodeResult)]:
                self._write_report(validation, results)

    def _write_report(self, validation: _Validation, results: list[EpisodeResult]) -> None:
        run = self._folder.path
        folder = run / "validation" / validation.checkpoint.stem
        setup = replace(self._setup, checkpoint=validation.checkpoint, weights=validation.weights)
        with EpisodeLogger(folder, setup, len(validation.jobs)) as logger:
            for result in results:
                logger.add_result(result)
        for name in (REPORT_FILE, VIDEO_FILE):
            if (folder / name).exists():
                write_atomically(run / name, (folder / name).read_bytes())
        self._metrics = logger.summary()["metrics"]
        headline = setup.task.headline_metric
        means = {name: found["mean"] for name, found in self._metrics.items()}
        self._learner.scalars.add("validation", means, validation.samples)
        self._display.log(
            f"checkpoint {validation.checkpoint.stem}: validation {headline} "
            f"{format_estimate(self._metrics[headline])} over {len(results)} episodes"
        )
