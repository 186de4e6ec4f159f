"""The tools as the cloth meets them: fingers that hold it, and rods that it cannot enter."""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.simd import (
    WIDTH,
    Floats,
    Vectors,
    dot,
    inlined,
    kernel,
    load,
    load3,
    minus,
    plus,
    store3,
)

# Metres. Rods meet edges, and no triangle has room for so thick a rod between its edges.
ROD_RADIUS = 0.02
ROD_LENGTH = 0.15
_ROD_FRICTION = np.float32(0.3)
# Metres per second. Cloth that a rod has swallowed leaves it no faster, and is not flung off.
_LEAVING_SPEED = 0.3
_SKIN = 0.001  # metres; cloth that starts from rest falls half as far in a step
_TINY = 1e-18


class Grips(NamedTuple):
    """The state of the G grippers."""

    pinched: Array  # (G,) how many particles each holds
    particles: Array  # (G, P) uint32: which ones,
    places: Array  # (G, P, 3) float32: and where they are held, from the anchor
    anchors: Array  # (G, 3) float32, where each holds its first particle
    offsets: Array  # (G, 3) from the fingertips to where that particle was taken
    strides: Array  # (G, 3) float32, how far the anchors move in a substep
    tethers: Array  # (G, P) how far each particle may be from each anchor
    shifts: Array  # (G, 3) float32, to which the displacement that each causes is added


class Rods(NamedTuple):
    """R capsules, each of which ends in a tool's tip."""

    centres: Array  # (R, 3) float32, of the round end at the tip
    axes: Array  # (R, 3) float32 unit vectors, from there toward the arm
    strides: Array  # (R, 3) float32, how far they move in a substep
    edges: Array  # (E, 2) uint32 particles
    corner_reach: (
        np.float32
    )  # metres from a rod's axis to the nearer end of an edge that touches it
    near: Array  # (R, E) uint32: the edges that each may touch in this step,
    counts: Array  # (R,) and how many they are
    is_close: Array  # (1, P): room to mark particles
    solid: Array  # (1, P); 0 for padding, and for the cloth between the fingers


def make_rods(count: int, edges: Array, particles: int, longest_edge: float) -> Rods:
    """Return rods for a cloth of so many `particles`, which `edges`, (E, 2), join."""
    return Rods(
        centres=simd.zeros(count, 3),
        axes=simd.zeros(count, 3),
        strides=simd.zeros(count, 3),
        edges=np.ascontiguousarray(edges, np.uint32),
        corner_reach=np.float32(np.hypot(ROD_RADIUS, longest_edge / 2)),
        near=np.zeros((count, len(edges)), np.uint32),
        counts=np.zeros(count, np.int64),
        is_close=simd.zeros(1, particles),
        solid=simd.zeros(1, particles),
    )


@kernel
def solve_grip(position: Array, grips: Grips, grip: int) -> None:
    """Keep each particle within its distance along the cloth from a gripper (Kim et al., 2012).

    Without these tethers, the few links at a gripper would carry the whole cloth, and stretch.
    """
    anchors = grips.anchors
    tethers = grips.tethers
    zero = simd.spread(0)
    for axis in range(3):
        anchors[grip, axis] += grips.strides[grip, axis]
    anchor = anchors[grip, 0], anchors[grip, 1], anchors[grip, 2]
    shift = zero, zero, zero
    for i in range(0, position.shape[1], WIDTH):
        points = load3(position, i)
        span = minus(anchor, points)
        pull = simd.maximum(1 - load(tethers, grip, i) / simd.length(span), 0)
        store3(position, i, plus(points, pull, span))
        shift = plus(shift, pull, span)
    for axis in range(3):
        grips.shifts[grip, axis] += simd.total(shift[axis])
        for k in range(grips.pinched[grip]):
            particle = grips.particles[grip, k]
            place = anchor[axis] + grips.places[grip, k, axis]
            grips.shifts[grip, axis] += place - position[axis, particle]
            position[axis, particle] = place


@inlined
def _row(array: Array, row: int) -> Vectors:
    return array[row, 0], array[row, 1], array[row, 2]


@inlined
def _at(vectors: Array, particle: int) -> Vectors:
    return vectors[0, particle], vectors[1, particle], vectors[2, particle]


