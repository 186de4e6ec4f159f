"""The learner that the arm tasks share: each network is fitted to labelled samples."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from rl_core.capabilities import HoldsOutEpisodes, ReportsHeldOutLosses
from rl_core.contracts.data import Array, Arrays, Episode, Weights
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Learner
from rl_core.learning.regression import RegressionTrainer
from rl_core.learning.tensors import prefixed, under

Trainer = TypeVar("Trainer", bound=RegressionTrainer)


class RegressionLearner(Learner, HoldsOutEpisodes, ReportsHeldOutLosses, Generic[Trainer]):
    """Drives one trainer for each role. A task gives the samples, and says when each one learns."""

    def __init__(
        self,
        policy: str,
        trainers: Iterable[Trainer],
        derive_samples: Callable[[Episode], Iterable[tuple[str, Arrays]]],
        seed: int,
    ) -> None:
        """`derive_samples` yields (role, sample). Those of a role with no trainer are left out."""
        self._policy = policy
        self._trainers = {trainer.role: trainer for trainer in trainers}
        self._derive_samples = derive_samples
        self._seed = seed
        # Counters, rates and flags, to which a task adds its own. They are stored by these names.
        self._progress: dict[str, Any] = {"updates": 0}

    @abstractmethod
    def _train(self, rng: np.random.Generator) -> dict[str, float]:
        """Update the trainers whose turn has come, and return the figures to log."""

    @abstractmethod
    def _schedule(self) -> Mapping[str, float]:
        """Return the numbers that a policy gets beside its networks, such as exploration rates."""

    @abstractmethod
    def _skip_ahead(self, roles: Sequence[str], weights: Weights) -> None:
        """Skip the early training that these roles, just warm-started, no longer need."""

    def add(self, episode: Episode) -> None:
        for role, sample in self._derive_samples(episode):
            if role in self._trainers:
                self._trainers[role].samples.add(sample)

    def hold_out(self, episode: Episode) -> None:
        for role, sample in self._derive_samples(episode):
            if role in self._trainers:
                self._trainers[role].held_out.add(sample)

    def held_out_losses(self) -> Mapping[str, float]:
        trainers = [trainer for trainer in self._trainers.values() if len(trainer.held_out)]
        return {f"{trainer.role}/loss": trainer.held_out_loss() for trainer in trainers}

    def update(self) -> Mapping[str, float]:
        self._progress["updates"] += 1
        return self._train(np.random.default_rng([self._seed, self._progress["updates"]]))

    def weights(self) -> Weights:
        """Return each network's averaged weights, and the schedule."""
        tensors = {name: np.array(value, np.float32) for name, value in self._schedule().items()}
        for role, trainer in self._trainers.items():
            tensors.update(prefixed(role, trainer.weights()))
        return Weights(self._progress["updates"], tensors)

    def warm_start(self, weights: Weights) -> None:
        """Start from those networks that `weights` hold; raise `InputError` if none fits."""
        given = [role for role in self._trainers if under(role, weights.tensors)]
        if not given:
            roles = " or ".join(self._trainers)
            raise InputError(
                f"The weights hold no {roles} network, and {self._policy} learns no other. "
                f"Start from a policy that learns its {roles}."
            )
        for role in given:
            self._trainers[role].warm_start(under(role, weights.tensors))
        self._skip_ahead(given, weights)

    def state(self) -> Arrays:
        state: dict[str, Array] = {name: np.array(value) for name, value in self._progress.items()}
        for role, trainer in self._trainers.items():
            state.update(prefixed(role, trainer.state()))
        return state

    def restore(self, state: Arrays) -> None:
        self._progress = {name: state[name].item() for name in self._progress}
        for role, trainer in self._trainers.items():
            trainer.restore(under(role, state))
