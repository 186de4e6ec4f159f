"""The solver's inner loop: many small XPBD steps in place of many iterations.

Particle arrays are (3, P) float32, a row per axis. All particles have one mass.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import GRAVITY
from rl_core.sim.cloth.contacts import solve_contacts
from rl_core.sim.cloth.layers import Layers, find_contacts
from rl_core.sim.cloth.links import LinkKind
from rl_core.sim.cloth.points import load_points, store_points
from rl_core.sim.cloth.simd import WIDTH, Floats, if_less, kernel, load, load3, minus, plus, store3
from rl_core.sim.cloth.tools import Grips, Rods, solve_grip, solve_rods

_BEND, _SHEAR, _STRETCH = map(int, LinkKind)
# Of what gravity moves a particle in a substep. It is less than 1, so nothing hangs in the air.
_STICKING_SHARE = 0.8
# Per second, between neighbours. Fibres rub, so real cloth has no ripples as fine as the mesh.
_INNER_DAMPING = np.float32(50)
# Contacts are solved again while some overlap by this share of the thickness, as when a heap lands.
_CONTACT_PASSES = 20
_SHALLOW = 0.18
_TINY = np.float32(1e-18)
_ONE = np.float32(1)


class Particles(NamedTuple):
    """The positions and velocities of the particles, and the substeps' working arrays."""

    position: Array
    velocity: Array
    external: Array  # the acceleration by gravity and air
    acceleration: Array  # that, and bending
    previous: Array  # the position when the substep began
    touching: Array  # (1, P); 1 where a particle has a contact in this burst


class Fabric(NamedTuple):
    """The links and frictions as the kernels take them. The first three are those of `Links`."""

    groups: Array
    group_lengths: Array
    first_group: Array
    buckling: Array  # (G, lanes) m/s² with which a straight bend link pushes each end
    # (3, 4) by `LinkKind`: the least length over the rest length, and the share of a link's error
    # that each end corrects below that length, from there to the rest length, and beyond.
    springs: Array
    substep: np.float32  # seconds
    substeps: int  # in a burst
    floor: np.float32  # the height of a particle on the table
    table_friction: np.float32
    cloth_friction: np.float32


@kernel
def run_burst(
    particles: Particles, fabric: Fabric, layers: Layers, grips: Grips, rods: Rods
) -> None:
    """Advance by a burst: the substeps that share one list of contacts and one bending force."""
    position, velocity, _, acceleration, previous, touching = particles
    substep = fabric.substep
    burst = np.float32(fabric.substeps * substep)
    contacts = layers.contacts
    shallow = _SHALLOW * layers.vertex_pairs.thickness
    find_contacts(layers, position, velocity, burst)
    touching[:] = 0
    for contact in range(contacts.used[0]):
        for end in range(4):
            touching[0, contacts.ends[np.uint64(contact), end]] = 1
    _bend(particles, fabric)
    _damp(velocity, fabric, _INNER_DAMPING * burst)
    for _ in range(fabric.substeps):
        for i in range(0, position.shape[1], WIDTH):
            before = load3(position, i)
            store3(previous, i, before)
            speed = plus(load3(velocity, i), substep, load3(acceleration, i))
            store3(position, i, plus(before, substep, speed))
        _solve_links(position, fabric, _SHEAR)
        _solve_links(position, fabric, _STRETCH)
        for grip in range(len(grips.pinched)):
            if grips.pinched[grip]:
                solve_grip(position, grips, grip)
        _solve_links(position, fabric, _STRETCH)
        # On a mesh that is no grid, tethers are slack, and leave more of a pull to the edges.
        if fabric.group_lengths.shape[1] != WIDTH and (grips.pinched[0] or grips.pinched[1]):
            _solve_links(position, fabric, _STRETCH)
        solve_rods(rods, position, previous, substep)
        _rest_on_table(particles, fabric)
        if contacts.used[0]:
            for i in range(0, position.shape[1], WIDTH):
                store_points(layers.now, i, load3(position, i))
            for _ in range(_CONTACT_PASSES):
                if solve_contacts(contacts, layers.now, fabric.cloth_friction) < shallow:
                    break
            for i in range(0, position.shape[1], WIDTH):
                store3(position, i, load_points(layers.now, i))
        _finish(particles, fabric)


@simd.inlined
def _fold_factor(straightness: Floats) -> Floats:
    """Return θ / (2 sin(θ/2)) to 1%, given cos(θ/2): a hinge's push over that when straight."""
    return np.pi / 2 + straightness * (straightness * 0.26 - (np.pi / 2 - 0.74))


