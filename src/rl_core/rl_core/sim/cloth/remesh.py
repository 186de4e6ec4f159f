"""Isotropic remeshing: split long edges, collapse short ones, flip, relax, and repeat."""

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.sample import sample_surface

from rl_core.contracts.data import Array
from rl_core.sim.cloth.editable_mesh import EditableMesh

# Lengths are in units of the spacing.
SPLIT_ABOVE = 4 / 3
COLLAPSE_BELOW = 0.75
ALWAYS_COLLAPSE_BELOW = 0.6  # even at the cost of a corner, or of a long edge to split again
SLIVER_BELOW = 0.3
ROUNDS = 12
RELAXATIONS = 6  # in each round
CORNER_ANGLE = np.radians(45)  # by which the outline turns
FOLD_ANGLE = np.radians(60)  # between two faces; a tighter fold belongs to the outline


def remesh(surface: Trimesh, spacing: float) -> tuple[Array, Array]:
    """Return vertices (N, 3) and triangles (T, 3) on `surface`, with edges of about `spacing`."""
    surface = Trimesh(surface.vertices / spacing, surface.faces, process=False)
    outline = _outline(surface)
    original = _OriginalSurface(surface, outline)
    mesh = EditableMesh(
        surface.vertices.tolist(),
        map(tuple, surface.faces.tolist()),
        outline.tolist(),
        _corners(np.array(surface.vertices), outline),
    )
    _collapse_slivers(mesh)
    for _ in range(ROUNDS):
        _split_long_edges(mesh)
        _collapse_short_edges(mesh)
        for a, b in _edges(mesh)[0].tolist():
            mesh.flip(a, b)
        _relax(mesh, original)
    used, triangles = np.unique(list(mesh.faces.values()), return_inverse=True)
    return np.array(mesh.points)[used] * spacing, triangles.reshape(-1, 3)


def _outline(surface: Trimesh) -> Array:
    """Return the edges, (E, 2), of hems, of seams between three layers, and of sharp folds."""
    edges = surface.edges_unique[np.bincount(surface.edges_unique_inverse) != 2]
    hinges = surface.face_adjacency_edges
    vertices = np.array(surface.vertices)
    axis = vertices[hinges[:, 1]] - vertices[hinges[:, 0]]
    tips = vertices[surface.face_adjacency_unshared] - vertices[hinges[:, :1]]
    wings = np.cross(tips, axis[:, None])
    sizes = np.linalg.norm(wings, axis=2).prod(axis=1)
    folded = (wings[:, 0] * wings[:, 1]).sum(axis=1) > np.cos(FOLD_ANGLE) * sizes + 1e-12
    return np.concatenate([edges, hinges[folded]])


def _corners(vertices: Array, outline: Array) -> list[int]:
    """Return the vertices at which the outline turns sharply, branches or ends."""
    ends = np.concatenate([outline, outline[:, ::-1]])
    pull = np.zeros_like(vertices)
    np.add.at(pull, ends[:, 0], _unit(vertices[ends[:, 1]] - vertices[ends[:, 0]]))
    turns = np.linalg.norm(pull, axis=1) > 2 * np.sin(CORNER_ANGLE / 2)
    branches = np.bincount(ends[:, 0], minlength=len(vertices)) > 2
    return [int(vertex) for vertex in np.flatnonzero(turns | branches)]


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30))


class _OriginalSurface:
    """The original surface and outline as dense samples, which vertices are pulled back to."""

    def __init__(self, surface: Trimesh, outline: Array) -> None:
        samples, faces, *_ = sample_surface(surface, int(40 * surface.area), seed=0)
        self._surface = KDTree(samples)
        self._normals = np.array(surface.face_normals[faces])
        lines = [
            np.linspace(start, end, 2 + int(30 * np.linalg.norm(end - start)))
            for start, end in np.array(surface.vertices)[outline]
        ]
        self._outline = KDTree(np.concatenate([np.empty((0, 3)), *lines]))

    def onto_surface(self, points: Array) -> Array:
        nearest = self._surface.query(points)[1]
        normals = self._normals[nearest]
        offsets = ((points - self._surface.data[nearest]) * normals).sum(axis=1, keepdims=True)
        return np.asarray(points - offsets * normals)

    def onto_outline(self, points: Array) -> Array:
        return np.asarray(self._outline.data[self._outline.query(points)[1]])


def _edges(mesh: EditableMesh) -> tuple[Array, Array]:
    """Return the edges (E, 2) and their lengths (E,), shortest first."""
    faces = np.array(list(mesh.faces.values()))
    points = np.array(mesh.points)
    following = np.roll(faces, 1, axis=1)
    keys = np.unique(np.minimum(faces, following) * len(points) + np.maximum(faces, following))
    edges = np.stack(np.divmod(keys, len(points)), axis=1)
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    order = np.argsort(lengths, kind="stable")
    return edges[order], lengths[order]


def _split_long_edges(mesh: EditableMesh) -> None:
    while True:
        edges, lengths = _edges(mesh)
        if lengths[-1] <= SPLIT_ABOVE:
            return
        # Taking only the longest at a time keeps slivers from multiplying.
        for a, b in edges[lengths > max(SPLIT_ABOVE, 0.7 * lengths[-1])][::-1].tolist():
            mesh.split(a, b)


def _collapse_slivers(mesh: EditableMesh) -> None:
    """Merge long, thin faces, each of which would otherwise be split into a great many."""
    before = np.inf
    while len(mesh.faces) < 0.9 * before:
        before = len(mesh.faces)
        edges, lengths = _edges(mesh)
        # A limit that grows from pass to pass coarsens a fine mesh evenly.
        limit = min(SLIVER_BELOW, 2 * lengths[len(lengths) // 2])
        for a, b in edges[lengths < limit].tolist():
            if mesh.length(a, b) < limit:
                mesh.collapse(a, b, np.inf, merge_corners=False)


def _collapse_short_edges(mesh: EditableMesh) -> None:
    before = np.inf
    while len(mesh.faces) < 0.9 * before:
        before = len(mesh.faces)
        edges, lengths = _edges(mesh)
        for a, b in edges[lengths < COLLAPSE_BELOW].tolist():
            length = mesh.length(a, b)
            if length < COLLAPSE_BELOW:
                urgent = length < ALWAYS_COLLAPSE_BELOW
                mesh.collapse(a, b, SPLIT_ABOVE * (1.25 if urgent else 1.0), merge_corners=urgent)
                if urgent:
                    mesh.clear_outline_triangle(a, b)


def _relax(mesh: EditableMesh, original: _OriginalSurface) -> None:
    """Let edges act as springs. Outline vertices slide along the outline, and corners stay."""
    used, edges = np.unique(_edges(mesh)[0], return_inverse=True)
    starts, ends = edges.reshape(-1, 2).T
    vertices = used.tolist()
    points = np.array([mesh.points[vertex] for vertex in vertices])
    inner = np.array([not mesh.outline[vertex] for vertex in vertices])
    sliding = ~inner & np.array([vertex not in mesh.corners for vertex in vertices])
    for _ in range(RELAXATIONS):
        spans = points[ends] - points[starts]
        strain = np.linalg.norm(spans, axis=1, keepdims=True) - 1
        pull = _unit(spans) * 0.25 * strain
        moved = points.copy()
        np.add.at(moved, starts, pull)
        np.add.at(moved, ends, -pull)
        points[inner] = original.onto_surface(moved[inner])
        points[sliding] = original.onto_outline(moved[sliding])
    for vertex, point in zip(vertices, points.tolist(), strict=True):
        mesh.points[vertex] = point
