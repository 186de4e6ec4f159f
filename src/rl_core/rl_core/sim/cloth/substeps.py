"""The solver's inner loop: many small XPBD steps in place of many iterations.

Particle arrays are (3, P) float32, a row per axis. All particles have one mass.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import GRAVITY
from rl_core.sim.cloth.contacts import (
    INTERLEAVED,
    Contacts,
    refresh_long_list,
    refresh_short_list,
    spans,
)
from rl_core.sim.cloth.links import LinkKind
from rl_core.sim.cloth.simd import WIDTH, if_less, kernel, load, load3, minus, plus, store3

SUBSTEP = 0.0005  # seconds; at twice this, edges stretch visibly and layers cross
BURST = 0.005  # seconds for which one list of contacts and one bending force hold

_SUBSTEPS = round(BURST / SUBSTEP)
_BEND, _SHEAR, _STRETCH = map(int, LinkKind)
# Metres per substep. It is less than gravity adds, so nothing hangs in the air.
_STICKING_MOVE = 0.8 * GRAVITY * SUBSTEP**2
_TINY = np.float32(1e-18)
_ONE = np.float32(1)


class Particles(NamedTuple):
    """The positions and velocities of the particles, and the substeps' working arrays."""

    position: Array
    velocity: Array
    external: Array  # the acceleration by gravity and air
    acceleration: Array  # that, and bending
    previous: Array  # the position when the substep began
    touching: Array  # (1, P); 1 where a particle touches another in this substep


class Fabric(NamedTuple):
    """The links and frictions as the kernels take them. The first three are those of `Links`."""

    groups: Array
    group_lengths: Array
    first_group: Array
    # (3, 4) by `LinkKind`: least and greatest length over rest length, soft share and hard share.
    # Each end corrects the soft share of a link's error within those limits, and the hard beyond.
    springs: Array
    floor: np.float32  # the height of a particle on the table
    table_friction: np.float32
    cloth_friction: np.float32


class Grips(NamedTuple):
    """The state of the G grippers."""

    holding: Array  # (G,) bool
    anchors: Array  # (G, 3) float32, where each holds its particle
    offsets: Array  # (G, 3) from the fingertips to where that particle was taken
    strides: Array  # (G, 3) float32, how far the anchors move in a substep
    tethers: Array  # (G, P) how far each particle may be from each anchor
    shifts: Array  # (G, 3) float32, to which the displacement that each causes is added


@kernel
def run_burst(particles: Particles, fabric: Fabric, contacts: Contacts, grips: Grips) -> None:
    """Advance by `BURST`: the substeps that share one list of contacts and one bending force."""
    position, velocity, _, acceleration, previous, _ = particles
    later = previous  # where coasting would lead; the substeps have no use for it yet
    for i in range(0, position.shape[1], WIDTH):
        store3(later, i, plus(load3(position, i), BURST, load3(velocity, i)))
    refresh_long_list(contacts, position)
    refresh_short_list(contacts, position, later)
    _bend(particles, fabric, later)
    for _ in range(_SUBSTEPS):
        for i in range(0, position.shape[1], WIDTH):
            before = load3(position, i)
            speed = load3(velocity, i)
            store3(previous, i, before)
            speed = plus(speed, SUBSTEP, load3(acceleration, i))
            store3(position, i, plus(before, SUBSTEP, speed))
        _solve_links(position, fabric, _SHEAR)
        _solve_links(position, fabric, _STRETCH)
        for grip in range(len(grips.holding)):
            if grips.holding[grip]:
                _solve_tethers(position, grips, grip)
        _solve_contacts(particles, contacts, fabric.cloth_friction)
        # Contacts wedge particles between linked ones, so edges get a second pass.
        _solve_links(position, fabric, _STRETCH)
        # On a mesh that is no grid, tethers are slack, and leave more of a pull to the edges.
        if fabric.group_lengths.shape[1] != WIDTH and (grips.holding[0] or grips.holding[1]):
            _solve_links(position, fabric, _STRETCH)
        _finish(particles, fabric.floor, fabric.table_friction)


@kernel
def _bend(particles: Particles, fabric: Fabric, later: Array) -> None:
    """Solve the soft bend links once for the burst, and apply the result as a steady force.

    Solving them in only some substeps would shake heaps apart.
    """
    acceleration = particles.acceleration
    for i in range(0, later.shape[1], WIDTH):
        store3(acceleration, i, load3(later, i))
    _solve_links(later, fabric, _BEND)
    for i in range(0, later.shape[1], WIDTH):
        shift = minus(load3(later, i), load3(acceleration, i))
        store3(acceleration, i, plus(load3(particles.external, i), 1 / BURST**2, shift))


