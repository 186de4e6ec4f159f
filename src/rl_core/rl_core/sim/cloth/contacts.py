"""Finds the pairs of particles that may soon touch.

The cloth is cut once into patches of `WIDTH` particles, and those into tiles. A tile and a patch
whose boxes are near are compared particle by particle on SIMD lanes, as in molecular dynamics (Páll
and Hess, 2013). That list has a margin, and lasts until some particle has used the margin up. A
much shorter one is drawn from it every few substeps.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.simd import WIDTH, dot, kernel, load, load3, minus

# Room for this many pairs per particle; densely packed spheres need about 14.
_PAIRS_PER_PARTICLE = 40
# Particles that are near each other at rest, as at a seam, touch at this share of that distance.
_REST_SHARE = np.float32(0.9)
# Shares of the thickness. The short list's margin is on top of what speed can cover.
_LONG_MARGIN = np.float32(0.65)
_SHORT_MARGIN = np.float32(0.12)
_FAR = 1e6  # metres
_TILE = 64 // WIDTH  # particles, so that a tile against a patch fills the bits of one number
LONG = 0  # the list with the wide margin
SHORT = 1  # those of its pairs that touch, or soon will
INTERLEAVED = 2  # the short list in the order in which it is solved


class Contacts(NamedTuple):
    """The lists of pairs and what they are built from, for P particles in C patches."""

    thickness: np.float32
    rest: Array  # (3, P) metres
    members: Array  # (1, C × WIDTH) uint32 particles, patch by patch
    excluded: Array  # (tiles, C) int64; bit WIDTH × i + j is for their members i and j
    built_at: Array  # (3, C × WIDTH) where the members were when the long list was built
    now: Array  # (3, C × WIDTH)
    boxes: Array  # (6, C + WIDTH) least x, y, z and greatest x, y, z
    pairs: Array  # (6, room) uint32 particles: two rows for each list
    distances: Array  # (3, room) metres at which they touch, in each list
    counts: Array  # (3,) of each list
    pushes: Array  # (3, WIDTH) room for one group's results


def make_contacts(rest: Array, particles: Array, joined: Array, thickness: float) -> Contacts:
    """Return empty lists for `particles` (N,) at `rest` (3, P). `joined` (J, 2) never collide."""
    order = _in_patches(rest.T, particles)
    members = np.pad(order, (0, -len(order) % WIDTH), "edge")
    patches = len(members) // WIDTH
    place = np.zeros(rest.shape[1], np.int64)
    place[order] = np.arange(len(order))
    first, second = np.sort(place[joined], axis=1).T
    # By member and patch, a bit for each of the patch's members.
    barred = np.zeros((len(members), patches), np.uint16)
    np.bitwise_or.at(barred, (first, second // WIDTH), (1 << second % WIDTH).astype(np.uint16))
    own = np.arange(len(members))
    barred[own, own // WIDTH] |= ((2 << own % WIDTH) - 1).astype(np.uint16)  # each pair once
    barred[:, -1] |= ~np.uint16((2 << (len(order) - 1) % WIDTH) - 1)  # the padding
    by_tile = np.ascontiguousarray(barred.reshape(-1, _TILE, patches).swapaxes(1, 2))
    built_at = simd.zeros(3, len(members))
    boxes = simd.zeros(6, patches + WIDTH)
    built_at[:] = _FAR
    boxes[:] = _FAR
    room = len(members) * _PAIRS_PER_PARTICLE
    return Contacts(
        thickness=np.float32(thickness),
        rest=rest,
        members=members[None].astype(np.uint32),
        excluded=by_tile.view(np.int64)[..., 0].copy(),
        built_at=built_at,
        now=simd.zeros(3, len(members)),
        boxes=boxes,
        pairs=np.zeros((6, room + WIDTH), np.uint32),
        distances=simd.zeros(3, room + WIDTH),
        counts=np.zeros(3, np.int64),
        pushes=simd.zeros(3, WIDTH),
    )


def _in_patches(points: Array, particles: Array) -> Array:
    """Order `particles` so that those of each patch and tile lie close together, by halving."""
    if len(particles) <= _TILE:
        return particles
    own = points[particles]
    widest_axis = np.ptp(own, axis=0).argmax()
    particles = particles[np.argsort(own[:, widest_axis], kind="stable")]
    unit = WIDTH if len(particles) > WIDTH else _TILE
    half = (len(particles) + unit) // (2 * unit) * unit
    return np.concatenate([_in_patches(points, part) for part in np.split(particles, [half])])


@kernel
def refresh_long_list(contacts: Contacts, position: Array) -> None:
    """Rebuild the long list if the particles, (3, P), have moved too far for it."""
    now = contacts.now
    built_at = contacts.built_at
    for first in range(0, now.shape[1], WIDTH):
        simd.store3(now, first, simd.gather3(position, contacts.members, 0, first))
    margin = _LONG_MARGIN * contacts.thickness
    if _largest_relative_move(now, built_at) > margin / 2:
        for first in range(0, now.shape[1], WIDTH):
            points = load3(now, first)
            simd.store3(built_at, first, points)
            for axis in range(3):
                contacts.boxes[axis, first // WIDTH] = simd.lowest(points[axis])
                contacts.boxes[3 + axis, first // WIDTH] = simd.highest(points[axis])
        _find_pairs(contacts, contacts.thickness + margin)


@kernel
def _largest_relative_move(position: Array, reference: Array) -> float:
    """Leave out the mean move: carrying the whole cloth brings no particles together."""
    if reference[0, 0] == _FAR:
        return _FAR
    count = position.shape[1]
    zero = simd.spread(0)
    sums = zero, zero, zero
    for first in range(0, count, WIDTH):
        sums = simd.plus(sums, 1 / count, minus(load3(position, first), load3(reference, first)))
    mean = simd.total(sums[0]), simd.total(sums[1]), simd.total(sums[2])
    largest = zero
    for first in range(0, count, WIDTH):
        move = minus(minus(load3(position, first), load3(reference, first)), mean)
        largest = simd.maximum(largest, dot(move, move))
    return float(np.sqrt(simd.highest(largest)))


@simd.inlined
def _extent(position: Array, axis: int, first: int) -> tuple[float, float]:
    """Return the least and the greatest coordinate of a tile."""
    least = greatest = position[axis, np.uint64(first)]
    for i in range(1, _TILE):
        least = min(least, position[axis, np.uint64(first + i)])
        greatest = max(greatest, position[axis, np.uint64(first + i)])
    return least, greatest


@kernel
def _find_pairs(contacts: Contacts, radius: np.float32) -> None:
    now = contacts.now
    boxes = contacts.boxes
    members = contacts.members
    rest = contacts.rest
    excluded = contacts.excluded
    pairs = contacts.pairs
    distances = contacts.distances
    limit = radius * radius
    room = pairs.shape[1] - WIDTH
    found = 0
    tiles, patches = excluded.shape
    for tile in range(tiles):
        own = tile * _TILE
        extents = _extent(now, 0, own), _extent(now, 1, own), _extent(now, 2, own)
        for first in range(own // WIDTH, patches, WIDTH):
            squared = simd.spread(0)
            for axis in range(3):
                above = load(boxes, axis, first) - extents[axis][1]
                below = extents[axis][0] - load(boxes, 3 + axis, first)
                gap = simd.maximum(simd.maximum(above, below), 0)
                squared = squared + gap * gap
            near_patches = simd.less_bits(squared, limit)
            while near_patches:
                other = first + simd.lowest_bit(near_patches)
                near_patches &= near_patches - 1
                if other >= patches:  # only once the cloth has diverged
                    break
                points = load3(now, other * WIDTH)
                near = 0
                for i in range(_TILE):
                    k = np.uint64(own + i)
                    span = minus(points, (now[0, k], now[1, k], now[2, k]))
                    near |= simd.less_bits(dot(span, span), limit) << (WIDTH * i)
                near &= ~excluded[np.uint64(tile), np.uint64(other)]
                while near and found < room:
                    bit = simd.lowest_bit(near) & 63
                    near &= near - 1
                    pairs[0, np.uint64(found)] = members[0, np.uint64(own + bit // WIDTH)]
                    pairs[1, np.uint64(found)] = members[0, np.uint64(other * WIDTH + bit % WIDTH)]
                    found += 1
    for first in range(0, found, WIDTH):
        apart = simd.length(spans(rest, pairs, LONG, first))
        simd.store(distances, LONG, first, simd.minimum(_REST_SHARE * apart, contacts.thickness))
    contacts.counts[LONG] = found


@simd.inlined
def spans(vectors: Array, pairs: Array, which: int, first: int) -> simd.Vectors:
    """Return the second's vector minus the first's, for `WIDTH` pairs of one list."""
    return minus(
        simd.gather3(vectors, pairs, 2 * which + 1, first),
        simd.gather3(vectors, pairs, 2 * which, first),
    )


@kernel
def refresh_short_list(contacts: Contacts, position: Array, later: Array) -> None:
    """Keep the pairs that touch, or nearly, at `position` or at `later`, both (3, P)."""
    pairs = contacts.pairs
    distances = contacts.distances
    count = contacts.counts[LONG]
    margin = _SHORT_MARGIN * contacts.thickness
    kept = 0
    for first in range(0, count, WIDTH):
        now = spans(position, pairs, LONG, first)
        then = spans(later, pairs, LONG, first)
        reach = load(distances, LONG, first) + margin
        near = simd.less_bits(simd.minimum(dot(now, now), dot(then, then)), reach * reach)
        for lane in range(min(WIDTH, count - first)):
            source = np.uint64(first + lane)
            target = np.uint64(kept)
            pairs[2, target], pairs[3, target] = pairs[0, source], pairs[1, source]
            distances[SHORT, target] = distances[LONG, source]
            kept += near >> lane & 1
    contacts.counts[SHORT] = kept
    _interleave(contacts)


@kernel
def _interleave(contacts: Contacts) -> None:
    """Give each lane its own stretch of the short list, and so its own part of the cloth.

    The pairs that are solved at once then hardly ever share a particle.
    """
    pairs = contacts.pairs
    distances = contacts.distances
    count = contacts.counts[SHORT]
    groups = (count + WIDTH - 1) // WIDTH
    distances[SHORT, count : groups * WIDTH] = 0  # these never touch
    for lane in range(WIDTH):
        for group in range(groups):
            source = np.uint64(lane * groups + group)
            target = np.uint64(group * WIDTH + lane)
            pairs[4, target], pairs[5, target] = pairs[2, source], pairs[3, source]
            distances[INTERLEAVED, target] = distances[SHORT, source]
    contacts.counts[INTERLEAVED] = groups * WIDTH
