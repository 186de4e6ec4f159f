"""Any Gymnasium environment as a world. It needs no perception."""

import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Spectator, World
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT, CONTRACT, blaming, make_env, spaces_of

_FIRE = 1


class GymnasiumWorld(World):
    """Steps the config's `env`. An Atari episode is a whole game, but a lost life ends a return."""

    def __init__(self, config: PixelsConfig) -> None:
        self._config = config
        self._spaces = spaces_of(config)
        with blaming(config.env, "__init__"):
            self._env = make_env(config.env, config.network.side)
        game = self._env.unwrapped
        self._fires = self._spaces.is_atari and game.get_action_meanings()[_FIRE] == "FIRE"

    def reset(self, key: EpisodeKey) -> Outcome:
        """Start the episode that `key` seeds."""
        seed = int(key.rng("scene").integers(2**31))  # many take no more bits
        with blaming(self._config.env, "reset"):
            result = self._env.reset(seed=seed)
        observation, info = self._unpacked(result, "reset", 2)
        self._steps = 0
        self._return = 0.0
        self._lives = info.get("lives", 0)
        if self._fires:
            observation, self._return, *_ = self._step(_FIRE)
        truth = self._truth(0, died=False) | {"seed": np.array(seed)}
        return Outcome(self._feedback(observation), truth)

    def execute(self, action: Action) -> Outcome:
        """Take a step. A continuous action is clipped to its bounds."""
        converted = self._converted(action.parameters[ACT])
        observation, reward, terminated, truncated, info = self._step(converted)
        died = self._spaces.is_atari and info["lives"] < self._lives
        if died and self._fires and not (terminated or truncated):  # some games wait for it
            observation, fire_reward, terminated, truncated, info = self._step(_FIRE)
            reward += fire_reward
        self._steps += 1
        self._return += reward
        self._lives = info.get("lives", 0)
        truncated = not terminated and bool(truncated or self._steps >= self._config.max_steps)
        truth = self._truth(np.sign(reward) if self._spaces.is_atari else reward, died)
        return Outcome(self._feedback(observation), truth, action, ACT, terminated, truncated)

    def _step(self, action: Any) -> tuple[Any, float, bool, bool, Mapping[str, Any]]:
        with blaming(self._config.env, "step"):
            result = self._env.step(action)
        observation, reward, terminated, truncated, info = self._unpacked(result, "step", 5)
        return (
            observation,
            self._number(reward, "reward"),
            bool(self._number(terminated, "terminated")),
            bool(self._number(truncated, "truncated")),
            info,
        )

    def _breach(self, how: str, remedy: str) -> InputError:
        return InputError(f"{self._config.env} breaks Gymnasium's contract: {how}. {remedy}")

    def _unpacked(self, result: Any, method: str, count: int) -> Sequence[Any]:
        if not isinstance(result, tuple | list):
            how = f"one {type(result).__name__}"
        elif len(result) != count:
            how = f"{len(result)} values"
        elif not isinstance(result[-1], Mapping):
            how = f"a {type(result[-1]).__name__} as its info, and not a dict"
        else:
            return result
        raise self._breach(f"`{method}` returned {how}", CONTRACT[method])

    def _number(self, value: Any, name: str) -> float:
        """Return a number that may come in a list, an array or a tensor."""
        with suppress(ValueError, TypeError, RuntimeError):
            if (array := np.asarray(value)).dtype.kind in "biuf":
                return float(array.item())
        raise self._breach(f"its `{name}` is {reprlib.repr(value)}", "Return a single value.")

    def _converted(self, action: Array) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        action = action.reshape(space.shape)
        if isinstance(space, spaces.Box):
            action = action.clip(space.low, space.high)
        return action.astype(space.dtype)

    def _feedback(self, observation: Any) -> Arrays:
        assert self._spaces.form
        try:
            return self._spaces.form.convert(observation)
        except (ValueError, IndexError, TypeError) as error:
            raise self._breach(str(error), "Make it agree with `observation_space`.") from error

    def _truth(self, reward: float, died: bool) -> dict[str, Array]:
        reward_array = np.array(reward, np.float32)
        total = np.array(self._return)
        return {"reward": reward_array, "life_lost": np.array(died), "return": total}

    def capture(self) -> Sequence[CameraFrame]:
        """Return no frames, since it has no calibrated camera."""
        return ()

    def watch(self, spectator: Spectator | None) -> None:
        """Do nothing, since it has no view besides its observation."""
