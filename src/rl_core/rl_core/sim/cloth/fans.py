"""Deals a mesh's vertices, edges and triangles out to fans, so that each is looked at once.

A fan is a hub and the ends of three spokes, with a triangle between each two. On a grid it is a
cell. One search for fans that are near each other then serves every kind of pair.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.mesh import edges_of

# The corners of each part that a fan may own, in the order of its bits.
_VERTICES = ((0,),)
_EDGES = ((0, 1), (0, 2), (0, 3))
_TRIANGLES = ((0, 1, 2), (0, 2, 3))
_PARTS = _VERTICES + _EDGES + _TRIANGLES
CORNERS = 4
OWNED_BITS = len(_PARTS)

# A part belongs to the corner that is lowest along this direction, which no edge of a grid crosses
# at a right angle.
_UPHILL = (0.3, 1.0, 0.1)

_Part = tuple[int, ...]


def _pairings(firsts: tuple[_Part, ...], seconds: tuple[_Part, ...], *sides: int) -> Array:
    """Return a row for each pair of parts of two fans: the bits of both, and then their corners.

    Bits and corners are counted through one fan and on through the other. The first part is taken
    from each of `sides` in turn.
    """
    rows = []
    for side, first, second in product(sides, firsts, seconds):
        parts = ((side, first), (1 - side, second))
        bits = sum(1 << (fan * OWNED_BITS + _PARTS.index(part)) for fan, part in parts)
        rows.append([bits, *(fan * CORNERS + corner for fan, part in parts for corner in part)])
    return np.array(rows, np.uint32)


VERTEX_WITH_TRIANGLE = _pairings(_VERTICES, _TRIANGLES, 0, 1)
EDGE_WITH_EDGE = _pairings(_EDGES, _EDGES, 0)
EDGE_WITH_TRIANGLE = _pairings(_EDGES, _TRIANGLES, 0, 1)


def make_fans(rest: Array, triangles: Array) -> tuple[Array, Array]:
    """Return the fans' corners, (F, 4), and a bit for each part that they own, (F,).

    `rest` is (P, 3). A fan with fewer spokes repeats its last corner.
    """
    rank = (rest @ _UPHILL).argsort(kind="stable").argsort()
    rims: dict[int, list[list[int]]] = defaultdict(list)
    spokes: dict[int, set[int]] = {hub: set() for hub in np.unique(triangles).tolist()}
    for hub, *rim in _lowest_first(triangles, rank):
        rims[hub].append(rim)
    for hub, end in _lowest_first(edges_of(triangles), rank):
        spokes[hub].add(end)
    fans = np.array([fan for hub in spokes for fan in _fans_at(hub, rims[hub], spokes[hub])])
    return fans[:, :CORNERS], fans[:, CORNERS]


def _lowest_first(parts: Array, rank: Array) -> list[list[int]]:
    ordered: list[list[int]] = np.take_along_axis(parts, rank[parts].argsort(axis=1), 1).tolist()
    return ordered


def _fans_at(hub: int, rims: list[list[int]], spokes: set[int]) -> Iterator[list[int]]:
    """Yield corners and bits, until the triangles' `rims` and the ends of `spokes` are used up."""
    owned = 1
    while owned or rims or spokes:
        if rims:
            ends = _take_neighbours(rims)
            owned |= ((1 << len(ends) - 1) - 1) << _PARTS.index(_TRIANGLES[0])
        else:
            ends = sorted(spokes)[: len(_EDGES)] or [hub]
        for edge, end in enumerate(ends):
            owned |= (end in spokes) << _PARTS.index(_EDGES[edge])
            spokes.discard(end)
        yield [hub, *ends, *ends[-1:] * (len(_EDGES) - len(ends)), owned]
        owned = 0


def _take_neighbours(rims: list[list[int]]) -> list[int]:
    """Remove a triangle's rim, and one that joins it if there is any; return the path of both."""
    ends = rims.pop()
    for rim in rims:
        if len(shared := set(ends) & set(rim)) == 1:
            rims.remove(rim)
            return [*(set(ends) - shared), *shared, *(set(rim) - shared)]
    return ends
