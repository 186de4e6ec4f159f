"""For other learners: `gymnasium.make("rl_tasks:Navigation-v0")`."""

import operator
from typing import Any

import gymnasium

from rl_core.config.layers import Layer, build_config, default_settings
from rl_core.contracts.data import Action, Outcome
from rl_core.contracts.errors import InputError
from rl_core.runs.gymnasium_env import TaskEnv
from rl_tasks.navigation.actions import actions_of
from rl_tasks.navigation.config import SPLITNET, NavigationConfig
from rl_tasks.navigation.task import NavigationTask
from rl_tasks.navigation.tracker import episode_stats


class NavigationEnv(TaskEnv):
    """Steps forward at 0, turns left at 1 and right at 2. It takes settings, such as `mode`.

    Unless they say otherwise, its furniture is blocks, its sensors are exact, and it has no scan.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        """Nothing is rendered, but Stable-Baselines3 always asks for a `render_mode`."""
        layer = Layer("The arguments", settings)
        plain = Layer("The environment", {"policy": SPLITNET, **NavigationConfig.former_defaults})
        config = build_config(NavigationConfig, default_settings(NavigationConfig), [plain, layer])
        self._actions = actions_of(config.robot)
        super().__init__(NavigationTask(config), gymnasium.spaces.Discrete(len(self._actions)))

    def _action(self, action: int) -> Action:
        try:
            return dict(enumerate(self._actions))[operator.index(action)]
        except (KeyError, TypeError):
            wanted = f"Give a whole number from 0 to {len(self._actions) - 1}."
            raise InputError(f"The action is {action!r}. {wanted}") from None

    def _reward_and_info(self, outcome: Outcome) -> tuple[float, dict[str, Any]]:
        stats = episode_stats(outcome.truth)
        return stats["reward"], stats
