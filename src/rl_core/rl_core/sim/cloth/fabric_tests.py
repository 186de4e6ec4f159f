"""The two standard tests of how stiff a fabric is, carried out on simulated cloth."""

import numpy as np
from scipy.spatial import Delaunay

from rl_core.contracts.data import Array
from rl_core.sim.cloth.air import GRAVITY
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh, rectangle
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.rendering.raster import covered_area

_STANDARD_DROOP = np.radians(41.5)
_STRIP_ROWS = 40
_DISC_RADIUS = 0.15  # metres
_SUPPORT_RADIUS = 0.09
_FREE_WIDTH = _DISC_RADIUS - _SUPPORT_RADIUS
_HEIGHT = 0.5  # metres above the table, at which the specimen is held
_SECONDS = 3.0


def cantilever_rigidity(material: Material, spacing: float) -> float:
    """Return the bending rigidity, in N·m, by the cantilever test (Peirce, 1930).

    A strip is pushed over an edge, a row of particles at a time. The overhang at which its tip
    droops by 41.5° lies between two of those steps, and half of it is the bending length.
    """
    strip = rectangle(3 * spacing, (_STRIP_ROWS - 1) * spacing, spacing)
    along = strip.rest[:, 1]
    # The last row that is held bends for the cloth up to half a cell behind it.
    overhangs = [spacing / 2]
    droops = [0.0]
    while droops[-1] < _STANDARD_DROOP:
        overhangs.append(overhangs[-1] + spacing)
        edge = along.max() - overhangs[-1]
        tip = _hung(strip, material, along < edge + spacing)[along == along.max()].mean(axis=0)
        droops.append(np.arctan2(_HEIGHT - tip[2], tip[1] - edge))
    bending_length = np.interp(_STANDARD_DROOP, droops, overhangs) / 2
    return float(material.areal_density * GRAVITY * bending_length**3)


def drape_coefficient(material: Material, spacing: float) -> float:
    """Return the share of the free ring of a disc that still casts a shadow (Cusick, 1965).

    A disc of 30 cm hangs over one of 18 cm. A limp fabric scores near 0, and card scores 1.
    """
    disc = _disc(spacing)
    is_held = np.hypot(*disc.rest[:, :2].T) <= _SUPPORT_RADIUS + spacing / 4
    shadow = covered_area(_hung(disc, material, is_held), disc.triangles, 0.001)
    support = np.pi * _SUPPORT_RADIUS**2
    return float((shadow - support) / (disc.flat_area - support))


def _disc(spacing: float) -> ClothMesh:
    """Return rings of particles, one of which lies on the rim of the support."""
    step = spacing * np.sqrt(3) / 2
    inner = np.linspace(0, _SUPPORT_RADIUS, round(_SUPPORT_RADIUS / step) + 1)
    outer = np.linspace(_SUPPORT_RADIUS, _DISC_RADIUS, round(_FREE_WIDTH / step) + 1)
    rings = []
    for radius in np.append(inner, outer[1:]):
        count = max(round(2 * np.pi * radius / spacing), 1)
        rings.append(radius * np.exp(2j * np.pi * np.arange(count) / count))
    points = np.concatenate(rings)
    rest = np.column_stack([points.real, points.imag, np.zeros(len(points))]).astype(np.float32)
    triangles = Delaunay(rest[:, :2]).simplices.astype(np.int32)
    return ClothMesh(rest, triangles, covered_area(rest, triangles, 0.001))


def _hung(mesh: ClothMesh, material: Material, is_held: Array) -> Array:
    """Return the vertices, (N, 3), once the free part of a level specimen has come to hang."""
    cloth = Cloth(mesh, material)
    cloth.put(mesh.rest + np.array([0, 0, _HEIGHT]))
    clamp = np.array([0, 0, 2 * _HEIGHT])  # well clear of the cloth
    cloth.hold(0, np.flatnonzero(is_held), clamp)
    cloth.follow(np.tile(clamp, (round(_SECONDS / PERIOD), 1, 1)))
    return cloth.vertices
