"""Reads a user's mesh file into one clean, connected surface."""

import logging
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.graph import connected_component_labels

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.mesh_files import read_pieces
from rl_core.sim.cloth.seams import one_sided, sewn

MAX_MEBIBYTES = 32
MAX_TRIANGLES = 200_000
WELD_DISTANCE = 1e-5  # of the mesh's longest extent
MIN_MAIN_PIECE = 0.9  # of the surface; the rest is taken for buttons and labels

_log = logging.getLogger(__name__)


def read_surface(path: Path) -> Trimesh:
    """Return the file's surface, welded and without loose parts, scaled to fit a unit cube."""
    pieces = read_pieces(path, MAX_MEBIBYTES, MAX_TRIANGLES)
    corners = np.concatenate([piece.triangles for piece in pieces]).reshape(-1, 3)
    corners = (corners - corners.min(axis=0)) / (np.ptp(corners, axis=0).max() or 1.0)
    surface = _without_degenerate_faces(*_welded(corners))
    if surface is None:
        raise InputError(f"{path} has no surface: every face has zero area. Export it again.")
    return _main_piece(sewn(one_sided(surface)), path)


def _welded(corners: Array) -> tuple[Array, Array]:
    """Return vertices (N, 3) and faces (T, 3) in which coincident corners (3T, 3) are one."""
    bins = np.round(corners / WELD_DISTANCE).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, first, bin_of_corner = np.unique(bins, return_index=True, return_inverse=True)
    # Rounding alone would leave a seam open wherever it straddles two bins.
    pairs = KDTree(corners[first]).query_pairs(WELD_DISTANCE, output_type="ndarray")
    labels = connected_component_labels(pairs, len(first))
    _, kept_bins = np.unique(labels, return_index=True)
    vertices = corners[first[kept_bins]]
    return vertices, labels[bin_of_corner].reshape(-1, 3)


def _without_degenerate_faces(vertices: Array, faces: Array) -> Trimesh | None:
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if len(faces) == 0:
        return None
    surface = Trimesh(vertices, faces, process=False)
    surface.update_faces(surface.unique_faces())
    has_area = surface.area_faces > WELD_DISTANCE**2
    # A flat sliver between three others closes a T-junction; without it there would be a slit.
    edges = surface.faces_unique_edges
    surface.update_faces(has_area | (np.bincount(edges.ravel())[edges] == 2).all(axis=1))
    return surface if has_area.any() else None


def _main_piece(surface: Trimesh, path: Path) -> Trimesh:
    labels = connected_component_labels(surface.edges_unique, len(surface.vertices))
    _, piece = np.unique(labels[surface.faces[:, 0]], return_inverse=True)
    shares = np.bincount(piece, surface.area_faces) / surface.area
    if shares.max() < MIN_MAIN_PIECE:
        raise InputError(
            f"{path} has {len(shares):,} separate pieces, the largest only {shares.max():.0%} of "
            "its surface. Export one garment with its seams welded."
        )
    if len(shares) > 1:
        _log.warning(
            "%s has %d separate pieces; using the largest, %.1f%% of its surface.",
            path,
            len(shares),
            100 * shares.max(),
        )
    surface.update_faces(piece == shares.argmax())
    surface.remove_unreferenced_vertices()
    return surface
