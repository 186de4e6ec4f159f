"""The observation and action spaces of `reach` or of a Gymnasium environment."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import ArraySpec
from rl_tasks.pixels.config import REACH, PixelsConfig

ACT = "act"  # the one primitive, and its one parameter
SEEN = "seen"  # an observation's one array


@dataclass(frozen=True)
class Spaces:
    """Spaces in the networks' forms. A picture is (C, S, S) uint8, all else a float32 vector."""

    observation: ArraySpec
    actions: tuple[str, int]  # a kind of head, and its size
    is_atari: bool = False

    @property
    def is_picture(self) -> bool:
        """Whether the observation is a picture."""
        return len(self.observation.shape) == 3

    @property
    def action(self) -> ArraySpec:
        """The spec of an action."""
        kind, size = self.actions
        return ArraySpec("int64") if kind == "discrete" else ArraySpec("float32", (size,))


def scaled(picture: Array, side: int) -> Array:
    """Return a picture, (H, W) or (H, W, C) uint8, as (C, side, side)."""
    if picture.shape[:2] != (side, side):
        picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.atleast_3d(picture).transpose(2, 0, 1))


def make_env(name: str, side: int) -> Any:
    """Make a Gymnasium environment. An Atari game gets the preprocessing of Mnih et al., 2015."""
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
def _gymnasium_spaces(name: str, side: int) -> Spaces:
    """Return an environment's spaces, or raise `InputError` if no network fits them."""
    with make_env(name, side) as environment:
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


def spaces_of(config: PixelsConfig) -> Spaces:
    """Return the spaces of the config's environment."""
    side = config.network.side
    if config.env == REACH:
        return Spaces(ArraySpec("uint8", (3, side, side)), ("continuous", 2))
    return _gymnasium_spaces(config.env, side)
