"""Lists the vertices that may soon meet a triangle, and the edges that may meet an edge.

A pair remembers its normal, so one that a blow has driven through can be pushed back.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.fans import CORNERS, EDGE_WITH_EDGE, VERTEX_WITH_TRIANGLE
from rl_core.sim.cloth.nearby import OWNED, Fans, gather_pairs, make_pair_table
from rl_core.sim.cloth.points import gather
from rl_core.sim.cloth.simd import (
    WIDTH,
    Floats,
    Vectors,
    dot,
    first_bits,
    if_less,
    inlined,
    kernel,
    less_bits,
    load3,
    minus,
    plus,
    times,
)

REACH, ALERT, LAST_GAP = range(3)

# Parts that are near each other at rest, as at a seam, touch at this share of that distance.
_REST_SHARE = np.float32(0.6)
_SHARED = np.float32(1e-6)  # metres, within which parts share a corner
_JOINED = np.float32(0.0005)  # metres at rest, within which parts share a corner, or nearly
# A pair that is nearly touching is a contact already. One part may be jolted by so many metres,
# and it may lose this share of its speed when it lands on something.
_JOLT = np.float32(0.0003)
_BRAKING = np.float32(0.5)
_TINY = np.float32(1e-18)
_MOST_SAVED = 256  # crossed pairs that keep their normals; any others are left to `untangle`
_AT_ONCE = 64 // WIDTH  # pairings, whose bits fill one number

Ends = tuple[Vectors, Vectors, Vectors, Vectors]  # the four particles of `WIDTH` pairs


class Pairs(NamedTuple):
    """A list of pairs of edges, or else of a vertex and a triangle."""

    are_edges: bool
    thickness: np.float32  # metres at which they touch
    used: Array  # (1,) how much of the room is filled
    ends: Array  # (4, room) uint32 particles
    normals: Array  # (3, room) from the second part toward the first; 0 until it is measured
    # (3, room) metres. The reach is `thickness`, less for parts that are near each other at rest,
    # or -1 after `let_go`. A pair is a contact within the alert of it. Last is the last gap.
    lengths: Array
    saved: Array  # (1,) how many pairs had passed through each other when the list was last made
    saved_ends: Array  # (K, 4) their ends
    saved_normals: Array  # (K, 3) and normals
    is_saved: Array  # (P,) bool: the particles among those ends


def make_pairs(room: int, particles: int, thickness: float, *, are_edges: bool) -> Pairs:
    """Return an empty list for about `room` pairs."""
    ends = make_pair_table(4, room)
    room = ends.shape[1]
    return Pairs(
        are_edges=are_edges,
        thickness=np.float32(thickness),
        used=np.zeros(1, np.int64),
        ends=ends,
        normals=simd.zeros(3, room),
        lengths=simd.zeros(3, room),
        saved=np.zeros(1, np.int64),
        saved_ends=np.zeros((_MOST_SAVED, 4), np.uint32),
        saved_normals=simd.zeros(_MOST_SAVED, 3),
        is_saved=np.zeros(particles, np.bool_),
    )


def make_corners() -> Array:
    """Return the room that `relist` needs for the corners of `WIDTH` pairs of fans."""
    return simd.zeros(6, 2 * CORNERS * WIDTH).reshape(2, 3, -1)


@inlined
def _clamped(share: Floats) -> Floats:
    return simd.minimum(simd.maximum(share, 0), 1)


@inlined
def ends_of(pairs: Pairs, points: Array, first: int) -> Ends:
    """Return the `points` of `WIDTH` listed pairs."""
    ends = pairs.ends
    return (
        gather(points, ends, 0, first),
        gather(points, ends, 1, first),
        gather(points, ends, 2, first),
        gather(points, ends, 3, first),
    )


@inlined
def nearest(are_edges: bool, ends: Ends) -> tuple[tuple[Floats, ...], Vectors, Floats]:
    """Return the nearest points of `WIDTH` pairs (Ericson, 2005, section 5.1).

    They are given as the weights of the four particles, the vector between the two points, and a
    number that is positive where both lie inside their parts.
    """
    p0, p1, p2, p3 = ends
    # The vector is a + s u + t v, with s and t in a square for edges, and else in its lower half.
    if are_edges:
        a, u, v = minus(p0, p2), minus(p1, p0), minus(p2, p3)
    else:
        a, u, v = minus(p0, p1), minus(p1, p2), minus(p1, p3)
    uu, uv, vv = dot(u, u) + _TINY, dot(u, v), dot(v, v) + _TINY
    au, av = dot(a, u), dot(a, v)
    s = _clamped((uv * av - vv * au) / simd.maximum(uu * vv - uv * uv, _TINY))
    t = _clamped((0 - av - s * uv) * simd.reciprocal(vv))
    s = _clamped((0 - au - t * uv) * simd.reciprocal(uu))
    if are_edges:
        weights = 1 - s, s, t - 1, 0 - t
        inside = simd.minimum(s * (1 - s), t * (1 - t))
    else:
        beyond = s + t - 1
        along_third = _clamped((av - au + vv - uv) / simd.maximum(uu + vv - 2 * uv, _TINY))
        s = if_less(0, beyond, along_third, s)
        t = if_less(0, beyond, 1 - along_third, t)
        weights = simd.spread(1), s + t - 1, 0 - s, 0 - t
        inside = simd.minimum(simd.minimum(s, t), 0 - beyond)
    return weights, plus(plus(a, s, u), t, v), inside


@inlined
def side(span: Vectors, inside: Floats, old_normal: Vectors) -> Floats:
    """Return -1 for pairs that have passed through each other, and not round an edge; else 1."""
    return if_less(dot(span, old_normal), 0, if_less(0, inside, -1, 1), 1)


@kernel
def save_crossed(pairs: Pairs, now: Array) -> None:
    """Note the pairs that have passed through each other, and empty the list."""
    saved = 0
    pairs.is_saved[:] = False
    for first in range(0, pairs.used[0], WIDTH):
        _, span, inside = nearest(pairs.are_edges, ends_of(pairs, now, first))
        crossed = less_bits(side(span, inside, load3(pairs.normals, first)), 0)
        crossed &= first_bits(pairs.used[0] - first)
        while crossed and saved < len(pairs.saved_ends):
            k = first + simd.lowest_bit(crossed)
            crossed &= crossed - 1
            for end in range(4):
                pairs.saved_ends[saved, end] = pairs.ends[end, k]
                pairs.is_saved[pairs.ends[end, k]] = True
            for axis in range(3):
                pairs.saved_normals[saved, axis] = pairs.normals[axis, k]
            saved += 1
    pairs.saved[0] = saved
    pairs.used[0] = 0


@kernel
def relist(
    lists: tuple[Pairs, Pairs],
    fans: Fans,
    now: Array,
    later: Array,
    corners: Array,
    margin: np.float32,
) -> None:
    """Fill the empty `lists`, of vertices and of edges, from the pairs of `fans`.

    They get what may come within `margin` of touching, between the points `now` and `later`.
    """
    vertices, edges = lists
    for first in range(0, fans.found[0], WIDTH):
        gather_pairs(fans, first, now, corners[0])
        gather_pairs(fans, first, later, corners[1])
        _add(vertices, False, VERTEX_WITH_TRIANGLE, fans, first, corners, margin)
        for row in range(0, len(EDGE_WITH_EDGE), 3):
            _add(edges, True, EDGE_WITH_EDGE[row : row + 3], fans, first, corners, margin)
    for pairs in lists:
        _restore_normals(pairs)


@inlined
def _paired(corners: Array, pairing: Array) -> Ends:
    return (
        load3(corners, pairing[1] * WIDTH),
        load3(corners, pairing[2] * WIDTH),
        load3(corners, pairing[3] * WIDTH),
        load3(corners, pairing[4] * WIDTH),
    )


@inlined
def _add(
    pairs: Pairs,
    are_edges: bool,
    pairings: Array,
    fans: Fans,
    first: int,
    corners: Array,
    margin: np.float32,
) -> None:
    """Add those `pairings` of `WIDTH` pairs of fans that are near."""
    valid = first_bits(fans.found[0] - first)
    reach = pairs.thickness + margin
    near = 0
    for row in range(len(pairings)):
        _, span, _ = nearest(are_edges, _paired(corners[0], pairings[row]))
        later = _paired(corners[1], pairings[row])
        a, b = dot(later[0], span), dot(later[1], span)
        c, d = dot(later[2], span), dot(later[3], span)
        # Parts that a plane keeps apart now and later are apart in between. Both gaps are times
        # the present one, which spares a root.
        if are_edges:
            later_gap = simd.minimum(a, b) - simd.maximum(c, d)
        else:
            later_gap = a - simd.maximum(b, simd.maximum(c, d))
        gap = dot(span, span)
        least = simd.maximum(simd.minimum(gap, later_gap), 0)
        chosen = less_bits(least * least, reach * reach * gap) & less_bits(_SHARED**2, gap)
        near |= (chosen & valid) << (row * WIDTH)
    used = pairs.used[0]
    if used + _AT_ONCE * WIDTH > pairs.ends.shape[1]:
        return
    while near:
        bit = np.uint64(simd.lowest_bit(near))
        near &= near - 1
        pairing = pairings[bit // np.uint64(WIDTH)]
        source = np.uint64(first) + bit % np.uint64(WIDTH)
        k = np.uint64(used)
        for end in range(4):
            pairs.ends[end, k] = fans.pairs[pairing[1 + end], source]
        used += fans.pairs[OWNED, source] & pairing[0] == pairing[0]
    pairs.used[0] = used


@inlined
def _combined(weights: tuple[Floats, ...], ends: Ends) -> Vectors:
    total = plus(times(weights[0], ends[0]), weights[1], ends[1])
    return plus(plus(total, weights[2], ends[2]), weights[3], ends[3])


@kernel
def set_lengths(pairs: Pairs, rest: Array, now: Array, later: Array, share: np.float32) -> None:
    """Fill in the `lengths` of a new list. A `share` of the way to `later` is made in a burst."""
    lengths = pairs.lengths
    for first in range(0, pairs.used[0], WIDTH):
        starts = ends_of(pairs, now, first)
        weights, span, _ = nearest(pairs.are_edges, starts)
        gap = simd.length(span)
        apart = simd.length(_combined(weights, ends_of(pairs, rest, first)))
        ends = ends_of(pairs, later, first)
        nearing = gap - dot(_combined(weights, ends), span) / gap
        travel = simd.length(minus(ends[0], starts[0]))
        reach = if_less(_JOINED, apart, simd.minimum(_REST_SHARE * apart, pairs.thickness), -1)
        simd.store3(
            lengths, first, (reach, _JOLT + _BRAKING * share * travel, gap + share * nearing)
        )


@kernel
def _restore_normals(pairs: Pairs) -> None:
    ends = pairs.ends
    is_saved = pairs.is_saved
    zero = simd.spread(0)
    for first in range(0, pairs.used[0], WIDTH):
        simd.store3(pairs.normals, first, (zero, zero, zero))
    for k in range(pairs.used[0] if pairs.saved[0] else 0):
        if not is_saved[ends[0, k]] & is_saved[ends[2, k]] & is_saved[ends[3, k]]:
            continue
        for saved in range(pairs.saved[0]):
            a, b, c, d = pairs.saved_ends[saved]
            if ends[0, k] == a and ends[1, k] == b and ends[2, k] == c and ends[3, k] == d:
                for axis in range(3):
                    pairs.normals[axis, k] = pairs.saved_normals[saved, axis]


@kernel
def let_go(pairs: Pairs, loose: Array) -> None:
    """Switch off the pairs whose two parts each have a particle that is `loose`, (P,) bool."""
    ends = pairs.ends
    for k in range(pairs.used[0]):
        own = loose[ends[0, k]]
        second = loose[ends[1, k]]
        other = loose[ends[2, k]] | loose[ends[3, k]]
        if (own | second) & other if pairs.are_edges else own & (second | other):
            pairs.lengths[REACH, k] = -1
