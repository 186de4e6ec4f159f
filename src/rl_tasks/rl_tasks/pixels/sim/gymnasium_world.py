"""Any Gymnasium environment as a world. It needs no perception."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Spectator
from rl_core.contracts.specs import ArraySpec
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT, SEEN, Spaces, scaled

_FIRE = 1


def _make(name: str, side: int) -> Any:
    """An Atari game gets the preprocessing of Mnih et al., 2015."""
    if has_atari := find_spec("ale_py"):
        import ale_py

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    try:
        made = gymnasium.make(name)
        if not (has_atari and isinstance(made.unwrapped, ale_py.AtariEnv) and made.spec):
            return made
        made.close()
        # The preprocessing fetches the two screens that it needs, so the game need draw none.
        game = gymnasium.make(made.spec.id, frameskip=1, obs_type="ram")
        screen = made.unwrapped.ale.getScreenDims()
        game.observation_space = spaces.Box(0, 255, screen, np.uint8)
        return gymnasium.wrappers.AtariPreprocessing(game, screen_size=side)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        remedy = "" if has_atari else " Atari games need `pip install ale-py`."
        raise InputError(f"Gymnasium cannot make the env {name!r}: {error}{remedy}") from error


def _is_picture(space: Any) -> bool:
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return is_bytes and len(space.shape) > 1 and space.shape[2:] in ((), (1,), (3,))


@lru_cache
def outside_spaces(name: str, side: int) -> Spaces:
    """Return an environment's spaces, or raise `InputError` if no network fits them."""
    with _make(name, side) as environment:
        shown = environment.observation_space
        taken = environment.action_space
    kinds = {spaces.Discrete: "discrete", spaces.MultiBinary: "binary", spaces.Box: "continuous"}
    if type(taken) not in kinds or not shown.is_np_flattenable:
        raise InputError(
            f"{name} shows {shown} and takes {taken}. Wrap it so that its observations have a "
            "fixed size, and its actions are Discrete, MultiBinary or a Box."
        )
    seen = ArraySpec("float32", (spaces.flatdim(shown),))
    if _is_picture(shown):
        seen = ArraySpec("uint8", (*(shown.shape[2:] or (1,)), side, side))
    is_atari = isinstance(environment, gymnasium.wrappers.AtariPreprocessing)
    return Spaces(seen, (kinds[type(taken)], spaces.flatdim(taken)), is_atari)


class GymnasiumWorld:
    """A `World`. An Atari episode is a whole game, but nothing counts past the loss of a life."""

    def __init__(self, config: PixelsConfig) -> None:
        self._config = config
        self._spaces = outside_spaces(config.env, config.network.side)
        self._env = _make(config.env, config.network.side)
        game = self._env.unwrapped
        self._fires = self._spaces.is_atari and game.get_action_meanings()[_FIRE] == "FIRE"

    def reset(self, key: EpisodeKey) -> Outcome:
        """Start the episode that `key` seeds."""
        seed = int(key.rng("scene").integers(2**31))  # many take no more bits
        shown, info = self._env.reset(seed=seed)
        self._steps = 0
        self._return = 0.0
        self._lives = info.get("lives", 0)
        if self._fires:
            shown, self._return, *_ = self._env.step(_FIRE)
        return Outcome(self._feedback(shown), self._truth(0, False) | {"seed": np.array(seed)})

    def execute(self, action: Action) -> Outcome:
        """Take a step. A continuous action is clipped to its bounds."""
        shown, reward, over, late, info = self._env.step(self._converted(action.parameters[ACT]))
        died = self._spaces.is_atari and info["lives"] < self._lives
        if died and self._fires and not (over or late):  # some games wait for it
            shown, more, over, late, info = self._env.step(_FIRE)
            reward += more
        self._steps = self._steps + 1
        self._return = self._return + float(reward)
        self._lives = info.get("lives", 0)
        late = late or self._steps >= self._config.max_steps
        truth = self._truth(np.sign(reward) if self._spaces.is_atari else reward, died)
        return Outcome(
            self._feedback(shown), truth, action, ACT, bool(over), bool(late and not over)
        )

    def _converted(self, action: Array) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        action = action.reshape(space.shape)
        if isinstance(space, spaces.Box):
            action = action.clip(space.low, space.high)
        return action.astype(space.dtype)

    def _feedback(self, shown: Any) -> Arrays:
        if self._spaces.is_picture:
            return {SEEN: scaled(shown, self._config.network.side).copy()}
        return {SEEN: np.array(spaces.flatten(self._env.observation_space, shown), np.float32)}

    def _truth(self, reward: float, died: bool) -> dict[str, Array]:
        reward_array = np.array(reward, np.float32)
        total = np.array(float(self._return))
        return {"reward": reward_array, "life_lost": np.array(died), "return": total}

    def capture(self) -> Sequence[CameraFrame]:
        """It has no calibrated camera."""
        return ()

    def watch(self, spectator: Spectator | None) -> None:
        """It has no view besides its observation."""
