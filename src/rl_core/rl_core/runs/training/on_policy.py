"""On-policy training: collects a rollout, here or on a cluster, and learns from it, in turn.

A resume changes no bit, if it has as many threads and the environment follows from its seed.
"""

import math
import time
from contextlib import ExitStack

import torch

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.worker_pool import default_workers
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.training.online import OnlineTrainer
from rl_core.runs.training.rollout_learner import RolloutLearner
from rl_core.runs.warm_starts import roles_of
from rl_core.storage.checkpoints import read_checkpoint, write_checkpoint

BEST_FILE = "best.safetensors"
_ITERATION_STEPS = 4096  # at least, since a rollout may be too short to be worth a line
_HOPELESS_FAULTS = 32  # episodes cut short in an iteration in which none reached its end
_FIRST_VALIDATION_SECONDS = 20.0  # a guess, until one has run


class OnPolicyTrainer(OnlineTrainer):
    """Learns from rollouts, keeps no replay, and keeps the weights that validated best."""

    _learner: RolloutLearner

    def _prepare(self, resources: ExitStack) -> RolloutLearner:
        setup = self._setup
        options = self._options
        if options.replay:
            raise InputError(
                f"{setup.config.policy} learns only from its own steps. Leave out --replay."
            )
        if options.cluster:
            torch.set_num_threads(default_workers())
            learner = RolloutLearner(setup, self._folder, self._usage)
            self._start_workers(resources, most=learner.environments)
            learner.pool = self._pool
        else:  # this process collects, on as many threads, and a worker only validates
            torch.set_num_threads(options.workers or default_workers())
            self._start_workers(resources, most=1)
            learner = RolloutLearner(setup, self._folder, self._usage)
        self._wait_for_workers()
        if setup.weights and (new := roles_of(learner.weights) - roles_of(setup.weights)):
            self._display.log(f"These roles start from nothing: {', '.join(sorted(new))}.")
        return learner

    def _begin(self) -> None:
        self._rollout_seconds = 0.0
        self._validation_seconds = 0.0
        if self._setup.config.train.report_episodes:
            self._reserve_for_validation(_FIRST_VALIDATION_SECONDS)
        if self._is_fresh:
            self._learner.save()

    def _learn(self) -> None:
        learner = self._learner
        while self._fits_a_rollout():
            end = learner.samples + _ITERATION_STEPS
            episodes = learner.episodes
            self._learn_from_rollout()
            while learner.samples < end and self._fits_a_rollout():
                self._learn_from_rollout()
            self._report_faults(any_ended=learner.episodes > episodes)
            self._update()
            if self._is_checkpoint_due() and self._fits_a_rollout():
                self._save_and_validate()
        self._save_and_validate()

    def _report_faults(self, *, any_ended: bool) -> None:
        faults = self._learner.faults
        if len(faults) >= _HOPELESS_FAULTS and not any_ended:
            raise RobotLearningError(f"Every episode of an iteration failed. {faults[0]}")
        if faults:
            more = f" So were {len(faults) - 1} more." if len(faults) > 1 else ""
            self._display.log(faults[0] + more)
        faults.clear()

    def _reserve_for_validation(self, seconds: float) -> None:
        self._validation_seconds = min(seconds, self._options.budget.seconds / 4)

    def _fits_a_rollout(self) -> bool:
        return self._may_go_on(self._rollout_seconds + self._validation_seconds)

    def _learn_from_rollout(self) -> None:
        start = time.monotonic()
        self._learner.learn_from_rollout()
        self._rollout_seconds = time.monotonic() - start

    def _save_and_validate(self) -> None:
        checkpoint = self._learner.save()
        if self._stop.signal is not None or not self._setup.config.train.report_episodes:
            return
        start = time.monotonic()
        self._start_validation(checkpoint, video=True)
        jobs = self._validation_jobs()
        played = self._stop.wait_for(jobs, self._deadline)
        self._report_validations(unfinished_too=True)
        self._reserve_for_validation(2 * (time.monotonic() - start))
        # Only a validation that played all of its episodes can be the best.
        if played and all(isinstance(job.result(), EpisodeResult) for job in jobs):
            self._keep_if_best(self._metrics[self._setup.task.headline_metric]["mean"])

    def _keep_if_best(self, score: float) -> None:
        path = self._folder.path / BEST_FILE
        if score >= (read_checkpoint(path).card["validation"] if path.exists() else -math.inf):
            write_checkpoint(path, self._learner.weights_with_card(validation=score))
