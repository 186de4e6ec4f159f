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

MERIT_STEPS = 1e6  # per metre; of two points with equal merit, the later pixel wins
_MAX_MERIT = 2e9  # steps

# The best point of a sample so far is an int64 entry: its merit in the upper half, then 16 bits
# each of its pixel's row and column. The greater entry is therefore the better point.
_EMPTY = -(2**63)
_TAKEN = 2**32 - 1  # in place of the pixel, once the sample has taken its values


@dataclass(frozen=True)
class KernelFrame:
    """A camera frame in the form that the Numba kernels take."""

    color: Array  # (H, W, 3) uint8
    depth: Array  # (H, W) float32
    robot: Array  # (H, W) bool, the pixels to leave out
    # (4, 4); takes (column × depth, row × depth, depth, 1) to x and y in samples, and z in metres
    matrix: Array


@dataclass(frozen=True)
class Projection:
    """The measured points from above, on a grid of side N = `SAMPLES_PER_CELL` × S."""

    z: Array  # (N, N) float32, metres, world frame; 0 where not `measured`
    color: Array  # (N, N, 3) uint8, RGB
    measured: Array  # (N, N) bool; a point fell here
    top: Array  # (S, S) float32, world z of each cell's highest point; -inf without one
    views: Sequence[KernelFrame]  # the frames that were projected


def project(
    frames: Sequence[CameraFrame], grid: MapGrid, robot: Sequence[Array] | None = None
) -> Projection:
    """Project all pixels but those that `robot` marks, (H, W) bool for each frame."""
    check_frames(frames)
    side = grid.size * SAMPLES_PER_CELL
    pitch = grid.cell / SAMPLES_PER_CELL
    samples_from_world = np.diag([1 / pitch, 1 / pitch, 1.0, 1.0])
    samples_from_world[:2, 3] = -np.array(grid.origin) / pitch
    robot = robot or [np.zeros(frame.depth.shape, bool) for frame in frames]
    views = [
        KernelFrame(
            np.ascontiguousarray(frame.color, np.uint8),
            np.ascontiguousarray(frame.depth, np.float32),
            np.ascontiguousarray(pixels.reshape(frame.depth.shape), bool),
            samples_from_world @ world_from_pixel(frame),
        )
        for frame, pixels in zip(frames, robot, strict=True)
    ]
    z = np.zeros((side, side), np.float32)
    color = np.zeros((side, side, 3), np.uint8)
    best = np.full(side**2, _EMPTY)
    measured = np.zeros((side, side), bool)
    top = np.full((grid.size, grid.size), -np.inf, np.float32)
    penalty = OFF_CENTRE_PENALTY * pitch
    for view in views:
        _score_points(view.depth, view.robot, view.matrix, penalty, side, best, top.ravel())
        _take_winners(
            best, view.depth, view.color, view.matrix, measured.ravel(), z.ravel(), color.ravel()
        )
    return Projection(z, color, measured, top, views)


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _score_points(
    depth: Array, robot: Array, matrix: Array, penalty: float, side: int, best: Array, top: Array
) -> None:
    """Keep each sample's `best` entry and each cell's `top` height, both flat.

    A row takes two passes: the arithmetic, which is vectorised, and then the scattered writes.
    """
    rows, columns = depth.shape
    samples = np.empty(columns, np.int32)
    cells = np.empty(columns, np.int32)
    entries = np.empty(columns, np.int64)
    z = np.empty(columns, np.float32)
    xu, xv, xd, x0 = matrix[0]
    yu, yv, yd, y0 = matrix[1]
    zu, zv, zd, z0 = matrix[2]
    edge = np.float32(side)
    per_cell = np.float32(1 / SAMPLES_PER_CELL)
    for v in range(rows):
        xr = xv * v + xd
        yr = yv * v + yd
        zr = zv * v + zd
        for u in range(columns):
            d = np.float64(depth[v, u])
            at = np.float64(np.int32(u))
            x = (xu * at + xr) * d + x0
            y = (yu * at + yr) * d + y0
            height = (zu * at + zr) * d + z0
            off_centre = max(abs(x - np.floor(x) - 0.5), abs(y - np.floor(y) - 0.5))
            merit = height - penalty * off_centre
            column, row = np.float32(np.floor(x)), np.float32(np.floor(y))
            # NaN and infinity fail these comparisons too.
            valid = (column >= 0) & (column < edge) & (row >= 0) & (row < edge)
            valid &= (depth[v, u] > 0) & ~robot[v, u]
            samples[u] = np.int32(row * edge + column if valid else np.float32(-1))
            cells[u] = np.int32(
                np.floor(row * per_cell) * (edge * per_cell) + np.floor(column * per_cell)
            )
            steps = min(max(np.rint(merit * MERIT_STEPS), -_MAX_MERIT), _MAX_MERIT)
            entries[u] = np.int64(np.int32(steps)) << 32 | v << 16 | u
            z[u] = height
        for u in range(columns):
            if samples[u] >= 0:
                sample = np.uint32(samples[u])
                cell = np.uint32(cells[u])
                best[sample] = max(best[sample], entries[u])
                top[cell] = top[cell] if top[cell] > z[u] else z[u]


@njit(cache=True, fastmath={"contract"})
def _take_winners(
    best: Array,
    depth: Array,
    picture: Array,
    matrix: Array,
    measured: Array,
    z: Array,
    color: Array,
) -> None:
    """Fill in height and colour of the flat samples whose best point is of this view."""
    zu, zv, zd, z0 = matrix[2]
    for sample in range(len(best)):
        entry = best[sample]
        if entry != _EMPTY and entry & _TAKEN != _TAKEN:
            v, u = entry >> 16 & 0xFFFF, entry & 0xFFFF
            best[sample] = entry | _TAKEN
            measured[sample] = True
            z[sample] = (zu * u + (zv * v + zd)) * depth[v, u] + z0
            for channel in range(3):
                color[3 * sample + channel] = picture[v, u, channel]
