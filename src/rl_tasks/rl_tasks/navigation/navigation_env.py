"""For other learners: `gymnasium.make("rl_tasks.navigation.navigation_env:Navigation-v0")`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Arrays, EpisodeKey, Stream
from rl_core.contracts.protocols import SceneFiles
from rl_core.runs.loop import LocalEnvironment
from rl_tasks.navigation.actions import actions_of
from rl_tasks.navigation.config import TRAIN, NavigationConfig
from rl_tasks.navigation.task import NavigationTask
from rl_tasks.navigation.tracker import tally_of


class NavigationEnv(gymnasium.Env[Arrays, int]):
    """It plays the training buildings. Keyword arguments are settings, such as `mode`."""

    def __init__(self, **settings: Any) -> None:
        task = NavigationTask(config := NavigationConfig(**settings))
        self._environment = LocalEnvironment(task.make_world(SceneFiles()), task.make_perceiver())
        self._actions = actions_of(config.robot)
        self.action_space = spaces.Discrete(len(self._actions))  # type: ignore[assignment]
        bounds = {"uint8": (0, 255), "float32": (-1e4, 1e4)}
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {
                name: spaces.Box(*bounds[spec.dtype], spec.shape, np.dtype(spec.dtype).type)
                for name, spec in task.spec.observation.items()
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        """Enter a new building."""
        super().reset(seed=seed)
        key = EpisodeKey(Stream.TRAIN, TRAIN, 0, int(self.np_random.integers(2**62)))
        return self._environment.reset(key).observation, {}

    def step(self, action: int) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        """Step forward at 0, turn left at 1, or right at 2."""
        after = self._environment.step(self._actions[action])
        ended = after.outcome
        tally = tally_of(after.outcome.truth)
        return after.observation, tally["reward"], ended.terminated, ended.truncated, tally


gymnasium.register("Navigation-v0", f"{__name__}:NavigationEnv")
