"""Keeps layers apart: each vertex from the triangles near it, and each edge from the edges.

There are three rates. Pairs that may meet are listed seldom. Their nearest points are measured more
often, and those about to touch become contacts with a fixed normal. Contacts are solved in every
substep. A pair remembers its normal, so one that a blow has driven through is pushed back.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.nearby import make_pair_table
from rl_core.sim.cloth.points import gather, point, set_point, store_points
from rl_core.sim.cloth.simd import (
    WIDTH,
    Floats,
    Vectors,
    dot,
    if_less,
    inlined,
    kernel,
    less_bits,
    load3,
    minus,
    plus,
    times,
)

# Parts that are near each other at rest, as at a seam, touch at this share of that distance.
_REST_SHARE = np.float32(0.6)
_JOINED = np.float32(0.0005)  # metres at rest, within which parts share a corner, or nearly
# A pair that is nearly touching is a contact already. One part may be jolted by so many metres,
# and it may lose this share of its speed when it lands on something.
_JOLT = np.float32(0.0003)
_BRAKING = np.float32(0.5)
# Metres. The old normal, at this length, decides the new one of parts that have no gap at all.
_MEMORY = np.float32(2e-5)
_TINY = np.float32(1e-18)
_REACH, _ALERT, _LAST_GAP = range(3)
_STREAMS = 4  # stretches of the list of contacts that are solved in turn
_MOST_SAVED = 256  # crossed pairs that keep their normals; any others are left to `untangle`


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


class Contacts(NamedTuple):
    """Pairs that touch, or are about to. Each keeps `normal · Σ weight × particle ≥ gap`."""

    used: Array  # (1,) how much of the room is filled
    ends: Array  # (room, 4) uint32 particles
    weights: Array  # (room, 4)
    normals: Array  # (room, 4) points
    spans: Array  # (room, 4) points: that sum when it was last solved, from which it has slid
    gaps: Array  # (room, 2): the gap in metres, and 1 / Σ weight²
    lanes: Array  # (6, WIDTH) and
    lane_points: Array  # (2 × WIDTH, 4): room to take one group of pairs apart


def make_pairs(room: int, thickness: float, *, are_edges: bool) -> Pairs:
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
    )


def make_contacts(room: int) -> Contacts:
    """Return an empty list for `room` contacts."""
    return Contacts(
        used=np.zeros(1, np.int64),
        ends=np.zeros((room, 4), np.uint32),
        weights=simd.zeros(room, 4),
        normals=simd.zeros(room, 4),
        spans=simd.zeros(room, 4),
        gaps=simd.zeros(room, 2),
        lanes=simd.zeros(6, WIDTH),
        lane_points=simd.zeros(2 * WIDTH, 4),
    )


@inlined
def _clamped(share: Floats) -> Floats:
    return simd.minimum(simd.maximum(share, 0), 1)


@inlined
def _nearest(pairs: Pairs, points: Array, first: int) -> tuple[tuple[Floats, ...], Vectors, Floats]:
    """Return the nearest points of `WIDTH` pairs (Ericson, 2005, section 5.1).

    They are given as the weights of the four particles, the vector between the two points, and a
    number that is positive where both lie inside their parts.
    """
    ends = pairs.ends
    p0 = gather(points, ends, 0, first)
    p1 = gather(points, ends, 1, first)
    p2 = gather(points, ends, 2, first)
    p3 = gather(points, ends, 3, first)
    # The vector is a + s u + t v, with s and t in a square for edges, and else in its lower half.
    if pairs.are_edges:
        a, u, v = minus(p0, p2), minus(p1, p0), minus(p2, p3)
    else:
        a, u, v = minus(p0, p1), minus(p1, p2), minus(p1, p3)
    uu, uv, vv = dot(u, u) + _TINY, dot(u, v), dot(v, v) + _TINY
    au, av = dot(a, u), dot(a, v)
    s = _clamped((uv * av - vv * au) / simd.maximum(uu * vv - uv * uv, _TINY))
    t = _clamped((0 - av - s * uv) / vv)
    s = _clamped((0 - au - t * uv) / uu)
    if pairs.are_edges:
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
def _combined(points: Array, ends: Array, first: int, weights: tuple[Floats, ...]) -> Vectors:
    total = times(weights[0], gather(points, ends, 0, first))
    total = plus(total, weights[1], gather(points, ends, 1, first))
    total = plus(total, weights[2], gather(points, ends, 2, first))
    return plus(total, weights[3], gather(points, ends, 3, first))


@inlined
def _valid(count: int, first: int) -> int:
    return (1 << min(count - first, WIDTH)) - 1


@kernel
def save_crossed(pairs: Pairs, now: Array) -> None:
    """Note the pairs that have passed through each other, before the list is made anew."""
    saved = 0
    for first in range(0, pairs.used[0], WIDTH):
        _, span, inside = _nearest(pairs, now, first)
        side = _side(span, inside, load3(pairs.normals, first))
        crossed = less_bits(side, 0) & _valid(pairs.used[0], first)
        while crossed and saved < len(pairs.saved_ends):
            k = first + simd.lowest_bit(crossed)
            crossed &= crossed - 1
            for end in range(4):
                pairs.saved_ends[saved, end] = pairs.ends[end, k]
            for axis in range(3):
                pairs.saved_normals[saved, axis] = pairs.normals[axis, k]
            saved += 1
    pairs.saved[0] = saved


@inlined
def _side(span: Vectors, inside: Floats, old_normal: Vectors) -> Floats:
    """Return -1 for pairs that have passed through each other, and not round an edge; else 1."""
    return if_less(dot(span, old_normal), 0, if_less(0, inside, -1, 1), 1)


@kernel
def relist(
    pairs: Pairs, found: int, points: tuple[Array, Array, Array], margin: np.float32, share: float
) -> None:
    """Keep those of the first `found` ends that may come within `margin` of touching.

    The `points` (P, 4) are the particles at rest, now and when the list ends. A `share` of that
    time passes between two measurements.
    """
    rest, now, later = points
    ends = pairs.ends
    lengths = pairs.lengths
    kept = 0
    for first in range(0, found, WIDTH):
        weights, span, _ = _nearest(pairs, now, first)
        move = minus(_combined(later, ends, first, weights), span)
        gap = simd.length(span)
        # The nearest points may be others by then, so sliding counts as well as nearing.
        near = less_bits(gap - simd.length(move), pairs.thickness + margin) & _valid(found, first)
        if not near:
            continue
        apart = simd.length(_combined(rest, ends, first, weights))
        near &= less_bits(_JOINED, apart)
        travel = simd.length(minus(gather(later, ends, 0, first), gather(now, ends, 0, first)))
        simd.store(lengths, _REACH, first, simd.minimum(_REST_SHARE * apart, pairs.thickness))
        simd.store(lengths, _ALERT, first, _JOLT + _BRAKING * share * travel)
        simd.store(lengths, _LAST_GAP, first, gap - share * dot(move, span) / gap)
        while near:
            source = np.uint64(first + simd.lowest_bit(near))
            near &= near - 1
            for end in range(4):
                ends[end, np.uint64(kept)] = ends[end, source]
            for row in range(3):
                lengths[row, np.uint64(kept)] = lengths[row, source]
            kept += 1
    pairs.used[0] = kept
    zero = simd.spread(0)
    for first in range(0, kept, WIDTH):
        simd.store3(pairs.normals, first, (zero, zero, zero))
    for saved in range(pairs.saved[0]):
        _restore_normal(pairs, saved)


@kernel
def _restore_normal(pairs: Pairs, saved: int) -> None:
    ends = pairs.ends
    a, b, c, d = pairs.saved_ends[saved]
    for k in range(pairs.used[0]):
        if ends[0, k] == a and ends[1, k] == b and ends[2, k] == c and ends[3, k] == d:
            for axis in range(3):
                pairs.normals[axis, k] = pairs.saved_normals[saved, axis]
            return


@kernel
def let_go(pairs: Pairs, loose: Array) -> None:
    """Switch off the pairs whose two parts each have a particle that is `loose`, (P,) bool."""
    ends = pairs.ends
    for k in range(pairs.used[0]):
        own = loose[ends[0, k]]
        second = loose[ends[1, k]]
        other = loose[ends[2, k]] | loose[ends[3, k]]
        if (own | second) & other if pairs.are_edges else own & (second | other):
            pairs.lengths[_REACH, k] = -1


@kernel
def measure(pairs: Pairs, now: Array, contacts: Contacts) -> None:
    """Update the pairs' normals, and add those that touch by the next measurement to `contacts`."""
    ends = pairs.ends
    count = pairs.used[0]
    for first in range(0, count, WIDTH):
        weights, span, inside = _nearest(pairs, now, first)
        old = load3(pairs.normals, first)
        normal = plus(times(_side(span, inside, old), span), _MEMORY, old)
        normal = times(1 / simd.length(normal), normal)
        simd.store3(pairs.normals, first, normal)
        gap = dot(span, normal)
        reach, alert, last_gap = load3(pairs.lengths, first)
        simd.store(pairs.lengths, _LAST_GAP, first, gap)
        next_gap = simd.minimum(gap, 2 * gap - last_gap)
        touching = less_bits(next_gap, reach + alert) & _valid(count, first)
        if touching:
            _add_contacts(contacts, ends, first, touching, weights, (normal, span), reach)


