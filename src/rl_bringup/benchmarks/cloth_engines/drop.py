"""The motion that every engine plays: a wavy sheet falls edge first, and piles up in pleats."""

from dataclasses import dataclass

import numpy as np
from transforms3d.axangles import axangle2mat

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh, rectangle

SIDE = 0.6  # metres
MASS = 0.1  # kg
FRICTION = 0.6
SECONDS = 0.6  # the top edge lands after 0.35

_WAVES = 2
_STEEPEST = 0.9  # radians from the vertical
_TILT = 0.1  # radians; a corner lands first, so that the columns do not all move alike


@dataclass(frozen=True)
class Drop:
    """A square sheet, standing still above a table at z = 0."""

    mesh: ClothMesh
    start: Array  # (N, 3) metres; bent from the rest shape, but not stretched
    spacing: float  # metres
    threads: Array  # (E, 2) the edges along rows and columns; diagonals only measure shear

    def strain(self, vertices: Array) -> Array:
        """Return by what share each thread is longer than at rest, (E,); 0 if it is shorter."""
        spans = vertices[self.threads[:, 0]] - vertices[self.threads[:, 1]]
        return np.asarray(np.maximum(np.linalg.norm(spans, axis=1) / self.spacing - 1, 0))


def make_drop(count: int) -> Drop:
    """Return the sheet with `count` particles along each side."""
    spacing = SIDE / (count - 1)
    mesh = _square(count, spacing)
    slopes = _STEEPEST * np.cos(2 * np.pi * _WAVES * (np.arange(count - 1) + 0.5) / (count - 1))
    steps = spacing * np.stack([np.sin(slopes), np.cos(slopes)], axis=1)
    profile = np.vstack([(0, 0), steps.cumsum(axis=0)])
    start = np.column_stack([mesh.rest[:, 0], profile.repeat(count, axis=0)])
    start = start @ axangle2mat((0, 1, 0), _TILT).T
    start[:, 2] += spacing - start[:, 2].min()
    index = np.arange(count**2).reshape(count, count)
    threads = [np.column_stack([way[:-1].ravel(), way[1:].ravel()]) for way in (index, index.T)]
    return Drop(mesh, start, spacing, np.vstack(threads))


def _square(count: int, spacing: float) -> ClothMesh:
    if count % 2 == 0:
        return rectangle(SIDE, SIDE, spacing)
    # Rectangles have even sides, so cut a row and a column off the next larger one.
    larger = rectangle(SIDE + spacing, SIDE + spacing, spacing)
    kept = (np.indices((count + 1, count + 1)) < count).all(axis=0).ravel()
    new_index = kept.cumsum(dtype=np.int32) - 1
    is_whole = kept[larger.triangles].all(axis=1)
    triangles = new_index[larger.triangles[is_whole]]
    rest = larger.rest[kept] - larger.rest[kept].mean(axis=0)
    return ClothMesh(rest, triangles, SIDE**2, grid=(count, count))
