"""Finds the fans of a cloth that may soon meet.

The fans are cut once into patches of `WIDTH`. Where two patches' boxes overlap, their members are
compared on SIMD lanes, as in molecular dynamics (Páll and Hess, 2013). Boxes are swept along the
motion within their patch, and then along that between the two patches, so that layers which fly
together cost no more than layers which lie together.
"""

from typing import NamedTuple

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.fans import CORNERS, OWNED_BITS
from rl_core.sim.cloth.points import gather
from rl_core.sim.cloth.simd import (
    WIDTH,
    Floats,
    Vectors,
    dot,
    first_bits,
    inlined,
    kernel,
    less_bits,
    load,
    minus,
)

OWNED = 2 * CORNERS  # the row of `Fans.pairs` that follows the corners

_FAR = 1e6  # metres
# Neighbours in the cloth meet only once a fold has brought them to this share of their distance.
_FOLDED = 0.88
# A patch is smooth if no fan has come so many metres nearer to its middle. Two smooth patches
# cannot meet while their middles keep this share of their distance.
_WRINKLE = 0.002
_BENT = 0.9

_Index = int | np.uint64


class Fans(NamedTuple):
    """F fans in C patches, and the pairs of them that were last found. Lengths are in metres."""

    corners: Array  # (4, F) uint32 particles; F = C × WIDTH, and the last fan pads the last patch
    owned: Array  # (F,) uint32 bits: see `fans`
    places: Array  # (4, F) where their middles are in the cloth: see `in_patches`
    size: int  # how many there are, without the padding
    points: Array  # (2, 4, 3, F) their corners, now and later
    middles: Array  # (3, F) where they are now
    normals: Array  # (3, F)
    slabs: Array  # (4, F) the least and greatest height along the normal, now and then later
    boxes: Array  # (6, F) least x, y, z and greatest x, y, z
    patch_boxes: Array  # (6, C + WIDTH)
    drifts: Array  # (3, C + WIDTH) how far each patch is about to move
    patch_places: Array  # (4, C + WIDTH) the means of `places`
    patch_middles: Array  # (3, C + WIDTH) and of `middles`
    radii: Array  # (1, F) from each fan's place to its patch's
    wrinkles: Array  # (1, C + WIDTH) by how much a fan of each patch is nearer than that
    pairs: Array  # (9, room) uint32: the corners of two fans, and then the bits of both
    found: Array  # (1,) how much of the room is filled


def in_patches(corners: Array, owned: Array, places: Array, room: int) -> Fans:
    """Cut fans (F, 4) into patches, by where their particles are in `places`, (P, 4).

    Places are near each other only if the cloth between them is as short, in metres.
    """
    order = _halved(places[corners].mean(axis=1), np.arange(len(corners)))
    order = np.pad(order, (0, -len(order) % WIDTH), "edge")
    count = len(order)
    middle_places = simd.zeros(4, count)
    middle_places[:] = places[corners[order]].mean(axis=1).T
    columns = count // WIDTH + WIDTH
    patch_boxes = simd.zeros(6, columns)
    patch_boxes[:] = _FAR
    by_patch = middle_places.reshape(4, -1, WIDTH)
    patch_places = simd.zeros(4, columns)
    patch_places[:, :-WIDTH] = by_patch.mean(axis=2)
    radii = simd.zeros(1, count)
    radii[:] = np.linalg.norm(by_patch - patch_places[:, :-WIDTH, None], axis=0).ravel()
    return Fans(
        corners=np.ascontiguousarray(corners[order].T, np.uint32),
        owned=owned[order].astype(np.uint32),
        places=middle_places,
        size=len(corners),
        points=simd.zeros(2 * CORNERS * 3, count).reshape(2, CORNERS, 3, count),
        middles=simd.zeros(3, count),
        normals=simd.zeros(3, count),
        slabs=simd.zeros(4, count),
        boxes=simd.zeros(6, count),
        patch_boxes=patch_boxes,
        drifts=simd.zeros(3, columns),
        patch_places=patch_places,
        patch_middles=simd.zeros(3, columns),
        radii=radii,
        wrinkles=simd.zeros(1, columns),
        pairs=make_pair_table(OWNED + 1, room),
        found=np.zeros(1, np.int64),
    )