@inlined
def _add_contacts(
    contacts: Contacts,
    ends: Array,
    first: int,
    chosen: int,
    weights: tuple[Floats, ...],
    vectors: tuple[Vectors, Vectors],
    gap: Floats,
) -> None:
    lanes = contacts.lanes
    lane_points = contacts.lane_points
    squares = simd.spread(0)
    for end in range(4):
        simd.store(lanes, end, 0, weights[end])
        squares = squares + weights[end] * weights[end]
    simd.store(lanes, 4, 0, gap)
    simd.store(lanes, 5, 0, 1 / squares)
    store_points(lane_points, 0, vectors[0])
    store_points(lane_points, WIDTH, vectors[1])
    count = contacts.used[0]
    while chosen and count < len(contacts.ends):
        lane = np.uint64(simd.lowest_bit(chosen))
        chosen &= chosen - 1
        k = np.uint64(count)
        for end in range(4):
            contacts.ends[k, end] = ends[end, np.uint64(first) + lane]
            contacts.weights[k, end] = lanes[end, lane]
        contacts.gaps[k, 0] = lanes[4, lane]
        contacts.gaps[k, 1] = lanes[5, lane]
        set_point(contacts.normals, k, point(lane_points, lane))
        set_point(contacts.spans, k, point(lane_points, np.uint64(WIDTH) + lane))
        count += 1
    contacts.used[0] = count


