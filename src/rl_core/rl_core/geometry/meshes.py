"""Low-polygon, coloured meshes of arms and tools, for drawing many frames a second."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from numba import njit

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.tools import WHITE, Part, pedestal_parts, tool_parts
from rl_core.geometry.urdf import UR_MODELS, Chain, collision_mesh, mesh_path, shapes

DETAIL = 0.013  # metres; an arm's vertices merge on a grid this fine, about two pixels


@dataclass(frozen=True)
class VisualMesh:
    """A triangle mesh with a normal and a colour at each vertex."""

    vertices: Array  # (N, 3) float32, metres
    normals: Array  # (N, 3) float32
    colors: Array  # (N, 3) float32, 0 to 255
    triangles: Array  # (T, 3) int32

    def moved(self, transform: Array) -> "VisualMesh":
        """Return this mesh after a (4, 4) rigid transform."""
        rotation = transform[:3, :3].T.astype(np.float32)
        shift = transform[:3, 3].astype(np.float32)
        return VisualMesh(
            self.vertices @ rotation + shift, self.normals @ rotation, self.colors, self.triangles
        )


def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """Return area-weighted unit normals, (N, 3), of vertices (N, 3) and triangles (T, 3)."""
    return np.asarray(_vertex_normals(np.ascontiguousarray(vertices, np.float32), triangles))


@njit(cache=True)
def _vertex_normals(vertices: Array, triangles: Array) -> Array:
    normals = np.zeros_like(vertices)
    for a, b, c in triangles:
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            ab_i, ab_j = vertices[b, i] - vertices[a, i], vertices[b, j] - vertices[a, j]
            ac_i, ac_j = vertices[c, i] - vertices[a, i], vertices[c, j] - vertices[a, j]
            cross = ab_i * ac_j - ab_j * ac_i
            normals[a, axis] += cross
            normals[b, axis] += cross
            normals[c, axis] += cross
    for normal in normals:
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + np.float32(1e-20)
    return normals


def smooth(vertices: Array, triangles: Array, color: Array | Sequence[float]) -> VisualMesh:
    """Return a mesh shaded smoothly across shared vertices. `color` is (3,) or (N, 3)."""
    vertices = vertices.astype(np.float32)
    triangles = triangles.astype(np.int32)
    colors = np.full(vertices.shape, color, np.float32)
    return VisualMesh(vertices, vertex_normals(vertices, triangles), colors, triangles)


def faceted(part: Part) -> VisualMesh:
    """Return a part's mesh, shaded flat so that its edges are crisp."""
    corners = part.vertices[part.triangles.ravel()]
    return smooth(corners, np.arange(len(corners)).reshape(-1, 3), part.color)


def joined(meshes: Sequence[VisualMesh]) -> VisualMesh:
    """Return one mesh that holds all of `meshes`."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]], dtype=np.int32)
    return VisualMesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.colors for mesh in meshes]),
        np.concatenate([m.triangles + start for m, start in zip(meshes, starts, strict=True)]),
    )


def arm_pieces(arm: Arm, closed: float = 0.0) -> list[tuple[int, VisualMesh]]:
    """Return an arm's links, tool and pedestal, each with its index in `Kinematics.frames`."""
    kinematics = Kinematics(arm)
    links = _link_meshes(kinematics.chain, visual=arm.model in UR_MODELS)
    tool = joined([faceted(part) for part in tool_parts(arm, closed)])
    base_from_world = np.linalg.inv(kinematics.frames(kinematics.home)[0])
    pedestal = [(0, faceted(part).moved(base_from_world)) for part in pedestal_parts(arm)]
    return [*pedestal, *links, (len(kinematics.home), tool)]


@cache
def _link_meshes(chain: Chain, visual: bool) -> list[tuple[int, VisualMesh]]:
    """Return the URDF's visual meshes, or else the hulls of its collision shapes."""
    found = []
    for carrier, pose, geometry in shapes(chain, "visual" if visual else "collision"):
        if visual:
            mesh = _simplified(mesh_path(chain.path, geometry))
        else:
            hull = collision_mesh(chain.path, geometry, hull=True)
            mesh = smooth(hull.vertices, hull.faces, WHITE)
        found.append((carrier, mesh.moved(pose)))
    return found


def _simplified(path: Path) -> VisualMesh:
    """Load a mesh and merge nearby vertices, across materials so that no cracks open."""
    scene = trimesh.load_scene(path, process=False)
    # The base's stiff length of cable would hang in the air beside a pedestal.
    meshes = [mesh for mesh in scene.geometry.values() if mesh.visual.material.name != "cable"]
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    cell_keys = np.round(vertices / DETAIL) @ [1, 1e3, 1e6]
    _, cells = np.unique(cell_keys, return_inverse=True)
    sums = np.stack([np.bincount(cells, axis) for axis in vertices.T], axis=-1)
    centres = sums / np.bincount(cells)[:, None]
    by_material = []
    start = 0
    for mesh in meshes:
        faces = cells[mesh.faces + start]
        start += len(mesh.vertices)
        has_three_corners = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
        faces = faces[has_three_corners]
        _, distinct = np.unique(np.sort(faces), axis=0, return_index=True)
        faces = faces[distinct]
        used, renumbered = np.unique(faces, return_inverse=True)
        srgb = 255 * (mesh.visual.material.diffuse[:3] / 255) ** (1 / 2.2)
        by_material.append(smooth(centres[used], renumbered.reshape(-1, 3), srgb))
    return joined(by_material)