@kernel
def _solve_links(position: Array, fabric: Fabric, kind: int) -> None:
    groups = fabric.groups
    lengths = fabric.group_lengths
    springs = fabric.springs
    least = springs[kind, 0]
    greatest = springs[kind, 1]
    soft = springs[kind, 2]
    hard = springs[kind, 3]
    # Unsigned indices spare the test for negative ones.
    first = np.uint64(fabric.first_group[kind])
    end = np.uint64(fabric.first_group[kind + 1])
    if lengths.shape[1] == WIDTH:
        for group in range(first, end):
            a = groups[group, 0]
            b = groups[group, 1]
            rest = load(lengths, group, 0)
            at_a = load3(position, a)
            span = minus(load3(position, b), at_a)
            per_length = 1 / simd.length(span)
            # How far the link is beyond its limits, over its present length.
            beyond = simd.maximum(
                simd.minimum(0, 1 - least * rest * per_length), 1 - greatest * rest * per_length
            )
            pull = if_less(0, rest, soft * (1 - rest * per_length) + (hard - soft) * beyond, 0)
            store3(position, a, plus(at_a, pull, span))
            # Loaded again, since the two ends' lanes overlap in bend links.
            store3(position, b, plus(load3(position, b), 0 - pull, span))
        return
    x, y, z = position[0], position[1], position[2]
    for link in range(first, end):
        a, b = groups[link, 0], groups[link, 1]
        dx, dy, dz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        ratio = lengths[link, 0] / np.sqrt(dx * dx + dy * dy + dz * dz + _TINY)
        within = min(max(_ONE, least * ratio), greatest * ratio)
        scale = hard * (_ONE - within) + soft * (within - ratio)
        x[a] += scale * dx
        y[a] += scale * dy
        z[a] += scale * dz
        x[b] -= scale * dx
        y[b] -= scale * dy
        z[b] -= scale * dz


@kernel
def _solve_tethers(position: Array, grips: Grips, grip: int) -> None:
    """Keep each particle within its distance along the cloth from a gripper (Kim et al., 2012).

    The held particle's tether has no length. Without the others, the few links at a gripper would
    carry the whole cloth, and stretch.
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


@kernel
def _solve_contacts(particles: Particles, contacts: Contacts, friction: np.float32) -> None:
    """Push touching particles apart, with Coulomb friction on their sliding, and mark them."""
    position = particles.position
    previous = particles.previous
    touching = particles.touching
    pairs = contacts.pairs
    pushes = contacts.pushes
    for first in range(0, contacts.counts[INTERLEAVED], WIDTH):
        span = spans(position, pairs, INTERLEAVED, first)
        distance = simd.length(span)
        touch = load(contacts.distances, INTERLEAVED, first)
        touched = simd.less_bits(distance, touch)
        if not touched:
            continue
        depth = touch - distance
        normal = simd.times(1 / distance, span)
        slide = minus(span, spans(previous, pairs, INTERLEAVED, first))
        slide = plus(slide, 0 - simd.dot(slide, normal), normal)
        stuck = simd.minimum(friction * depth / simd.length(slide), 1)
        store3(pushes, 0, plus(simd.times(0.5 * depth, normal), -0.5 * stuck, slide))
        while touched:
            lane = np.uint64(simd.lowest_bit(touched))
            touched &= touched - 1
            pair = np.uint64(first) + lane
            a, b = pairs[2 * INTERLEAVED, pair], pairs[2 * INTERLEAVED + 1, pair]
            touching[0, a] = touching[0, b] = 1
            for axis in range(3):
                position[axis, a] -= pushes[axis, lane]
                position[axis, b] += pushes[axis, lane]


@kernel
def _finish(particles: Particles, floor: np.float32, friction: np.float32) -> None:
    """Rest particles on the table, hold those that touch cloth and barely move, and set speeds.

    One pass over the contacts leaves a little slip in every substep, so heaps would slowly slump.
    """
    position, velocity, _, _, previous, touching = particles
    for i in range(0, position.shape[1], WIDTH):
        x, y, z = load3(position, i)
        before = load3(previous, i)
        slide = x - before[0], y - before[1], simd.spread(0)
        stuck = simd.minimum(friction * simd.maximum(floor - z, 0) / simd.length(slide), 1)
        move = minus(plus((x, y, simd.maximum(z, floor)), 0 - stuck, slide), before)
        free = if_less(simd.dot(move, move), load(touching, 0, i) * _STICKING_MOVE**2, 0, 1)
        store3(position, i, plus(before, free, move))
        store3(velocity, i, simd.times(free * (1 / SUBSTEP), move))
        simd.store(touching, 0, i, simd.spread(0))
