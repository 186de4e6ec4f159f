"""A cloth's start as plain arrays, and the world that plays a saved set of them."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Outcome
from rl_core.sim.cloth.garments import MAX_PARTICLES, MIN_PARTICLES
from rl_core.sim.cloth.material import RIGIDITIES, THICKNESSES, Material
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.storage.files import damaged
from rl_core.storage.start_sets import FORMAT, read_start_set
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.scenes import StartState
from rl_tasks.cloth.sim.world import ClothWorld

_MAX_REACH = 3.0  # metres from the origin
_MAX_TRIANGLES_AT_VERTEX = 32
_MIN_EDGE = 1e-5  # metres
_MAX_EDGE = 0.2
_MIN_SPACING = 0.002  # metres; the solver's steps are as much shorter as the mesh is finer
_MIN_GRID_SIDE = 4
_MAX_PLACES_PER_VERTEX = 16  # the solver stores the empty places of a lattice too
_MATERIAL_LIMITS = {
    "thickness": THICKNESSES,
    "bending_rigidity": RIGIDITIES,
    "table_friction": (0, 10),
    "cloth_friction": (0, 10),
}


def to_arrays(record: Any, prefix: str = "") -> dict[str, Array]:
    """Return a start's fields by dotted names, such as `mesh.rest`, without those that are None."""
    arrays: dict[str, Array] = {}
    for field in fields(record):
        name = prefix + field.name
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= to_arrays(value, f"{name}.")
        elif value is not None:
            arrays[name] = np.asarray(value)
    return arrays


class _Fields:
    """Hands out a start's arrays, each once its type, shape and range have been checked."""

    def __init__(self, arrays: Arrays) -> None:
        self.left = dict(arrays)

    def take(
        self, name: str, dtype: str, shape: tuple[int | None, ...], least: float, most: float
    ) -> Array:
        if name not in self.left:
            raise ValueError(f"it lacks {name}")
        array = self.left.pop(name)
        if array.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise ValueError(f"{name} is {array.dtype}, not {dtype}")
        if not ((least <= array) & (array <= most)).all():
            raise ValueError(f"{name} has values outside {least:g} to {most:g}")
        return array.astype(dtype, copy=False)


def from_arrays(arrays: Arrays) -> StartState:
    """Undo `to_arrays`; raise `ValueError` for anything that the solver could not safely take.

    Its kernels check no index, so a bad one would read or write stray memory.
    """
    stored = _Fields(arrays)
    mesh = _mesh(stored)
    vertices = stored.take("vertices", "float32", mesh.rest.shape, -_MAX_REACH, _MAX_REACH)
    if _edge_lengths(vertices, mesh.triangles).max() > 2 * _MAX_EDGE:
        raise ValueError("its vertices do not fit its mesh")
    start = StartState(
        mesh,
        _material(stored, mesh),
        vertices,
        stored.take("cloth_color", "float64", (3,), 0, 255),
        stored.take("table_color", "float64", (3,), 0, 255),
    )
    if stored.left:
        raise ValueError(f"{min(stored.left)} is no part of a cloth's start")
    return start


def _mesh(stored: _Fields) -> ClothMesh:
    rest = stored.take("mesh.rest", "float32", (None, 3), -_MAX_REACH, _MAX_REACH)
    count = len(rest)
    if not MIN_PARTICLES <= count <= MAX_PARTICLES:
        raise ValueError(f"it has {count:,} particles, not {MIN_PARTICLES} to {MAX_PARTICLES:,}")
    triangles = stored.take("mesh.triangles", "int32", (None, 3), 0, count - 1)
    uses = np.bincount(triangles.ravel(), minlength=count)
    if uses.min() == 0 or uses.max() > _MAX_TRIANGLES_AT_VERTEX:
        raise ValueError(f"a vertex is in no triangle, or in over {_MAX_TRIANGLES_AT_VERTEX}")
    edges = _edge_lengths(rest, triangles)
    if edges.min() < _MIN_EDGE or edges.max() > _MAX_EDGE:
        raise ValueError(f"its edges are not all {_MIN_EDGE:g} to {_MAX_EDGE:g} m long")
    if np.median(edges) < _MIN_SPACING:
        raise ValueError(f"most of its edges are shorter than {_MIN_SPACING:g} m")
    flat_area = float(stored.take("mesh.flat_area", "float64", (), 1e-4, (2 * _MAX_REACH) ** 2))
    return ClothMesh(rest, triangles, flat_area, **_structure(stored, triangles, count))


