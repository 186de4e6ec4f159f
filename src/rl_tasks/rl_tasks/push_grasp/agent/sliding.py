"""A rough model of how objects slide when they are pushed slowly. It knows only their outlines.

An object is a ring of discs. Lengths are metres, world frame.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from rl_core.config.rig import Fingers
from rl_core.contracts.data import Array
from rl_tasks.push_grasp.agent.segments import Segment

DISC = 0.005  # radius
_STEP = 0.005
_SWEEPS = 8  # over all contacts, in each step
_SLOP = 0.0004  # of overlap that is left alone
_FRICTION = 0.2  # at every contact


def pushed(
    segments: Sequence[Segment], states: Array, fingers: Fingers, poses: Array, lengths: Array
) -> Array:
    """Return what becomes of `states` (B, 3) at rising `lengths` of pushes (K, 3): (K, L, B, 3)."""
    tips = np.linspace(-1, 1, 3) * max(fingers.thickness - DISC, 0)
    front = np.column_stack([np.full(3, fingers.width / 2 - DISC), tips])
    offsets = [*(each.ring for each in segments), front]
    radii = [np.linalg.norm(ring, axis=1) + DISC for ring in offsets]
    # The table resists a shift in proportion to area, and a turn to that times a lever squared.
    mobilities = np.append([1 / len(each.cells) for each in segments], 0)
    turns = mobilities / np.array([0.65 * each.mean() for each in radii]) ** 2
    bodies = np.column_stack([mobilities, turns, [each.max() for each in radii]])
    ends = np.cumsum([0, *map(len, offsets)])
    local = np.vstack(offsets)
    after = np.empty((len(poses), len(lengths), len(segments), 3))
    discs = np.empty_like(local)
    strokes = np.diff(lengths, prepend=0)
    for pose, stops in zip(poses, after, strict=True):
        state = np.vstack([states, pose])
        for stroke, stop in zip(strokes, stops, strict=True):
            _push(local, ends, bodies, state, discs, stroke, _FRICTION)
            stop[:] = state[:-1]
    return after


@njit(cache=True, fastmath=True)
def _place(local: Array, ends: Array, state: Array, discs: Array, body: int) -> None:
    cos, sin = np.cos(state[body, 2]), np.sin(state[body, 2])
    for i in range(ends[body], ends[body + 1]):
        discs[i, 0] = state[body, 0] + cos * local[i, 0] - sin * local[i, 1]
        discs[i, 1] = state[body, 1] + sin * local[i, 0] + cos * local[i, 1]


@njit(cache=True, fastmath=True)
def _push(
    local: Array, ends: Array, bodies: Array, state: Array, discs: Array, length: float, mu: float
) -> None:
    """Move the last body along its yaw. `state`, (B, 3), and `discs` are changed in place."""
    count = len(bodies)
    steps = max(round(length / _STEP), 1)
    sweep = 0
    moved_in = np.full(count, -9)
    for body in range(count):
        _place(local, ends, state, discs, body)
    for _ in range(steps):
        before = discs.copy()
        state[-1, 0] += length / steps * np.cos(state[-1, 2])
        state[-1, 1] += length / steps * np.sin(state[-1, 2])
        _place(local, ends, state, discs, count - 1)
        moved_in[-1] = sweep
        for _ in range(_SWEEPS):
            sweep += 1
            for a in range(count - 1, 0, -1):
                for b in range(a):
                    stirred = max(moved_in[a], moved_in[b]) >= sweep - 1
                    if stirred and _separate(ends, bodies, state, discs, before, a, b, mu):
                        _place(local, ends, state, discs, a)
                        _place(local, ends, state, discs, b)
                        moved_in[a] = moved_in[b] = sweep


@njit(cache=True, fastmath=True)
def _separate(
    ends: Array, bodies: Array, state: Array, discs: Array, before: Array, a: int, b: int, mu: float
) -> bool:
    """Undo the deepest overlap of two bodies, and some of its slip. Return whether they had one."""
    bx = state[b, 0]
    by = state[b, 1]
    if (state[a, 0] - bx) ** 2 + (state[a, 1] - by) ** 2 > (bodies[a, 2] + bodies[b, 2]) ** 2:
        return False
    least = (2 * DISC - _SLOP) ** 2
    first = -1
    second = -1
    for i in range(ends[a], ends[a + 1]):
        if (discs[i, 0] - bx) ** 2 + (discs[i, 1] - by) ** 2 < (bodies[b, 2] + DISC) ** 2:
            for j in range(ends[b], ends[b + 1]):
                square = (discs[i, 0] - discs[j, 0]) ** 2 + (discs[i, 1] - discs[j, 1]) ** 2
                if square < least:
                    least = square
                    first = i
                    second = j
    if first < 0:
        return False
    distance = np.sqrt(least) + 1e-9
    x = discs[first, 0]
    y = discs[first, 1]
    nx = (x - discs[second, 0]) / distance
    ny = (y - discs[second, 1]) / distance
    apart = _impulse(bodies, state, a, b, x, y, nx, ny, 2 * DISC - distance, 1e30)
    slip_x = x - before[first, 0] - discs[second, 0] + before[second, 0]
    slip_y = y - before[first, 1] - discs[second, 1] + before[second, 1]
    _impulse(bodies, state, a, b, x, y, -ny, nx, slip_x * ny - slip_y * nx, mu * apart)
    return True


@njit(cache=True, fastmath=True)
def _impulse(
    bodies: Array, state: Array, a: int, b: int, x: float, y: float, nx: float, ny: float,
    distance: float, most: float,
) -> float:  # fmt: skip
    """Separate two bodies at (x, y) by `distance` along (nx, ny). Return the impulse, ≤ `most`."""
    lever_a = (x - state[a, 0]) * ny - (y - state[a, 1]) * nx
    lever_b = (x - state[b, 0]) * ny - (y - state[b, 1]) * nx
    mobility = bodies[a, 0] + bodies[a, 1] * lever_a**2 + bodies[b, 0] + bodies[b, 1] * lever_b**2
    impulse: float = min(max(distance / mobility, -most), most)
    for body, lever, share in ((a, lever_a, impulse), (b, lever_b, -impulse)):
        state[body, 0] += share * bodies[body, 0] * nx
        state[body, 1] += share * bodies[body, 0] * ny
        state[body, 2] += share * bodies[body, 1] * lever
    return impulse