def _halved(centres: Array, fans: Array) -> Array:
    """Order `fans` so that those of each patch lie close together."""
    if len(fans) <= WIDTH:
        return fans
    own = centres[fans]
    widest_axis = np.ptp(own, axis=0).argmax()
    fans = fans[np.argsort(own[:, widest_axis], kind="stable")]
    half = (len(fans) + WIDTH) // (2 * WIDTH) * WIDTH
    return np.concatenate([_halved(centres, fans[:half]), _halved(centres, fans[half:])])


def make_pair_table(rows: int, room: int) -> Array:
    """Return a table with a column for each of at least `room` pairs."""
    # Two patches may add a pair for every two members, and pairs are read `WIDTH` at a time.
    return np.zeros((rows, (room // WIDTH + 1 + WIDTH) * WIDTH), np.uint32)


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


@inlined
def _heights(corners: Array, first: int, normal: Vectors) -> tuple[Floats, Floats]:
    """Return the least and the greatest height of `WIDTH` fans, whose corners are (4, 3, F)."""
    low = dot(simd.load3(corners[0], first), normal)
    high = low
    for corner in range(1, CORNERS):
        height = dot(simd.load3(corners[corner], first), normal)
        low = simd.minimum(low, height)
        high = simd.maximum(high, height)
    return low, high


@kernel
def _fit(fans: Fans, now: Array, later: Array, reach: np.float32) -> None:
    """Bound each fan's way by a box with half of `reach` all round, and a slab with all of it."""
    corners = fans.corners
    starts = fans.points[0]
    margin = np.float32(0.5) * reach
    for first in range(0, corners.shape[1], WIDTH):
        patch = first // WIDTH
        low = gather(now, corners, 0, first)
        high = low
        drift = _mean(minus(gather(later, corners, 0, first), low))
        middle = simd.times(0, low)
        for corner in range(CORNERS):
            start = gather(now, corners, corner, first)
            end = gather(later, corners, corner, first)
            simd.store3(starts[corner], first, start)
            simd.store3(fans.points[1, corner], first, end)
            middle = simd.plus(middle, 1 / CORNERS, start)
            end = minus(end, drift)
            low = _least(low, _least(start, end))
            high = _greatest(high, _greatest(start, end))
        normal = simd.cross(
            minus(simd.load3(starts[2], first), simd.load3(starts[0], first)),
            minus(simd.load3(starts[3], first), simd.load3(starts[1], first)),
        )
        normal = simd.times(1 / simd.length(normal), normal)
        simd.store3(fans.normals, first, normal)
        for time in range(2):
            bottom, top = _heights(fans.points[time], first, normal)
            simd.store(fans.slabs, 2 * time, first, bottom - reach)
            simd.store(fans.slabs, 2 * time + 1, first, top + reach)
        simd.store3(fans.middles, first, middle)
        centre = _mean(middle)
        shrinking = load(fans.radii, 0, first) - simd.length(minus(middle, centre))
        fans.wrinkles[0, patch] = simd.highest(shrinking)
        for axis in range(3):
            fans.patch_middles[axis, patch] = simd.lowest(centre[axis])
            simd.store(fans.boxes, axis, first, low[axis] - margin)
            simd.store(fans.boxes, 3 + axis, first, high[axis] + margin)
            fans.patch_boxes[axis, patch] = simd.lowest(low[axis]) - margin
            fans.patch_boxes[3 + axis, patch] = simd.highest(high[axis]) + margin
            fans.drifts[axis, patch] = simd.lowest(drift[axis])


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
def _column(vectors: Array, index: _Index) -> Vectors:
    """Return one column of (3, N) `vectors`, in every lane."""
    at = np.uint64(index)
    return simd.spread(vectors[0, at]), simd.spread(vectors[1, at]), simd.spread(vectors[2, at])


@kernel
def find_pairs(fans: Fans, now: Array, later: Array, reach: np.float32) -> None:
    """Find the pairs that may come within `reach` on the way from the points `now` to `later`.

    Pairs beyond the room are left out.
    """
    _fit(fans, now, later, reach)
    patches = fans.corners.shape[1] // WIDTH
    fans.found[0] = 0
    for patch in range(patches):
        drift = _column(fans.drifts, patch)
        for first in range(patch, patches, WIDTH):
            shifts = minus(drift, simd.load3(fans.drifts, first))
            near = _overlaps(fans.patch_boxes, patch, shifts, fans.patch_boxes, first)
            near &= first_bits(patches - first)
            if near and fans.wrinkles[0, patch] < _WRINKLE:
                near &= ~_run_on_smoothly(fans, patch, first)
            while near and fans.found[0] + WIDTH * WIDTH <= fans.pairs.shape[1]:
                _pair_members(fans, patch, first + simd.lowest_bit(near))
                near &= near - 1


@inlined
def _squared_distances(vectors: Array, own: _Index, first: int, axes: int) -> Floats:
    total = simd.spread(0)
    for axis in range(axes):
        span = load(vectors, axis, first) - vectors[axis, own]
        total = total + span * span
    return total


@inlined
def _run_on_smoothly(fans: Fans, patch: int, first: int) -> int:
    """Return a bit for each of `WIDTH` patches that is smooth, with no fold from it to `patch`."""
    apart = _squared_distances(fans.patch_middles, patch, first, 3)
    along = _squared_distances(fans.patch_places, patch, first, 4)
    is_smooth = less_bits(load(fans.wrinkles, 0, first), _WRINKLE)
    return int(is_smooth & less_bits(_BENT**2 * along, apart + _WRINKLE**2))


@inlined
def _stay_to_one_side(fans: Fans, fan: np.uint64, first: int) -> int:
    """Return a bit for each of `WIDTH` fans that keeps above the slab of `fan`, or below."""
    normal = _column(fans.normals, fan)
    above = below = -1
    for time in range(2):
        low, high = _heights(fans.points[time], first, normal)
        below &= less_bits(high, fans.slabs[2 * time, fan])
        above &= less_bits(fans.slabs[2 * time + 1, fan], low)
    return above | below


@inlined
def _pair_members(fans: Fans, patch: int, other: int) -> None:
    pairs = fans.pairs
    corners = fans.corners
    found = fans.found[0]
    shift = minus(_column(fans.drifts, patch), _column(fans.drifts, other))
    first = other * WIDTH
    near = _overlaps(fans.patch_boxes, other, simd.times(-1, shift), fans.boxes, patch * WIDTH)
    near &= first_bits(fans.size - patch * WIDTH)
    while near:
        lane = simd.lowest_bit(near)
        near &= near - 1
        fan = np.uint64(patch * WIDTH + lane)
        met = _overlaps(fans.boxes, fan, shift, fans.boxes, first) & first_bits(fans.size - first)
        apart = _squared_distances(fans.middles, fan, first, 3)
        along = _squared_distances(fans.places, fan, first, 4)
        met &= less_bits(apart, _FOLDED**2 * along)
        if other == patch:
            met &= -2 << lane
        if met:
            met &= ~_stay_to_one_side(fans, fan, first)
        while met:
            partner = np.uint64(first + simd.lowest_bit(met))
            met &= met - 1
            k = np.uint64(found)
            for corner in range(CORNERS):
                pairs[corner, k] = corners[corner, fan]
                pairs[CORNERS + corner, k] = corners[corner, partner]
            pairs[OWNED, k] = fans.owned[fan] | fans.owned[partner] << np.uint32(OWNED_BITS)
            found += 1
    fans.found[0] = found


@inlined
def gather_pairs(fans: Fans, first: int, points: Array, corners: Array) -> None:
    """Fill `corners`, (3, 8 × WIDTH), with the `points` of `WIDTH` pairs, a corner at a time."""
    for corner in range(2 * CORNERS):
        simd.store3(corners, corner * WIDTH, gather(points, fans.pairs, corner, first))
