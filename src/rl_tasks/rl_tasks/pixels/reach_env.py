"""The robot task for other learners: `gymnasium.make("rl_tasks.pixels.reach_env:Reach-v0")`."""

from typing import Any

import gymnasium
import numpy as np

from rl_core.contracts.data import Action, Array, EpisodeKey, Stream
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.sim.world import ReachWorld
from rl_tasks.pixels.spaces import ACT


class ReachEnv(gymnasium.Env[Array, Array]):
    """It plays the training scenes. An observation is the camera's picture, (H, W, 3) RGB."""

    def __init__(self) -> None:
        config = PixelsConfig()
        self._world = ReachWorld(config)
        camera = next(iter(config.rig.cameras.values()))
        shape = camera.height, camera.width, 3
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Lay a new scene."""
        super().reset(seed=seed)
        self._world.reset(
            EpisodeKey(Stream.TRAIN, "default", 0, int(self.np_random.integers(2**62)))
        )
        return self._world.capture()[0].color, {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Move the tip for 0.1 s."""
        after = self._world.execute(Action(ACT, {ACT: np.asarray(action)}))
        picture = self._world.capture()[0].color
        reward = float(after.truth["reward"])
        return picture, reward, after.terminated, after.truncated, {"is_success": after.terminated}


gymnasium.register("Reach-v0", f"{__name__}:ReachEnv")
