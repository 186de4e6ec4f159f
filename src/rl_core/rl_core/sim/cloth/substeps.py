"""The solver's inner loop: many small XPBD steps in place of many iterations.

Particle arrays are (3, N) float32, a row per axis, so that loops over particles vectorise. All
particles have one mass. These kernels share a file because Numba's cache does not notice when a
function that is called from another file changes.
"""

from typing import Any

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

SUBSTEP = 0.0005  # seconds; at twice this, edges stretch visibly and layers cross

LinkArrays = tuple[Array, Array, Array, Any]

_kernel = njit(cache=True, fastmath=True, error_model="numpy")
# Metres per substep. It is less than gravity adds, so nothing hangs in the air.
_STICKING_MOVE = np.float32(0.004 * SUBSTEP)
_TINY = np.float32(1e-18)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@_kernel
def run_substeps(
    count: int,
    position: Array,
    velocity: Array,
    acceleration: Array,
    links: LinkArrays,
    first_edge: int,
    contacts: tuple[Array, Array],
    grips: tuple[Array, Array, Array, Array],
    surface: Array,
    grip_shift: Array,
) -> None:
    """Advance `position` and `velocity` in place.

    Args:
        links: runs (R, 4), ends (L, 2), springs (4, L) and a hard share. A spring is a least,
            a rest and a greatest length, and a soft share. Each end corrects the hard share of
            a link's error beyond those limits, and the soft share of its error within them.
        first_edge: the index at which the links along the mesh's edges start.
        contacts: pairs (C, 2) that may touch, and the distance (C,) at which they do.
        grips: which grippers hold (G,), where they start (G, 3) and end (G, 3), and how far each
            particle may be from each (G, N).
        surface: the height of a particle on the table, table friction and cloth friction.
        grip_shift: (G, 3), to which the displacement that each gripper caused is added.
    """
    holding, grip_start, grip_end, tethers = grips
    previous = np.empty_like(position)
    scratch = np.empty_like(position)
    touching = np.empty(position.shape[1], np.bool_)
    step = np.float32(SUBSTEP)
    for substep in range(count):
        for axis in range(3):
            x, v, a, before = position[axis], velocity[axis], acceleration[axis], previous[axis]
            for i in range(len(x)):
                before[i] = x[i]
                x[i] += step * (v[i] + step * a[i])
        _solve_links(position, links, 0, scratch)
        for grip in range(len(holding)):
            if holding[grip]:
                done = np.float32((substep + 1) / count)
                start, end = grip_start[grip], grip_end[grip]
                for axis in range(3):
                    scratch[0, axis] = start[axis] + done * (end[axis] - start[axis])
                _solve_tethers(position, scratch[0], tethers[grip], grip_shift[grip])
        touching[:] = False
        _solve_contacts(position, previous, contacts[0], contacts[1], surface[2], touching)
        # Contacts wedge particles between linked ones, so edges get a second pass.
        _solve_links(position, links, first_edge, scratch)
        _solve_table(position, previous, surface[0], surface[1])
        _stick(position, previous, touching)
        for axis in range(3):
            x, v, before = position[axis], velocity[axis], previous[axis]
            for i in range(len(x)):
                v[i] = (x[i] - before[i]) * np.float32(1 / SUBSTEP)


@_kernel
def _solve_links(position: Array, links: LinkArrays, first: int, scratch: Array) -> None:
    runs, ends, springs, hard = links
    if len(runs):
        _solve_runs(position, runs[np.searchsorted(runs[:, 0], first) :], springs, hard, scratch)
    else:
        _solve_list(position, ends, springs, hard, first)


@_kernel
def _pull(
    length: float, least: float, rest: float, greatest: float, soft: float, hard: float
) -> float:
    """Return the share of a link's span by which each end moves toward the other."""
    allowed = min(max(length, least), greatest)
    return (hard * (length - allowed) + soft * (allowed - rest)) / length


@_kernel
def _solve_runs(position: Array, runs: Array, springs: Array, hard: float, scratch: Array) -> None:
    """Solve each run in two passes, so that no loop both reads and writes overlapping memory."""
    x, y, z = position[0], position[1], position[2]
    least, rest, greatest, soft = springs[0], springs[1], springs[2], springs[3]
    shift_x, shift_y, shift_z = scratch[0], scratch[1], scratch[2]
    for run in range(len(runs)):
        # Unsigned indices spare the test for negative ones, which would stop vectorisation.
        link, a, b = np.uint64(runs[run, 0]), np.uint64(runs[run, 1]), np.uint64(runs[run, 2])
        count = np.uint64(runs[run, 3])
        for i in range(count):
            dx, dy, dz = x[b + i] - x[a + i], y[b + i] - y[a + i], z[b + i] - z[a + i]
            distance = np.sqrt(dx * dx + dy * dy + dz * dz + _TINY)
            k = link + i
            scale = _pull(distance, least[k], rest[k], greatest[k], soft[k], hard)
            shift_x[i], shift_y[i], shift_z[i] = scale * dx, scale * dy, scale * dz
        for i in range(count):
            x[a + i] += shift_x[i]
            y[a + i] += shift_y[i]
            z[a + i] += shift_z[i]
        for i in range(count):
            x[b + i] -= shift_x[i]
            y[b + i] -= shift_y[i]
            z[b + i] -= shift_z[i]


