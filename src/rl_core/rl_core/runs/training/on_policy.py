"""Trains an on-policy learner. It collects, here or on a cluster, and learns in turn.

A resume changes no bit, if it has as many threads and the environment follows from its seed.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch

from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import OnPolicyLearner
from rl_core.runs.collection.worker_pool import Worker, WorkerPool
from rl_core.runs.display import Display, describe
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.setup import Setup
from rl_core.runs.stopping import StopRequest
from rl_core.runs.training.off_policy import Budget, closing_line, recording_status
from rl_core.runs.training.rollout_learner import RolloutLearner
from rl_core.runs.training.validation import Validation
from rl_core.runs.usage import Usage
from rl_core.runs.warm_starts import roles_of
from rl_core.storage.checkpoints import (
    Checkpoint,
    list_checkpoints,
    read_checkpoint,
    write_checkpoint,
)

BEST_FILE = "best.safetensors"
_ITERATION_STEPS = 4096  # at least, since a rollout may be too short to be worth a line
_EXIT_SECONDS = 4.0
_FIRST_VALIDATION_SECONDS = 20.0


@dataclass
class _Training:
    setup: Setup
    folder: RunFolder
    learner: RolloutLearner
    validation: Validation
    display: Display
    stop: StopRequest
    budget: Budget
    started: float  # monotonic seconds

    def __post_init__(self) -> None:
        self._deadline = self.started + self.budget.seconds - _EXIT_SECONDS
        # Seconds for the last validation, which are a guess until one has run, and for a rollout.
        guess = min(_FIRST_VALIDATION_SECONDS, self.budget.seconds / 4)
        self._reserve = guess * bool(self.setup.config.train.report_episodes)
        self._rollout = 0.0

    def run(self) -> None:
        learner = self.learner
        every = self.setup.config.train.checkpoint_every
        while self._wants_more():
            first = learner.samples
            while learner.samples == first or (
                learner.samples < first + _ITERATION_STEPS and self._wants_more()
            ):
                start = time.monotonic()
                learner.learn_from_rollout()
                self._rollout = time.monotonic() - start
            self._log()
            if learner.iteration % every == 0 and self._wants_more():
                self._checkpoint()
        self._checkpoint()

    def _wants_more(self) -> bool:
        learner = self.learner
        budget = self.budget
        short = learner.samples < budget.steps and learner.iteration < budget.iterations
        early = time.monotonic() < self._deadline - self._reserve - self._rollout
        return short and early and self.stop.signal is None

    def _log(self) -> None:
        learner = self.learner
        figures = self.learner.update()
        seconds = time.monotonic() - self.started
        self.display.log(
            f"iteration {learner.iteration} ({learner.samples} samples, "
            f"{seconds / 60:.1f} min): {describe(figures)}"
        )
        self.display.show_fraction(
            max(learner.samples / self.budget.steps, seconds / self.budget.seconds)
        )

    def _checkpoint(self) -> None:
        """Only a validation that played all of its episodes can be the best."""
        path = self.learner.save()
        validation = self.validation
        start = time.monotonic()
        if self.stop.signal is not None or not self.setup.config.train.report_episodes:
            return
        validation.start(path, film=True)
        jobs = validation.jobs
        played = self.stop.wait_for(jobs, self._deadline)
        validation.report(unfinished_too=True)
        self._reserve = min(2 * (time.monotonic() - start), self.budget.seconds / 4)
        if played and all(isinstance(job.result(), EpisodeResult) for job in jobs):
            self._keep_if_best(validation.metrics()[self.setup.task.headline_metric]["mean"])

    def _keep_if_best(self, score: float) -> None:
        path = self.folder.path / BEST_FILE
        setup = self.setup
        if score >= (read_checkpoint(path).card["validation"] if path.exists() else -math.inf):
            card = self.learner.card() | {"validation": score}
            config = setup.config.model_dump(mode="json")
            write_checkpoint(path, Checkpoint(setup.task_name, config, self.learner.weights, card))


def train_on_policy(
    setup: Setup,
    *,
    out: Path | None,
    seed: int,
    budget: Budget,
    threads: int,
    resume: bool = False,
    replay: Path | None = None,
    started: float | None = None,
    workers: int = 1,
    elsewhere: Callable[[], Worker] | None = None,
) -> int:
    """Train in a run folder and return the exit status. `started` is when the budget began."""
    if replay:
        raise InputError(
            f"{setup.config.policy} learns only from its own steps. Leave out --replay."
        )
    torch.set_num_threads(threads)
    if workers > 1:  # each needs an environment
        workers = min(workers, cast(OnPolicyLearner, setup.make_learner(seed)).environments)
    with (
        Usage(started) as usage,
        RunFolder(out, setup, "train", seed, resume=resume) as folder,
        Display(f"train {setup.task_name}") as display,
        WorkerPool(replace(setup, weights=None), workers, display.show_step, elsewhere) as pool,
    ):
        fresh = not list_checkpoints(folder.path)
        learner = RolloutLearner(setup, folder, usage, pool if elsewhere else None)
        pool.wait_until_ready()
        for note in setup.scene_notes():
            display.log(note)
        display.log(f"{'Training' if fresh else 'Resuming'} in {folder.path}")
        if setup.weights and (new := roles_of(learner.weights) - roles_of(setup.weights)):
            display.log(f"These roles start from nothing: {', '.join(sorted(new))}.")
        learner.begin()
        validation = Validation(setup, folder, learner, pool, display)
        with StopRequest() as stop:
            if fresh:
                learner.save()
            parts = setup, folder, learner, validation, display, stop
            with recording_status(setup, folder, learner, stop, validation.metrics):
                _Training(*parts, budget, usage.started).run()
        display.log(closing_line(folder, learner, stop, usage))
    return stop.exit_status
