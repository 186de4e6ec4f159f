"""Off-policy training: workers collect the next iteration while this process learns the last.

Iteration k is always collected with the weights that followed iteration k - 2, and episodes reach
the learner in order. So neither timing, nor the number of workers, nor a resume changes a bit.
"""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from rl_core.contracts.data import EpisodeKey, Stream, Weights
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.training.online import OnlineTrainer
from rl_core.runs.training.replay_import import shards_to_import
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.storage.replay import link_shard, shard_path, store_shard

_VIDEO_COST = 8  # in episodes


def _store(shard: Path, collected: tuple[bytes, str | None]) -> str | None:
    content, fault = collected
    store_shard(shard, content)
    return fault


class OffPolicyTrainer(OnlineTrainer):
    """Learns from whole episodes, which workers play and the run keeps as its replay."""

    def _prepare(self, resources: ExitStack) -> StoredLearner:
        replay = self._options.replay
        self._size = self._setup.config.train.episodes_per_iteration
        self._queued: deque[list[Future[str | None]]] = deque()  # the jobs of up to two iterations
        self._learning_seconds = 0.0  # of the last iteration
        self._start_workers(resources, most=2 * self._size)
        self._imported = shards_to_import(self._setup, replay) if replay and self._is_fresh else []
        learner = StoredLearner(self._setup, self._folder, self._usage)
        self._wait_for_workers()
        return learner

    def _begin(self) -> None:
        # They become the run's first episodes, which training takes as already collected.
        for number, source in enumerate(self._imported):
            if not (target := shard_path(self._folder.path, number)).exists():
                link_shard(source, target)
        if self._is_fresh:
            self._learner.save()

    def _learn(self) -> None:
        learner = self._learner
        if self._has_steps_left():
            self._queue_iteration(learner.previous_weights)
            self._queue_iteration(learner.weights)
        while self._has_steps_left() and self._wait_for_iteration():
            self._learn_iteration()
            if self._has_steps_left():
                self._queue_iteration(learner.weights)
                if self._is_checkpoint_due():
                    self._start_validation(learner.save())
            with self._saving_if_a_worker_fails():
                self._report_validations()
        for jobs in self._queued:
            for job in jobs:
                job.cancel()
        checkpoint = learner.save()
        if self._stop.signal is None:
            self._start_validation(checkpoint, video=True)
            self._stop.wait_for(self._validation_jobs(), self._deadline)
        self._report_validations(unfinished_too=True)

    def _queue_iteration(self, weights: Weights) -> None:
        folder = self._folder
        first = self._learner.episodes + len(self._queued) * self._size
        submit = partial(self._pool.submit, RolloutWorker.collect, weights)
        jobs = []
        for index in range(first, first + self._size):
            shard = shard_path(folder.path, index)
            if not shard.exists():  # else it was imported, or collected before a stop
                key = EpisodeKey(Stream.TRAIN, self._setup.task.train_split, folder.seed, index)
                jobs.append(submit(key, folder.run_id, then=partial(_store, shard)))
        self._queued.append(jobs)

    def _validation_seconds(self) -> float:
        """Estimate how long the last validation will take."""
        pool = self._pool
        episodes = self._setup.config.train.report_episodes + len(self._validation_jobs())
        return pool.job_seconds * (_VIDEO_COST + episodes / pool.count) if episodes else 0.0

    def _wait_for_iteration(self) -> bool:
        validation = min(self._validation_seconds(), self._options.budget.seconds / 4)
        deadline = self._deadline - self._learning_seconds - validation
        with self._saving_if_a_worker_fails():
            return self._stop.wait_for(self._queued[0], deadline)

    @contextmanager
    def _saving_if_a_worker_fails(self) -> Iterator[None]:
        """Guard the reading of workers' results between updates, when the learner is sound."""
        try:
            yield
        except RobotLearningError:
            self._learner.save()
            raise

    def _learn_iteration(self) -> None:
        start = time.monotonic()
        faults = [fault for job in self._queued.popleft() if (fault := job.result())]
        if len(faults) == self._size:
            raise RobotLearningError(f"Every episode of an iteration failed. {faults[0]}")
        self._display.log(*faults)
        for _ in range(self._size):
            self._learner.add_next_shard()
        self._update()
        self._learning_seconds = time.monotonic() - start
