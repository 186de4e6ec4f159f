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

# Metres. Rods meet only particles, and slip through a cell whose diagonal exceeds their diameter.
ROD_RADIUS = 0.02
ROD_LENGTH = 0.15
_ROD_FRICTION = np.float32(0.3)
# Metres per second. Cloth that a rod has swallowed leaves it no faster, and is not flung off.
_LEAVING_SPEED = 0.3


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
    near: Array  # (R, P / WIDTH) bool: the groups of particles that each may touch in this step
    solid: Array  # (1, P); 0 for padding, and for the cloth between the fingers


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
    return simd.spread(array[row, 0]), simd.spread(array[row, 1]), simd.spread(array[row, 2])


@inlined
def _from_rod(rods: Rods, rod: int, points: Vectors) -> tuple[Vectors, Floats]:
    """Return the vectors from a rod's axis to `WIDTH` points, and their lengths."""
    axis = _row(rods.axes, rod)
    span = minus(points, _row(rods.centres, rod))
    along = simd.minimum(simd.maximum(dot(span, axis), 0), ROD_LENGTH)
    span = plus(span, 0 - along, axis)
    return span, simd.length(span)


@kernel
def mark_near(rods: Rods, position: Array, velocity: Array, seconds: float, steps: int) -> bool:
    """Mark what each rod may touch in the next `steps` substeps; return whether there is any."""
    is_any = False
    for rod in range(len(rods.centres)):
        reach = ROD_RADIUS + steps * simd.length(_row(rods.strides, rod))
        for i in range(0, position.shape[1], WIDTH):
            distance = _from_rod(rods, rod, load3(position, i))[1]
            least = distance - 2 * seconds * simd.length(load3(velocity, i))
            is_near = simd.less_bits(least, reach * load(rods.solid, 0, i)) != 0
            rods.near[rod, i // WIDTH] = is_near
            is_any |= is_near
    return is_any


@kernel
def solve_rods(rods: Rods, position: Array, previous: Array, substep: np.float32) -> None:
    """Move the rods by a substep, and push the particles (3, P) out of them, with friction."""
    for rod in range(len(rods.centres)):
        for axis in range(3):
            rods.centres[rod, axis] += rods.strides[rod, axis]
        for group in range(rods.near.shape[1]):
            if not rods.near[rod, group]:
                continue
            i = group * WIDTH
            points = load3(position, i)
            span, distance = _from_rod(rods, rod, points)
            normal = simd.times(1 / distance, span)
            slide = minus(minus(points, load3(previous, i)), _row(rods.strides, rod))
            leaving = dot(slide, normal)
            depth = simd.minimum(ROD_RADIUS - distance, _LEAVING_SPEED * substep - leaving)
            depth = simd.maximum(depth, 0) * load(rods.solid, 0, i)
            slide = plus(slide, 0 - leaving, normal)
            stuck = simd.minimum(_ROD_FRICTION * depth / simd.length(slide), 1)
            store3(position, i, plus(plus(points, depth, normal), 0 - stuck, slide))
