"""The `senses`: what a policy knows from odometry alone of its goal, its trail and its bumps."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from rl_core.contracts.data import Array, Arrays
from rl_tasks.navigation.config import NavigationConfig

TRAIL = "trail"  # in a decision's state
_KEPT = 256  # steps forward
_BEARINGS = 12  # sectors around the base
_RINGS = (0.15, 0.7, 1.6, 3.5)  # the rings' edges, in metres
_BUMP_RANGE = 0.6  # metres
_WORN = 0.2  # metres within which the base has been at a place before
DISCOUNT = 0.9  # for each step until fresh floor is reached
# The senses start with the goal (4), the start (4), the last choice (3) and whether it bumped.
BUMPED = 11
_HERE = 12  # where the visits to this very place are, and after them the idle steps
_TRAIL = 14  # where the visits by ring and sector begin
_BUMPS = _TRAIL + _BEARINGS * (len(_RINGS) - 1)  # where the bumps by sector begin
SENSES = _BUMPS + _BEARINGS
# The head of a trail: the last pose and choice, the steps forward, and the steps since it moved.
LAST_CHOICE = 3
_COUNT = 4
_IDLE = 5
_HEAD = 6


def _blank_trail() -> Array:
    """Return the trail of an episode's start. Its body is x, y and whether that was a bump."""
    trail = np.zeros(_HEAD + 3 * _KEPT, np.float32)
    trail[LAST_CHOICE] = -1
    return trail


@njit(inline="always")
def _point_at(into: Array, pose: Array, x: float, y: float) -> None:
    """Write four numbers that say how far a place is from the base, and in which direction."""
    distance = math.hypot(x - pose[0], y - pose[1])
    bearing = math.atan2(y - pose[1], x - pose[0]) - pose[2]
    into[0] = math.log1p(distance) - 1
    into[1] = min(distance, 1.0)
    into[2] = 2 * math.cos(bearing)
    into[3] = 2 * math.sin(bearing)


@njit(cache=True, fastmath=True)
def _sense(trails: Array, poses: Array, goals: Array, has_goal: bool, step: float) -> Array:
    """Extend trails, (B, T), in place, and return (B, SENSES) in the base's own frame."""
    senses = np.zeros((len(trails), SENSES), np.float32)
    for k in range(len(trails)):
        trail = trails[k]
        pose = poses[k]
        out = senses[k]
        body = trail[_HEAD:].reshape(-1, 3)
        choice = int(trail[LAST_CHOICE])
        moved = math.hypot(pose[0] - trail[0], pose[1] - trail[1])
        bumped = choice == 0 and moved < 0.8 * step
        if choice == 0:
            mark = body[int(trail[_COUNT]) % _KEPT]
            mark[0] = pose[0] + step * math.cos(pose[2]) if bumped else trail[0]
            mark[1] = pose[1] + step * math.sin(pose[2]) if bumped else trail[1]
            mark[2] = bumped
            trail[_COUNT] += 1
        trail[:3] = pose
        trail[_IDLE] = 0 if moved > step / 4 else trail[_IDLE] + 1
        for x, y, is_bump in body[: int(trail[_COUNT])]:
            squared = (x - pose[0]) ** 2 + (y - pose[1]) ** 2
            if squared < (_BUMP_RANGE if is_bump else _RINGS[-1]) ** 2:
                turns = (math.atan2(y - pose[1], x - pose[0]) - pose[2]) / (2 * math.pi)
                sector = math.floor(turns * _BEARINGS + 0.5) % _BEARINGS
                ring = int(squared > _RINGS[1] ** 2) + int(squared > _RINGS[2] ** 2)
                if is_bump:
                    out[_BUMPS + sector] += 1
                elif squared < _RINGS[0] ** 2:
                    out[_HERE] += 1
                else:
                    out[_TRAIL + ring * _BEARINGS + sector] += 1
        out[_HERE + 1] = trail[_IDLE] / 4
        out[_HERE:] = 0.7 * np.log1p(out[_HERE:])
        if has_goal:
            _point_at(out, pose, goals[k, 0], goals[k, 1])
        else:
            _point_at(out[4:], pose, 0.0, 0.0)
        if choice >= 0:
            out[8 + choice] = 1
        out[BUMPED] = bumped
    return senses


def sense_all(
    observations: Sequence[Arrays], states: Sequence[Arrays], config: NavigationConfig
) -> tuple[Array, Array]:
    """Return the senses, (B, SENSES), and the trails of `states` extended to the observations."""
    trails = np.array([state[TRAIL] if state else _blank_trail() for state in states])
    poses = np.array([each["odometry"] for each in observations])
    goals = np.array([each["goal"] for each in observations])
    return _sense(trails, poses, goals, config.mode == "pointnav", config.robot.step), trails


@njit(cache=True, fastmath=True)
def worn_places(trail: Array) -> Array:
    """Return the places of a trail, (N, 2) metres, at which the base had been twice before."""
    body = trail[_HEAD:].reshape(-1, 3)[: int(trail[_COUNT])]
    visits = np.zeros(len(body))
    for k in range(len(body)):
        for j in range(k):
            visits[k] += (body[k, 0] - body[j, 0]) ** 2 + (body[k, 1] - body[j, 1]) ** 2 < _WORN**2
    return np.asarray(body[visits >= 2, :2])


@njit(cache=True, fastmath=True)
def fresh_floor(trail: Array, pose: Array, turns: Array, runs: Array, step: float) -> Array:
    """Count the one-metre squares off the trail that a run after each of `turns` would enter.

    `turns` are radians and `runs` metres, (K,). A square counts less for each step until it.
    """
    body = trail[_HEAD:].reshape(-1, 3)[: int(trail[_COUNT])]
    visited = {_square(pose[0], pose[1])}
    for x, y, _ in body:
        visited.add(_square(x, y))
    counts = np.zeros(len(turns))
    for k in range(len(turns)):
        dx, dy = step * math.cos(pose[2] + turns[k]), step * math.sin(pose[2] + turns[k])
        last = _square(pose[0], pose[1])
        for steps in range(1, int(runs[k] / step) + 1):
            square = _square(pose[0] + steps * dx, pose[1] + steps * dy)
            if square != last and square not in visited:
                counts[k] += DISCOUNT**steps
            last = square
    return counts


@njit(inline="always")
def _square(x: float, y: float) -> int:
    return 2**20 * math.floor(x + 0.5) + math.floor(y + 0.5)
