"""Cuts a world's triangles, (T, 3, 3) metres, at a height: to find its floor, and its obstacles."""

import math

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

_SAMPLES = 120  # along a side, at which the floor's height is looked for
_LAYER = 0.02  # metres
_ROOM = 1.0  # metres that must be free above a floor
_LEAST_SHARE = 0.4  # of the largest level surface, which may be a roof


@njit(inline="always")
def _height_in(a: Array, b: Array, c: Array, x: float, y: float) -> float:
    """Return a triangle's z above (x, y), or NaN if it is not there."""
    area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
    u = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area
    v = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area
    inside = u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9
    return float(a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])) if inside else math.nan


@njit(inline="always")
def _span(triangle: Array, axis: int, low: Array, cell: float, count: int) -> range:
    """Return the cells along an axis whose middles a triangle may cover."""
    a, b, c = triangle[0, axis], triangle[1, axis], triangle[2, axis]
    first = math.ceil((min(a, b, c) - low[axis]) / cell - 0.5)
    last = math.floor((max(a, b, c) - low[axis]) / cell - 0.5)
    return range(max(first, 0), min(last + 1, count))


@njit(cache=True, error_model="numpy")
def _surfaces(triangles: Array, low: Array, cell: float, shape: Array) -> Array:
    """Return, (N, 2), the number of a sample and the z of each surface above it."""
    found = [(0.0, 0.0)][:0]
    for triangle in triangles:
        for i in _span(triangle, 0, low, cell, shape[0]):
            for j in _span(triangle, 1, low, cell, shape[1]):
                x, y = low[0] + (i + 0.5) * cell, low[1] + (j + 0.5) * cell
                z = _height_in(triangle[0], triangle[1], triangle[2], x, y)
                if not math.isnan(z):
                    found.append((float(i * shape[1] + j), z))
    return np.array(found).reshape(-1, 2)


def floor_level(triangles: Array, low: Array, high: Array) -> float | None:
    """Return the z of the lowest large surface with room above it, between two corners, (2,)."""
    cell = float((high - low).max()) / _SAMPLES
    found = _surfaces(triangles, low, cell, np.ceil((high - low) / cell).astype(int))
    if not len(found):
        return None
    sample, z = found[np.lexsort(found.T[::-1])].T
    levels = np.sort(z[np.append((np.diff(sample) > 0) | (np.diff(z) > _ROOM), True)])
    ends = np.searchsorted(levels, levels + 2 * _LAYER)
    counts = ends - np.arange(len(levels))
    first = int((counts >= _LEAST_SHARE * counts.max()).argmax())
    # A building's floor may be a little above the ground around it.
    best = first + int(counts[first : np.searchsorted(levels, levels[first] + _ROOM)].argmax())
    return float(np.median(levels[best : ends[best]]))


@njit(inline="always")
def _clipped(polygon: Array, count: int, into: Array, level: float, side: float) -> int:
    """Write the part of a polygon that is above `level`, or below it for a `side` of -1."""
    kept = 0
    for k in range(count):
        following = (k + 1) % count
        here, there = side * (polygon[k, 2] - level), side * (polygon[following, 2] - level)
        for share in (
            0.0 if here >= 0 else -1.0,
            here / (here - there) if here * there < 0 else -1,
        ):
            if share >= 0:
                for axis in range(3):
                    way = polygon[following, axis] - polygon[k, axis]
                    into[kept, axis] = polygon[k, axis] + share * way
                kept += 1
    return kept


@njit(cache=True, error_model="numpy")
def footprint(
    triangles: Array, bottom: float, top: float, low: Array, cell: float, shape: tuple[int, int]
) -> Array:
    """Return the cells, (X, Y) uint8, that hold any part of a triangle between two heights.

    Cell (0, 0) starts at the corner `low`, (2,) metres.
    """
    grid = np.zeros(shape, np.uint8)
    half, polygon = np.empty((8, 3)), np.empty((8, 3))
    for triangle in triangles:
        count = _clipped(half, _clipped(triangle, 3, half, bottom, 1.0), polygon, top, -1.0)
        if not count:
            continue
        for k in range(count):  # its edges, since a wall covers no cell's middle
            x, y = (polygon[k, 0] - low[0]) / cell, (polygon[k, 1] - low[1]) / cell
            dx = (polygon[(k + 1) % count, 0] - low[0]) / cell - x
            dy = (polygon[(k + 1) % count, 1] - low[1]) / cell - y
            steps = int(min(2 * math.hypot(dx, dy), 1e6)) + 1
            for step in range(steps):
                i, j = math.floor(x + dx * step / steps), math.floor(y + dy * step / steps)
                if 0 <= i < shape[0] and 0 <= j < shape[1]:
                    grid[i, j] = 1
        a, b, c = triangle[0], triangle[1], triangle[2]
        for i in _span(triangle, 0, low, cell, shape[0]):
            for j in _span(triangle, 1, low, cell, shape[1]):
                z = _height_in(a, b, c, low[0] + (i + 0.5) * cell, low[1] + (j + 0.5) * cell)
                if bottom <= z <= top:
                    grid[i, j] = 1
    return grid


def section(convex: Array, height: float) -> Array:
    """Return triangles, (S, 3, 3), that fill the cut through a convex shape's, (T, 3, 3)."""
    first, second = convex, np.roll(convex, 1, axis=1)
    crosses = (first[..., 2] > height) != (second[..., 2] > height)
    first, second = first[crosses], second[crosses]  # two edges of each triangle that is cut
    shares = (height - first[:, 2:]) / (second - first)[:, 2:]
    ends = (first + shares * (second - first)).reshape(-1, 2, 3)
    return np.concatenate([ends, np.broadcast_to(ends[:1, :1], (len(ends), 1, 3))], axis=1)
