"""The shape of a cloth at rest."""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array


@dataclass(frozen=True)
class ClothMesh:
    """A triangle mesh whose vertices are the solver's particles.

    All particles have one mass, so edges must be nearly equal.
    """

    rest: Array  # (N, 3) float32, metres; centred, with its thinnest direction along z
    triangles: Array  # (T, 3) int32
    flat_area: float  # m², covered when it lies flat; a garment's varies a little with its fabric
    grid: tuple[int, int] | None = None  # (rows, columns) if the vertices are a row-major grid
    # (N, 3) int32 (layer, row, column) if it is cut from grids, and each triangle is half a cell.
    lattice: Array | None = None


def rectangle(width: float, length: float, spacing: float) -> ClothMesh:
    """Return a sheet that measures `width` along x and `length` along y."""
    # With an even number of rows and of columns, the solver's lanes hold the least padding.
    columns, rows = (2 * max(round((side / spacing + 1) / 2), 2) for side in (width, length))
    x, y = np.meshgrid(
        np.linspace(-width / 2, width / 2, columns), np.linspace(-length / 2, length / 2, rows)
    )
    rest = np.stack([x, y, np.zeros_like(x)], axis=-1).reshape(-1, 3).astype(np.float32)
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a = index[:-1, :-1]
    b = index[:-1, 1:]
    c = index[1:, 1:]
    d = index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return ClothMesh(rest, triangles, width * length, (rows, columns))


def edges_of(triangles: Array) -> Array:
    """Return each edge of `triangles`, (T, 3), once and with its lower end first: (E, 2)."""
    sides = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    count = sides.max() + 1
    return np.column_stack(np.divmod(np.unique(sides @ (count, 1)), count))


def triangle_areas(mesh: ClothMesh) -> Array:
    """Return the m² of each triangle at rest, (T,)."""
    sides = mesh.rest[mesh.triangles[:, 1:]] - mesh.rest[mesh.triangles[:, :1]]
    return np.asarray(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2)
