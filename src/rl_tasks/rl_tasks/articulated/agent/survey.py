"""What the U-Net is shown: every second pixel of the whole object, as planes.

Stored weights depend on all of this. Vectors are in the frame of `heading_axes`.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.agent.planes import FULL_SCALE, STRIDE
from rl_tasks.articulated.config import ViewConfig
from rl_tasks.articulated.perceiver import UNKNOWN
from rl_tasks.articulated.pictures import GREATEST_STEP, Comparison, Picture, unit

CHANNELS = 16
NORMAL = slice(2, 5)
_LEFTWARD = [3, 6]  # the channels that change their sign in a mirror
REFERENCE = 12  # the channel of the reference's outline; all later ones tell what differs
SIDE = 56  # of a window that is learned from
_BLOCK = 8  # the network halves a window three times
_AROUND = np.ones((3, 3), np.uint8)


def heading_axes(picture: Picture) -> Array:
    """Return the rows (3, 3) ahead, left and up, where ahead is level and away from the camera."""
    left = unit(-picture.world_from_pixel[:3, 0] * (1, 1, 0))
    return np.array([np.cross(left, (0, 0, 1)), left, (0, 0, 1)], np.float32)


@dataclass(frozen=True)
class Window:
    """A square about the object, counted in every second pixel. It may reach out of the picture."""

    top: int
    left: int
    side: int

    @classmethod
    def around(cls, shows: Array, *, whole: bool) -> "Window":
        """Return the window of `SIDE` about a mask's middle, or one that holds the `whole` mask."""
        places = np.argwhere(shows) // STRIDE
        low, high = places.min(axis=0), places.max(axis=0) + 1
        side = max(SIDE, -(-int((high - low).max()) // _BLOCK) * _BLOCK * whole)
        top, left = ((low + high - side) // 2).tolist()
        return cls(top, left, side)

    def cut(self, planes: Array, outside: int = 0) -> Array:
        """Return its part of planes (C, N, N)."""
        side = self.side
        padded = np.pad(planes, [(0, 0), (side, side), (side, side)], constant_values=outside)
        return padded[:, side + self.top :, side + self.left :][:, :side, :side].copy()


def mirrored(planes: Array) -> Array:
    """Return the planes (..., CHANNELS, N, N) of the same scene in a mirror."""
    flipped = planes[..., ::-1].copy()
    flipped[..., _LEFTWARD, :, :] *= -1
    return flipped


def survey_planes(view: ViewConfig, comparison: Comparison, phases: int = 1) -> Array:
    """Return (phases, CHANNELS, N, N) int8. Four phases, each one pixel aside, cover all pixels."""
    now = comparison.now
    then = comparison.reference
    shows = now.shows.astype(np.float32)
    metres = now.depth * shows * np.float32(0.001)
    inner = cv2.erode(shows, _AROUND)
    blurred = cv2.blur(metres, (9, 9)) / (cv2.blur(shows, (9, 9)) + 1e-6)
    bends = [np.abs(cv2.Sobel(metres, -1, *order, ksize=1)) for order in ((2, 0), (0, 2))]
    grey, grey_then = (cv2.cvtColor(each.image, cv2.COLOR_RGB2GRAY) for each in (now, then))
    edges = cv2.morphologyEx(now.image, cv2.MORPH_GRADIENT, _AROUND).astype(np.float32)
    local = cv2.blur(grey.astype(np.float32), (7, 7)) / (cv2.blur(shows, (7, 7)) + 1e-6)
    maps = np.zeros((CHANNELS, *shows.shape), np.float32)
    maps[:2] = shows, now.depth == UNKNOWN
    maps[8:] = [
        np.tanh((blurred - metres) * shows / 0.015),
        np.tanh(np.maximum(*bends) * shows / 0.008),
        np.tanh((edges @ np.ones(3, np.float32)) * inner / (local + 40)),
        np.tanh(2 * (grey - local) * shows / (local + 40)),
        then.shows,
        np.tanh(comparison.steps / 0.02),
        comparison.steps / GREATEST_STEP,
        np.tanh(cv2.absdiff(grey, grey_then) * shows * then.shows / (local / 3 + 15)),
    ]
    wanted = now.shows.copy()
    if phases == 1:
        wanted[1::STRIDE] = wanted[:, 1::STRIDE] = False
    pixels = np.flatnonzero(wanted)
    axes = heading_axes(now)
    flat = maps.reshape(CHANNELS, -1)
    flat[NORMAL, pixels] = axes @ now.normals(pixels).T
    flat[5:8, pixels] = axes @ (now.points(pixels) - view.middle).T / view.radius
    kept = [maps[:, k // STRIDE :: STRIDE, k % STRIDE :: STRIDE] for k in range(phases)]
    return np.asarray((FULL_SCALE * np.array(kept).clip(-1, 1)).astype(np.int8))
