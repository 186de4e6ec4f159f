"""For other learners: `gymnasium.make("rl_tasks:Navigation-v0")`."""

from typing import Any

import gymnasium

from rl_core.contracts.data import Action, Outcome
from rl_core.runs.gymnasium_env import TaskEnv
from rl_tasks.navigation.actions import actions_of
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.task import NavigationTask
from rl_tasks.navigation.tracker import episode_stats


class NavigationEnv(TaskEnv):
    """Steps forward at 0, turns left at 1 and right at 2. It takes settings, such as `mode`."""

    def __init__(self, **settings: Any) -> None:
        config = NavigationConfig(**settings)
        self._actions = actions_of(config.robot)
        super().__init__(NavigationTask(config), gymnasium.spaces.Discrete(len(self._actions)))

    def _action(self, action: int) -> Action:
        return self._actions[action]

    def _reward_and_info(self, outcome: Outcome) -> tuple[float, dict[str, Any]]:
        stats = episode_stats(outcome.truth)
        return stats["reward"], stats
