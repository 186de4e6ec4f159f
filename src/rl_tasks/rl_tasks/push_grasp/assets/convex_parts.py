"""Splits a mesh into the convex parts that PyBullet collides, once for each mesh."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from trimesh.decomposition import convex_decomposition

from rl_core.contracts.data import Array
from rl_tasks.push_grasp.assets.cache import cached

_DENT = 0.003  # metres; a mesh with nothing deeper inside its hull is convex
_FLAT = 1e-5  # metres
_MOST_PARTS = 64
_SPLITTING = {
    "maxConvexHulls": 12,  # each costs time in every step of the simulator
    "resolution": 400_000,  # voxels
    "minimumVolumePercentErrorAllowed": 2,
    "maxRecursionDepth": 7,
}
_DIRECTIONS = np.array(trimesh.creation.icosphere(subdivisions=2).vertices)


def outer_corners(points: Array) -> Array:
    """Return at most 162 of some points (N, 3), whose hull is nearly that of all."""
    if len(points) <= len(_DIRECTIONS):
        return points
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    return np.asarray(points[np.unique((along / np.ptp(along, axis=0) @ _DIRECTIONS.T).argmax(0))])


def _thickness(points: Array) -> float:
    """Return the extent across the plane that fits points (N, 3) best, however that is slanted."""
    _, axes = np.linalg.eigh(np.cov(points.T))
    return float(np.ptp(points @ axes[:, 0]))


def is_flat(points: Array) -> bool:
    """Return whether points (N, 3) lie in one plane."""
    return len(points) < 4 or _thickness(points) < _FLAT


def _is_convex(triangles: Array) -> bool:
    if is_flat(corners := triangles.reshape(-1, 3)):
        return False
    planes = ConvexHull(outer_corners(corners)).equations
    middles = triangles[:: len(triangles) // 1000 + 1].mean(axis=1)
    deepest = -(middles @ planes[:, :3].T + planes[:, 3]).max(axis=1).min()
    return bool(deepest < min(_DENT, _thickness(corners) / 4))


def convex_parts(mesh: trimesh.Trimesh) -> Sequence[Array]:
    """Return the corners (N, 3) of each part. V-HACD's are kept in the user's cache."""
    if _is_convex(mesh.triangles):
        return [outer_corners(mesh.vertices)]
    groups = trimesh.graph.connected_components(
        mesh.face_adjacency, nodes=np.arange(len(mesh.faces))
    )
    pieces = [mesh.triangles[group] for group in groups[: _MOST_PARTS + 1]]
    if len(pieces) <= _MOST_PARTS and all(map(_is_convex, pieces)):  # it has been split before
        return [outer_corners(np.unique(each.reshape(-1, 3), axis=0)) for each in pieces]
    sources = mesh.triangles.tobytes() + repr(_SPLITTING).encode()
    return cached("convex-parts", sources, lambda: _split(mesh))


def _split(mesh: trimesh.Trimesh) -> list[Array]:
    parts = convex_decomposition(mesh, asyncACD=False, **_SPLITTING)  # with threads, results vary
    found = [np.array(part["vertices"]) for part in parts]
    return [part for part in found if not is_flat(part)] or [outer_corners(mesh.vertices)]
