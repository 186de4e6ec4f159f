"""Makes one sheet of a welded mesh: drops its back side, and sews seams with unequal sides."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.graph import connected_component_labels

from rl_core.contracts.data import Array

SEAM_GAP = 2e-4  # of the longest extent; rounding in a file leaves no more
_CORNER_ANGLE = np.radians(60)  # an outline that turns by more is no curve there
_MAX_PAIRS = 1_000_000  # of a free edge and a vertex near it; only loose triangles make more


def one_sided(surface: Trimesh) -> Trimesh:
    """Drop the copies of polygons that are there twice, each time cut into other triangles."""
    # A doubled polygon's sides have a third face, or are folded shut. Only its diagonals are plain.
    ends = surface.vertices[surface.face_adjacency_edges]
    tips = surface.vertices[surface.face_adjacency_unshared] - ends[:, :1]
    wings = np.cross(tips, ends[:, 1:] - ends[:, :1])
    is_plain = (wings[:, 0] * wings[:, 1]).sum(axis=1) <= 0
    patches = connected_component_labels(surface.face_adjacency[is_plain], len(surface.faces))
    corners = defaultdict(set)
    for patch, face in zip(patches.tolist(), surface.faces.tolist(), strict=True):
        corners[patch].update(face)
    kept = {frozenset(vertices): patch for patch, vertices in reversed(corners.items())}
    faces = surface.faces[np.isin(patches, list(kept.values()))]
    return Trimesh(surface.vertices, faces, process=False)


def sewn(surface: Trimesh) -> Trimesh:
    """Split each free edge at the other panels' vertices on it. The mesh fits a unit cube."""
    is_free = np.bincount(surface.edges_unique_inverse)[surface.edges_unique_inverse] == 1
    if not is_free.any():
        return surface
    edges = surface.edges[is_free]
    owners = surface.edges_face[is_free]
    points = np.array(surface.vertices)
    edge, vertex, along = _vertices_on(edges, points, surface.faces[owners])
    stitches = defaultdict(list)
    for pair in np.argsort(along):
        stitches[int(edge[pair])].append(int(vertex[pair]))
    parts = {owner: [surface.faces[owner].tolist()] for owner in owners[list(stitches)].tolist()}
    for number, between in stitches.items():
        start, end = edges[number].tolist()
        faces = parts[owners[number]]
        face = next(each for each in faces if start in each and end in each)
        faces.remove(face)
        faces += [[a, b, sum(face) - start - end] for a, b in pairwise([start, *between, end])]
    whole = np.delete(surface.faces, list(parts), axis=0)
    split = [face for faces in parts.values() for face in faces if len(set(face)) == 3]
    return Trimesh(points, np.vstack([whole, *split]), process=False)


def _vertices_on(edges: Array, points: Array, faces: Array) -> tuple[Array, Array, Array]:
    """Return the edge, the vertex, and the share of the edge's length, (K,) each, where they meet.

    `faces`, (E, 3), are those of the edges. On a curved seam the other side's vertices lie on the
    arc, and not on the edge that is its chord.
    """
    starts = points[edges[:, 0]]
    spans = points[edges[:, 1]] - starts
    lengths = np.linalg.norm(spans, axis=1)
    free = np.unique(edges)
    tree = KDTree(points[free])
    middles = starts + spans / 2
    counts = tree.query_ball_point(middles, lengths / 2, return_length=True)
    if counts.sum() > _MAX_PAIRS:
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    edge = np.repeat(np.arange(len(edges)), counts)
    vertex = free[np.concatenate(tree.query_ball_point(middles, lengths / 2)).astype(int)]
    is_foreign = (faces[edge] != vertex[:, None]).all(axis=1)
    edge = edge[is_foreign]
    vertex = vertex[is_foreign]
    offsets = points[vertex] - starts[edge]
    along = (offsets * spans[edge]).sum(axis=1) / lengths[edge] ** 2
    offsets -= along[:, None] * spans[edge]
    sag = (lengths[edge] ** 2 * along * (1 - along) / 2)[:, None]  # for a curvature of 1
    on_chord = np.linalg.norm(offsets, axis=1) < SEAM_GAP
    meets = on_chord.copy()
    at_start, at_end = _curvatures(edges, points)[:, edge]
    for curvature in at_start, at_end, (at_start + at_end) / 2:
        miss = np.linalg.norm(offsets + sag * curvature, axis=1)
        meets |= miss < SEAM_GAP + np.linalg.norm(sag * curvature, axis=1) / 2
    # An arc is only a guess, which counts where the vertex's neighbours are on the seam too.
    on_seam = np.bincount(edges.ravel()) > 2
    on_seam[vertex[meets]] = True
    on_seam[edges[edge[meets]]] = True
    meets &= on_chord | ~np.isin(vertex, edges[~on_seam[edges].all(axis=1)])
    return edge[meets], vertex[meets], along[meets]


def _curvatures(edges: Array, points: Array) -> Array:
    """Return the outline's curvature, (2, E, 3), at each edge's ends. It points to the centre."""
    neighbours = defaultdict(list)
    for a, b in edges.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    # Where two panels meet in a vertex it has four neighbours.
    around = np.array([[(neighbours[end] * 4)[:4] for end in ends] for ends in edges.T.tolist()])
    arriving = (points[edges.T] - points[edges.T[::-1]])[:, :, None]
    leaving = points[around] - points[edges.T][:, :, None]
    before = np.linalg.norm(arriving, axis=-1, keepdims=True)
    after = np.linalg.norm(leaving, axis=-1, keepdims=True)
    turns = leaving / after - arriving / before
    sizes = np.linalg.norm(turns, axis=-1, keepdims=True)
    curvatures = 2 * turns / (before + after) * (sizes < 2 * np.sin(_CORNER_ANGLE / 2))
    straightest = sizes.argmin(axis=2, keepdims=True)
    return np.asarray(np.take_along_axis(curvatures, straightest, axis=2)[:, :, 0])
