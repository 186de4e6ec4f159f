"""The base of the arm tasks' policies."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rl_core.capabilities import KeepsToRig
from rl_core.contracts.data import Action, Array, Arrays, Decision, Query, Weights
from rl_core.contracts.protocols import Policy

# Metres around a refused candidate within which others are passed over too. It grows with each
# refusal, up to the second, since trying every one could take minutes.
_ALIKE = 0.004
_MOST_ALIKE = 0.03


class ArmPolicy(Policy, KeepsToRig):
    """Answers queries one by one: in a batch, an answer's rounding depends on the rest."""

    version = 0  # of the weights that it acts with
    _can_make: Callable[[Arrays, Action], bool] | None = None

    def keep_to(self, can_make: Callable[[Arrays, Action], bool]) -> None:
        self._can_make = can_make

    def can_make(self, query: Query, action: Action) -> bool:
        """Return whether the rig can make all of an action."""
        return self._can_make is None or self._can_make(query.observation, action)

    def first_possible(
        self, query: Query, order: Array, places: Array, action_at: Callable[[int], Action]
    ) -> int | None:
        """Return the first of the indices in `order` whose action the rig can make, if any.

        `places` (K, D), in metres, are near each other for candidates that are alike.
        """
        radius = 0.0
        while len(order):
            index = int(order[0])
            if self._can_make is None or self.can_make(query, action_at(index)):
                return index
            order = order[np.abs(places[order] - places[index]).max(axis=1) > radius]
            radius = min(radius + _ALIKE, _MOST_ALIKE)
        return None

    @abstractmethod
    def _decide(self, query: Query) -> Decision:
        """Answer one query."""

    def load(self, weights: Weights) -> None:
        """Ignore weights. A policy that learns overrides this."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        return [replace(self._decide(query), weights_version=self.version) for query in queries]
