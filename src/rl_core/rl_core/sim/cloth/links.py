"""Builds the distance constraints of a cloth, laid out for one of the solver's two paths."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.simd import WIDTH


class LinkKind(IntEnum):
    """What a link resists. Links are stored and solved in this order, the stiffest last."""

    BEND = 0
    SHEAR = 1
    STRETCH = 2


@dataclass(frozen=True)
class Links:
    """Pairs of vertices that keep their distance, in groups that the solver takes at once.

    Lane i of a group joins the particles i places after the two that `groups` names. Groups have
    `WIDTH` lanes on the grid path and one on the general path.
    """

    ends: Array  # (L, 2) vertices
    kind: Array  # (L,) LinkKind
    lengths: Array  # (L,) metres, at rest
    particle_of_vertex: Array  # (N,)
    particles: int  # a multiple of `WIDTH`. Those that are no vertex only pad, and never move
    groups: Array  # (G, 2) uint32 particles
    group_lengths: Array  # (G, lanes) float32; 0 in a lane without a link
    first_group: Array  # (4,) of each kind, and G


def build_links(mesh: ClothMesh) -> Links:
    """Return SIMD groups for cloth that is cut from a grid, and a coloured list for any other."""
    cells = mesh.lattice
    if mesh.grid is not None:
        cells = np.argwhere(np.ones((1, *mesh.grid)))
    by_kind = _mesh_links(mesh) if cells is None else _lattice_links(mesh, cells)
    ends = np.concatenate(by_kind)
    kind = np.repeat(list(LinkKind), [len(links) for links in by_kind])
    lengths = _lengths(mesh, ends).astype(np.float32)
    if cells is None:
        particle_of_vertex = np.arange(len(mesh.rest))
        groups = ends
        group_lengths = lengths[:, None]
        group_kinds = kind
    else:
        particle_of_vertex = _by_parity(cells)
        groups, group_lengths, group_kinds = _grouped(particle_of_vertex[ends], lengths, kind)
    return Links(
        ends=ends,
        kind=kind,
        lengths=lengths,
        particle_of_vertex=particle_of_vertex,
        # The idle lanes of the last group reach past the last vertex.
        particles=(int(particle_of_vertex.max()) // WIDTH + 2) * WIDTH,
        groups=np.ascontiguousarray(groups, np.uint32),
        group_lengths=np.ascontiguousarray(group_lengths),
        first_group=np.searchsorted(group_kinds, range(len(LinkKind) + 1)),
    )


def _by_parity(cells: Array) -> Array:
    """Number the four parity classes of (row, column) of each layer one after another.

    Links in one direction then join two contiguous stretches of memory, and no two stretch or
    shear links of a group share a particle, so Gauss-Seidel runs on SIMD lanes.
    """
    layer, row, column = cells.T.astype(np.int64)
    place = row // 2 * (column.max() // 2 + 1) + column // 2
    class_size = (place.max() // WIDTH + 1) * WIDTH
    return np.asarray((layer * 4 + row % 2 * 2 + column % 2) * class_size + place)


def _grouped(ends: Array, lengths: Array, kind: Array) -> tuple[Array, Array, Array]:
    """Return the first particles (G, 2), rest lengths (G, WIDTH) and kinds (G,) of groups."""
    first, second = ends.min(axis=1), ends.max(axis=1)
    block, lane = np.divmod(first, WIDTH)
    keys = np.stack([kind, second - first, block])
    order = np.ravel_multi_index(tuple(keys), keys.max(axis=1) + 1)
    _, member, group = np.unique(order, return_index=True, return_inverse=True)
    group_lengths = np.zeros((len(member), WIDTH), np.float32)
    group_lengths[group, lane] = lengths
    return np.column_stack([first - lane, second - lane])[member], group_lengths, kind[member]


def _edges(mesh: ClothMesh) -> tuple[Array, Array, Array]:
    """Return all edges, those between two triangles, and the two far corners of each of these."""
    corners = np.concatenate([np.roll(mesh.triangles, shift, axis=1) for shift in range(3)])
    edges = np.sort(corners[:, :2], axis=1)
    far_corners = corners[:, 2]
    order = np.lexsort(edges.T)
    edges = edges[order]
    far_corners = far_corners[order]
    repeated = (edges[1:] == edges[:-1]).all(axis=1)
    shared = repeated & (far_corners[1:] != far_corners[:-1])
    across = np.stack([far_corners[:-1][shared], far_corners[1:][shared]], axis=1)
    return edges[np.append(True, ~repeated)], edges[1:][shared], across


def _lattice_links(mesh: ClothMesh, cells: Array) -> list[Array]:
    """Link along threads, over both diagonals of each cell, and to the next vertex but one."""
    edges, inner, across = _edges(mesh)
    is_diagonal = np.abs(cells[inner[:, 1]] - cells[inner[:, 0]]).sum(axis=1) > 1
    steps = cells[edges[:, 1]] - cells[edges[:, 0]]
    is_thread = np.abs(steps).sum(axis=1) == 1
    bends = []
    for axis in (1, 2):  # so a seam between layers folds freely
        forward, backward = (is_thread & (steps[:, axis] == sign) for sign in (1, -1))
        start, end = np.concatenate([edges[forward], edges[backward, ::-1]]).T
        following = np.full(len(cells), -1)
        following[start] = end
        bends.append(np.column_stack([start, following[end]])[following[end] >= 0])
    shears = [inner[is_diagonal], across[is_diagonal]]
    return [np.concatenate(bends), np.concatenate(shears), edges[is_thread]]


def _mesh_links(mesh: ClothMesh) -> list[Array]:
    """Link along every edge, and across it between the far corners of its two triangles."""
    edges, inner, across = _edges(mesh)
    # Two triangles that make a square have diagonals of about equal length.
    is_diagonal = np.abs(_lengths(mesh, across) / _lengths(mesh, inner) - 1) < 0.15
    return [_in_colour_order(ends) for ends in (across[~is_diagonal], across[is_diagonal], edges)]


def _lengths(mesh: ClothMesh, ends: Array) -> Array:
    return np.asarray(np.linalg.norm(mesh.rest[ends[:, 0]] - mesh.rest[ends[:, 1]], axis=1))


def _in_colour_order(ends: Array) -> Array:
    """Sort links so that consecutive ones share no particle, and the CPU can overlap them."""
    taken: dict[int, int] = {}  # per particle, a bit for each colour
    colours = []
    for a, b in ends.tolist():
        used = taken.get(a, 0) | taken.get(b, 0)
        colour = ~used & (used + 1)  # the lowest free bit
        taken[a] = taken.get(a, 0) | colour
        taken[b] = taken.get(b, 0) | colour
        colours.append(colour.bit_length())
    return np.asarray(ends[np.argsort(colours, kind="stable")])
