"""Finds how far a joint can move before its part meets another that moves."""

from itertools import combinations, product

import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.sim.crossings import overlap

_MOST_TRIANGLES = 600  # of one part; its largest ones stand for it
_STEPS = (16, 12)  # along the way to a limit, and then within the step that ends in a collision


class Collisions:
    """The pairs of an object's parts that can stop each other.

    A part and those that carry it are no such pair, since limits say where they stop. Nor are
    parts that were built into each other, such as a latch and its catch.
    """

    def __init__(self, thing: ArticulatedObject) -> None:
        self._thing = thing
        self._corners = [_largest(part.vertices[part.triangles]) for part in thing.parts]
        solid = [part for part, corners in enumerate(self._corners) if part and len(corners)]
        self._boxes = np.zeros((len(thing.parts), 8, 3))
        for part in solid:
            self._boxes[part] = _box_around(self._corners[part].reshape(-1, 3))
        pairs = [(a, b) for a, b in combinations(solid, 2) if b not in thing.parts_on(a - 1)]
        self._pairs = np.array(pairs, int).reshape(-1, 2)
        rest = np.clip(0, *thing.limits)
        poses = thing.poses(rest[None])
        built_in = [
            is_near and self._overlap(poses[0], *pair)
            for is_near, pair in zip(self._near(poses, self._pairs)[0], pairs, strict=True)
        ]
        self._pairs = self._pairs[~np.array(built_in, bool)]

    def collide(self, joints: Array) -> bool:
        """Return whether any parts are in each other at these joints, (J,)."""
        return self._first(joints[None], self._pairs) is not None

    def free_range(self, joints: Array, number: int) -> tuple[float, float]:
        """Return the values between which a joint can move from `joints`, (J,)."""
        joint = self._thing.joints[number]
        moves = np.isin(self._pairs, self._thing.parts_on(number))
        pairs = self._pairs[moves[:, 0] != moves[:, 1]]
        if self._first(joints[None], pairs) is not None:  # or the part could never come free
            return joint.lower, joint.upper
        lower, upper = (self._way(joints, number, end, pairs) for end in (joint.lower, joint.upper))
        return lower, upper

    def _way(self, joints: Array, number: int, end: float, pairs: Array) -> float:
        start = joints[number]
        for steps in _STEPS:
            values = np.linspace(start, end, steps + 1)
            states = np.tile(joints, (steps, 1))
            states[:, number] = values[1:]
            if (first := self._first(states, pairs)) is None:
                return end
            start, end = values[first : first + 2]
        return float(start)

    def _first(self, states: Array, pairs: Array) -> int | None:
        """Return the first of some states, (N, J), in which one of the pairs (K, 2) collides."""
        if len(pairs):
            poses = self._thing.poses(states)
            for state, pair in np.argwhere(self._near(poses, pairs)).tolist():
                if self._overlap(poses[state], *pairs[pair]):
                    return int(state)
        return None

    def _near(self, poses: Array, pairs: Array) -> Array:
        """Return, (N, K) bool, where the boxes around two parts meet, seen from both of them."""
        meet = np.ones((len(poses), len(pairs)), bool)
        turns = poses[..., :3, :3]
        shifts = poses[..., None, :3, 3]
        for one, other in (pairs.T, pairs.T[::-1]):
            placed = self._boxes[one] @ turns[:, one].mT + shifts[:, one]
            local = (placed - shifts[:, other]) @ turns[:, other]
            # The corners 1, 2 and 4 lie along a box's edges from the corner 0.
            edges = self._boxes[other][:, [1, 2, 4]] - self._boxes[other][:, :1]
            along = (local - self._boxes[other][:, :1]) @ edges.mT
            inside = (along.max(axis=2) > 0) & (along.min(axis=2) < (edges**2).sum(axis=2))
            meet &= inside.all(axis=2)
        return meet

    def _overlap(self, poses: Array, one: int, other: int) -> bool:
        turn = poses[other, :3, :3].T @ poses[one, :3, :3]
        shift = (poses[one, :3, 3] - poses[other, :3, 3]) @ poses[other, :3, :3]
        moved = (self._corners[one].reshape(-1, 3) @ turn.T + shift).reshape(-1, 3, 3)
        return overlap(moved, self._corners[other])


def _largest(corners: Array) -> Array:
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    return np.asarray(corners[np.argsort(-areas, kind="stable")[:_MOST_TRIANGLES]], float)


def _box_around(points: Array) -> Array:
    """Return the corners, (8, 3), of an upright box that is turned to fit points (N, 3)."""
    angles = np.radians(np.arange(0, 90, 3))
    cos, sin = np.cos(angles), np.sin(angles)
    x, y, _ = points.T[..., None]
    best = (np.ptp(x * cos + y * sin, axis=0) * np.ptp(y * cos - x * sin, axis=0)).argmin()
    axes = np.array([(cos[best], sin[best], 0), (-sin[best], cos[best], 0), (0, 0, 1)])
    along = points @ axes.T
    spans = zip(along.min(axis=0) - 1e-4, along.max(axis=0) + 1e-4, strict=True)
    return np.asarray(list(product(*spans)) @ axes)