@inlined
def _norm(vector: Vectors) -> float:
    return float(np.sqrt(dot(vector, vector) + _TINY))


@inlined
def _from_rod(rods: Rods, rod: int, start: Vectors, end: Vectors) -> tuple[float, Vectors]:
    """Return how far along an edge it is nearest to a rod's axis, and the vector from the axis."""
    axis = _row(rods.axes, rod)
    span = minus(start, _row(rods.centres, rod))
    edge = minus(end, start)
    squared = dot(edge, edge) + _TINY
    aligned = dot(edge, axis)
    ahead = dot(span, axis)
    behind = dot(span, edge)
    share = (aligned * ahead - behind) / max(squared - aligned**2, _TINY)
    along = min(max(ahead + min(max(share, 0.0), 1.0) * aligned, 0.0), ROD_LENGTH)
    share = min(max((along * aligned - behind) / squared, 0.0), 1.0)
    return share, plus(plus(span, share, edge), -along, axis)


@kernel
def _mark_close(
    rods: Rods, rod: int, position: Array, velocity: Array, seconds: float, reach: Floats
) -> bool:
    axis = _row(rods.axes, rod)
    is_any = False
    for i in range(0, position.shape[1], WIDTH):
        span = minus(load3(position, i), _row(rods.centres, rod))
        along = simd.minimum(simd.maximum(dot(span, axis), 0), ROD_LENGTH)
        least = simd.length(plus(span, 0 - along, axis)) - seconds * simd.length(load3(velocity, i))
        is_close = simd.if_less(least, reach, load(rods.solid, 0, i), 0)
        simd.store(rods.is_close, 0, i, is_close)
        is_any |= simd.less_bits(0, is_close) != 0
    return is_any


@kernel
def list_near(rods: Rods, position: Array, velocity: Array, seconds: float, steps: int) -> bool:
    """List what each rod may touch in the next `steps` substeps; return whether there is any."""
    is_close = rods.is_close[0]
    solid = rods.solid[0]
    ahead = 2 * seconds  # since the particles may speed up
    is_any = False
    for rod in range(len(rods.centres)):
        rods.counts[rod] = 0
        travel = steps * _norm(_row(rods.strides, rod))
        if not _mark_close(rods, rod, position, velocity, ahead, rods.corner_reach + travel):
            continue
        for edge in range(len(rods.edges)):
            a, b = rods.edges[edge, 0], rods.edges[edge, 1]
            if is_close[a] + is_close[b] == 0 or solid[a] * solid[b] == 0:
                continue
            _, span = _from_rod(rods, rod, _at(position, a), _at(position, b))
            speed = max(_norm(_at(velocity, a)), _norm(_at(velocity, b)))
            if _norm(span) < ROD_RADIUS + _SKIN + travel + ahead * speed:
                rods.near[rod, rods.counts[rod]] = edge
                rods.counts[rod] += 1
                is_any = True
    return is_any


@kernel
def solve_rods(rods: Rods, position: Array, previous: Array, substep: np.float32) -> None:
    """Move the rods by a substep, and push the edges out of them, with friction."""
    for rod in range(len(rods.centres)):
        for axis in range(3):
            rods.centres[rod, axis] += rods.strides[rod, axis]
        for k in range(rods.counts[rod]):
            a, b = rods.edges[rods.near[rod, k]]
            start, end = _at(position, a), _at(position, b)
            share, span = _from_rod(rods, rod, start, end)
            distance = _norm(span)
            if distance >= ROD_RADIUS:
                continue
            normal = simd.times(1 / distance, span)
            slide = simd.times(1 - share, minus(start, _at(previous, a)))
            slide = minus(plus(slide, share, minus(end, _at(previous, b))), _row(rods.strides, rod))
            leaving = dot(slide, normal)
            depth = max(min(ROD_RADIUS - distance, _LEAVING_SPEED * substep - leaving), 0.0)
            slide = plus(slide, -leaving, normal)
            stuck = min(_ROD_FRICTION * depth / _norm(slide), 1.0)
            push = plus(simd.times(depth, normal), -stuck, slide)
            squares = (1 - share) ** 2 + share**2
            for axis in range(3):
                position[axis, a] += (1 - share) / squares * push[axis]
                position[axis, b] += share / squares * push[axis]
