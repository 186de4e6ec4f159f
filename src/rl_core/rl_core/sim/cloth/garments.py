"""Makes a cloth that the solver can simulate from a user's mesh file."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from trimesh import Trimesh
from trimesh.repair import fix_winding

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.sim.cloth.flat_area import FlatLay
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.mesh_files import read_surface
from rl_core.sim.cloth.remesh import remesh

MAX_PARTICLES = 20_000
MIN_PARTICLES = 16
# In units of the spacing. The upper end admits the diagonals of a square grid.
UNIFORM_EDGES = (0.65, 1.45)


def load_garment(path: Path, spacing: float, size: float) -> ClothMesh:
    """Read a mesh in any unit and orientation; raise `InputError` if it cannot be a cloth.

    Args:
        path: A mesh of one piece.
        spacing: The edge length to remesh to, in metres.
        size: The length that its longest flat extent gets, in metres.
    """
    if not 0 < spacing < size < np.inf:
        raise InputError(
            f"A garment's size ({size} m) must exceed its spacing ({spacing} m), "
            "and both must be positive."
        )
    surface = read_surface(path)
    surface = Trimesh(_fitted(_laid_flat(surface), size), surface.faces, process=False)
    particles = surface.area / (np.sqrt(3) / 2 * spacing**2)
    if not MIN_PARTICLES <= particles <= MAX_PARTICLES:
        remedy = "a larger" if particles > MAX_PARTICLES else "a wider mesh or a smaller"
        raise InputError(
            f"{path}, at {size:g} m long and a spacing of {spacing:g} m, makes {particles:,.0f} "
            f"particles; a cloth has {MIN_PARTICLES} to {MAX_PARTICLES:,}. Use {remedy} spacing."
        )
    edges = surface.edges_unique_length / spacing
    if edges.min() < UNIFORM_EDGES[0] or edges.max() > UNIFORM_EDGES[1]:
        vertices, triangles = remesh(surface, spacing)
        surface = Trimesh(_fitted(vertices, size), triangles, process=False)
    # Otherwise vertex normals cancel at seams.
    fix_winding(surface)  # type: ignore[no-untyped-call, unused-ignore]
    mesh = ClothMesh(
        rest=np.array(surface.vertices, np.float32),
        triangles=np.array(surface.faces, np.int32),
        flat_area=0.0,
    )
    return replace(mesh, flat_area=FlatLay.measure(mesh, Material()).area)


def _laid_flat(surface: Trimesh) -> Array:
    """Return the vertices, (N, 3), turned so that z is the thinnest direction."""
    # Edge midpoints integrate the surface's second moments exactly, however it is triangulated.
    midpoints = (surface.triangles + np.roll(surface.triangles, 1, axis=1)).reshape(-1, 3) / 2
    moments = np.cov(midpoints.T, aweights=np.repeat(surface.area_faces, 3), bias=True)
    thinnest, _, widest = np.linalg.eigh(moments)[1].T
    vertices = surface.vertices @ np.stack([widest, np.cross(thinnest, widest), thinnest], axis=1)
    # Moments cannot tell a square's side from its diagonal; the tightest rectangle can.
    outline = cv2.convexHull(np.array(vertices[:, :2], np.float32))
    _, (length, width), degrees = cv2.minAreaRect(outline)
    if length * width > 0.9 * np.ptp(vertices[:, :2], axis=0).prod():
        if cv2.contourArea(outline) < 0.99 * length * width:
            return np.asarray(vertices)  # a near tie would only set a symmetric garment askew
        degrees = (degrees + 45) % 90 - 45
    angle = np.radians(degrees)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(vertices @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def _fitted(vertices: Array, size: float) -> Array:
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    return np.asarray((vertices - (low + high) / 2) * size / (high - low)[:2].max())
