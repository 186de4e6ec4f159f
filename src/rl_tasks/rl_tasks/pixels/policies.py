"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Action, Array, Decision, Query, Weights
from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT, spaces_of


class RandomPolicy(Policy):
    """The baseline: it draws evenly among discrete actions, and continuous ones from -1 to 1."""

    def __init__(self, config: PixelsConfig, device: str) -> None:
        self._kind, self._size = spaces_of(config).actions

    def load(self, weights: Weights) -> None:
        """Ignore the weights."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        decisions = []
        for query in queries:
            draws = np.random.default_rng(query.seed).uniform(-1, 1, self._size).astype(np.float32)
            if self._kind == "discrete":
                action: Array = np.asarray(draws.argmax())
            elif self._kind == "binary":
                action = np.ceil(draws.clip(0))
            else:
                action = draws
            decisions.append(Decision(Action(ACT, {ACT: action})))
        return decisions


def _policy(config: PixelsConfig, device: str) -> Policy:
    from rl_tasks.pixels.agent.learned_policy import LearnedPolicy

    return LearnedPolicy(config, device)


def _learner(config: PixelsConfig, seed: int, device: str) -> Learner:
    from rl_tasks.pixels.agent.learner import PixelsLearner

    return PixelsLearner(config, seed, device)


LEARNED = PolicyKind(_policy, _learner, shipped_sections=("network", "attention"), on_policy=True)
SHIPPED = replace(LEARNED, shipped_weights=Path(__file__).with_name("weights") / "ppo.safetensors")
RANDOM = PolicyKind(RandomPolicy)
