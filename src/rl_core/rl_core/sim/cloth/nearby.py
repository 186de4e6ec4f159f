"""Finds the vertices, edges and triangles of a cloth whose boxes may soon overlap.

Each kind is cut once into patches of `WIDTH`. Where two patches' boxes overlap, their members are
compared on SIMD lanes, as in molecular dynamics (Páll and Hess, 2013). Boxes are swept along the
motion within their patch, and then along that between the two patches, so that layers which fly
together cost no more than layers which lie together.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.points import gather
from rl_core.sim.cloth.simd import WIDTH, Floats, Vectors, inlined, kernel, less_bits, load, minus

_FAR = 1e6  # metres
# Neighbours in the cloth meet only once a fold has brought them to this share of their distance.
_FOLDED = 0.8
# A patch is smooth if no part has come so many metres nearer to its middle. Two smooth patches
# cannot meet while their middles keep this share of their distance.
_WRINKLE = 0.002
_BENT = 0.9

_Index = int | np.uint64


class Parts(NamedTuple):
    """F vertices, edges or triangles with K corners each, in C patches. Boxes are in metres."""

    corners: Array  # (K, F) uint32 particles; F = C × WIDTH, and the last part pads the last patch
    places: Array  # (4, F) where their middles are in the cloth: see `make_parts`
    size: int  # how many there are, without the padding
    middles: Array  # (3, F) where they are now
    boxes: Array  # (6, F) least x, y, z and greatest x, y, z
    patch_boxes: Array  # (6, C + WIDTH)
    drifts: Array  # (3, C + WIDTH) how far each patch is about to move
    patch_places: Array  # (4, C + WIDTH) the means of `places`
    patch_middles: Array  # (3, C + WIDTH) and of `middles`
    radii: Array  # (1, F) from each part's place to its patch's
    wrinkles: Array  # (1, C + WIDTH) by how much a part of each patch is nearer than that


def make_parts(corners: Array, places: Array) -> Parts:
    """Cut parts (F, K) into patches, by where their particles are in `places`, (P, 4).

    Places are near each other only if the cloth between them is as short, in metres.
    """
    order = _in_patches(places[corners].mean(axis=1), np.arange(len(corners)))
    members = corners[np.pad(order, (0, -len(order) % WIDTH), "edge")].T
    middle_places = simd.zeros(4, members.shape[1])
    middle_places[:] = places[members].mean(axis=0).T
    columns = members.shape[1] // WIDTH + WIDTH
    patch_boxes = simd.zeros(6, columns)
    patch_boxes[:] = _FAR
    by_patch = middle_places.reshape(4, -1, WIDTH)
    patch_places = simd.zeros(4, columns)
    patch_places[:, :-WIDTH] = by_patch.mean(axis=2)
    radii = simd.zeros(1, members.shape[1])
    radii[:] = np.linalg.norm(by_patch - patch_places[:, :-WIDTH, None], axis=0).ravel()
    return Parts(
        corners=np.ascontiguousarray(members, np.uint32),
        places=middle_places,
        size=len(corners),
        middles=simd.zeros(3, members.shape[1]),
        boxes=simd.zeros(6, members.shape[1]),
        patch_boxes=patch_boxes,
        drifts=simd.zeros(3, columns),
        patch_places=patch_places,
        patch_middles=simd.zeros(3, columns),
        radii=radii,
        wrinkles=simd.zeros(1, columns),
    )


def _in_patches(centres: Array, parts: Array) -> Array:
    """Order `parts` so that those of each patch lie close together, by halving."""
    if len(parts) <= WIDTH:
        return parts
    own = centres[parts]
    widest_axis = np.ptp(own, axis=0).argmax()
    parts = parts[np.argsort(own[:, widest_axis], kind="stable")]
    half = (len(parts) + WIDTH) // (2 * WIDTH) * WIDTH
    return np.concatenate([_in_patches(centres, part) for part in np.split(parts, [half])])


def make_pair_table(corners: int, room: int) -> Array:
    """Return a table for `find_pairs`, with room for at least `room` pairs of so many `corners`."""
    # Two patches may add a pair for every two members, and pairs are read `WIDTH` at a time.
    return np.zeros((corners, (room // WIDTH + 1 + WIDTH) * WIDTH), np.uint32)


@inlined
def _least(a: Vectors, b: Vectors) -> Vectors:
    return simd.minimum(a[0], b[0]), simd.minimum(a[1], b[1]), simd.minimum(a[2], b[2])


@inlined
def _greatest(a: Vectors, b: Vectors) -> Vectors:
    return simd.maximum(a[0], b[0]), simd.maximum(a[1], b[1]), simd.maximum(a[2], b[2])


@inlined
def _mean(vectors: Vectors) -> Vectors:
    """Return the mean of `WIDTH` vectors, in every lane."""
    x, y, z = vectors
    share = simd.spread(1 / WIDTH)
    return share * simd.total(x), share * simd.total(y), share * simd.total(z)


@kernel
def fit_boxes(parts: Parts, now: Array, later: Array, margin: np.float32) -> None:
    """Box each part's way from the points `now` to `later`, (P, 4), with `margin` all round."""
    corners = parts.corners
    for first in range(0, corners.shape[1], WIDTH):
        patch = first // WIDTH
        low = gather(now, corners, 0, first)
        high = low
        drift = _mean(minus(gather(later, corners, 0, first), low))
        middle = simd.times(0, low)
        for corner in range(len(corners)):
            start = gather(now, corners, corner, first)
            middle = simd.plus(middle, 1 / len(corners), start)
            end = minus(gather(later, corners, corner, first), drift)
            low = _least(low, _least(start, end))
            high = _greatest(high, _greatest(start, end))
        simd.store3(parts.middles, first, middle)
        centre = _mean(middle)
        shrinking = load(parts.radii, 0, first) - simd.length(minus(middle, centre))
        parts.wrinkles[0, patch] = simd.highest(shrinking)
        for axis in range(3):
            parts.patch_middles[axis, patch] = simd.lowest(centre[axis])
            simd.store(parts.boxes, axis, first, low[axis] - margin)
            simd.store(parts.boxes, 3 + axis, first, high[axis] + margin)
            parts.patch_boxes[axis, patch] = simd.lowest(low[axis]) - margin
            parts.patch_boxes[3 + axis, patch] = simd.highest(high[axis]) + margin
            parts.drifts[axis, patch] = simd.lowest(drift[axis])


