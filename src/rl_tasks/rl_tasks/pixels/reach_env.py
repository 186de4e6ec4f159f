"""The robot task for other learners: `gymnasium.make("rl_tasks:Reach-v0")`."""

from typing import Any

import gymnasium
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Outcome
from rl_core.runs.gymnasium_env import TaskEnv
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import SEEN
from rl_tasks.pixels.spaces import ACT
from rl_tasks.pixels.task import PixelsTask


class ReachEnv(TaskEnv):
    """An action moves the tip for 0.1 s. An observation is the camera's picture, (H, W, 3) RGB."""

    def __init__(self) -> None:
        config = PixelsConfig()
        super().__init__(PixelsTask(config), gymnasium.spaces.Box(-1, 1, (2,)))
        side = config.network.side
        self.observation_space = gymnasium.spaces.Box(0, 255, (side, side, 3), np.uint8)

    def _action(self, action: Array) -> Action:
        return Action(ACT, {ACT: np.asarray(action)})

    def _reward_and_info(self, outcome: Outcome) -> tuple[float, dict[str, Any]]:
        return float(outcome.truth["reward"]), {"is_success": outcome.terminated}

    def _observation(self, observation: Arrays) -> Array:
        return np.ascontiguousarray(observation[SEEN].transpose(1, 2, 0))
