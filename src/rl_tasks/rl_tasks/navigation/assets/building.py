"""A building: blocks of any outline on a level floor, as a grid, and furniture made of boxes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array

CELL = 0.05  # metres
CEILING = 2.5  # metres; walls reach it
CLIMB = 0.05  # metres; a base drives over what is lower
WALL = 0  # in `kinds`. A wall looks as the room from which it is seen says.
ROOMS = range(1, 16)  # in `kinds`: the floor of each room
FURNITURE = range(16, 48)  # in `kinds`: all else
_BOX_REACH = 0.55  # metres from a box, within which it counts in the clearance


class FloorPlan(Protocol):
    """What is in a base's way. Cell (i, j) spans i to i + 1 cells in x, and j to j + 1 in y."""

    @property
    def origin(self) -> tuple[float, float, float]:
        """The grid's x, y and yaw in the frame of its map or world."""

    @property
    def outside(self) -> Array | None:
        """(X, Y) bools: floor on which no episode starts or aims."""

    @property
    def solid(self) -> Array:
        """(X, Y) bools: the cells that hold something."""

    @property
    def clearance(self) -> Array:
        """(X, Y) float32 metres from each cell's middle to the nearest thing, to a centimetre."""

    @property
    def outline(self) -> Array:
        """(N, 2, 2) metres: the two ends of each line that the base cannot cross."""


@dataclass(frozen=True, eq=False)
class Building:
    """A `FloorPlan` with walls at its rim."""

    heights: Array  # (X, Y) float32 metres; 0 on the floor
    kinds: Array  # (X, Y) uint8
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    outside: Array | None = None
    # (B, 8): the middle's x and y, half of each side, yaw, bottom, top, and the kind.
    boxes: Array = field(default_factory=lambda: np.empty((0, 8)))
    headroom: float = CEILING  # metres; the base passes under a box that starts higher

    @cached_property
    def _in_the_way(self) -> Array:
        return np.asarray(
            self.boxes[(self.boxes[:, 5] < self.headroom) & (self.boxes[:, 6] > CLIMB)]
        )

    @cached_property
    def clearance(self) -> Array:
        clearance = clearance_in(self.heights == 0)
        _clear_of_boxes(clearance, self._in_the_way)
        return clearance

    @property
    def solid(self) -> Array:
        return np.asarray(self.clearance < 0.35 * CELL)

    @property
    def outline(self) -> Array:
        x, y, half_x, half_y, yaw = self._in_the_way.T[:5, :, None]
        corners = half_x * [1, 1, -1, -1] + 1j * half_y * [-1, 1, 1, -1]
        corners = x + 1j * y + corners * np.exp(1j * yaw)
        sides = np.stack([corners, np.roll(corners, 1, axis=1)], -1).reshape(-1, 2)
        of_boxes = np.stack([sides.real, sides.imag], -1)
        return np.concatenate([outline_of(self.heights > 0), of_boxes])


def clearance_in(free: Array, cell: float = CELL) -> Array:
    """Return the metres, (X, Y) float32, from each cell's middle to one that is not `free`."""
    cells = cv2.distanceTransform(free.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(cell * (cells - 0.6))


@njit(cache=True, fastmath=True)
def _clear_of_boxes(clearance: Array, boxes: Array) -> None:
    for box in boxes:
        x, y, half_x, half_y, yaw = box[:5]
        cos, sin = math.cos(yaw), math.sin(yaw)
        reach = int((math.hypot(half_x, half_y) + _BOX_REACH) / CELL)
        i, j = int(x / CELL), int(y / CELL)
        for a in range(max(i - reach, 0), min(i + reach + 1, clearance.shape[0])):
            for b in range(max(j - reach, 0), min(j + reach + 1, clearance.shape[1])):
                dx, dy = (a + 0.5) * CELL - x, (b + 0.5) * CELL - y
                along = max(abs(cos * dx + sin * dy) - half_x, 0.0)
                across = max(abs(cos * dy - sin * dx) - half_y, 0.0)
                clearance[a, b] = min(clearance[a, b], math.sqrt(along**2 + across**2))


def outline_of(solid: Array) -> Array:
    """Return the `FloorPlan.outline` of (X, Y) bools."""
    ends = []
    for axes, grid in (((0, 1), solid), ((1, 0), solid.T)):
        line, place = np.nonzero(np.diff(grid[1:] != grid[:-1], prepend=False, append=False))
        ends.append(CELL * np.column_stack([line + 1, place])[:, axes])
    return np.concatenate(ends).reshape(-1, 2, 2)


def upright_faces(outline: Array, height: float) -> tuple[Array, Array]:
    """Return vertices, (4 N, 3) metres, and triangles, (2 N, 3), of walls along an outline."""
    feet = np.repeat(outline.reshape(-1, 2), 2, axis=0)
    vertices = np.column_stack([feet, np.tile([0, height], len(feet) // 2)])
    triangles = np.arange(0, len(vertices), 4)[:, None, None] + [[0, 2, 1], [1, 2, 3]]
    return vertices, triangles.reshape(-1, 3)