@inlined
def _overlaps(own: Array, index: _Index, shift: Vectors, others: Array, first: int) -> int:
    """Return a bit for each of `WIDTH` boxes of `others` that box `index` meets on its `shift`."""
    at = np.uint64(index)
    apart = simd.spread(-1)
    for axis in range(3):
        low = own[axis, at] + simd.minimum(shift[axis], 0)
        high = own[3 + axis, at] + simd.maximum(shift[axis], 0)
        gap = simd.maximum(low - load(others, 3 + axis, first), load(others, axis, first) - high)
        apart = simd.maximum(apart, gap)
    return int(less_bits(apart, 0))


@inlined
def _drift(parts: Parts, patch: int) -> Vectors:
    at = np.uint64(patch)
    drifts = parts.drifts
    return simd.spread(drifts[0, at]), simd.spread(drifts[1, at]), simd.spread(drifts[2, at])


@inlined
def _members(parts: Parts, patch: int) -> int:
    """Return a bit for each member of a patch that is no padding."""
    return (1 << min(parts.size - patch * WIDTH, WIDTH)) - 1


@kernel
def find_pairs(own: Parts, others: Parts, pairs: Array) -> int:
    """Fill `pairs` with the parts whose boxes meet, and return how many there are.

    `pairs` is (K, room) uint32: the corners of a part of `own`, and then of one of `others`. Parts
    of one kind make each pair once. Pairs beyond the room are left out.
    """
    is_same_kind = len(own.corners) == len(others.corners)
    patches = others.corners.shape[1] // WIDTH
    found = 0
    for patch in range(own.corners.shape[1] // WIDTH):
        drift = _drift(own, patch)
        for first in range(patch if is_same_kind else 0, patches, WIDTH):
            shifts = minus(drift, simd.load3(others.drifts, first))
            near = _overlaps(own.patch_boxes, patch, shifts, others.patch_boxes, first)
            near &= (1 << min(patches - first, WIDTH)) - 1
            if near and own.wrinkles[0, patch] < _WRINKLE:
                near &= ~_run_on_smoothly(own, patch, others, first)
            while near:
                other = first + simd.lowest_bit(near)
                near &= near - 1
                if found + WIDTH * WIDTH > pairs.shape[1]:
                    return found
                is_itself = is_same_kind and other == patch
                found = _pair_members(own, patch, others, other, is_itself, pairs, found)
    return found


@inlined
def _squared_distances(own: Array, part: _Index, others: Array, first: int, axes: int) -> Floats:
    total = simd.spread(0)
    for axis in range(axes):
        span = load(others, axis, first) - own[axis, part]
        total = total + span * span
    return total


@inlined
def _run_on_smoothly(own: Parts, patch: int, others: Parts, first: int) -> int:
    """Return a bit for each of `WIDTH` patches that is smooth, with no fold from it to `patch`."""
    apart = _squared_distances(own.patch_middles, patch, others.patch_middles, first, 3)
    along = _squared_distances(own.patch_places, patch, others.patch_places, first, 4)
    is_smooth = less_bits(load(others.wrinkles, 0, first), _WRINKLE)
    return int(is_smooth & less_bits(_BENT**2 * along, apart + _WRINKLE**2))


@inlined
def _pair_members(
    own: Parts, patch: int, others: Parts, other: int, is_itself: bool, pairs: Array, found: int
) -> int:
    shift = minus(_drift(own, patch), _drift(others, other))
    first = other * WIDTH
    near = _overlaps(others.patch_boxes, other, simd.times(-1, shift), own.boxes, patch * WIDTH)
    near &= _members(own, patch)
    while near:
        lane = simd.lowest_bit(near)
        near &= near - 1
        part = np.uint64(patch * WIDTH + lane)
        met = _overlaps(own.boxes, part, shift, others.boxes, first) & _members(others, other)
        if not met:
            continue
        apart = _squared_distances(own.middles, part, others.middles, first, 3)
        along = _squared_distances(own.places, part, others.places, first, 4)
        met &= less_bits(apart, _FOLDED**2 * along)
        if is_itself:
            met &= -2 << lane
        while met:
            partner = np.uint64(first + simd.lowest_bit(met))
            met &= met - 1
            for corner in range(len(own.corners)):
                pairs[corner, np.uint64(found)] = own.corners[corner, part]
            for corner in range(len(others.corners)):
                pairs[len(own.corners) + corner, np.uint64(found)] = others.corners[corner, partner]
            found += 1
    return found
