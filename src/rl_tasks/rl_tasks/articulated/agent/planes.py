"""What the position network is shown: every second pixel of the picture, as planes.

Stored weights depend on all of this. A mirrored picture gives the same planes, mirrored.
"""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.perceiver import UNKNOWN
from rl_tasks.articulated.pictures import GREATEST_STEP, Comparison, unit

CHANNELS = 13
FULL_SCALE = 127
STRIDE = 2  # pixels of the picture in one of a plane
RADIUS = 16  # pixels of a plane that the network sees to each side

_REFERENCE = 2  # the channel of the reference's outline
_STEPS = 9  # the first channel of the steps in depth to the reference
_AROUND = np.ones((3, 3), np.uint8)


def make_planes(comparison: Comparison) -> Array:
    """Return (CHANNELS, N, N) int8, with a margin of `RADIUS` and one more pixel at the end."""
    now = comparison.now
    kept = np.s_[::STRIDE, ::STRIDE]
    shows = now.shows[kept].astype(np.float32)
    steps = comparison.steps[kept]
    metres = now.depth[kept] * shows * np.float32(0.001)

    def relief(side: int) -> Array:
        around = cv2.blur(metres, (side, side)) / (cv2.blur(shows, (side, side)) + 1e-6)
        return np.asarray((around - metres) * shows)

    rows, columns = np.nonzero(shows)
    pixels = STRIDE * (rows * len(now.depth) + columns)
    points = now.points(pixels)
    normals = now.normals(pixels)
    surface = np.zeros((3, *shows.shape), np.float32)
    facing = (normals * unit(now.eye - points)).sum(axis=1)
    surface[:, rows, columns] = facing, normals[:, 2], points[:, 2] / 0.6
    inner = cv2.erode(now.shows.astype(np.uint8), _AROUND)
    seams = cv2.morphologyEx(now.image, cv2.MORPH_GRADIENT, _AROUND)[kept].max(axis=2) * inner[kept]
    planes = [
        shows,
        now.depth[kept] == UNKNOWN,
        comparison.reference.shows[kept],
        relief(5) / 0.02,
        relief(21) / 0.15,
        *surface,
        seams / 80,
        np.tanh(steps / 0.02),
        steps / GREATEST_STEP,
        *(4 * cv2.blur(side.astype(np.float32), (41, 41)) for side in (steps > 0, steps < 0)),
    ]
    levels = (FULL_SCALE * np.array(planes, np.float32).clip(-1, 1)).astype(np.int8)
    return np.pad(levels, [(0, 0), *[(RADIUS, RADIUS + 1)] * 2])


def without_reference(planes: Array) -> Array:
    """Return the planes of the same picture, had it been its own reference."""
    alone = planes.copy()
    alone[_REFERENCE] = planes[0]
    alone[_STEPS:] = 0
    return alone


def crop(planes: Array, column: float, row: float) -> Array:
    """Return what the network sees around a pixel of the picture."""
    last = planes.shape[1] - 2 * RADIUS - 2
    left, top = (min(max(round(at) // STRIDE, 0), last) for at in (column, row))
    return planes[:, top : top + 2 * RADIUS + 1, left : left + 2 * RADIUS + 1]
