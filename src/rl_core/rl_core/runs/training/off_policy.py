"""Trains a policy: workers collect the next iteration while this process learns from the last.

Iteration k is always collected with the weights that followed iteration k - 2, and episodes reach
the learner in order. So neither timing, nor the number of workers, nor a resume changes a bit.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rl_core.config.layers import differing_settings
from rl_core.contracts.data import EpisodeKey, Stream, Weights
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import Worker, WorkerPool
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RECORD_FILE, RunFolder, read_record
from rl_core.runs.reporting.episode_logger import SUMMARY_FILE, cause_of
from rl_core.runs.reserved_scenes import REMEDY, is_reserved
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.training.validation import Validation
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import checkpoint_path, list_checkpoints
from rl_core.storage.files import (
    check_task,
    format_header,
    learning_folder,
    write_json,
)
from rl_core.storage.replay import (
    link_shard,
    list_shards,
    read_first,
    read_shard,
    shard_path,
    store_shard,
)

FORMAT = "training"
FORMAT_VERSION = 1
_FILM_COST = 8  # in episodes
_EXIT_SECONDS = 4.0  # for starting Python, writing the last report and ending the workers


@dataclass(frozen=True)
class Budget:
    """When training ends: at whichever limit comes first."""

    steps: float = math.inf  # transitions learned from, over the whole run
    seconds: float = math.inf  # of this command
    iterations: float = math.inf  # over the whole run


def _store(shard: Path, collected: tuple[bytes, str | None]) -> str | None:
    content, fault = collected
    store_shard(shard, content)
    return fault


@dataclass
class _Training:
    setup: Setup
    folder: RunFolder
    learner: StoredLearner
    pool: WorkerPool
    display: Display
    stop: StopRequest
    budget: Budget
    started: float  # monotonic seconds

    def __post_init__(self) -> None:
        self.validation = Validation(self.setup, self.folder, self.learner, self.pool, self.display)
        self._size = self.setup.config.train.episodes_per_iteration
        self._queued: deque[list[Future[str | None]]] = deque()
        self._learning_seconds = 0.0
        self._deadline = self.started + self.budget.seconds - _EXIT_SECONDS

    def run(self) -> None:
        learner = self.learner
        if self._wants_more():
            self._queue_iteration(learner.previous_weights)
            self._queue_iteration(learner.weights)
        while self._wants_more() and self._wait_for_iteration():
            self._learn()
            if self._wants_more():
                self._queue_iteration(learner.weights)
                if learner.iteration % self.setup.config.train.checkpoint_every == 0:
                    self.validation.start(learner.save())
            with self._saving_if_a_worker_fails():
                self.validation.report()
        for jobs in self._queued:
            for job in jobs:
                job.cancel()
        checkpoint = learner.save()
        if self.stop.signal is None:
            self.validation.start(checkpoint, film=True)
            self.stop.wait_for(self.validation.jobs, self._deadline)
        self.validation.report(unfinished_too=True)

    def _wants_more(self) -> bool:
        learner = self.learner
        budget = self.budget
        return learner.samples < budget.steps and learner.iteration < budget.iterations

    def _queue_iteration(self, weights: Weights) -> None:
        folder = self.folder
        split = self.setup.task.train_split
        first = self.learner.episodes + len(self._queued) * self._size
        jobs = []
        for index in range(first, first + self._size):
            shard = shard_path(folder.path, index)
            if not shard.exists():  # else it was imported, or collected before a stop
                key = EpisodeKey(Stream.TRAIN, split, folder.seed, index)
                store = partial(_store, shard)
                jobs.append(
                    self.pool.submit(RolloutWorker.collect, weights, key, folder.run_id, then=store)
                )
        self._queued.append(jobs)

    def _report_seconds(self) -> float:
        """Estimate how long the last validation will take."""
        pool = self.pool
        episodes = self.setup.config.train.report_episodes + len(self.validation.jobs)
        filming = _FILM_COST * pool.job_seconds
        return filming + pool.job_seconds * episodes / pool.count if episodes else 0.0

    def _wait_for_iteration(self) -> bool:
        reserve = self._learning_seconds + min(self._report_seconds(), self.budget.seconds / 4)
        with self._saving_if_a_worker_fails():
            return self.stop.wait_for(self._queued[0], self._deadline - reserve)

    @contextmanager
    def _saving_if_a_worker_fails(self) -> Iterator[None]:
        """For reading workers' results between updates, when the learner is sound."""
        try:
            yield
        except RobotLearningError:
            self.learner.save()
            raise

    def _learn(self) -> None:
        learner = self.learner
        start = time.monotonic()
        faults = [fault for job in self._queued.popleft() if (fault := job.result())]
        if len(faults) == self._size:
            raise RobotLearningError(f"Every episode of an iteration failed. {faults[0]}")
        for fault in faults:
            self.display.log(fault)
        for _ in range(self._size):
            learner.add_next_shard()
        figures = learner.update()
        now = time.monotonic()
        self._learning_seconds = now - start
        self.display.log(
            f"iteration {learner.iteration} ({learner.samples} samples, "
            f"{(now - self.started) / 60:.1f} min): {describe(figures)}"
        )
        self.display.show_fraction(
            max(learner.samples / self.budget.steps, (now - self.started) / self.budget.seconds)
        )


