"""Cuts a front and a back from a flat pattern, and sews them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh

# Vertices on the cut move this share of the spacing toward the outline. That smooths the steps of
# a slanting cut; more would open holes that other layers slip through.
_SNAP = 0.2


@dataclass(frozen=True)
class Corner:
    """A point of a pattern's outline, in metres, and whether the side that starts here is sewn."""

    x: float
    y: float
    sewn: bool


def mirrored(half: Sequence[Corner]) -> list[Corner]:
    """Return the whole outline of a half that starts and ends on x = 0."""
    sides = list(pairwise(half))
    return [*half[:-1], *(Corner(-end.x, end.y, start.sewn) for start, end in reversed(sides))]


def sew(outline: Sequence[Corner], spacing: float) -> ClothMesh:
    """Return two layers, `spacing` apart, with a strip of cloth between them along each seam."""
    corners = np.array([(corner.x, corner.y) for corner in outline])
    corners -= (corners.min(axis=0) + corners.max(axis=0)) / 2
    counts = np.ceil(np.ptp(corners, axis=0) / spacing).astype(int) + 1  # columns and rows
    cells = np.argwhere(np.ones(counts[::-1]))  # (row, column)
    points = (cells[:, ::-1] - (counts - 1) / 2) * spacing
    index = np.arange(len(cells)).reshape(counts[::-1])
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1)
    quads = quads[_inside(points[quads].mean(axis=2), corners)]
    used, quads = np.unique(quads, return_inverse=True)
    cells = cells[used]
    points = points[used]
    quads = quads.reshape(-1, 4)

    sides = np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2)
    has_twin = np.isin(sides @ (len(used), 1), sides @ (1, len(used)))  # in the next quad
    cut = sides[~has_twin]
    nearest_side, _ = _nearest(points[cut].mean(axis=1), corners)
    is_sewn = np.array([corner.sewn for corner in outline])
    start, end = cut[is_sewn[nearest_side]].T
    _, away = _nearest(points[cut[:, 0]], corners)
    distance = np.linalg.norm(away, axis=1, keepdims=True)
    points[cut[:, 0]] += away * _SNAP * spacing / np.maximum(distance, _SNAP * spacing)

    back = len(used)
    seams = np.column_stack([end, start, start + back, end + back])
    all_quads = np.concatenate([quads, quads[:, ::-1] + back, seams])
    layer = np.repeat([0, 1], back)
    rest = np.column_stack([np.tile(points, (2, 1)), (0.5 - layer) * spacing])
    # The front hides the back, and the seams stand on edge.
    diagonals = rest[quads[:, 2:]] - rest[quads[:, :2]]
    front = np.linalg.norm(np.cross(diagonals[:, 0], diagonals[:, 1]), axis=1).sum() / 2
    return ClothMesh(
        rest=rest.astype(np.float32),
        triangles=all_quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32),
        flat_area=float(front),
        lattice=np.column_stack([layer, np.tile(cells, (2, 1))]).astype(np.int32),
    )


def _inside(points: Array, corners: Array) -> Array:
    """Return which points (..., 2) the polygon `corners` (K, 2) winds around."""
    rays = (corners - points[..., None, :]) @ (1, 1j)
    turns = np.angle(np.roll(rays, -1, axis=-1) * rays.conj())
    return np.asarray(np.abs(turns.sum(axis=-1)) > np.pi)


def _nearest(points: Array, corners: Array) -> tuple[Array, Array]:
    """Return the polygon's nearest side (N,) to points (N, 2), and the vector to it (N, 2)."""
    spans = np.roll(corners, -1, axis=0) - corners
    offsets = points[:, None] - corners
    along = ((offsets * spans).sum(axis=-1) / (spans**2).sum(axis=-1)).clip(0, 1)
    to_sides = along[..., None] * spans - offsets
    side = np.linalg.norm(to_sides, axis=-1).argmin(axis=1)
    return side, to_sides[np.arange(len(points)), side]
