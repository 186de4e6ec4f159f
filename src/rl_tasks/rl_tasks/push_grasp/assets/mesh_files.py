"""Reads a user's mesh or URDF as a shape."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.descriptions import expand
from rl_core.geometry.mesh_files import read_mesh
from rl_core.geometry.urdf import rigid_meshes
from rl_core.sim.bullet import silenced
from rl_tasks.push_grasp.assets.shapes import Shape, make_shape

MAX_MEBIBYTES = 20
MAX_TRIANGLES = 50_000
_SIZES = (0.004, 0.4)  # metres: the least and the greatest extent
_FLAT = 1e-5  # metres
_DENT = 0.003  # metres; a mesh with nothing deeper inside its hull is convex
_VOXELS = 2_000_000  # with fewer, V-HACD stops splitting before a cylinder fits under a toy arch


@cache
def load_shape(path: Path) -> tuple[Shape, Array]:
    """Return the shape, and its centre of mass (3,) in the file's frame."""
    meshes = (
        rigid_meshes(path, expand(path))
        if path.suffix.lower() == ".urdf"
        else [read_mesh(path, MAX_MEBIBYTES, MAX_TRIANGLES)]
    )
    whole: Any = trimesh.util.concatenate(meshes)
    if not 4 <= len(whole.faces) <= MAX_TRIANGLES or not np.isfinite(whole.vertices).all():
        raise InputError(f"{path} must be a solid of 4 to {MAX_TRIANGLES:,} triangles.")
    if not (whole.extents.min() >= _SIZES[0] and whole.extents.max() <= _SIZES[1]):
        size = " × ".join(f"{extent:.3g}" for extent in whole.extents)
        raise InputError(f"{path} measures {size}. Give metres, from {_SIZES[0]} to {_SIZES[1]}.")
    if any(_thickness(mesh) < _FLAT for mesh in meshes):
        raise InputError(f"{path} has a flat shape. Give solids.")
    return make_shape([hull for mesh in meshes for hull in _convex_parts(mesh)], whole)


def _thickness(mesh: trimesh.Trimesh) -> float:
    """Return the extent across the plane that fits a mesh best, however that is slanted."""
    if len(mesh.vertices) < 4:
        return 0.0
    _, axes = np.linalg.eigh(np.cov(mesh.vertices.T))
    return float(np.ptp(mesh.vertices @ axes[:, 0]))


def _convex_parts(mesh: trimesh.Trimesh) -> Iterator[Array]:
    hull = mesh.convex_hull
    middles = mesh.triangles_center[:: len(mesh.faces) // 1000 + 1]
    offsets = (hull.face_normals * hull.triangles[:, 0]).sum(axis=1)
    depths = (offsets - middles @ hull.face_normals.T).min(axis=1)  # inside the hull
    if depths.max() < _DENT:
        yield hull.vertices
        return
    with tempfile.TemporaryDirectory() as folder, silenced():
        import pybullet  # it prints as it is imported

        source, parts, log = (f"{folder}/{name}" for name in ("in.obj", "out.obj", "log.txt"))
        trimesh.Trimesh(mesh.vertices, mesh.faces).export(source)
        pybullet.vhacd(source, parts, log, resolution=_VOXELS)
        solids = trimesh.load_scene(parts, split_objects=True, group_material=False).geometry
    # Voxels make each part bulge a little.
    yield from (solid.vertices.clip(*mesh.bounds) for solid in solids.values())
