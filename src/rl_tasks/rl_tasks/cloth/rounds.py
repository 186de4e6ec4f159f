"""The order of a round, which the learned and the random policy share: lift, blow, place."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Chooser, Decision, Query, Weights
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.grasps import candidate_grasps
from rl_tasks.cloth.primitives import aim


@dataclass(frozen=True)
class Choice:
    """Which candidate to take, and the value (K,) of each, if they were scored."""

    index: int
    chooser: Chooser = Chooser.POLICY
    values: Array | None = None


class BlowingPolicy(ABC):
    """Lifts by a valid grasp, blows if both grippers hold, and places."""

    def __init__(self, config: ClothConfig) -> None:
        self.config = config
        self.version = 0

    @abstractmethod
    def choose(
        self, role: str, candidates: Array, query: Query, rng: np.random.Generator
    ) -> Choice:
        """Choose a `grasp` among pairs (K, 2, 3), or a `blow` among aims (K, 2)."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer queries one by one: in a batch, an answer's rounding depends on the rest."""
        return [self._decide(query) for query in queries]

    def _decide(self, query: Query) -> Decision:
        observation, config = query.observation, self.config
        rng = np.random.default_rng(query.seed)
        if observation["moves"] == 0:
            pairs = candidate_grasps(observation, config)
            if len(pairs):
                choice = self.choose("grasp", pairs, query, rng)
                left, right = pairs[choice.index]
                action = Action("lift", {"left": left, "right": right})
                return self._decision(action, "grasp", pairs[..., :2], choice)
        elif observation["holding"].all() and observation["moves"] <= config.actions.blows:
            limits = (config.primitives.blow_offset, config.primitives.blow_yaw)
            aims = rng.uniform(-1, 1, (config.actions.blow_candidates, 2)) * limits
            choice = self.choose("blow", aims, query, rng)
            return self._decision(aim(config, *aims[choice.index]), "blow", aims, choice)
        return Decision(Action("place"), weights_version=self.version)

    def _decision(self, action: Action, role: str, candidates: Array, choice: Choice) -> Decision:
        extras: Arrays = {}
        if choice.values is not None:
            shown = candidates.astype(np.float32)
            extras = {f"{role}_candidates": shown, f"{role}_values": choice.values}
        return Decision(action, choice.chooser, self.version, extras=extras)


class RandomPolicy(BlowingPolicy):
    """The baseline: any of the grasps and blows that the learned policy chooses among."""

    def choose(
        self, role: str, candidates: Array, query: Query, rng: np.random.Generator
    ) -> Choice:
        """Choose uniformly."""
        return Choice(int(rng.integers(len(candidates))))

    def load(self, weights: Weights) -> None:
        """Ignore weights."""
