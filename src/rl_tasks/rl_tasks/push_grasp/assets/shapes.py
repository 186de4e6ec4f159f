"""The shapes of objects on the table, and the seven toy blocks of generated scenes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.spatial import ConvexHull

from rl_core.contracts.data import Array, Pose
from rl_core.geometry.meshes import VisualMesh, smooth

SIDE = 0.045  # metres: a cube's, and every block's height
_ARCH_STRIPS = 6


@dataclass(frozen=True, eq=False)
class Shape:
    """A rigid body in a frame at its centre of mass."""

    hulls: Sequence[Array]  # the corners (N, 3) of each convex part, metres
    surface: VisualMesh
    volume: float  # m³


@dataclass(frozen=True)
class Block:
    """A shape as it is placed in a scene."""

    shape: Shape
    color: Array | None  # (3,) RGB, 0 to 255; None keeps the surface's own colours
    pose: Pose  # world frame
    scale: float = 1.0
    density: float = 1.0  # a factor on the scene's
    friction: float = 1.0  # likewise


def make_shape(hulls: Sequence[Array], drawn: VisualMesh | None = None) -> tuple[Shape, Array]:
    """Return a shape, and its centre of mass (3,) in the frame of `hulls` and of `drawn`."""
    solids = [ConvexHull(corners) for corners in hulls]
    faces = [solid.points[solid.simplices] for solid in solids]
    # Each face spans a tetrahedron with a point inside its hull.
    inside = np.vstack([np.tile(each.mean(axis=(0, 1)), (len(each), 1)) for each in faces])
    edges = np.vstack(faces) - inside[:, None]
    volumes = np.abs(np.linalg.det(edges)) / 6
    centre = np.average(inside + edges.sum(axis=1) / 4, axis=0, weights=volumes)
    drawn = drawn or flat_shaded(np.vstack(faces), np.full((len(edges), 3), 255))
    surface = replace(drawn, vertices=(drawn.vertices - centre).astype(np.float32))
    corners = [solid.points[solid.vertices] - centre for solid in solids]
    return Shape(corners, surface, float(volumes.sum())), centre


def flat_shaded(triangles: Array, colors: Array) -> VisualMesh:
    """Return the surface of triangles (T, 3, 3), each in one of `colors` (T, 3)."""
    corners = triangles.reshape(-1, 3)
    return smooth(corners, np.arange(len(corners)).reshape(-1, 3), colors.repeat(3, axis=0))


def quartered(triangles: Array) -> Array:
    """Cut triangles (T, 3, D) into (4 T, 3, D) at the middles of their sides."""
    points = np.hstack([triangles, (triangles + np.roll(triangles, -1, axis=1)) / 2])
    return points[:, [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]].reshape(-1, *triangles.shape[1:])


def _upright(*outlines: Array) -> Shape:
    """Extrude convex outlines (N, 2), given in units of `SIDE`."""
    hulls = [[(x, y, z) for x, y in outline for z in (-0.5, 0.5)] for outline in outlines]
    return make_shape([SIDE * np.array(corners) for corners in hulls])[0]


def _arc(turn: float, count: int) -> Array:
    angles = np.linspace(0, turn, count)
    return np.column_stack([0.49 * np.cos(angles), 0.49 * np.sin(angles)])


def _box(left: float, right: float, back: float = 0.0) -> Array:
    return np.array([(left, back), (right, back), (right, 1), (left, 1)])


@cache
def toy_blocks() -> dict[str, Shape]:
    """Return the blocks by name. Each stands upright, with its longer side along x."""
    arch = _arc(np.pi, _ARCH_STRIPS + 1)
    strips = [np.array([a, b, (b[0], 1), (a[0], 1)]) for a, b in pairwise(arch)]
    return {
        "cube": _upright(_box(0, 1)),
        "half_cube": _upright(_box(0, 1, 0.5)),
        "bar": _upright(_box(0, 2)),
        "triangle": _upright(np.array([(-1, 0), (1, 0), (0, 1)])),
        "arch": _upright(_box(-1, -0.49), _box(0.49, 1), *strips),
        "cylinder": _upright(_arc(2 * np.pi, 25)[:-1]),
        "half_cylinder": _upright(_arc(np.pi, 13)),
    }
