"""Keeps layers apart: each vertex from the triangles near it, and each edge from the edges.

The nearest points of the listed pairs are measured once a burst, and those about to touch become
contacts with a fixed normal. Contacts are solved in every substep.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.pairs import LAST_GAP, Pairs, ends_of, nearest, side
from rl_core.sim.cloth.points import point, set_point, store_points
from rl_core.sim.cloth.simd import (
    WIDTH,
    Floats,
    Vectors,
    dot,
    inlined,
    kernel,
    less_bits,
    load3,
    plus,
    times,
)

# Metres. The old normal, at this length, decides the new one of parts that have no gap at all.
_MEMORY = np.float32(2e-5)
# Metres in a burst. Parts that were found late, and overlap, would otherwise be flung apart.
_MOST_PARTING = np.float32(0.001)
_FAR = 1e6  # metres
_TINY = np.float32(1e-18)
_STREAMS = 4  # stretches of the list of contacts that are solved in turn


class Contacts(NamedTuple):
    """Pairs that touch, or are about to. Each keeps `normal · Σ weight × particle ≥ gap`."""

    used: Array  # (1,) how much of the room is filled
    ends: Array  # (room, 4) uint32 particles
    weights: Array  # (room, 4)
    normals: Array  # (room, 4) points
    spans: Array  # (room, 4) points: that sum when it was last solved, from which it has slid
    gaps: Array  # (room, 2): the gap in metres, and 1 / Σ weight²
    floor: Array  # (1, 4) the point that holds the least of each coordinate
    lanes: Array  # (6, WIDTH) and
    lane_points: Array  # (2 × WIDTH, 4): room to take one group of pairs apart


def make_contacts(room: int, floor: float) -> Contacts:
    """Return an empty list for `room` contacts between particles no lower than `floor`."""
    return Contacts(
        used=np.zeros(1, np.int64),
        ends=np.zeros((room, 4), np.uint32),
        weights=simd.zeros(room, 4),
        normals=simd.zeros(room, 4),
        spans=simd.zeros(room, 4),
        gaps=simd.zeros(room, 2),
        floor=np.array([[-_FAR, -_FAR, floor, 0]], np.float32),
        lanes=simd.zeros(6, WIDTH),
        lane_points=simd.zeros(2 * WIDTH, 4),
    )


@kernel
def measure(pairs: Pairs, now: Array, contacts: Contacts) -> None:
    """Update the pairs' normals, and add those that touch by the next measurement to `contacts`."""
    ends = pairs.ends
    count = pairs.used[0]
    for first in range(0, count, WIDTH):
        weights, span, inside = nearest(pairs.are_edges, ends_of(pairs, now, first))
        old = load3(pairs.normals, first)
        normal = plus(times(side(span, inside, old), span), _MEMORY, old)
        normal = times(1 / simd.length(normal), normal)
        simd.store3(pairs.normals, first, normal)
        gap = dot(span, normal)
        reach, alert, last_gap = load3(pairs.lengths, first)
        simd.store(pairs.lengths, LAST_GAP, first, gap)
        next_gap = simd.minimum(gap, 2 * gap - last_gap)
        touching = less_bits(next_gap, reach + alert) & simd.first_bits(count - first)
        if touching:
            wanted = simd.minimum(reach, simd.maximum(gap, 0) + _MOST_PARTING)
            _add_contacts(contacts, ends, first, touching, weights, (normal, span), wanted)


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
    floor = point(contacts.floor, 0)
    count = contacts.used[0]
    stride = (count + _STREAMS - 1) // _STREAMS
    # Neighbours in the list share particles. Distant ones do not, so the processor overlaps them.
    for start in range(stride):
        for k in range(start, count, stride):
            deepest = max(deepest, _solve_contact(contacts, np.uint64(k), points, floor, friction))
    return float(deepest)


@inlined
def _solve_contact(
    contacts: Contacts, k: np.uint64, points: Array, floor: Floats, friction: np.float32
) -> Floats:
    ends = contacts.ends
    weights = contacts.weights
    a, b, c, d = ends[k, 0], ends[k, 1], ends[k, 2], ends[k, 3]
    wa, wb, wc, wd = weights[k, 0], weights[k, 1], weights[k, 2], weights[k, 3]
    pa, pb, pc, pd = point(points, a), point(points, b), point(points, c), point(points, d)
    # What is pushed into the table has not moved, but presses on it.
    span = wa * simd.maximum(pa, floor) + wb * simd.maximum(pb, floor)
    span = span + wc * simd.maximum(pc, floor) + wd * simd.maximum(pd, floor)
    normal = point(contacts.normals, k)
    depth = max(contacts.gaps[k, 0] - simd.total(span * normal), np.float32(0))
    if depth == 0:
        set_point(contacts.spans, k, span)
        return depth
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
