"""Collects transitions into rollouts of T steps of N environments, and cuts those into batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_core.learning.on_policy.actor_critic import Observations
from rl_core.learning.on_policy.config import OnPolicyConfig
from rl_core.learning.on_policy.policy import MEMORY, ActorCriticPolicy

Rows = Sequence[Sequence[Transition]]  # T steps of N environments


@dataclass(frozen=True)
class Batch:
    """A minibatch: T steps of B sequences. All but the memories and starts are (T B, ...)."""

    observations: Observations
    memories: torch.Tensor  # (T, B, M)
    starts: torch.Tensor  # (T, B) bool
    actions: torch.Tensor
    log_probabilities: torch.Tensor  # when the actions were taken
    values: torch.Tensor  # likewise
    advantages: torch.Tensor

    @property
    def returns(self) -> torch.Tensor:
        """The critic's targets."""
        return self.advantages + self.values


@dataclass(frozen=True)
class Rollout:
    """What one update learns from. Every array is (T, N, ...)."""

    observations: Arrays
    memories: Array  # before each step
    starts: Array  # bool: the step does not follow the one above it
    actions: Array
    log_probabilities: Array
    values: Array
    rewards: Array
    terminal: Array  # bool: nothing that follows counts
    # The value of the observation that follows a step. It is read only at `_last_steps`, so that a
    # time limit is bootstrapped from the true final observation.
    final_values: Array

    def advantages(self, discount: float, gae_lambda: float) -> Array:
        """Return the generalised advantage estimates."""
        last = _last_steps(self.starts)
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

        def take(array: Array, at: Array) -> torch.Tensor:
            flat = array.reshape(self.starts.size, *array.shape[2:])
            return torch.from_numpy(flat[at]).to(device)

        length = len(self.starts) if self.memories.size else 1
        rows = np.arange(self.starts.size).reshape(length, -1)
        columns = rng.permutation(rows.shape[1]) if count > 1 else np.arange(rows.shape[1])
        for part in np.array_split(columns, min(count, len(columns))):
            sequences = rows[:, part]
            steps = sequences.ravel()
            yield Batch(
                observations={
                    name: take(array, steps) for name, array in self.observations.items()
                },
                memories=take(self.memories, sequences),
                starts=take(self.starts, sequences),
                actions=take(self.actions, steps),
                log_probabilities=take(self.log_probabilities, steps),
                values=take(self.values, steps),
                advantages=take(advantages, steps),
            )


def _last_steps(starts: Array) -> Array:
    """Return which steps, (T, N) bool, have no successor in their rollout."""
    return np.vstack([starts[1:], np.ones_like(starts[:1])])


def _follows(step: Transition, before: Transition) -> bool:
    return (step.run, step.episode, step.step) == (before.run, before.episode, before.step + 1)


def stack_steps(rows: Rows, read: Callable[[Transition], Any]) -> Array:
    """Return what `read` gives for each step, as (T, N, ...)."""
    return np.array([[read(step) for step in row] for row in rows])


def stack_extras(rows: Rows, name: str) -> Array:
    """Return one of the decisions' extras, as (T, N, ...)."""
    return stack_steps(rows, lambda step: step.decision.extras[name])


class RolloutBuffer:
    """Holds the steps that a policy's present weights chose, until they fill a rollout.

    They come as rows of environments that step together, or as the episodes of a graph or a bag.
    """

    def __init__(self, config: OnPolicyConfig, policy: ActorCriticPolicy) -> None:
        self._config = config
        self._policy = policy
        self._rows: list[Sequence[Transition]] = []
        self._fresh: list[Transition] = []
        self._recent: deque[Transition] = deque(maxlen=config.rollout_size)
        self.stale = 0  # steps that other weights chose

    def add_row(self, transitions: Sequence[Transition]) -> Rows:
        """Take one step of each environment. Return the rollout that it fills, if any."""
        self._rows.append(transitions)
        if len(self._rows) < self._config.rollout_steps:
            return []
        rows, self._rows = self._rows, []
        return rows

    def add_episode(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        self._recent.extend(episode)
        fresh = self._on_policy(episode)
        self._fresh += fresh
        self.stale += len(episode) - len(fresh)

    def _on_policy(self, steps: Iterable[Transition]) -> list[Transition]:
        own = self._policy.version, self._policy.fingerprint
        return [
            step
            for step in steps
            if (step.decision.weights_version, step.decision.extras.get("fingerprint")) == own
        ]

    def episode_rows(self) -> Rows:
        """Return the episodes' steps, cut into equal sequences, if they fill a rollout."""
        if len(self._fresh) < self._config.rollout_size:
            return []
        count = self._config.environments
        length = len(self._fresh) // count
        return [self._fresh[k::length][:count] for k in range(length)]

    def weights_changed(self) -> None:
        """Keep only those of the newest steps that the present weights chose."""
        self._fresh = self._on_policy(self._recent)

    def make_rollout(
        self, rows: Rows, observations: Arrays, actions: Array, rewards: Array, terminal: Array
    ) -> Rollout:
        """Complete what a task has read from `rows` with the policy's own part of a `Rollout`."""
        follows = [list(map(_follows, row, above)) for above, row in pairwise(rows)]
        starts = ~np.array([[False] * len(rows[0]), *follows])
        final_values = np.zeros_like(rewards)
        bootstrapped = _last_steps(starts) & ~terminal
        if steps := [rows[t][n] for t, n in np.argwhere(bootstrapped)]:
            final_values[bootstrapped] = self._policy.predict_values(
                [step.next_observation for step in steps], [step.decision.state for step in steps]
            )
        return Rollout(
            observations=observations,
            memories=stack_extras(rows, MEMORY),
            starts=starts,
            actions=actions,
            log_probabilities=stack_extras(rows, "log_probability"),
            values=stack_extras(rows, "value"),
            rewards=rewards,
            terminal=terminal,
            final_values=final_values,
        )
