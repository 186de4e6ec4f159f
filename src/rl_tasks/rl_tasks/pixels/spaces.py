"""What an environment shows and takes, in the forms that the networks know."""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.specs import ArraySpec

ACT = "act"  # the one primitive, and its one parameter
SEEN = "seen"  # an observation's one array


@dataclass(frozen=True)
class Spaces:
    """A picture is (C, S, S) uint8, and anything else a float32 vector."""

    seen: ArraySpec
    actions: tuple[str, int]  # a kind of head, and its size
    is_atari: bool = False

    @property
    def is_picture(self) -> bool:
        """Whether the observation is one."""
        return len(self.seen.shape) == 3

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
