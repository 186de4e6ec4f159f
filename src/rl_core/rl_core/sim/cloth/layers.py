"""A cloth's contact with itself: decides when pairs are listed anew, and tangles looked for."""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.contacts import (
    Contacts,
    Pairs,
    let_go,
    make_contacts,
    make_pairs,
    measure,
    relist,
    save_crossed,
)
from rl_core.sim.cloth.nearby import Parts, find_pairs, fit_boxes, make_parts
from rl_core.sim.cloth.points import load_points, store_points
from rl_core.sim.cloth.simd import WIDTH, kernel, load3, minus, plus
from rl_core.sim.cloth.untangle import Tangles, make_tangles, untangle

# Seconds for which a list is made. It is made for less if the last one went stale early, which it
# does once this share of the groups of particles have strayed from their course by the margin.
_HORIZONS = (0.006, 0.024)
_STRAYED_SHARE = 0.05
_MARGIN = np.float32(0.0025)  # metres
_UNTANGLE_SECONDS = 0.1  # between searches for tangles, while there are none
# Edges touch at less than the thickness, so that vertices alone carry layers that lie smoothly.
_EDGE_SHARE = 0.6
_PAIRS_PER_PARTICLE = 150  # of room; flung garments fill about a third of it
_CONTACTS_PER_PARTICLE = 20
_AGE, _HORIZON, _UNTIL_SEARCH = range(3)


class Layers(NamedTuple):
    """The state of a cloth's contact with itself. Arrays of particles are (P, 4) points."""

    vertices: Parts
    edges: Parts
    triangles: Parts
    vertex_pairs: Pairs
    edge_pairs: Pairs
    contacts: Contacts
    tangles: Tangles
    rest: Array
    now: Array
    listed: Array  # where the particles were when the pairs were listed,
    later: Array  # and where coasting then led by the horizon
    clocks: Array  # (3,) seconds: the lists' age and horizon, and until the next search for tangles


def make_layers(rest: Array, triangles: Array, places: Array, thickness: float) -> Layers:
    """Take the particles at `rest`, (P, 3), `triangles` (T, 3) of them, and `nearby`'s `places`."""
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
    vertices = np.unique(triangles)[:, None]
    room = _PAIRS_PER_PARTICLE * len(vertices)
    rest_points, now, listed, later = (simd.zeros(len(rest), 4) for _ in range(4))
    rest_points[:, :3] = rest
    return Layers(
        vertices=make_parts(vertices, places),
        edges=make_parts(edges, places),
        triangles=make_parts(triangles, places),
        vertex_pairs=make_pairs(room // 3, thickness, are_edges=False),
        edge_pairs=make_pairs(room, _EDGE_SHARE * thickness, are_edges=True),
        contacts=make_contacts(_CONTACTS_PER_PARTICLE * len(vertices)),
        tangles=make_tangles(triangles, len(rest), room),
        rest=rest_points,
        now=now,
        listed=listed,
        later=later,
        clocks=np.zeros(3),
    )


def forget(layers: Layers) -> None:
    """Drop all that is remembered, once the particles have been put somewhere else."""
    layers.vertex_pairs.used[0] = 0
    layers.edge_pairs.used[0] = 0
    layers.tangles.searches[:] = 0
    layers.listed[:] = 0
    layers.later[:] = 0
    layers.clocks[:] = _HORIZONS[1], _HORIZONS[0], 0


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
        strayed += simd.less_bits(_MARGIN**2, simd.dot(error, error)) != 0
    is_stale = age > _HORIZONS[0] and strayed > _STRAYED_SHARE * position.shape[1] / WIDTH
    clocks[_AGE] = age
    clocks[_UNTIL_SEARCH] -= seconds
    if is_stale or age > horizon + seconds / 2:
        horizon = age - seconds if is_stale else horizon + seconds
        clocks[_HORIZON] = min(max(horizon, _HORIZONS[0]), _HORIZONS[1])
        clocks[_AGE] = seconds
        _relist(layers, position, velocity, seconds)
    layers.contacts.used[0] = 0
    measure(layers.edge_pairs, layers.now, layers.contacts)
    measure(layers.vertex_pairs, layers.now, layers.contacts)


@kernel
def _relist(layers: Layers, position: Array, velocity: Array, seconds: np.float32) -> None:
    now = layers.now
    save_crossed(layers.vertex_pairs, now)
    save_crossed(layers.edge_pairs, now)
    is_tangled = False
    if layers.clocks[_UNTIL_SEARCH] <= 0:
        is_tangled = untangle(layers.tangles, layers.edges, layers.triangles, now, position)
        layers.clocks[_UNTIL_SEARCH] = 0 if is_tangled else _UNTANGLE_SECONDS
    for i in range(0, position.shape[1], WIDTH):
        points = load3(position, i)
        store_points(now, i, points)
        store_points(layers.listed, i, points)
        store_points(layers.later, i, plus(points, layers.clocks[_HORIZON], load3(velocity, i)))
    for pairs, own, others in (
        (layers.vertex_pairs, layers.vertices, layers.triangles),
        (layers.edge_pairs, layers.edges, layers.edges),
    ):
        margin = np.float32(0.5) * (pairs.thickness + _MARGIN)
        fit_boxes(own, now, layers.later, margin)
        if not pairs.are_edges:
            fit_boxes(others, now, layers.later, margin)
        found = find_pairs(own, others, pairs.ends)
        share = seconds / layers.clocks[_HORIZON]
        relist(pairs, found, (layers.rest, now, layers.later), _MARGIN, share)
        if is_tangled:
            let_go(pairs, layers.tangles.loose)