@kernel
def _bend(particles: Particles, fabric: Fabric) -> None:
    """Add bending to the acceleration, as a push between the two ends of each hinge.

    A hinge whose torque grows with its angle pushes its ends apart with a nearly constant force, as
    a buckled column does (Choi and Ko, 2002). The edges turn that push into the torque.
    """
    position, _, external, acceleration, _, _ = particles
    groups = fabric.groups
    lengths = fabric.group_lengths
    for i in range(0, position.shape[1], WIDTH):
        store3(acceleration, i, load3(external, i))
    first = np.uint64(fabric.first_group[_BEND])
    end = np.uint64(fabric.first_group[_BEND + 1])
    if lengths.shape[1] == WIDTH:
        for group in range(first, end):
            a = groups[group, 0]
            b = groups[group, 1]
            span = minus(load3(position, b), load3(position, a))
            length = simd.length(span)
            straightness = length / simd.maximum(load(lengths, group, 0), length)
            push = load(fabric.buckling, group, 0) * _fold_factor(straightness) / length
            store3(acceleration, a, plus(load3(acceleration, a), 0 - push, span))
            store3(acceleration, b, plus(load3(acceleration, b), push, span))
        return
    x, y, z = position[0], position[1], position[2]
    for link in range(first, end):
        a, b = groups[link, 0], groups[link, 1]
        between = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        apart = np.sqrt(between[0] ** 2 + between[1] ** 2 + between[2] ** 2 + _TINY)
        scale = fabric.buckling[link, 0] * _fold_factor(min(apart / lengths[link, 0], _ONE)) / apart
        for axis in range(3):
            acceleration[axis, a] -= scale * between[axis]
            acceleration[axis, b] += scale * between[axis]


@kernel
def _damp(velocity: Array, fabric: Fabric, share: np.float32) -> None:
    """Bring the velocities at the two ends of each edge nearer, by `share` of their difference."""
    groups = fabric.groups
    lengths = fabric.group_lengths
    first = np.uint64(fabric.first_group[_STRETCH])
    end = np.uint64(fabric.first_group[_STRETCH + 1])
    for group in range(first, end):
        a = groups[group, 0]
        b = groups[group, 1]
        if lengths.shape[1] == WIDTH:
            change = if_less(0, load(lengths, group, 0), share, 0)
            difference = minus(load3(velocity, b), load3(velocity, a))
            store3(velocity, a, plus(load3(velocity, a), change, difference))
            store3(velocity, b, plus(load3(velocity, b), 0 - change, difference))
        else:
            for axis in range(3):
                step = share * (velocity[axis, b] - velocity[axis, a])
                velocity[axis, a] += step
                velocity[axis, b] -= step


@kernel
def _solve_links(position: Array, fabric: Fabric, kind: int) -> None:
    groups = fabric.groups
    lengths = fabric.group_lengths
    least, crushed, pushed, pulled = fabric.springs[kind]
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
            ratio = rest / simd.length(span)
            pull = if_less(ratio, 1, pulled, pushed) * (1 - ratio)
            pull = if_less(0, rest, pull + crushed * simd.minimum(0, 1 - least * ratio), 0)
            store3(position, a, plus(at_a, pull, span))
            # Loaded again, since the idle lanes of the two ends may overlap.
            store3(position, b, plus(load3(position, b), 0 - pull, span))
        return
    x, y, z = position[0], position[1], position[2]
    for link in range(first, end):
        a, b = groups[link, 0], groups[link, 1]
        dx, dy, dz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        share = lengths[link, 0] / np.sqrt(dx * dx + dy * dy + dz * dz + _TINY)
        scale = (pulled if share < _ONE else pushed) * (_ONE - share)
        scale += crushed * min(np.float32(0), _ONE - least * share)
        x[a] += scale * dx
        y[a] += scale * dy
        z[a] += scale * dz
        x[b] -= scale * dx
        y[b] -= scale * dy
        z[b] -= scale * dz


@simd.inlined
def _on_table(points: simd.Vectors, before: simd.Vectors, fabric: Fabric) -> simd.Vectors:
    x, y, z = points
    slide = x - before[0], y - before[1], simd.spread(0)
    depth = simd.maximum(fabric.floor - z, 0)
    stuck = simd.minimum(fabric.table_friction * depth / simd.length(slide), 1)
    return plus((x, y, z + depth), 0 - stuck, slide)


@kernel
def _rest_on_table(particles: Particles, fabric: Fabric) -> None:
    position = particles.position
    for i in range(0, position.shape[1], WIDTH):
        store3(position, i, _on_table(load3(position, i), load3(particles.previous, i), fabric))


@kernel
def _finish(particles: Particles, fabric: Fabric) -> None:
    """Rest particles on the table, hold those that touch cloth and barely move, and set speeds.

    So few passes over the contacts leave a little slip in every substep, and heaps would slump.
    """
    position, velocity, _, _, previous, touching = particles
    sticking = (_STICKING_SHARE * GRAVITY * fabric.substep**2) ** 2
    for i in range(0, position.shape[1], WIDTH):
        before = load3(previous, i)
        move = minus(_on_table(load3(position, i), before, fabric), before)
        free = if_less(simd.dot(move, move), load(touching, 0, i) * sticking, 0, 1)
        store3(position, i, plus(before, free, move))
        store3(velocity, i, simd.times(free * (1 / fabric.substep), move))
