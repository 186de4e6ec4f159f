"""A cloth's contact with itself: decides when pairs are listed anew, and tangles looked for."""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.contacts import Contacts, make_contacts, measure
from rl_core.sim.cloth.fans import make_fans
from rl_core.sim.cloth.nearby import Fans, find_pairs, in_patches
from rl_core.sim.cloth.pairs import (
    Pairs,
    let_go,
    make_corners,
    make_pairs,
    relist,
    save_crossed,
    set_lengths,
)
from rl_core.sim.cloth.points import load_points, store_points
from rl_core.sim.cloth.simd import WIDTH, kernel, load3, minus, plus
from rl_core.sim.cloth.untangle import Tangles, make_tangles, untangle

# A list is made for at most so many seconds. It is made for less if the last one went stale early,
# which it does once this share of the groups of particles are off course by the margin.
_LONGEST_HORIZON = 0.024
_STRAYED_SHARE = 0.05
# Thin layers cross sooner, so their lists may be made more often, and have a wider margin.
_SHORTEST_HORIZON_PER_THICKNESS = 2.0  # seconds per metre
_SHORTEST_HORIZONS = (0.0025, 0.005)
_MARGIN_TIMES_THICKNESS = 3e-6  # m²
_LEAST_MARGIN = 1 / 3  # of the thickness
_UNTANGLE_SECONDS = 0.1  # between searches for tangles, while there are none
# Edges touch at less than the thickness, so that vertices alone carry layers that lie smoothly.
_EDGE_SHARE = 0.6
_PAIRS_PER_PARTICLE = 150  # of room; flung garments fill about a third of it
_CONTACTS_PER_PARTICLE = 20
_AGE, _HORIZON, _UNTIL_SEARCH = range(3)


class Layers(NamedTuple):
    """The state of a cloth's contact with itself. Arrays of particles are (P, 4) points."""

    fans: Fans
    corners: Array  # room for `relist`
    vertex_pairs: Pairs
    edge_pairs: Pairs
    contacts: Contacts
    tangles: Tangles
    margin: np.float32  # metres from touching, within which pairs are listed
    shortest_horizon: float  # seconds
    rest: Array
    now: Array
    listed: Array  # where the particles were when the pairs were listed,
    later: Array  # where coasting then led by the horizon,
    landed: Array  # and the same, but no lower than the table
    clocks: Array  # (3,) seconds: the lists' age and horizon, and until the next search for tangles


def make_layers(rest: Array, triangles: Array, places: Array, thickness: float) -> Layers:
    """Take the particles at `rest`, (P, 3), `triangles` (T, 3) of them, and `nearby`'s `places`."""
    count = len(rest)
    room = _PAIRS_PER_PARTICLE * count
    rest_points, now, listed, later, landed = (simd.zeros(count, 4) for _ in range(5))
    rest_points[:, :3] = rest
    return Layers(
        fans=in_patches(*make_fans(rest, triangles), places, room // 3),
        corners=make_corners(),
        vertex_pairs=make_pairs(room // 3, count, thickness, are_edges=False),
        edge_pairs=make_pairs(room, count, _EDGE_SHARE * thickness, are_edges=True),
        contacts=make_contacts(_CONTACTS_PER_PARTICLE * count, floor=thickness / 2),
        tangles=make_tangles(triangles, count),
        margin=np.float32(max(_MARGIN_TIMES_THICKNESS / thickness, _LEAST_MARGIN * thickness)),
        shortest_horizon=float(
            np.clip(_SHORTEST_HORIZON_PER_THICKNESS * thickness, *_SHORTEST_HORIZONS)
        ),
        rest=rest_points,
        now=now,
        listed=listed,
        later=later,
        landed=landed,
        clocks=np.zeros(3),
    )


def forget(layers: Layers) -> None:
    """Drop all that is remembered, once the particles have been put somewhere else."""
    layers.vertex_pairs.used[0] = 0
    layers.edge_pairs.used[0] = 0
    layers.tangles.searches[:] = 0
    layers.listed[:] = 0
    layers.later[:] = 0
    layers.clocks[:] = _LONGEST_HORIZON, layers.shortest_horizon, 0


@kernel
def find_contacts(layers: Layers, position: Array, velocity: Array, seconds: np.float32) -> None:
    """Find the contacts of the next `seconds`, for particles (3, P)."""
    clocks = layers.clocks
    age = clocks[_AGE] + seconds
    horizon = clocks[_HORIZON]
    strayed = 0
    for i in range(0, position.shape[1], WIDTH):
        now = load3(position, i)
        soon = plus(now, seconds, load3(velocity, i))
        store_points(layers.now, i, now)
        listed = load_points(layers.listed, i)
        course = plus(listed, age / horizon, minus(load_points(layers.later, i), listed))
        error = minus(soon, course)
        strayed += simd.less_bits(layers.margin**2, simd.dot(error, error)) != 0
    is_stale = strayed > _STRAYED_SHARE * position.shape[1] / WIDTH
    is_stale &= age > layers.shortest_horizon + seconds / 2
    clocks[_AGE] = age
    clocks[_UNTIL_SEARCH] -= seconds
    if is_stale or age > horizon + seconds / 2:
        horizon = age - seconds if is_stale else horizon + seconds
        clocks[_HORIZON] = min(max(horizon, layers.shortest_horizon), _LONGEST_HORIZON)
        clocks[_AGE] = seconds
        _relist(layers, position, velocity, seconds)
    layers.contacts.used[0] = 0
    measure(layers.edge_pairs, layers.now, layers.contacts)
    measure(layers.vertex_pairs, layers.now, layers.contacts)


@kernel
def _set_course(layers: Layers, position: Array, velocity: Array) -> None:
    for i in range(0, position.shape[1], WIDTH):
        points = load3(position, i)
        store_points(layers.now, i, points)
        store_points(layers.listed, i, points)
        x, y, z = plus(points, layers.clocks[_HORIZON], load3(velocity, i))
        store_points(layers.later, i, (x, y, z))
        store_points(layers.landed, i, (x, y, simd.maximum(z, layers.contacts.floor[0, 2])))


@kernel
def _relist(layers: Layers, position: Array, velocity: Array, seconds: np.float32) -> None:
    fans, corners, vertex_pairs, edge_pairs = layers[:4]
    now = layers.now
    save_crossed(vertex_pairs, now)
    save_crossed(edge_pairs, now)
    _set_course(layers, position, velocity)
    find_pairs(fans, now, layers.landed, vertex_pairs.thickness + layers.margin)
    is_tangled = False
    if layers.clocks[_UNTIL_SEARCH] <= 0:
        is_tangled = untangle(layers.tangles, fans, corners[0], now, position)
        layers.clocks[_UNTIL_SEARCH] = 0 if is_tangled else _UNTANGLE_SECONDS
        _set_course(layers, position, velocity)
    relist((vertex_pairs, edge_pairs), fans, now, layers.landed, corners, layers.margin)
    share = np.float32(seconds / layers.clocks[_HORIZON])
    for pairs in (vertex_pairs, edge_pairs):
        set_lengths(pairs, layers.rest, now, layers.later, share)
        if is_tangled:
            let_go(pairs, layers.tangles.loose)
