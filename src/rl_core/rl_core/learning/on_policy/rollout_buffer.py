"""Makes rollouts of transitions, whether they come side by side or as a graph's episodes."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_core.learning.on_policy.config import OnPolicyConfig
from rl_core.learning.on_policy.rollout import Rollout, last_steps

# A drawn action's extras hold these, and `log_probability`, `value` and `fingerprint`.
MEMORY = "memory"  # before the decision; in its state, after it
Rows = Sequence[Sequence[Transition]]  # T steps of N environments


def table(rows: Rows, of: Callable[[Transition], Any]) -> Array:
    """Return (T, N, ...)."""
    return np.array([[of(step) for step in row] for row in rows])


def _follows(step: Transition, before: Transition) -> bool:
    return (step.run, step.episode, step.step) == (before.run, before.episode, before.step + 1)


def rollout_of(
    rows: Rows,
    observations: Arrays,
    actions: Array,
    rewards: Array,
    terminal: Array,
    next_values: Callable[[list[Transition]], Array],
) -> Rollout:
    """Complete a `Rollout`. `next_values` judges the observations that follow some steps."""
    follows = [list(map(_follows, row, above)) for above, row in pairwise(rows)]
    starts = ~np.array([[False] * len(rows[0]), *follows])
    final_values = np.zeros_like(rewards)
    places = np.nonzero(last_steps(starts) & ~terminal)
    if len(places[0]):
        final_values[places] = next_values([rows[t][n] for t, n in np.transpose(places)])
    memories, chances, values = (
        np.array([[step.decision.extras[name] for step in row] for row in rows])
        for name in (MEMORY, "log_probability", "value")
    )
    return Rollout(
        observations, memories, starts, actions, chances, values, rewards, terminal, final_values
    )


class RolloutBuffer:
    """The steps that a learner's present weights chose. `mark` is their version and fingerprint."""

    def __init__(self, config: OnPolicyConfig, mark: Callable[[], tuple[int, Array]]) -> None:
        self._config = config
        self._mark = mark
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
        self._fresh += (fresh := self._own(episode))
        self.stale += len(episode) - len(fresh)

    def _own(self, steps: Iterable[Transition]) -> list[Transition]:
        own = self._mark()
        return [
            step
            for step in steps
            if (step.decision.weights_version, step.decision.extras.get("fingerprint")) == own
        ]

    def episode_rows(self) -> Rows:
        """Return the episodes' steps, cut into equal sequences, if they fill a rollout."""
        fresh = self._fresh
        count = self._config.environments
        length = len(fresh) // count if len(fresh) >= self._config.rollout_size else 0
        return [fresh[k::length][:count] for k in range(length)]

    def weights_changed(self) -> None:
        """Keep only those of the newest steps that the weights of now chose."""
        self._fresh = self._own(self._recent)
