"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Decision, Query, Weights
from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.navigation.actions import actions_of, drawn_choices
from rl_tasks.navigation.config import NavigationConfig

WEIGHTS = Path(__file__).with_name("weights")
_WALK = np.log([[0.6, 0.2, 0.2]])  # this gets much further than even chances do


class RandomWalk:
    """A `Policy` that looks at nothing."""

    def __init__(self, config: NavigationConfig, device: str) -> None:
        self._actions = actions_of(config.robot)

    def load(self, weights: Weights) -> None:
        """It has no use for weights."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer each query."""
        return [Decision(self._actions[drawn_choices(_WALK, [1], [each])[0]]) for each in queries]


def _policy(config: NavigationConfig, device: str) -> Policy:
    from rl_tasks.navigation.agent.learned_policy import LearnedPolicy

    return LearnedPolicy(config, device)


def _learner(config: NavigationConfig, seed: int, device: str) -> Learner:
    from rl_tasks.navigation.agent.learner import NavigationLearner

    return NavigationLearner(config, seed, device)


def _learned(name: str, modes: Sequence[str]) -> PolicyKind:
    return PolicyKind(
        _policy,
        _learner,
        WEIGHTS / f"{name}.safetensors",
        ("network", "view"),
        on_policy=True,
        shipped_by_mode={mode: WEIGHTS / f"{name}_{mode}.safetensors" for mode in modes},
    )


SPLITNET, BLIND = (_learned(name, ("explore", "flee")) for name in ("splitnet", "blind"))
RANDOM = PolicyKind(RandomWalk)
