"""The shapes of a rig's obstacles, in the world frame."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from transforms3d.euler import euler2mat

from rl_core.config.rig import Obstacle
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import read_mesh
from rl_core.geometry.poses import rigid_transform

MAX_TRIANGLES = 100_000
_LARGEST = 20.0  # metres
_SMALLEST = 0.01  # metres; that is a mesh of 10 m which was taken to be in millimetres
_DETAILED = 200  # triangles; long, thin ones would each be cut into hundreds
_SIDES = 24  # of the prism around a cylinder


@cache
def obstacle_mesh(obstacle: Obstacle) -> trimesh.Trimesh:
    """Return an obstacle's surface. A mesh stays concave, so it may be a bin or a cage."""
    if obstacle.box:
        mesh = trimesh.creation.box(obstacle.box)
    elif obstacle.cylinder:
        around = obstacle.cylinder.radius / np.cos(np.pi / _SIDES)
        mesh = trimesh.creation.cylinder(around, obstacle.cylinder.height, sections=_SIDES)
    else:
        assert obstacle.mesh
        read = read_mesh(Path(obstacle.mesh))
        mesh = trimesh.Trimesh(read.vertices * obstacle.scale, read.faces)
        if len(mesh.faces) > MAX_TRIANGLES:
            raise InputError(
                f"{obstacle.mesh} has over {MAX_TRIANGLES:,} triangles. Simplify it, or give boxes."
            )
        if (size := mesh.extents.max()) > _LARGEST:
            raise InputError(
                f"{obstacle.mesh} is {size:.0f} m long. If it is in millimetres, give the "
                "obstacle `scale: 0.001`."
            )
        if size < _SMALLEST:
            raise InputError(
                f"{obstacle.mesh} is only {1000 * size:.2g} mm long. If it is in metres, give the "
                "obstacle no `scale`."
            )
    points = trimesh.transform_points(
        mesh.vertices, rigid_transform(euler2mat(*obstacle.rpy), obstacle.position)
    )
    return trimesh.Trimesh(points, mesh.faces, process=False)


def encloses(obstacle: Obstacle, point: Sequence[float]) -> bool:
    """Return whether a point is inside a box or a cylinder. A mesh is only a surface."""
    if obstacle.mesh:
        return False
    mesh = obstacle_mesh(obstacle)
    return bool(((mesh.face_normals * (point - mesh.triangles_center)).sum(axis=1) <= 0).all())


@cache
def fine_mesh(obstacle: Obstacle, edge: float) -> trimesh.Trimesh:
    """Return an obstacle's surface with no edge longer than `edge` metres, if it is simple."""
    mesh = obstacle_mesh(obstacle)
    if len(mesh.faces) > _DETAILED:
        return mesh
    vertices, triangles = trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, edge, 14)[:2]
    return trimesh.Trimesh(vertices, triangles, process=False)
