"""Frees layers that have passed through each other, by shortening the line along which they cross.

The method is Volino and Magnenat-Thalmann's (2006). Contacts alone would hold such layers together
for ever, on the wrong sides of each other.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.fans import EDGE_WITH_TRIANGLE
from rl_core.sim.cloth.nearby import OWNED, Fans, gather_pairs
from rl_core.sim.cloth.simd import WIDTH, cross, dot, inlined, kernel, load3, minus, plus, times

_PUSH = 0.002  # metres, at most, by which one crossing moves its two parts each time
_STEEP = 0.5  # a gradient below this pushes less
_GRAZING = 1e-9  # metres
# Crossings. If contacts let go of a larger tangle, the layers of a heap sink through each other.
_MOST_LOOSENED = 40

Vector = tuple[float, float, float]


class Tangles(NamedTuple):
    """The edges that pierce triangles, among P particles."""

    ends: Array  # (5,) uint32: room for the particles of an edge and a triangle
    edge_keys: Array  # (E,) ascending: first × P + second
    wings: Array  # (E, 2) the far corners of each edge's triangles; -1 at a hem
    searches: Array  # (P,) in how many searches in a row each particle was part of a crossing
    found: Array  # (P,) bool, in this search
    loose: Array  # (P,) bool, where contacts must let go


def make_tangles(triangles: Array, particles: int) -> Tangles:
    """Return the tables for `triangles` (T, 3) of particles."""
    corners = np.concatenate([np.roll(triangles, shift, axis=1) for shift in range(3)])
    keys = np.sort(corners[:, :2], axis=1).astype(np.int64) @ (particles, 1)
    edge_keys, first, edge = np.unique(keys, return_index=True, return_inverse=True)
    wings = np.full((len(edge_keys), 2), -1)
    is_second = ~np.isin(np.arange(len(keys)), first)
    wings[edge, is_second.astype(int)] = corners[:, 2]
    return Tangles(
        ends=np.zeros(5, np.uint32),
        edge_keys=edge_keys,
        wings=wings,
        searches=np.zeros(particles, np.int64),
        found=np.zeros(particles, bool),
        loose=np.zeros(particles, bool),
    )


@kernel
def untangle(tangles: Tangles, fans: Fans, corners: Array, now: Array, position: Array) -> bool:
    """Move the particles (3, P), which are at the points `now`; return whether any layers cross.

    It looks among the pairs of `fans`, and `corners` is room for `gather_pairs`. A new crossing is
    left to the contacts, which may remember the right side.
    """
    ends = tangles.ends
    tangles.found[:] = False
    crossings = 0
    for first in range(0, fans.found[0], WIDTH):
        gather_pairs(fans, first, now, corners)
        for pairing in EDGE_WITH_TRIANGLE:
            pierced = _pierced(corners, pairing) & simd.first_bits(fans.found[0] - first)
            while pierced:
                k = first + simd.lowest_bit(pierced)
                pierced &= pierced - 1
                for end in range(5):
                    ends[end] = fans.pairs[pairing[1 + end], k]
                if fans.pairs[OWNED, k] & pairing[0] != pairing[0] or _share_a_corner(ends):
                    continue
                crossings += 1
                is_old = False
                for particle in ends:
                    tangles.found[particle] = True
                    is_old |= tangles.searches[particle] > 0
                if is_old:
                    _shorten(tangles, now, position)
    for particle in range(len(now)):
        searches = tangles.searches[particle] + 1 if tangles.found[particle] else 0
        tangles.searches[particle] = searches
        tangles.loose[particle] = searches > 1 and crossings <= _MOST_LOOSENED
    return crossings > 0


@inlined
def _pierced(corners: Array, pairing: Array) -> int:
    """Return a bit for each of `WIDTH` pairs whose edge passes through its triangle."""
    start = load3(corners, pairing[1] * WIDTH)
    edge = minus(load3(corners, pairing[2] * WIDTH), start)
    a = minus(load3(corners, pairing[3] * WIDTH), start)
    b = minus(load3(corners, pairing[4] * WIDTH), start)
    c = minus(load3(corners, pairing[5] * WIDTH), start)
    normal = cross(minus(b, a), minus(c, a))
    height = dot(a, normal)
    straddles = simd.less_bits(height * (height - dot(edge, normal)), 0)
    turn = dot(edge, cross(a, b))
    alike = simd.minimum(turn * dot(edge, cross(b, c)), turn * dot(edge, cross(c, a)))
    return int(straddles & simd.less_bits(0, alike))


@inlined
def _share_a_corner(ends: Array) -> bool:
    shared = False
    for corner in range(2, 5):
        shared |= ends[corner] == ends[0] or ends[corner] == ends[1]
    return shared


@inlined
def _at(now: Array, particle: int) -> Vector:
    return float(now[particle, 0]), float(now[particle, 1]), float(now[particle, 2])


@inlined
def _unit(vector: Vector) -> Vector:
    return times(1 / np.sqrt(dot(vector, vector) + 1e-30), vector)


@kernel
def _shorten(tangles: Tangles, now: Array, position: Array) -> None:
    """Move the edge of `ends` down the gradient of the line's length, and its triangle up."""
    ends = tangles.ends
    start = _at(now, ends[0])
    edge = minus(_at(now, ends[1]), start)
    corner = _at(now, ends[2])
    normal = _unit(cross(minus(_at(now, ends[3]), corner), minus(_at(now, ends[4]), corner)))
    rise = dot(edge, normal)
    # An edge that lies in the triangle's plane pierces it only by rounding.
    if abs(rise) < _GRAZING:
        return
    gradient = (0.0, 0.0, 0.0)
    key = np.int64(min(ends[0], ends[1])) * len(now) + np.int64(max(ends[0], ends[1]))
    for wing in tangles.wings[np.searchsorted(tangles.edge_keys, key)]:
        if wing >= 0:
            face = cross(edge, minus(_at(now, wing), start))
            line = _unit(cross(normal, face))
            if dot(line, cross(face, edge)) < 0:  # it must run into the face
                line = times(-1.0, line)
            gradient = plus(plus(gradient, 1.0, line), -dot(edge, line) / rise, normal)
    push = times(_PUSH / np.sqrt(dot(gradient, gradient) + _STEEP**2), gradient)
    along = min(max(dot(minus(corner, start), normal) / rise, 0.0), 1.0)
    shares = 1 - along, along, -1 / 3, -1 / 3, -1 / 3
    for end in range(5):
        for axis in range(3):
            position[axis, ends[end]] += shares[end] * push[axis]