def _structure(stored: _Fields, triangles: Array, count: int) -> Mapping[str, Any]:
    """Return the optional fields, by which the solver lays out a mesh of `count` vertices."""
    found: dict[str, Any] = {}
    if "mesh.grid" in stored.left:
        rows, columns = stored.take("mesh.grid", "int64", (2,), _MIN_GRID_SIDE, count).tolist()
        if rows * columns != count:
            raise ValueError(f"a grid of {rows}×{columns} does not have {count} vertices")
        found["grid"] = (rows, columns)
        _check_cells(np.argwhere(np.ones((rows, columns))), triangles)
    if "mesh.lattice" in stored.left:
        found["lattice"] = stored.take("mesh.lattice", "int32", (count, 3), 0, count)
        _check_cells(found["lattice"], triangles)
    return found


def _check_cells(cells: Array, triangles: Array) -> None:
    """Take each vertex's place on a grid, (N, 2), or on layers of grids, (N, 3)."""
    if np.prod(cells.max(axis=0) + 1.0) > _MAX_PLACES_PER_VERTEX * len(cells):
        raise ValueError("its lattice is nearly empty")
    if len(np.unique(cells, axis=0)) < len(cells):
        raise ValueError("two vertices share a place on its lattice")
    steps = np.abs(cells[triangles] - cells[np.roll(triangles, 1, axis=1)])
    # A triangle at a seam has corners in two layers, and either lies flat or stands between them.
    lying, standing = (np.sort(axes.sum(axis=2)) == (1, 1, 2) for axes in (steps[..., -2:], steps))
    if steps.max() > 1 or not (lying.all(axis=1) | standing.all(axis=1)).all():
        raise ValueError("a triangle is not half a cell of its grid")


def _material(stored: _Fields, mesh: ClothMesh) -> Material:
    """A property that a file predates keeps its default."""
    values = {}
    if "material.bend" in stored.left:  # N/m, of a link across two cells
        spacing = np.median(_edge_lengths(mesh.rest, mesh.triangles))
        rigidity = stored.take("material.bend", "float64", (), 1e-4, 1e6) * spacing**2
        values["bending_rigidity"] = float(np.clip(rigidity, *RIGIDITIES))
    stored.left.pop("material.compression", None)  # it now follows from the rigidity
    for field in fields(Material):
        if (name := f"material.{field.name}") in stored.left:
            limits = _MATERIAL_LIMITS.get(field.name, (1e-4, 1e6))
            values[field.name] = float(stored.take(name, "float64", (), *limits))
    return Material(**values)


def _edge_lengths(vertices: Array, triangles: Array) -> Array:
    corners = vertices[triangles]
    return np.asarray(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2))


class SavedStartsWorld(ClothWorld):
    """A `World` in which episode N begins with a file's start N."""

    def __init__(self, config: ClothConfig, path: Path) -> None:
        """Check every start now, so that a bad one does not end a run halfway."""
        self._saved = read_start_set(path, "cloth")
        starts = []
        for number, arrays in enumerate(self._saved.starts):
            try:
                starts.append(from_arrays(arrays))
            except ValueError as error:
                raise damaged(path, FORMAT, f"start {number}: {error}") from error
        super().__init__(config, lambda key: starts[key.index])

    def reset(self, key: EpisodeKey) -> Outcome:
        """Draw noise and light too by the key that drew the start, whatever the run's seed."""
        self._saved.check_run(key.stream, key.index + 1)
        return super().reset(self._saved.origin.key(key.index))
