"""Any Gymnasium environment as a world. It needs no perception."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import Spectator, World
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT, SEEN, make_env, scaled, spaces_of

_FIRE = 1


class GymnasiumWorld(World):
    """Steps the config's `env`. An Atari episode is a whole game, but a lost life ends a return."""

    def __init__(self, config: PixelsConfig) -> None:
        self._config = config
        self._spaces = spaces_of(config)
        self._env = make_env(config.env, config.network.side)
        game = self._env.unwrapped
        self._fires = self._spaces.is_atari and game.get_action_meanings()[_FIRE] == "FIRE"

    def reset(self, key: EpisodeKey) -> Outcome:
        """Start the episode that `key` seeds."""
        seed = int(key.rng("scene").integers(2**31))  # many take no more bits
        observation, info = self._env.reset(seed=seed)
        self._steps = 0
        self._return = 0.0
        self._lives = info.get("lives", 0)
        if self._fires:
            observation, self._return, *_ = self._env.step(_FIRE)
        truth = self._truth(0, died=False) | {"seed": np.array(seed)}
        return Outcome(self._feedback(observation), truth)

    def execute(self, action: Action) -> Outcome:
        """Take a step. A continuous action is clipped to its bounds."""
        converted = self._converted(action.parameters[ACT])
        observation, reward, terminated, truncated, info = self._env.step(converted)
        died = self._spaces.is_atari and info["lives"] < self._lives
        if died and self._fires and not (terminated or truncated):  # some games wait for it
            observation, fire_reward, terminated, truncated, info = self._env.step(_FIRE)
            reward += fire_reward
        self._steps += 1
        self._return += float(reward)
        self._lives = info.get("lives", 0)
        truncated = not terminated and bool(truncated or self._steps >= self._config.max_steps)
        truth = self._truth(np.sign(reward) if self._spaces.is_atari else reward, died)
        return Outcome(self._feedback(observation), truth, action, ACT, bool(terminated), truncated)

    def _converted(self, action: Array) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        action = action.reshape(space.shape)
        if isinstance(space, spaces.Box):
            action = action.clip(space.low, space.high)
        return action.astype(space.dtype)

    def _feedback(self, observation: Any) -> Arrays:
        if self._spaces.is_picture:
            return {SEEN: scaled(observation, self._config.network.side).copy()}
        vector = spaces.flatten(self._env.observation_space, observation)
        return {SEEN: np.array(vector, np.float32)}

    def _truth(self, reward: float, died: bool) -> dict[str, Array]:
        reward_array = np.array(reward, np.float32)
        total = np.array(float(self._return))
        return {"reward": reward_array, "life_lost": np.array(died), "return": total}

    def capture(self) -> Sequence[CameraFrame]:
        """Return no frames, since it has no calibrated camera."""
        return ()

    def watch(self, spectator: Spectator | None) -> None:
        """Do nothing, since it has no view besides its observation."""
