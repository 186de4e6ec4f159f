"""T steps of N environments, their advantages, and the batches that are drawn from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays
from rl_core.learning.on_policy.actor_critic import Observations


@dataclass(frozen=True)
class Batch:
    """T steps of B sequences. All but the memories and starts are (T B, ...)."""

    observations: Observations
    memories: torch.Tensor  # (T, B, M)
    starts: torch.Tensor  # (T, B) bool
    actions: torch.Tensor
    log_probabilities: torch.Tensor  # when they were taken
    values: torch.Tensor  # likewise
    advantages: torch.Tensor

    @property
    def returns(self) -> torch.Tensor:
        """The critic's targets."""
        return self.advantages + self.values


@dataclass(frozen=True)
class Rollout:
    """Every array is (T, N, ...)."""

    observations: Arrays
    memories: Array  # before each step
    starts: Array  # bool: the step does not follow the one above it
    actions: Array
    log_probabilities: Array
    values: Array
    rewards: Array
    terminal: Array  # bool: nothing that follows counts
    # The value of the observation that follows a step. It is read only at `last_steps`, so that a
    # time limit is bootstrapped from the true final observation.
    final_values: Array

    def advantages(self, discount: float, gae_lambda: float) -> Array:
        """Return the generalised advantage estimates."""
        last = last_steps(self.starts)
        following = np.where(last, self.final_values, np.roll(self.values, -1, axis=0))
        advantages = self.rewards + discount * following * ~self.terminal - self.values
        carried = discount * gae_lambda * ~(last | self.terminal)
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += carried[step] * advantages[step + 1]
        return np.asarray(advantages, np.float32)

    def batches(
        self, advantages: Array, count: int, rng: np.random.Generator, device: str
    ) -> Iterator[Batch]:
        """Yield all steps once, in up to `count` batches. With a memory, sequences stay whole."""
        length = len(self.starts) if self.memories.size else 1
        rows = np.arange(self.starts.size).reshape(length, -1)
        columns = rng.permutation(rows.shape[1]) if count > 1 else np.arange(rows.shape[1])
        for part in np.array_split(columns, min(count, len(columns))):
            yield self._batch(rows[:, part], advantages, device)

    def _batch(self, rows: Array, advantages: Array, device: str) -> Batch:
        def taken(array: Array, at: Array) -> torch.Tensor:
            return torch.from_numpy(array.reshape(self.starts.size, *array.shape[2:])[at]).to(
                device
            )

        flat = rows.ravel()
        steps = (self.actions, self.log_probabilities, self.values, advantages)
        return Batch(
            {name: taken(array, flat) for name, array in self.observations.items()},
            taken(self.memories, rows),
            taken(self.starts, rows),
            *(taken(array, flat) for array in steps),
        )


def last_steps(starts: Array) -> Array:
    """Return which steps, (T, N) bool, have no successor in their rollout."""
    return np.vstack([starts[1:], np.ones_like(starts[:1])])
