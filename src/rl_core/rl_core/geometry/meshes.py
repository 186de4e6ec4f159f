"""Low-polygon, coloured meshes of arms and tools, for drawing many frames a second."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from numba import njit

from rl_core.config.rig import Arm, Obstacle, Rig
from rl_core.contracts.data import Array
from rl_core.geometry.chain import Chain
from rl_core.geometry.descriptions import HAND_PREFIX, UR_MODELS
from rl_core.geometry.hulls import arm_hulls, shapes
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.obstacles import encloses, fine_mesh
from rl_core.geometry.tools import GRAPHITE, STEEL, WHITE, Part, pedestal_parts, tool_parts
from rl_core.geometry.urdf import mesh_path

DETAIL = 0.013  # metres; an arm's vertices merge on a grid this fine, about two pixels
_OBSTACLE_EDGE = 0.2  # metres; a triangle that reaches behind a camera is not drawn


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
    if arm.model in UR_MODELS:
        links = _visual_links(kinematics.chain)
        hulls = [hull for hull in arm_hulls(arm, closed) if hull.link.startswith(HAND_PREFIX)]
    else:
        links = []
        hulls = arm_hulls(arm, closed)
    last = len(kinematics.home)
    pieces = []
    for hull in hulls:
        color = GRAPHITE if arm.hand and hull.carrier == last else WHITE
        pieces.append((hull.carrier, smooth(hull.vertices, hull.triangles, color)))
    if parts := tool_parts(arm, closed):
        pieces.append((last, joined([faceted(part) for part in parts])))
    base_from_world = np.linalg.inv(kinematics.frames(kinematics.home)[0])
    pedestal = [(0, faceted(part).moved(base_from_world)) for part in pedestal_parts(arm)]
    return [*pedestal, *links, *pieces]


@cache
def obstacle_surface(obstacle: Obstacle) -> VisualMesh:
    """Return an obstacle in the world frame."""
    mesh = fine_mesh(obstacle, _OBSTACLE_EDGE)
    return faceted(Part(np.array(mesh.vertices), np.array(mesh.faces), STEEL))


def obstacles_in_sight(rig: Rig) -> list[VisualMesh]:
    """Return the obstacles that cameras see. One around a camera is its housing, with a lens."""
    eyes = [pose.position for each in rig.cameras.values() if (pose := each.world_from_camera)]
    return [
        obstacle_surface(obstacle)
        for obstacle in rig.obstacles.values()
        if not any(encloses(obstacle, eye) for eye in eyes)
    ]


@cache
def _visual_links(chain: Chain) -> list[tuple[int, VisualMesh]]:
    """Return the visual meshes of a shipped UR, each with its index in `Kinematics.frames`."""
    return [
        (carrier, _simplified(mesh_path(chain.path, geometry)).moved(link_pose @ pose))
        for link, (carrier, link_pose) in chain.carriers.items()
        if not link.startswith(HAND_PREFIX)
        for pose, geometry in shapes(chain.description.links[link], "visual")
    ]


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
