"""Builds the distance constraints of a cloth, laid out for one of the solver's two paths."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import ClothMesh, triangle_areas
from rl_core.sim.cloth.simd import WIDTH

_RUNS_ON = -0.7  # the cosine between two threads that count as one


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
    lengths: Array  # (L,) metres, at rest; a bend link's is that with its hinge laid flat
    particle_of_vertex: Array  # (N,)
    particles: int  # a multiple of `WIDTH`. Those that are no vertex only pad, and never move
    groups: Array  # (G, 2) uint32 particles
    group_lengths: Array  # (G, lanes) float32; 0 in a lane without a link
    # (G, lanes) float32, per metre: a straight bend link's push, over the bending rigidity.
    group_buckling: Array
    first_group: Array  # (4,) of each kind, and G


class _Hinges(NamedTuple):
    """Bend links: their `ends` (H, 2), and their `lengths` and `buckling` (H,) as in `Links`."""

    ends: Array
    lengths: Array
    buckling: Array


def build_links(mesh: ClothMesh) -> Links:
    """Return SIMD groups for cloth that is cut from a grid, and a coloured list for any other."""
    cells = mesh.lattice
    if mesh.grid is not None:
        cells = np.argwhere(np.ones((1, *mesh.grid)))
    hinges, shears, edges = _mesh_links(mesh) if cells is None else _lattice_links(mesh, cells)
    springs = np.concatenate([shears, edges])
    ends = np.concatenate([hinges.ends, springs])
    kind = np.repeat(list(LinkKind), [len(hinges.ends), len(shears), len(edges)])
    lengths = np.append(hinges.lengths, _lengths(mesh, springs)).astype(np.float32)
    buckling = np.append(hinges.buckling, np.zeros(len(springs)))
    values = np.stack([lengths, buckling]).astype(np.float32)
    if cells is None:
        particle_of_vertex = np.arange(len(mesh.rest))
        groups = ends
        group_values = values[..., None]
        group_kinds = kind
    else:
        particle_of_vertex = _by_parity(cells)
        groups, group_values, group_kinds = _grouped(particle_of_vertex[ends], values, kind)
    return Links(
        ends=ends,
        kind=kind,
        lengths=lengths,
        particle_of_vertex=particle_of_vertex,
        # The idle lanes of the last group reach past the last vertex.
        particles=(int(particle_of_vertex.max()) // WIDTH + 2) * WIDTH,
        groups=np.ascontiguousarray(groups, np.uint32),
        group_lengths=group_values[0],
        group_buckling=group_values[1],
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


def _grouped(ends: Array, values: Array, kind: Array) -> tuple[Array, Array, Array]:
    """Return the first particles (G, 2), links' `values` (V, G, WIDTH) and kinds (G,) of groups."""
    first, second = ends.min(axis=1), ends.max(axis=1)
    block, lane = np.divmod(first, WIDTH)
    keys = np.stack([kind, second - first, block])
    order = np.ravel_multi_index(tuple(keys), keys.max(axis=1) + 1)
    _, member, group = np.unique(order, return_index=True, return_inverse=True)
    by_group = np.zeros((len(values), len(member), WIDTH), np.float32)
    by_group[:, group, lane] = values
    return np.column_stack([first - lane, second - lane])[member], by_group, kind[member]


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


def _lattice_links(mesh: ClothMesh, cells: Array) -> tuple[_Hinges, Array, Array]:
    """Link to the next vertex but one, over both diagonals of each cell, and along threads."""
    edges, inner, across = _edges(mesh)
    sides = np.sort(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 3, 2), axis=2)
    # A side may also step between layers, at a seam, which counts for less than a row or a column.
    longest = (np.abs(cells[sides[..., 1]] - cells[sides[..., 0]]) @ (1, 2, 2)).argmax(axis=1)
    numbering = (len(mesh.rest), 1)
    diagonals = sides[np.arange(len(sides)), longest] @ numbering
    is_diagonal = np.isin(inner @ numbering, diagonals)
    threads = edges[~np.isin(edges @ numbering, diagonals)]
    shears = np.concatenate([inner[is_diagonal], across[is_diagonal]])
    return _thread_hinges(mesh, threads), shears, threads


