"""The shapes of objects on the table, and the seven toy blocks of generated scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import trimesh

from rl_core.contracts.data import Array, Pose
from rl_core.geometry.meshes import VisualMesh, faceted
from rl_core.geometry.tools import Part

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
    color: Array  # (3,) RGB, 0 to 255
    pose: Pose  # world frame
    scale: float = 1.0


def make_shape(hulls: Sequence[Array], drawn: Any = None) -> tuple[Shape, Array]:
    """Return a shape, and its centre of mass (3,) in the frame of `hulls` and the Trimesh."""
    solids = [trimesh.convex.convex_hull(corners) for corners in hulls]
    volumes = [solid.volume for solid in solids]
    centre = np.average([solid.center_mass for solid in solids], axis=0, weights=volumes)
    drawn = drawn or trimesh.util.concatenate(solids)
    surface = faceted(Part(drawn.vertices - centre, np.array(drawn.faces), (255, 255, 255)))
    return Shape([solid.vertices - centre for solid in solids], surface, sum(volumes)), centre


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
