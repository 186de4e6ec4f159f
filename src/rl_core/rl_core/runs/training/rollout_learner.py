"""Collects an on-policy learner's rollouts, and keeps its lanes' places in its checkpoints."""

import ctypes
import time
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import cast

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.protocols import OnPolicyLearner
from rl_core.learning.tensors import prefixed, under
from rl_core.runs.collection.rollout_collector import CollectedSteps, RolloutCollector, first_places
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool
from rl_core.runs.folder import RunFolder
from rl_core.runs.reporting.scores import score_episode
from rl_core.runs.setup import Setup
from rl_core.runs.training.stored_learner import StoredLearner
from rl_core.runs.usage import Usage
from rl_core.storage.checkpoints import Checkpoint

_TRIM_THRESHOLD = -1  # glibc's options
_MMAP_THRESHOLD = -3  # glibc's options


def _keep_freed_memory() -> None:
    """Else each batch's tensors go back to the kernel, which is slow to hand them out again."""
    set_option = ctypes.CDLL(None).mallopt
    set_option(_TRIM_THRESHOLD, 2**28)
    set_option(_MMAP_THRESHOLD, 2**25)  # the most that it accepts


class RolloutLearner(StoredLearner):
    """A `StoredLearner` that collects, here or on a `pool`. Construction writes nothing."""

    def __init__(
        self, setup: Setup, folder: RunFolder, usage: Usage, pool: WorkerPool | None = None
    ) -> None:
        _keep_freed_memory()
        super().__init__(setup, folder, usage)
        self._on_policy = cast(OnPolicyLearner, self._learner)
        self._pool = pool
        self._policy = setup.kind.make_policy(setup.config, setup.device)
        self._lanes = RolloutCollector(setup, self._policy)
        self._places = first_places(self._on_policy.environments)
        self._seconds: dict[str, float] = defaultdict(float)

    def _collect(self) -> list[CollectedSteps]:
        weights = self._learner.weights()
        places = self._places
        job = self._folder.seed, self._folder.run_id, self._on_policy.rollout_steps
        if self._pool is None:
            self._policy.load(weights)
            return [self._lanes.collect(places, *job)]
        groups = np.array_split(list(places), min(self._pool.count, len(places)))
        shares = [({lane: places[lane] for lane in group.tolist()}, *job) for group in groups]
        return self._pool.one_each(RolloutWorker.roll, weights, shares)

    def learn_from_rollout(self) -> None:
        """Step every environment with the present weights, and learn from that."""
        parts = self._collect()
        start = time.monotonic()
        for part in parts:
            self._places |= part.places
            for name, seconds in part.seconds.items():
                self._seconds[name] += seconds / len(parts)
        for pieces in zip(*(part.rows for part in parts), strict=True):
            self._on_policy.add_steps(row := list(chain.from_iterable(pieces)))
            ended = [score_episode(self._setup.task, [step]) for step in row if step.last]
            self._scores += ended
            self.episodes = self.episodes + len(ended)
            self.samples = self.samples + len(row)
        self._seconds["learning"] += time.monotonic() - start

    def update(self) -> Mapping[str, float]:
        """Return the figures since last time, with the seconds that each kind of work took."""
        seconds = {f"{name}_seconds": value for name, value in self._seconds.items()}
        self._seconds.clear()
        self.scalars.add("run", seconds, self.samples)
        return {**super().update(), **seconds}

    def _state(self) -> Arrays:
        state: dict[str, Array] = dict(super()._state())
        for lane, place in self._places.items():
            state.update(prefixed(f"lane{lane}", place))
        return state

    def _catch_up(self, checkpoint: Checkpoint) -> None:
        self.episodes = checkpoint.card["episodes"]
        self.samples = checkpoint.card["samples"]
        self._places = {k: under(f"lane{k}", checkpoint.learner_state) for k in self._places}
