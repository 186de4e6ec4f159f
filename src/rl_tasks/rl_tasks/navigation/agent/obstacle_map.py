"""The map that a policy builds from its scans and bumps, in the odometry's frame.

It is a list of obstacle points, (POINTS, 4) int16 centimetres, oldest first: x, y, the range from
which the point was seen, and the range within which the camera loses it. Unused rows are zero.
"""

import math

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_tasks.navigation.scan import BIN_ANGLE, BINS, CLEAR, HIDDEN, OBSTACLE, SIGHT

POINTS = 3000
METRES = 0.01  # of a map's unit
_SEEN_FROM = 2
_LOST_WITHIN = 3
_SPACING = 0.04  # metres between the points along a surface
_FARTHEST = 32_000  # units; what lies beyond is not kept
_FELT = 3.0  # metres; the base must be this far from a bump before a view may erase it


def blank_map() -> Array:
    """Return the map of an episode's start."""
    return np.zeros((POINTS, 4), np.int16)


@njit(cache=True)
def points_of(obstacles: Array) -> Array:
    """Return a map's points, (N, 2) metres."""
    return np.asarray(obstacles[: np.count_nonzero(obstacles[:, _SEEN_FROM]), :2] * METRES)


@njit(cache=True)
def _append(
    obstacles: Array, count: int, x: float, y: float, seen_from: float, lost_within: float
) -> int:
    if max(abs(x), abs(y)) > _FARTHEST * METRES:
        return count
    obstacles[count, 0] = round(x / METRES)
    obstacles[count, 1] = round(y / METRES)
    obstacles[count, _SEEN_FROM] = math.ceil(seen_from / METRES)
    obstacles[count, _LOST_WITHIN] = round(min(lost_within, SIGHT) / METRES)
    return count + 1


@njit(cache=True, fastmath=True)
def with_scan(obstacles: Array, scan: Array, pose: Array) -> Array:
    """Return the map with a scan's obstacles, and without the points that the scan sees through.

    Only a view about as near as the one that placed a point erases it, since low and thin things
    vanish with distance. Erasing also removes the copies of a wall that drift would leave.
    """
    updated = np.zeros_like(obstacles)
    known = np.zeros(BINS, np.bool_)
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    total = int(np.count_nonzero(obstacles[:, _SEEN_FROM]))
    count = 0
    for n in range(max(total + BINS + 1 - POINTS, 0), total):
        dx, dy = obstacles[n, 0] * METRES - pose[0], obstacles[n, 1] * METRES - pose[1]
        ahead, left = cos * dx + sin * dy, cos * dy - sin * dx
        k = math.floor(math.atan(left / ahead) / BIN_ANGLE + BINS / 2) if ahead > 0 else -1
        if 0 <= k < BINS:
            distance = math.sqrt(ahead * ahead + left * left)
            seen_from = obstacles[n, _SEEN_FROM] * METRES
            noise = 0.02 + 0.008 * distance**2
            beside = min(scan[CLEAR, max(k - 1, 0)], scan[CLEAR, min(k + 1, BINS - 1)])
            clear = min(scan[CLEAR, k], beside)
            is_in_view = obstacles[n, _LOST_WITHIN] * METRES < distance < 1.3 * seen_from + 0.5
            if is_in_view and distance < clear - 2 * noise:
                continue
            behind = distance - scan[OBSTACLE, k]
            if scan[OBSTACLE, k] and abs(behind) < 0.02 + 0.008 * seen_from**2 + noise:
                if is_in_view and distance < 0.7 * seen_from:
                    continue  # the scan measures it better
                known[k] = known[k] or behind < noise
        for column in range(4):
            updated[count, column] = obstacles[n, column]
        count += 1
    last_x = last_y = 1e9
    for k in range(BINS):
        distance = float(scan[OBSTACLE, k])
        if distance > 0:
            bearing = pose[2] + (k + 0.5 - BINS / 2) * BIN_ANGLE
            x, y = pose[0] + distance * math.cos(bearing), pose[1] + distance * math.sin(bearing)
            is_end = k == BINS - 1 or abs(scan[OBSTACLE, k + 1] - distance) > 0.1
            if known[k]:
                last_x, last_y = x, y
            elif is_end or math.hypot(x - last_x, y - last_y) > _SPACING:
                count = _append(updated, count, x, y, distance, scan[HIDDEN, k])
                last_x, last_y = x, y
    return updated


@njit(cache=True)
def add_bump(obstacles: Array, pose: Array, radius: float) -> None:
    """Add what stopped the base: toward the nearest known point if one is close, else ahead."""
    points = points_of(obstacles)
    bearing = pose[2]
    nearest = radius + 0.06
    for x, y in points:
        distance = math.hypot(x - pose[0], y - pose[1])
        toward = math.atan2(y - pose[1], x - pose[0])
        if distance < nearest and math.cos(toward - pose[2]) > 0.1:
            nearest = distance
            bearing = toward
    x, y = pose[0] + radius * math.cos(bearing), pose[1] + radius * math.sin(bearing)
    _append(obstacles, min(len(points), POINTS - 1), x, y, _FELT, _FELT)