@kernel
def solve_contacts(contacts: Contacts, points: Array, friction: np.float32) -> float:
    """Push touching parts apart, with Coulomb friction; return the deepest overlap, in metres."""
    deepest = np.float32(0)
    count = contacts.used[0]
    stride = (count + _STREAMS - 1) // _STREAMS
    # Neighbours in the list share particles. Distant ones do not, so the processor overlaps them.
    for start in range(stride):
        for k in range(start, count, stride):
            deepest = max(deepest, _solve_contact(contacts, np.uint64(k), points, friction))
    return float(deepest)


@inlined
def _solve_contact(contacts: Contacts, k: np.uint64, points: Array, friction: np.float32) -> Floats:
    ends = contacts.ends
    weights = contacts.weights
    a, b, c, d = ends[k, 0], ends[k, 1], ends[k, 2], ends[k, 3]
    wa, wb, wc, wd = weights[k, 0], weights[k, 1], weights[k, 2], weights[k, 3]
    pa, pb, pc, pd = point(points, a), point(points, b), point(points, c), point(points, d)
    span = wa * pa + wb * pb + wc * pc + wd * pd
    normal = point(contacts.normals, k)
    depth = max(contacts.gaps[k, 0] - simd.total(span * normal), np.float32(0))
    slide = span - point(contacts.spans, k)
    slide = slide - simd.total(slide * normal) * normal
    stuck = min(friction * depth / np.sqrt(simd.total(slide * slide) + _TINY), np.float32(1))
    push = depth * normal - stuck * slide
    set_point(contacts.spans, k, span + push)
    push = push * contacts.gaps[k, 1]
    set_point(points, a, pa + wa * push)
    set_point(points, b, pb + wb * push)
    set_point(points, c, pc + wc * push)
    set_point(points, d, pd + wd * push)
    return depth