@_kernel
def _solve_list(position: Array, ends: Array, springs: Array, hard: float, first: int) -> None:
    x, y, z = position[0], position[1], position[2]
    least, rest, greatest, soft = springs[0], springs[1], springs[2], springs[3]
    for k in range(np.uint64(first), np.uint64(len(ends))):
        a, b = ends[k, 0], ends[k, 1]
        dx, dy, dz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        distance = np.sqrt(dx * dx + dy * dy + dz * dz + _TINY)
        scale = _pull(distance, least[k], rest[k], greatest[k], soft[k], hard)
        x[a], y[a], z[a] = x[a] + scale * dx, y[a] + scale * dy, z[a] + scale * dz
        x[b], y[b], z[b] = x[b] - scale * dx, y[b] - scale * dy, z[b] - scale * dz


@_kernel
def _solve_tethers(position: Array, anchor: Array, tethers: Array, total_shift: Array) -> None:
    """Keep each particle within its distance along the cloth from a gripper (Kim et al., 2012).

    The held particle's tether has no length. Without the others, the few links at a gripper would
    carry the whole cloth, and stretch.
    """
    x, y, z = position[0], position[1], position[2]
    anchor_x, anchor_y, anchor_z = anchor[0], anchor[1], anchor[2]
    sum_x, sum_y, sum_z = _ZERO, _ZERO, _ZERO
    for i in range(len(x)):
        dx, dy, dz = anchor_x - x[i], anchor_y - y[i], anchor_z - z[i]
        scale = max(_ONE - tethers[i] / np.sqrt(dx * dx + dy * dy + dz * dz + _TINY), _ZERO)
        x[i], y[i], z[i] = x[i] + scale * dx, y[i] + scale * dy, z[i] + scale * dz
        sum_x, sum_y, sum_z = sum_x + scale * dx, sum_y + scale * dy, sum_z + scale * dz
    total_shift[0] += sum_x
    total_shift[1] += sum_y
    total_shift[2] += sum_z


@_kernel
def _solve_contacts(
    position: Array,
    previous: Array,
    pairs: Array,
    distances: Array,
    friction: float,
    touching: Array,
) -> None:
    """Push touching particles apart, with Coulomb friction on their sliding, and mark them."""
    x, y, z = position[0], position[1], position[2]
    old_x, old_y, old_z = previous[0], previous[1], previous[2]
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        dx, dy, dz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        squared = dx * dx + dy * dy + dz * dz
        if squared >= distances[pair] * distances[pair]:
            continue
        touching[a] = touching[b] = True
        distance = np.sqrt(squared + _TINY)
        depth = distances[pair] - distance
        nx, ny, nz = dx / distance, dy / distance, dz / distance
        sx, sy, sz = dx - old_x[b] + old_x[a], dy - old_y[b] + old_y[a], dz - old_z[b] + old_z[a]
        along = sx * nx + sy * ny + sz * nz
        sx, sy, sz = sx - along * nx, sy - along * ny, sz - along * nz
        stuck = min(friction * depth / np.sqrt(sx * sx + sy * sy + sz * sz + _TINY), _ONE)
        cx = _HALF * (depth * nx - stuck * sx)
        cy = _HALF * (depth * ny - stuck * sy)
        cz = _HALF * (depth * nz - stuck * sz)
        x[a], y[a], z[a] = x[a] - cx, y[a] - cy, z[a] - cz
        x[b], y[b], z[b] = x[b] + cx, y[b] + cy, z[b] + cz


@_kernel
def _solve_table(position: Array, previous: Array, floor: float, friction: float) -> None:
    x, y, z = position[0], position[1], position[2]
    old_x, old_y = previous[0], previous[1]
    for i in range(len(x)):
        depth = max(floor - z[i], _ZERO)
        sx, sy = x[i] - old_x[i], y[i] - old_y[i]
        stuck = min(friction * depth / np.sqrt(sx * sx + sy * sy + _TINY), _ONE)
        x[i], y[i], z[i] = x[i] - stuck * sx, y[i] - stuck * sy, max(z[i], floor)


@_kernel
def _stick(position: Array, previous: Array, touching: Array) -> None:
    """Hold particles that touch other cloth and barely move.

    One pass over the contacts leaves a little slip in every substep, so heaps would slowly slump.
    """
    x, y, z = position[0], position[1], position[2]
    old_x, old_y, old_z = previous[0], previous[1], previous[2]
    for i in range(len(x)):
        squared = (x[i] - old_x[i]) ** 2 + (y[i] - old_y[i]) ** 2 + (z[i] - old_z[i]) ** 2
        if touching[i] & (squared < _STICKING_MOVE * _STICKING_MOVE):
            x[i], y[i], z[i] = old_x[i], old_y[i], old_z[i]
