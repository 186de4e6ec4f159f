"""A task's simulator as a Gymnasium environment, for other people's learners."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome, Stream
from rl_core.contracts.protocols import SceneFiles, Task
from rl_core.runs.loop import LocalEnvironment

_BOUNDS = {"uint8": (0, 255), "float32": (-1e4, 1e4)}  # of an observation's arrays


class TaskEnv(gymnasium.Env[Any, Any], ABC):
    """Plays a task's training scenes. A subclass says what an action means and what it earns."""

    def __init__(self, task: Task, action_space: gymnasium.Space[Any]) -> None:
        self._environment = LocalEnvironment(task.make_world(SceneFiles()), task.make_perceiver())
        self._split = task.train_split
        self.action_space = action_space
        boxes: dict[str, gymnasium.Space[Any]] = {
            name: gymnasium.spaces.Box(*_BOUNDS[spec.dtype], spec.shape, np.dtype(spec.dtype).type)
            for name, spec in task.spec.observation.items()
        }
        self.observation_space = gymnasium.spaces.Dict(boxes)

    @abstractmethod
    def _action(self, action: Any) -> Action:
        """Return the task's action for an element of `action_space`."""

    @abstractmethod
    def _reward_and_info(self, outcome: Outcome) -> tuple[float, dict[str, Any]]:
        """Read them from a step's outcome."""

    def _observation(self, observation: Arrays) -> Any:
        """Return an element of `observation_space`: by default, the task's named arrays."""
        return observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in a new scene."""
        super().reset(seed=seed)
        key = EpisodeKey(Stream.TRAIN, self._split, 0, int(self.np_random.integers(2**62)))
        return self._observation(self._environment.reset(key).observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Execute one action."""
        step = self._environment.step(self._action(action))
        ended = step.outcome
        reward, info = self._reward_and_info(ended)
        return self._observation(step.observation), reward, ended.terminated, ended.truncated, info
