"""The base of the arm tasks' policies."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from rl_core.contracts.data import Decision, Query, Weights
from rl_core.contracts.protocols import Policy


class ArmPolicy(Policy):
    """Answers queries one by one: in a batch, an answer's rounding depends on the rest."""

    version = 0  # of the weights that it acts with

    @abstractmethod
    def _decide(self, query: Query) -> Decision:
        """Answer one query."""

    def load(self, weights: Weights) -> None:
        """Ignore weights. A policy that learns overrides this."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        return [replace(self._decide(query), weights_version=self.version) for query in queries]
