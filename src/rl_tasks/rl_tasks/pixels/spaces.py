"""The observation and action spaces of `reach` or of a Gymnasium environment."""

import contextlib
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import ArraySpec, Specs
from rl_tasks.pixels.config import REACH, PixelsConfig
from rl_tasks.pixels.observations import SEEN, VECTOR, ObservationForm

ACT = "act"  # the one primitive, and its one parameter
CONTRACT = {
    "__init__": "Gymnasium wants an `observation_space` and an `action_space` of its own `spaces`.",
    "reset": (
        "Gymnasium wants `reset(self, *, seed=None, options=None)` to return (observation, info)."
    ),
    "step": "Gymnasium wants `step` to return (observation, reward, terminated, truncated, info).",
}
_NOT_ITS_CODE = (
    "<",
    contextlib.__file__,
    str(Path(__file__).parent),
    *(str(Path(gymnasium.__file__).with_name(part)) for part in ("core.py", "wrappers")),
)
_HEADS = {spaces.Discrete: "discrete", spaces.MultiBinary: "binary", spaces.Box: "continuous"}


@dataclass(frozen=True)
class Spaces:
    """Spaces in the networks' forms. A picture is (C, S, S) uint8, all else a float32 vector."""

    observation: ArraySpec
    actions: tuple[str, int]  # a kind of head, and its size
    is_atari: bool = False
    vector: ArraySpec | None = None  # what is observed besides pictures
    form: ObservationForm | None = None  # of a Gymnasium environment

    @property
    def arrays(self) -> Specs:
        """The specs of an observation's arrays."""
        return {SEEN: self.observation} | ({VECTOR: self.vector} if self.vector else {})

    @property
    def is_picture(self) -> bool:
        """Whether the observation is a picture."""
        return len(self.observation.shape) == 3

    @property
    def action(self) -> ArraySpec:
        """The spec of an action."""
        kind, size = self.actions
        return ArraySpec("int64") if kind == "discrete" else ArraySpec("float32", (size,))


@contextlib.contextmanager
def blaming(name: str, method: str) -> Iterator[None]:
    """Turn what an environment's own code raises into one message that says where."""
    try:
        yield
    except RobotLearningError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.startswith(_NOT_ITS_CODE)
        ]
        # The user's own line says more than that of a library which it called.
        frames = [each for each in frames if "site-packages" not in each.filename] or frames
        where = f", at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
        remedy = "Correct the environment." if frames else CONTRACT[method]
        raise InputError(
            f"{name} failed in `{method}`{where}: {type(error).__name__}: {cause}. {remedy}"
        ) from error


def make_env(name: str, side: int) -> Any:
    """Make a Gymnasium environment. An Atari game gets the preprocessing of Mnih et al., 2015."""
    if has_atari := find_spec("ale_py"):
        import ale_py

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    try:
        # Its checker looks only at the first step, and mostly just warns. The world checks each.
        made = gymnasium.make(name, disable_env_checker=True)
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


@lru_cache
def _gymnasium_spaces(name: str, side: int, find_pictures: bool) -> Spaces:
    """Return an environment's spaces, or raise `InputError` if no network fits them."""
    with blaming(name, "__init__"), make_env(name, side) as environment:
        shown = environment.observation_space
        taken = environment.action_space
    if not (isinstance(shown, spaces.Space) and isinstance(taken, spaces.Space)):
        raise InputError(f"{name} shows {shown!r} and takes {taken!r}. {CONTRACT['__init__']}")
    form = ObservationForm(shown, side, find_pictures=find_pictures)
    kind = next((kind for each, kind in _HEADS.items() if isinstance(taken, each)), None)
    if not (kind and form.specs):
        raise InputError(
            f"{name} shows {shown} and takes {taken}. Wrap it so that its observations have a "
            "fixed size, and its actions are Discrete, MultiBinary or a Box."
        )
    is_atari = isinstance(environment, gymnasium.wrappers.AtariPreprocessing)
    actions = kind, spaces.flatdim(taken)
    return Spaces(form.specs[SEEN], actions, is_atari, form.specs.get(VECTOR), form)


def spaces_of(config: PixelsConfig) -> Spaces:
    """Return the spaces of the config's environment."""
    side = config.network.side
    if config.env == REACH:
        return Spaces(ArraySpec("uint8", (3, side, side)), ("continuous", 2))
    return _gymnasium_spaces(config.env, side, config.find_pictures)
