"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from collections.abc import Sequence

import numpy as np

from rl_core.contracts.data import Decision, Query, Weights
from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.navigation.actions import actions_of, drawn_choices
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.shipped_weights import weights_path

_WALK = np.log([[0.6, 0.2, 0.2]])  # this gets much further than even chances do


class RandomWalk(Policy):
    """The baseline: it draws its actions, mostly forward, and looks at nothing."""

    def __init__(self, config: NavigationConfig, device: str) -> None:
        self._actions = actions_of(config.robot)

    def load(self, weights: Weights) -> None:
        """Ignore the weights."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        return [Decision(self._actions[drawn_choices(_WALK, [1], [each])[0]]) for each in queries]


def _policy(config: NavigationConfig, device: str) -> Policy:
    from rl_tasks.navigation.agent.learned_policy import LearnedPolicy

    return LearnedPolicy(config, device)


def _planner(config: NavigationConfig, device: str) -> Policy:
    from rl_tasks.navigation.agent.planner_policy import PlannerPolicy

    return PlannerPolicy(config)


def _learner(config: NavigationConfig, seed: int, device: str) -> Learner:
    from rl_tasks.navigation.agent.learner import NavigationLearner

    return NavigationLearner(config, seed, device)


def _learned(name: str, *sections: str) -> PolicyKind:
    return PolicyKind(
        _policy,
        _learner,
        shipped_weights=weights_path(name),
        shipped_sections=sections,
        on_policy=True,
        shipped_by_mode={mode: weights_path(name, mode) for mode in ("explore", "flee")},
    )


DEPTH = _learned("depth", "network")
SPLITNET = _learned("splitnet", "network", "view")
BLIND = _learned("blind", "network", "view")
PLANNER = PolicyKind(_planner)
RANDOM = PolicyKind(RandomWalk)
