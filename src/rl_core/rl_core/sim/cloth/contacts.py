"""Finds the pairs of particles that may soon touch."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

# Room for this many pairs per particle; densely packed spheres need about 14.
_PAIRS_PER_PARTICLE = 40
# Particles that are near each other at rest, as at a seam, touch at this share of that distance.
_REST_SHARE = 0.9
_MAX_CELLS_PER_AXIS = 128


class ContactList:
    """A neighbour list with a margin, rebuilt once some particle has used the margin up."""

    def __init__(self, rest: Array, joined: Array, thickness: float) -> None:
        """Take rest positions (3, N), and the pairs (J, 2) that links already hold apart."""
        count = rest.shape[1]
        self._rest = rest
        self._thickness = thickness
        self._margin = 0.65 * thickness
        self._joined = _partner_table(joined, count)
        self._built_at = np.full_like(rest, 1e6)
        self._pairs = np.empty((count * _PAIRS_PER_PARTICLE, 2), np.uint32)
        self._distances = np.empty(len(self._pairs), np.float32)
        self._found = (self._pairs[:0], self._distances[:0])

    def near(self, position: Array) -> tuple[Array, Array]:
        """Return pairs (C, 2) and the distances (C,) at which they touch, for positions (3, N)."""
        if _largest_relative_move(position, self._built_at) > self._margin / 2:
            self._built_at[:] = position
            count = _find_pairs(
                position,
                self._rest,
                self._joined,
                self._thickness,
                self._thickness + self._margin,
                self._pairs,
                self._distances,
            )
            self._found = (self._pairs[:count], self._distances[:count])
        return self._found


def _partner_table(pairs: Array, count: int) -> Array:
    """Return each particle's partners, (N, D) int32, padded with -1."""
    both_ways = np.concatenate([pairs, pairs[:, ::-1]]).astype(np.int64)
    owner, partner = both_ways[np.argsort(both_ways[:, 0], kind="stable")].T
    slot = np.arange(len(owner)) - np.searchsorted(owner, owner)
    table = np.full((count, slot.max() + 1), -1, np.int32)
    table[owner, slot] = partner
    return table


@njit(cache=True, fastmath=True)
def _largest_relative_move(position: Array, reference: Array) -> float:
    """Leave out the mean move: carrying the whole cloth brings no particles together."""
    count = position.shape[1]
    squared = np.zeros(count, np.float32)
    for axis in range(3):
        now, then = position[axis], reference[axis]
        total = np.float32(0)
        for i in range(count):
            total += now[i] - then[i]
        mean = total / np.float32(count)
        if abs(mean) > 1.0:
            return float(abs(mean))
        for i in range(count):
            squared[i] += (now[i] - then[i] - mean) ** 2
    return float(np.sqrt(squared.max()))


@njit(cache=True, fastmath=True, error_model="numpy")
def _find_pairs(
    position: Array,
    rest: Array,
    joined: Array,
    thickness: float,
    radius: float,
    pairs: Array,
    distances: Array,
) -> int:
    """Sort the particles into cells, then fill `pairs` and `distances`; return how many."""
    count = position.shape[1]
    cell = np.zeros(count, np.int64)
    strides = np.ones(4, np.int64)
    for axis in range(3):
        low = position[axis].min()
        # One empty cell on each side lets the search step past the cloth without a test.
        cells = min(max(int((position[axis].max() - low) / radius), 0), _MAX_CELLS_PER_AXIS) + 3
        for i in range(count):
            index = min(max(int((position[axis, i] - low) / radius), 0), cells - 3)
            cell[i] += (index + 1) * strides[axis]
        strides[axis + 1] = strides[axis] * cells
    starts = np.zeros(strides[3] + 2, np.uint32)
    for i in range(count):
        starts[cell[i] + 2] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    order = np.empty(count, np.uint32)
    x, y, z = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        slot = starts[cell[i] + 1]
        starts[cell[i] + 1] += 1
        order[slot], x[slot], y[slot], z[slot] = i, position[0, i], position[1, i], position[2, i]

    # Half of the 27 surrounding cells, as five rows of up to three, meets each pair once.
    rows = (0, strides[1], strides[2] - strides[1], strides[2], strides[2] + strides[1])
    near = np.empty(count + 1, np.uint32)
    limit = np.float32(radius * radius)
    found = 0
    for slot in range(count):
        a = order[slot]
        near_count = np.uint64(0)
        for row in rows:
            middle = cell[a] + row
            first = np.uint32(slot + 1) if row == 0 else starts[middle - 1]
            for other in range(first, starts[middle + 2]):
                dx, dy, dz = x[other] - x[slot], y[other] - y[slot], z[other] - z[slot]
                near[near_count] = order[other]
                near_count += np.uint64(dx * dx + dy * dy + dz * dz < limit)
        for candidate in range(near_count):
            b = near[candidate]
            is_joined = False
            for partner in range(joined.shape[1]):
                is_joined |= joined[a, partner] == b
            if is_joined or found == len(pairs):
                continue
            dx, dy, dz = rest[0, a] - rest[0, b], rest[1, a] - rest[1, b], rest[2, a] - rest[2, b]
            pairs[found, 0], pairs[found, 1] = a, b
            distances[found] = min(thickness, _REST_SHARE * np.sqrt(dx * dx + dy * dy + dz * dz))
            found += 1
    return found
