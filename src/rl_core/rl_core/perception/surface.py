"""The scene as it would look from straight above, fused from any number of cameras."""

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

# A gap of up to this many samples lies between neighbouring pixels; a wider one was not seen.
MAX_PIXEL_GAP = 2
MIN_SHADOW_STEP = 0.015  # metres; beside a higher step, even a narrow gap is its shadow


@dataclass(frozen=True)
class Surface:
    """The top of the scene, sampled on a grid of side N = `SAMPLES_PER_CELL` × S."""

    z: Array  # (N, N) float32, metres, world frame; meaningless where not `known`
    color: Array  # (N, N, 3) uint8, RGB
    measured: Array  # (N, N) bool; a point fell here
    known: Array  # (N, N) bool; measured, or inferred from measurements around it
    top: Array  # (S, S) float32, world z of each cell's highest point; -inf without one


def sample_surface(frames: Sequence[CameraFrame], grid: MapGrid) -> Surface:
    """Project `frames` onto `grid`, and fill depth holes and occlusion shadows."""
    check_frames(frames)
    side, pitch = grid.size * SAMPLES_PER_CELL, grid.cell / SAMPLES_PER_CELL
    samples_from_world = np.diag([1 / pitch, 1 / pitch, 1.0, 1.0])
    samples_from_world[:2, 3] = -np.array(grid.origin) / pitch
    views = [
        (
            np.ascontiguousarray(frame.color, np.uint8),
            np.ascontiguousarray(frame.depth, np.float32),
            samples_from_world @ world_from_pixel(frame),
        )
        for frame in frames
    ]
    z = np.zeros((side, side), np.float32)
    color = np.zeros((side, side, 3), np.uint8)
    score = np.full((side, side), -np.inf, np.float32)
    top = np.full((grid.size, grid.size), -np.inf, np.float32)
    for picture, depth, matrix in views:
        _project(picture, depth, matrix, OFF_CENTRE_PENALTY * pitch, z, color, score, top)
    measured = np.isfinite(score)
    if measured.all():
        return Surface(z, color, measured, measured, top)
    known = _fill_gaps(z, color, measured)
    for picture, depth, matrix in views:
        _color_depth_holes(picture, depth, np.linalg.inv(matrix), z, color, known & ~measured)
    return Surface(z, color, measured, known, top)


def _fill_gaps(z: Array, color: Array, measured: Array) -> Array:
    """Fill what lies between measurements, in place, and return which samples are now known."""
    seen = measured.copy()
    _close_pixel_gaps(z, color, seen)
    _close_pixel_gaps(z.T, color.swapaxes(0, 1), seen.T)
    sides = np.zeros(z.shape, np.uint8)
    _fill_from_lower_side(z, color, seen, sides)
    _fill_from_lower_side(z.T, color.swapaxes(0, 1), seen.T, sides.T)
    # A gap that is open to one side is more likely beyond the view than a shadow within it.
    return np.asarray(seen | (sides == 4))


@njit(cache=True)
def _project(
    picture: Array,
    depth: Array,
    matrix: Array,
    penalty: float,
    z: Array,
    color: Array,
    score: Array,
    top: Array,
) -> None:
    """Give each sample its best point. `matrix` yields x and y in samples, and z in metres."""
    side = len(z)
    (xu, xv, xd, x0), (yu, yv, yd, y0), (zu, zv, zd, z0) = matrix[0], matrix[1], matrix[2]
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            d = depth[v, u]
            x, y = (xu * u + xv * v + xd) * d + x0, (yu * u + yv * v + yd) * d + y0
            # NaN and infinity fail these comparisons too.
            if not (d > 0 and 0 <= x < side and 0 <= y < side):
                continue
            height = (zu * u + zv * v + zd) * d + z0
            row, column = np.uint32(y), np.uint32(x)
            cell = row // SAMPLES_PER_CELL, column // SAMPLES_PER_CELL
            top[cell] = max(top[cell], height)
            merit = height - penalty * max(abs(x - column - 0.5), abs(y - row - 0.5))
            if merit > score[row, column]:
                score[row, column], z[row, column] = merit, height
                for channel in range(3):
                    color[row, column, channel] = picture[v, u, channel]


@njit(cache=True)
def _close_pixel_gaps(z: Array, color: Array, seen: Array) -> None:
    """Fill each row's narrow gaps from the nearer end, which moves no outline on average."""
    for row in range(len(z)):
        last = -1
        for column in range(len(z)):
            if not seen[row, column]:
                continue
            if last >= 0 and column - last - 1 <= MAX_PIXEL_GAP:
                for gap in range(last + 1, column):
                    source = last if gap - last <= column - gap else column
                    if abs(z[row, last] - z[row, column]) > MIN_SHADOW_STEP:
                        source = last if z[row, last] < z[row, column] else column
                    z[row, gap], seen[row, gap] = z[row, source], True
                    for channel in range(3):
                        color[row, gap, channel] = color[row, source, channel]
            last = column


@njit(cache=True)
def _fill_from_lower_side(z: Array, color: Array, seen: Array, sides: Array) -> None:
    """Continue the lower surface across each row's gaps: the higher one casts the shadow.

    `sides` counts the directions in which a sample has something `seen`.
    """
    for row in range(len(z)):
        last = -1
        for column in range(len(z)):
            if not seen[row, column]:
                continue
            if 0 <= last < column - 1:
                source = last if z[row, last] <= z[row, column] else column
                for gap in range(last + 1, column):
                    sides[row, gap] += 2
                    if sides[row, gap] == 2 or z[row, source] < z[row, gap]:
                        z[row, gap] = z[row, source]
                        for channel in range(3):
                            color[row, gap, channel] = color[row, source, channel]
            last = column


@njit(cache=True)
def _color_depth_holes(
    picture: Array, depth: Array, matrix: Array, z: Array, color: Array, inferred: Array
) -> None:
    """Colour inferred samples from pixels without depth: black cloth often returns none."""
    (ux, uy, uz, u0), (vx, vy, vz, v0), (dx, dy, dz, d0) = matrix[0], matrix[1], matrix[2]
    for row in range(len(z)):
        for column in range(len(z)):
            if not inferred[row, column]:
                continue
            x, y, height = column + 0.5, row + 0.5, z[row, column]
            d = dx * x + dy * y + dz * height + d0
            if d <= 0:
                continue
            u = round((ux * x + uy * y + uz * height + u0) / d)
            v = round((vx * x + vy * y + vz * height + v0) / d)
            if 0 <= v < depth.shape[0] and 0 <= u < depth.shape[1] and not 0 < depth[v, u] < np.inf:
                for channel in range(3):
                    color[row, column, channel] = picture[v, u, channel]
