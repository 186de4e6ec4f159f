"""Collects an on-policy learner's rollouts, and puts its environments' snapshots in checkpoints."""

import time
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import cast

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.protocols import OnPolicyLearner
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.collection.rollout_collector import (
    CollectedSteps,
    RolloutCollector,
    first_snapshots,
)
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.scores import score_episode
from rl_core.runs.setup import Setup
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import Checkpoint


class RolloutLearner(StoredLearner):
    """A `StoredLearner` that collects its own rollouts. Construction writes nothing."""

    def __init__(self, setup: Setup, folder: RunFolder, usage: Usage) -> None:
        super().__init__(setup, folder, usage)
        self._on_policy = cast(OnPolicyLearner, self._learner)
        self.environments = self._on_policy.environments
        self.pool: WorkerPool | None = None  # to collect on, in place of this process
        self._policy = setup.kind.make_policy(setup.config, setup.device)
        self._collector = RolloutCollector(setup, self._policy)
        self._snapshots = first_snapshots(self.environments)
        self._seconds: dict[str, float] = defaultdict(float)
        self.faults: list[str] = []  # of episodes that were cut short; the reader clears it

    def _collect(self) -> list[CollectedSteps]:
        weights = self._learner.weights()
        snapshots = self._snapshots
        seed = self._folder.seed
        run = self._folder.run_id
        steps = self._on_policy.rollout_steps
        if self.pool is None:
            self._policy.load(weights)
            return [self._collector.collect(snapshots, seed, run, steps)]
        groups = np.array_split(list(snapshots), min(self.pool.count, len(snapshots)))
        shares = [{slot: snapshots[slot] for slot in group.tolist()} for group in groups]
        arguments = [(share, seed, run, steps) for share in shares]
        return self.pool.one_each(RolloutWorker.collect_steps, weights, arguments)

    def learn_from_rollout(self) -> None:
        """Step every environment with the present weights, and learn from that."""
        parts = self._collect()
        start = time.monotonic()
        for part in parts:
            self._snapshots |= part.snapshots
            self.faults += part.faults
            for name, seconds in part.seconds.items():
                self._seconds[name] += seconds / len(parts)
        for pieces in zip(*(part.rows for part in parts), strict=True):
            row = list(chain.from_iterable(pieces))
            self._on_policy.add_steps(row)
            ended = [score_episode(self._setup.task, [step]) for step in row if step.last]
            self._scores += ended
            self.episodes += len(ended)
            self.samples += len(row)
        self._seconds["learning"] += time.monotonic() - start

    def update(self) -> Mapping[str, float]:
        """Return the figures since last time, with the seconds that each kind of work took."""
        seconds = {f"{name}_seconds": value for name, value in self._seconds.items()}
        self._seconds.clear()
        self.scalars.add("run", seconds, self.samples)
        return {**super().update(), **seconds}

    def _state(self) -> Arrays:
        state: dict[str, Array] = dict(super()._state())
        for slot, snapshot in self._snapshots.items():
            state.update(prefixed(f"lane{slot}", snapshot))
        return state

    def _catch_up(self, checkpoint: Checkpoint) -> None:
        self.episodes = checkpoint.card["episodes"]
        self.samples = checkpoint.card["samples"]
        state = checkpoint.learner_state
        self._snapshots = {slot: under(f"lane{slot}", state) for slot in self._snapshots}