def _thread_hinges(mesh: ClothMesh, threads: Array) -> _Hinges:
    """Join the far ends of two threads that run on from each other. A seam thus folds freely."""
    middle, end = np.concatenate([threads, threads[:, ::-1]]).T
    order = np.argsort(middle, kind="stable")
    middle = middle[order]
    end = end[order]
    spans = mesh.rest[end] - mesh.rest[middle]
    arms = np.linalg.norm(spans, axis=1)
    uses = np.bincount(middle)
    found = []
    for step in range(1, uses.max()):
        first = np.flatnonzero(middle[step:] == middle[:-step])
        second = first + step
        cosines = (spans[first] * spans[second]).sum(axis=1) / (arms[first] * arms[second])
        found.append(np.column_stack([first, second])[cosines < _RUNS_ON])
    hinges = np.concatenate(found)
    lengths = arms[hinges].sum(axis=1)
    # A hinge stands for the cloth around its middle: a whole cell, or half of one at a hem.
    areas = np.bincount(mesh.triangles.ravel(), np.repeat(triangle_areas(mesh) / 3, 3))
    return _Hinges(end[hinges], lengths, 16 * areas[middle[hinges[:, 0]]] / lengths**3)


def _mesh_links(mesh: ClothMesh) -> tuple[_Hinges, Array, Array]:
    """Link across each edge, between the far corners of its two triangles, and along it."""
    edges, inner, across = _edges(mesh)
    # Two triangles that make a square have diagonals of about equal length.
    is_diagonal = np.abs(_lengths(mesh, across) / _lengths(mesh, inner) - 1) < 0.15
    order = _colour_order(across[~is_diagonal])
    hinges = _edge_hinges(mesh, inner[~is_diagonal][order], across[~is_diagonal][order])
    shears = across[is_diagonal]
    return hinges, shears[_colour_order(shears)], edges[_colour_order(edges)]


def _edge_hinges(mesh: ClothMesh, edges: Array, across: Array) -> _Hinges:
    """Give each edge the stiffness of discrete shells (Grinspun et al., 2003), flat at rest."""
    widths = _lengths(mesh, edges)
    axes = (mesh.rest[edges[:, 1]] - mesh.rest[edges[:, 0]]) / widths[:, None]
    corners = mesh.rest[across] - mesh.rest[edges[:, :1]]
    along = (corners * axes[:, None]).sum(axis=2)
    heights = np.linalg.norm(np.cross(corners, axes[:, None]), axis=2)
    lengths = np.hypot(along[:, 1] - along[:, 0], heights.sum(axis=1))
    stiffness = 2 * widths / heights.sum(axis=1)
    # A sliver would push without limit.
    levers = np.maximum(heights.prod(axis=1), (widths / 2) ** 2)
    return _Hinges(across, lengths, stiffness * lengths / levers)


def _lengths(mesh: ClothMesh, ends: Array) -> Array:
    return np.asarray(np.linalg.norm(mesh.rest[ends[:, 0]] - mesh.rest[ends[:, 1]], axis=1))


def _colour_order(ends: Array) -> Array:
    """Order links so that consecutive ones share no particle, and the CPU can overlap them."""
    taken: dict[int, int] = {}  # per particle, a bit for each colour
    colours = []
    for a, b in ends.tolist():
        used = taken.get(a, 0) | taken.get(b, 0)
        colour = ~used & (used + 1)  # the lowest free bit
        taken[a] = taken.get(a, 0) | colour
        taken[b] = taken.get(b, 0) | colour
        colours.append(colour.bit_length())
    return np.argsort(colours, kind="stable")
