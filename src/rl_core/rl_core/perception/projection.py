"""Projects the points of RGB-D frames straight down onto a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from rl_core.contracts.data import Array, CameraFrame
from rl_core.geometry.cameras import world_from_pixel
from rl_core.perception.cloud import check_frames
from rl_core.perception.config import MapGrid

SAMPLES_PER_CELL = 2  # along each side

# Points compete for a sample by height, less this many metres for each metre off its centre.
# By height alone every outline would grow; by distance alone the table, seen aslant beneath a
# lifted cloth, would show through it.
OFF_CENTRE_PENALTY = 20.0

_MERIT_STEPS = 1e6  # per metre
_MAX_MERIT = 2.0**30


@dataclass(frozen=True)
class View:
    """A frame as the kernels take it."""

    color: Array  # (H, W, 3) uint8
    depth: Array  # (H, W) float32
    robot: Array  # (H, W) bool, the pixels to leave out
    # (4, 4); takes (column × depth, row × depth, depth, 1) to x and y in samples, and z in metres
    matrix: Array


@dataclass(frozen=True)
class Projection:
    """What was measured, on a grid of side N = `SAMPLES_PER_CELL` × S."""

    z: Array  # (N, N) float32, metres, world frame; 0 where not `measured`
    color: Array  # (N, N, 3) uint8, RGB
    measured: Array  # (N, N) bool; a point fell here
    top: Array  # (S, S) float32, world z of each cell's highest point; -inf without one
    views: Sequence[View]


def project(
    frames: Sequence[CameraFrame], grid: MapGrid, robot: Sequence[Array] | None = None
) -> Projection:
    """Project all pixels but those that `robot` marks, (H, W) bool for each frame."""
    check_frames(frames)
    side, pitch = grid.size * SAMPLES_PER_CELL, grid.cell / SAMPLES_PER_CELL
    samples_from_world = np.diag([1 / pitch, 1 / pitch, 1.0, 1.0])
    samples_from_world[:2, 3] = -np.array(grid.origin) / pitch
    robot = robot or [np.zeros(frame.depth.shape, bool) for frame in frames]
    views = [
        View(
            np.ascontiguousarray(frame.color, np.uint8),
            np.ascontiguousarray(frame.depth, np.float32),
            np.ascontiguousarray(pixels.reshape(frame.depth.shape), bool),
            samples_from_world @ world_from_pixel(frame),
        )
        for frame, pixels in zip(frames, robot, strict=True)
    ]
    z, color = np.zeros((side, side), np.float32), np.zeros((side, side, 3), np.uint8)
    merits = np.zeros((side, side), np.uint32)
    top = np.full(grid.size**2 + 1, -np.inf, np.float32)
    for view in views:
        penalty = OFF_CENTRE_PENALTY * pitch
        best, heights = _compete(view.depth, view.robot, view.matrix, penalty, side, top)
        _take(best, heights, view.color.ravel(), merits.ravel(), z.ravel(), color.ravel())
    return Projection(z, color, merits > 0, top[:-1].reshape(grid.size, grid.size), views)


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _compete(
    depth: Array, robot: Array, matrix: Array, penalty: float, side: int, top: Array
) -> tuple[Array, Array]:
    """Raise the flat `top`. Return each sample's best bid, and each pixel's height.

    A bid has a point's merit in its upper half and its pixel in the lower, so that a plain maximum
    finds the winner. Points off the map go to an extra last entry. Thus neither loop branches, and
    the first is vectorised.
    """
    rows, columns = depth.shape
    best, heights = np.zeros(side * side + 1, np.uint64), np.empty(depth.shape, np.float32)
    samples, cells = np.empty(columns, np.uint32), np.empty(columns, np.uint32)
    merits = np.empty(columns, np.uint32)
    (xu, xv, xd, x0), (yu, yv, yd, y0), (zu, zv, zd, z0) = matrix[0], matrix[1], matrix[2]
    edge, cell_edge = float(side), float(side // SAMPLES_PER_CELL)
    for v in range(rows):
        depths, skipped, z = depth[v], robot[v], heights[v]
        xr, yr, zr = xv * v + xd, yv * v + yd, zv * v + zd
        for u in range(columns):
            d, at = np.float64(depths[u]), np.float64(np.int32(u))
            x, y, height = (xu * at + xr) * d + x0, (yu * at + yr) * d + y0, (zu * at + zr) * d + z0
            # NaN and infinity fail these comparisons too.
            valid = (d > 0) & (x >= 0) & (x < edge) & (y >= 0) & (y < edge) & ~skipped[u]
            x, y, height = (x, y, height) if valid else (0.0, edge, 0.0)
            column, row = np.floor(x), np.floor(y)
            merit = height - penalty * max(abs(x - column - 0.5), abs(y - row - 0.5))
            steps = min(max(merit * _MERIT_STEPS + _MAX_MERIT, 1.0), 2 * _MAX_MERIT - 1)
            cell = np.floor(y / SAMPLES_PER_CELL) * cell_edge + np.floor(x / SAMPLES_PER_CELL)
            samples[u], cells[u] = np.int32(row * edge + column), np.int32(cell)
            merits[u], z[u] = np.int32(steps), height
        for u in range(columns):
            bid = np.uint64(merits[u]) << np.uint64(32) | np.uint64(v * columns + u)
            best[samples[u]] = max(best[samples[u]], bid)
            highest = top[cells[u]]
            top[cells[u]] = highest if highest > z[u] else z[u]
    return best, heights.reshape(-1)


@njit(cache=True)
def _take(
    best: Array, heights: Array, picture: Array, merits: Array, z: Array, color: Array
) -> None:
    """Give each sample its winner, if that beats the earlier views'. All arrays are flat."""
    three = np.uint64(3)
    for sample in range(len(z)):
        merit, pixel = np.uint32(best[sample] >> np.uint64(32)), np.uint32(best[sample])
        if merit > merits[sample]:
            merits[sample], z[sample] = merit, heights[pixel]
            for channel in range(3):
                color[3 * sample + channel] = picture[three * pixel + np.uint64(channel)]
