"""The base of the learners that train an `ActorCriticPolicy` on its own rollouts."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from rl_core.contracts.data import Arrays, Transition, Weights
from rl_core.contracts.protocols import OnPolicyLearner
from rl_core.learning.on_policy.config import OnPolicyConfig
from rl_core.learning.on_policy.policy import ActorCriticPolicy
from rl_core.learning.on_policy.rollout_buffer import RolloutBuffer, Rows
from rl_core.learning.tensors import load_optimiser, optimiser_arrays, prefixed, under


class ActorCriticLearner(OnPolicyLearner):
    """Keeps the rollout buffer, the figures to log, and the stored weights and optimisers."""

    def __init__(self, policy: ActorCriticPolicy, config: OnPolicyConfig, seed: int) -> None:
        self.environments = config.environments
        self.rollout_steps = config.rollout_steps
        self._policy = policy
        self._seed = seed
        self._buffer = RolloutBuffer(config, policy)
        self._untrained = set(policy.roles)  # which must not be frozen
        self._steps = 0  # that were learned from
        self._figures: dict[str, list[float]] = defaultdict(list)

    @abstractmethod
    def _train(self, rows: Rows, rng: np.random.Generator) -> dict[str, float]:
        """Change the weights, count their version and the steps, and return figures to log."""

    @abstractmethod
    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        """Return the optimisers, by the names under which their state is stored."""

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        if rows := self._buffer.add_row(transitions):
            self._learn(rows)
        return bool(rows)

    def _learn(self, rows: Rows) -> None:
        rng = np.random.default_rng([self._seed, self._policy.version])
        for name, value in self._train(rows, rng).items():
            self._figures[name].append(value)
        self._buffer.weights_changed()

    def _pop_figures(self, stale_steps: int) -> dict[str, float]:
        figures = {name: float(np.mean(values)) for name, values in self._figures.items()}
        self._figures.clear()
        if stale_steps:
            figures["stale_steps"] = stale_steps
        return figures

    def weights(self) -> Weights:
        """Return a copy of every role."""
        return Weights(self._policy.version, self._policy.arrays())

    def warm_start(self, weights: Weights) -> None:
        """Start from those roles that `weights` hold; raise `InputError` if they do not fit."""
        self._policy.load_roles(weights.tensors, whole=False)
        self._untrained = {role for role in self._untrained if not under(role, weights.tensors)}

    def state(self) -> Arrays:
        """Return the weights and the optimisers' state. A subclass adds its counters."""
        state = dict(prefixed("weights", self._policy.arrays()))
        for name, optimiser in self._optimisers().items():
            state |= prefixed(name, optimiser_arrays(optimiser))
        return state

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, once a subclass has restored its counters and the version."""
        self._policy.load_roles(under("weights", state))
        self._buffer.weights_changed()
        for name, optimiser in self._optimisers().items():
            load_optimiser(optimiser, under(name, state))
