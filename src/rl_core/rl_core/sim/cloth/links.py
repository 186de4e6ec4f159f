"""Builds the distance constraints of a cloth, laid out for one of the solver's two paths."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh


class LinkKind(IntEnum):
    """What a link resists. Links are stored and solved in this order, the stiffest last."""

    BEND = 0
    SHEAR = 1
    STRETCH = 2


@dataclass(frozen=True)
class Links:
    """Pairs of particles that keep their distance. Particles are numbered in solver order."""

    vertex_of_particle: Array  # (N,) index into the mesh's vertices
    ends: Array  # (L, 2) uint32
    kind: Array  # (L,) LinkKind
    real: Array  # (L,) bool; False for the padding that keeps a run contiguous
    # (R, 4) rows of (first link, first particle, second particle, count), along which all three
    # numbers rise by one. Empty on the general path.
    runs: Array


_GRID_STEPS = {
    LinkKind.BEND: ((0, 2), (2, 0)),
    LinkKind.SHEAR: ((1, 1), (1, -1)),
    LinkKind.STRETCH: ((0, 1), (1, 0)),
}


def build_links(mesh: ClothMesh) -> Links:
    """Return vectorisable runs for a grid with even sides, and a coloured list for any other."""
    if mesh.grid is not None and mesh.grid[0] % 2 == 0 and mesh.grid[1] % 2 == 0:
        return _grid_links(*mesh.grid)
    return _mesh_links(mesh)


def _grid_links(rows: int, columns: int) -> Links:
    """Store the four parity classes of (row, column) one after another.

    A link in a given direction then joins two contiguous stretches of memory, and no two stretch
    or shear links of one run share a particle, so Gauss-Seidel runs on SIMD lanes.
    """
    vertices = np.arange(rows * columns).reshape(rows, columns)
    classes = [vertices[row::2, column::2].ravel() for row in (0, 1) for column in (0, 1)]
    vertex_of_particle = np.concatenate(classes)
    particle_of_vertex = np.argsort(vertex_of_particle)
    ends, kinds, real, runs = [], [], [], []
    link_count = 0
    for kind, steps in _GRID_STEPS.items():
        for down, right in steps:
            for members in classes:
                row, column = members // columns + down, members % columns + right
                inside = (row < rows) & (column >= 0) & (column < columns)
                start, last = np.flatnonzero(inside)[[0, -1]]
                first = particle_of_vertex[members[start]]
                second = particle_of_vertex[row[start] * columns + column[start]]
                count = last + 1 - start
                ends.append(np.arange(count)[:, None] + (first, second))
                kinds.append(np.full(count, kind))
                real.append(inside[start : last + 1])
                runs.append((link_count, first, second, count))
                link_count += count
    return Links(
        vertex_of_particle,
        np.concatenate(ends).astype(np.uint32),
        np.concatenate(kinds),
        np.concatenate(real),
        np.array(runs, np.int64),
    )


def _mesh_links(mesh: ClothMesh) -> Links:
    """Link along every edge, and across it between the far corners of its two triangles."""
    corners = np.concatenate([np.roll(mesh.triangles, shift, axis=1) for shift in range(3)])
    edges, far_corners = np.sort(corners[:, :2], axis=1), corners[:, 2]
    order = np.lexsort(edges.T)
    edges, far_corners = edges[order], far_corners[order]
    shared = (edges[1:] == edges[:-1]).all(axis=1) & (far_corners[1:] != far_corners[:-1])
    across = np.stack([far_corners[:-1][shared], far_corners[1:][shared]], axis=1)
    # Two triangles that make a square have diagonals of about equal length.
    ratio = _lengths(mesh, across) / _lengths(mesh, edges[1:][shared])
    is_diagonal = np.abs(ratio - 1) < 0.15
    by_kind = [across[~is_diagonal], across[is_diagonal], np.unique(edges, axis=0)]
    ends = np.concatenate([_in_colour_order(links) for links in by_kind])
    return Links(
        np.arange(len(mesh.rest)),
        ends.astype(np.uint32),
        np.repeat(list(LinkKind), [len(links) for links in by_kind]),
        np.ones(len(ends), bool),
        np.empty((0, 4), np.int64),
    )


def _lengths(mesh: ClothMesh, ends: Array) -> Array:
    return np.asarray(np.linalg.norm(mesh.rest[ends[:, 0]] - mesh.rest[ends[:, 1]], axis=1))


def _in_colour_order(ends: Array) -> Array:
    """Sort links so that consecutive ones share no particle, and the CPU can overlap them."""
    taken: dict[int, int] = {}  # per particle, a bit for each colour
    colours = []
    for a, b in ends.tolist():
        used = taken.get(a, 0) | taken.get(b, 0)
        colour = ~used & (used + 1)
        taken[a], taken[b] = taken.get(a, 0) | colour, taken.get(b, 0) | colour
        colours.append(colour.bit_length())
    return np.asarray(ends[np.argsort(colours, kind="stable")])
