"""Reduces a depth picture to a scan: the nearest obstacle in each direction, at the base's height.

A scan is (3, BINS) float32 metres from the base's middle, from right to left. 0 means none.
"""

import math

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

BINS = 60
BIN_ANGLE = math.radians(1.75)
OBSTACLE = 0  # the row of the nearest obstacle's range
CLEAR = 1  # the row of the range up to which nothing is in the way
HIDDEN = 2  # the row of the range within which the camera would lose sight of that obstacle
SIGHT = 8.0  # metres
_FLOOR_ROWS = 30  # that are sampled for the floor, about
_FLOOR_RANGE = 3.0  # metres
_STEEPEST = 0.07  # rise over run, by which a wrong calibration may tilt the floor
_LOWEST = 0.04  # metres above the floor, from which a point is an obstacle
_LOWEST_GROWTH = 0.012  # of the range, since the floor is less sure far away
_SAME_SURFACE = 0.04  # of the depth, between neighbouring pixels
_JUMP = 0.1  # of the depth, at an outline
_TOO_NEAR = 0.5  # metres; depth cameras measure nothing nearer, at the picture's sides


@njit(inline="always")
def _point(matrix: Array, row: int, column: int, depth: float) -> tuple[float, float, float]:
    return (
        depth * (matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2]) + matrix[0, 3],
        depth * (matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2]) + matrix[1, 3],
        depth * (matrix[2, 0] * column + matrix[2, 1] * row + matrix[2, 2]) + matrix[2, 3],
    )


@njit(cache=True)
def _floor_slopes(depth: Array, base_from_pixel: Array) -> tuple[float, float]:
    """Return the floor's rise along x and y, which shows the error of the camera's tilt."""
    stride = max(len(depth) // _FLOOR_ROWS, 1)
    points = np.empty((depth.size // stride**2 + sum(depth.shape), 3))
    count = 0
    for row in range(stride, depth.shape[0], stride):
        for column in range(0, depth.shape[1], stride):
            near, far = depth[row, column], depth[row - stride, column]
            if 0 < near < far < _FLOOR_RANGE:
                x, y, z = _point(base_from_pixel, row, column, near)
                x_far, _, z_far = _point(base_from_pixel, row - stride, column, far)
                if abs(z_far - z) < 0.2 * (x_far - x):
                    points[count] = x, y, z
                    count += 1
    along = across = 0.0
    for gate in (_STEEPEST, _STEEPEST / 3, _STEEPEST / 8):
        xx = yy = 2.0  # with little floor in sight, the calibration stands
        xy = xz = yz = 0.0
        for k in range(count):
            x, y, z = points[k, 0], points[k, 1], points[k, 2]
            if abs(z - along * x - across * y) < 0.005 + gate * x:
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
                xz, yz = xz + x * z, yz + y * z
        along = (xz * yy - yz * xy) / (xx * yy - xy * xy)
        across = (yz * xx - xz * xy) / (xx * yy - xy * xy)
    return along, across


@njit(inline="always")
def _is_surface(depth: Array, row: int, column: int) -> bool:
    """Tell a surface, however thin, from a stray pixel and from one that mixes two surfaces."""
    z = depth[row, column]
    nearest = farthest = z
    alike = -1
    for i in range(row - 1, row + 2):
        for j in range(column - 1, column + 2):
            other = depth[i, j]
            if other > 0:
                nearest = min(nearest, other)
                farthest = max(farthest, other)
                alike += abs(other - z) < _SAME_SURFACE * z
    if min(z - nearest, farthest - z) < _JUMP * nearest:
        return alike > 0
    # A wall that is seen at a glancing angle is between its neighbours too, but in every row.
    above, below = depth[row - 1, column], depth[row + 1, column]
    return bool(max(abs(above - z), abs(below - z)) < _SAME_SURFACE * z)


@njit(cache=True, error_model="numpy")
def scan_of(depth: Array, base_from_pixel: Array, height: float) -> Array:
    """Return the scan of (H, W) float32 depth, for a base that is `height` metres tall.

    `base_from_pixel` is the (4, 4) matrix of `world_from_pixel`.
    """
    rows, columns = depth.shape
    along, across = _floor_slopes(depth, base_from_pixel)
    eye = base_from_pixel[2, 3]
    x, _, z = _point(base_from_pixel, 0, columns // 2, 1.0)
    first = (z - eye) / (x - base_from_pixel[0, 3])
    x, _, z = _point(base_from_pixel, rows - 1, columns // 2, 1.0)
    last = (z - eye) / (x - base_from_pixel[0, 3])
    up, down = max(first, last, 0.01), min(first, last, -0.01)  # the slopes of the view's edges
    scan = np.zeros((3, BINS), np.float32)
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            if not 0 < depth[row, column] < SIGHT:
                continue
            x, y, z = _point(base_from_pixel, row, column, depth[row, column])
            z -= along * x + across * y
            if z > height + 0.02 or x <= 0:
                continue
            k = math.floor(math.atan(y / x) / BIN_ANGLE + BINS / 2)
            if not 0 <= k < BINS:
                continue
            distance = math.sqrt(x * x + y * y)
            scan[CLEAR, k] = max(scan[CLEAR, k], distance)
            nearest = scan[OBSTACLE, k] or np.inf
            is_raised = z > _LOWEST + _LOWEST_GROWTH * distance
            if is_raised and distance < nearest + 0.03 and _is_surface(depth, row, column):
                hidden = max(1.2 * (z - eye) / (up if z > eye else down) * distance / x, _TOO_NEAR)
                is_another = distance < nearest - 0.03
                scan[HIDDEN, k] = hidden if is_another else min(scan[HIDDEN, k], hidden)
                scan[OBSTACLE, k] = min(nearest, distance)
    for k in range(BINS):
        scan[CLEAR, k] = scan[OBSTACLE, k] or scan[CLEAR, k]
    return scan