@contextmanager
def recording_status(
    setup: Setup,
    folder: RunFolder,
    learner: StoredLearner,
    stop: StopRequest,
    metrics: Callable[[], Mapping[str, Any]],
) -> Iterator[None]:
    """Keep summary.json true, however the block ends. A run that ends with no sample has failed."""

    def write(status: str, cause: str | None = None) -> None:
        summary = {
            "status": status,
            "cause": cause,
            "task": setup.task_name,
            "policy": setup.config.policy,
            **learner.card(),
            "metrics": metrics(),
            **format_header(FORMAT, FORMAT_VERSION),
        }
        write_json(folder.path / SUMMARY_FILE, summary)

    write("running")
    try:
        yield
        if stop.signal is None and not learner.samples:
            raise RobotLearningError(
                "Nothing was learned: the time was over before the first iteration. "
                f"Give more --minutes, and go on with --resume --out {folder.path}."
            )
    except BaseException as error:
        write("interrupted" if isinstance(error, KeyboardInterrupt) else "failed", cause_of(error))
        raise
    write("finished" if stop.signal is None else "interrupted", stop.cause)


def closing_line(folder: RunFolder, learner: StoredLearner, stop: StopRequest, usage: Usage) -> str:
    """Return what a person is told when training has ended."""
    totals = usage.figures()
    return (
        f"{'Finished' if stop.signal is None else 'Interrupted'} after {learner.samples} samples "
        f"and {totals['minutes']:.1f} minutes, with at most {totals['peak_memory_gb']:.2f} GB. "
        f"Saved {checkpoint_path(folder.path, learner.iteration)}"
    )


def _check_same_observations(setup: Setup, replay: Path) -> None:
    """Arrays of the right shape can still mean something else, such as maps on another grid."""
    if not setup.task.spec.observation_settings:
        return
    record = read_record(learning_folder(replay))
    if record is None:
        raise InputError(
            f"{replay} has no {RECORD_FILE}, which says how its observations were made. "
            "Give the whole folder of the run."
        )
    check_task(replay, record.task, setup.task_name)
    differences = differing_settings(record.config, setup.config.model_dump(mode="json"))
    if mismatch := setup.task.spec.observation_mismatch(differences):
        raise InputError(
            f"The observations in {replay} were made with {mismatch}. "
            "Train with that run's setting, or without its replay."
        )


def shards_to_import(setup: Setup, replay: Path) -> list[Path]:
    """Return a run's shards but for test scenes; raise `InputError` if they do not fit."""
    shards = list_shards(replay)
    if not shards:
        raise InputError(f"{replay} holds no replay. Give the folder of a run that learned.")
    _check_same_observations(setup, replay)
    read_shard(shards[0], setup.task_name, setup.task.spec)
    shards = [path for path in shards if not ((first := read_first(path)) and is_reserved(first))]
    if not shards:
        raise InputError(f"{replay} holds only test scenes, which are kept for scores. {REMEDY}")
    return shards


def _import_shards(shards: list[Path], run: Path) -> None:
    """Make them the run's first episodes, which training then takes as already collected."""
    for number, source in enumerate(shards):
        if not (target := shard_path(run, number)).exists():
            link_shard(source, target)


def train(
    setup: Setup,
    *,
    out: Path | None,
    seed: int,
    budget: Budget,
    workers: int,
    resume: bool = False,
    replay: Path | None = None,
    started: float | None = None,
    elsewhere: Callable[[], Worker] | None = None,
) -> int:
    """Train in a run folder and return the exit status. `started` is when the budget began."""
    workers = min(workers, 2 * setup.config.train.episodes_per_iteration)  # all that is ever queued
    with (
        Usage(started) as usage,
        RunFolder(out, setup, "train", seed, resume=resume) as folder,
        Display(f"train {setup.task_name}") as display,
        WorkerPool(replace(setup, weights=None), workers, display.show_step, elsewhere) as pool,
    ):
        fresh = not list_checkpoints(folder.path)
        shards = shards_to_import(setup, replay) if replay and fresh else []
        learner = StoredLearner(setup, folder, usage, replay)
        pool.wait_until_ready()
        for note in setup.scene_notes():
            display.log(note)
        display.log(f"{'Training' if fresh else 'Resuming'} in {folder.path}")
        learner.begin()
        with StopRequest() as stop:
            if fresh:
                _import_shards(shards, folder.path)
                learner.save()
            training = _Training(setup, folder, learner, pool, display, stop, budget, usage.started)
            with recording_status(setup, folder, learner, stop, training.validation.metrics):
                training.run()
        display.log(closing_line(folder, learner, stop, usage))
    return stop.exit_status
