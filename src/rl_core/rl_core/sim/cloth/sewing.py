"""Cuts a front and a back from a flat pattern, and sews them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh

# Vertices on the cut move this share of the spacing toward the outline. That smooths the steps of
# a slanting cut; more would fold cells over.
_SNAP = 0.33
_GAP = 0.01  # metres between the layers at rest, in which there is room for the thickest fabric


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
    """Return two layers that share the vertices along each seam."""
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
    _, away = _nearest(points[cut[:, 0]], corners)
    distance = np.linalg.norm(away, axis=1, keepdims=True)
    points[cut[:, 0]] += away * _SNAP * spacing / np.maximum(distance, _SNAP * spacing)

    is_seam = np.isin(np.arange(len(used)), cut[is_sewn[nearest_side]])
    # A triangle with all three corners on the cut might be a sliver, and would have no back.
    is_turned = np.isin(quads[:, [0, 2]], cut).all(axis=1)
    quads[is_turned] = np.roll(quads[is_turned], 1, axis=1)
    own = np.flatnonzero(~is_seam)
    behind = np.arange(len(used))  # each vertex's twin in the back
    behind[own] = len(used) + np.arange(len(own))
    front = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    back = behind[front[~is_seam[front].all(axis=1), ::-1]]
    heights = np.append(np.where(is_seam, 0, _GAP / 2), np.full(len(own), -_GAP / 2))
    layer = np.repeat([0, 1], [len(used), len(own)])
    diagonals = points[quads[:, 2:]] - points[quads[:, :2]]
    return ClothMesh(
        rest=np.column_stack([np.vstack([points, points[own]]), heights]).astype(np.float32),
        triangles=np.vstack([front, back]).astype(np.int32),
        flat_area=float(np.abs(np.linalg.det(diagonals)).sum() / 2),
        lattice=np.column_stack([layer, np.vstack([cells, cells[own]])]).astype(np.int32),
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
