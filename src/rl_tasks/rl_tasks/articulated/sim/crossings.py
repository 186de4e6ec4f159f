"""Where lines cross triangles: whether a cup seals, and whether two parts are in each other."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

_ROOM = 0.02  # metres above a surface that a cup needs
_UNEVEN = 0.0025  # metres by which a cup's lip follows a surface up or down
_OVERLAP = 0.004  # metres; models are often built with parts that graze each other
_ON_EDGE = 1e-9  # a line through the edge between two triangles must hit one
_ANGLES = np.arange(12) * np.pi / 6
# On the cup's lip, in radii, and within it, where a hole would let air in.
_PROBES = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) * np.tile([1, 1, 0.5], 4)[:, None]
_NUDGES = _OVERLAP * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])


@njit(cache=True, error_model="numpy")
def _crossing(start: Array, end: Array, corners: Array) -> float:
    """Return the share of a line at which it crosses a triangle (3, 3), or else infinity."""
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    ox, oy, oz = corners[0, 0], corners[0, 1], corners[0, 2]
    ax, ay, az = corners[1, 0] - ox, corners[1, 1] - oy, corners[1, 2] - oz
    bx, by, bz = corners[2, 0] - ox, corners[2, 1] - oy, corners[2, 2] - oz
    sx, sy, sz = start[0] - ox, start[1] - oy, start[2] - oz
    # Möller and Trumbore's method.
    px, py, pz = y * bz - z * by, z * bx - x * bz, x * by - y * bx
    qx, qy, qz = sy * az - sz * ay, sz * ax - sx * az, sx * ay - sy * ax
    volume = ax * px + ay * py + az * pz
    if abs(volume) < 1e-14:
        return np.inf
    u = (sx * px + sy * py + sz * pz) / volume
    v = (x * qx + y * qy + z * qz) / volume
    share: float = (bx * qx + by * qy + bz * qz) / volume
    inside = u >= -_ON_EDGE and v >= -_ON_EDGE and u + v <= 1 + _ON_EDGE
    return share if inside and 0 <= share <= 1 else np.inf


@njit(cache=True)
def _boxes(corners: Array) -> Array:
    """Return the lowest and the highest corner, (K, 2, 3), of triangles (K, 3, 3)."""
    boxes = np.empty((len(corners), 2, 3))
    for k in range(len(corners)):
        for i in range(3):
            boxes[k, 0, i] = min(corners[k, 0, i], corners[k, 1, i], corners[k, 2, i])
            boxes[k, 1, i] = max(corners[k, 0, i], corners[k, 1, i], corners[k, 2, i])
    return boxes


@njit(cache=True)
def _near(boxes: Array, low: Array, high: Array, found: Array) -> int:
    """Write the numbers of the boxes that meet another into `found`, and return their count."""
    count = 0
    for k in range(len(boxes)):
        meets = True
        for i in range(3):
            meets &= (boxes[k, 0, i] <= high[i]) & (boxes[k, 1, i] >= low[i])
        found[count] = k
        count += meets
    return count


def seals(corners: Array, parts: Array, rows: Array, places: Array, diameter: float) -> Array:
    """Return where a cup seals, (N,) bool: all of its lip must lie on one part, about level.

    Args:
        corners: (K, 3, 3) metres, all triangles.
        parts: (K,), the part of each.
        rows: (N,), the triangle that each cup is on.
        places: (2, N, 3), the cups' points, and the unit normals on their side of the surface.
        diameter: of the cup, metres.
    """
    points, normals = places
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True) + 1e-12
    lips = points[:, None] + diameter / 2 * _PROBES @ np.stack([first, np.cross(normals, first)], 1)
    starts = lips + _ROOM * normals[:, None]
    ends = lips - _UNEVEN * normals[:, None]
    both = np.concatenate([starts, ends], axis=1)
    bounds = np.stack([both.min(axis=1), both.max(axis=1)], axis=1)
    return np.asarray(_all_land(corners, parts, parts[rows], starts, ends, bounds))


@njit(cache=True)
def _all_land(
    corners: Array, parts: Array, owners: Array, starts: Array, ends: Array, bounds: Array
) -> Array:
    """Return for which cups all lines (N, L, 3) first meet their owner, and near their ends."""
    boxes = _boxes(corners)
    near = np.empty(len(corners) + 1, np.int64)
    lands = np.ones(len(owners), np.bool_)
    for cup in range(len(owners)):
        count = _near(boxes, bounds[cup, 0], bounds[cup, 1], near)
        for line in range(starts.shape[1]):
            first = np.inf
            part = -1
            for k in near[:count]:
                share = _crossing(starts[cup, line], ends[cup, line], corners[k])
                if share < first:
                    first = share
                    part = parts[k]
            if part != owners[cup] or first < (_ROOM - _UNEVEN) / (_ROOM + _UNEVEN):
                lands[cup] = False
                break
    return lands


@njit(cache=True)
def _cross(one: Array, other: Array) -> bool:
    """Return whether any triangles of two sets, (K, 3, 3), pass through each other."""
    boxes = _boxes(one)
    others = _boxes(other)
    near = np.empty(len(other) + 1, np.int64)
    for k in range(len(one)):
        for n in near[: _near(others, boxes[k, 0], boxes[k, 1], near)]:
            for edge in range(3):
                if _crossing(one[k, edge - 1], one[k, edge], other[n]) <= 1:
                    return True
                if _crossing(other[n, edge - 1], other[n, edge], one[k]) <= 1:
                    return True
    return False


def overlap(one: Array, other: Array) -> bool:
    """Return whether sets of triangles, (K, 3, 3), cross so deeply that no nudge parts them."""
    return all(_cross(one + nudge, other) for nudge in _NUDGES)
