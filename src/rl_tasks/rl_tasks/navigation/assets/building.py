"""A building: solid things of any outline that stand on a level floor, as a grid."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rl_core.contracts.data import Array

CELL = 0.05  # metres
CEILING = 2.5  # metres; walls reach it
WALL = 0  # in `kinds`. A wall looks as the room from which it is seen says.
ROOMS = range(1, 16)  # in `kinds`: the floor of each room
FURNITURE = range(16, 48)  # in `kinds`: all else


@dataclass(frozen=True, eq=False)
class Building:
    """A grid with walls at its rim. Cell (i, j) spans i to i + 1 cells in x, j to j + 1 in y."""

    heights: Array  # (X, Y) float32 metres; 0 on the floor
    kinds: Array  # (X, Y) uint8
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y and yaw in its map's frame
    outside: Array | None = None  # (X, Y) bools: floor on which no episode starts or aims

    @cached_property
    def clearance(self) -> Array:
        """(X, Y) float32 metres from each cell's middle to the nearest thing, to a centimetre."""
        return clearance_in(self.heights == 0)


def clearance_in(free: Array) -> Array:
    """Return the metres, (X, Y) float32, from each cell's middle to one that is not `free`."""
    cells = cv2.distanceTransform(free.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(CELL * (cells - 0.6))


def upright_faces(solid: Array, height: float) -> tuple[Array, Array]:
    """Return vertices, (4 N, 3) metres, and triangles, (2 N, 3), of the outline of (X, Y) bools."""
    corners = []
    for axes, grid in (((0, 1), solid), ((1, 0), solid.T)):
        line, place = np.nonzero(np.diff(grid[1:] != grid[:-1], prepend=False, append=False))
        corners.append(CELL * np.column_stack([line + 1, place])[:, axes])
    feet = np.repeat(np.concatenate(corners), 2, axis=0)
    vertices = np.column_stack([feet, np.tile([0, height], len(feet) // 2)])
    triangles = np.arange(0, len(vertices), 4)[:, None, None] + [[0, 2, 1], [1, 2, 3]]
    return vertices, triangles.reshape(-1, 3)
