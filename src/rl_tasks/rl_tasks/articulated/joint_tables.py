"""The simulator's account of joints, which it stores in a training episode's truth for labels."""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.pictures import unit

LABEL_STRIDE = 2  # pixels of the picture in one of the maps `parts` and `seals`
_STRAIGHT = 50.0  # metres; the radius that a slide is taken to have


def joint_row(pivot: Array, axis: Array, slides: bool, ways: Array) -> Array:
    """Return (10,). `ways` lead from the joint's value to its two stops, and to the reference."""
    return np.array([*pivot, *axis, slides, *ways], np.float32)


@dataclass(frozen=True)
class Paths:
    """The circles on which N points move with their joints. Metres, world frame."""

    ahead: Array  # (N, 3) the unit tangent, or 0 for a point that is fixed
    inward: Array  # (N, 3) from the point to the middle of its circle
    ways: Array  # (N, 3) along the path: to the stop behind, to the one ahead, and to the reference

    def packed(self) -> Array:
        """Return them as one array, (N, 3, 3). `Paths(*packed.swapaxes(0, 1))` inverts it."""
        return np.stack([self.ahead, self.inward, self.ways], axis=1).astype(np.float32)

    def chords(self, arcs: Array) -> Array:
        """Return how the points move, (N, 3), when they go by `arcs`, (N,) metres."""
        radii = np.linalg.norm(self.inward, axis=1, keepdims=True)
        angles = arcs[:, None] / radii.clip(1e-6)
        return np.asarray(radii * np.sin(angles) * self.ahead + (1 - np.cos(angles)) * self.inward)

    @classmethod
    def of(cls, rows: Array, points: Array) -> "Paths":
        """Return the paths of points (N, 3) on joints (N, 10)."""
        pivots, axes, slides, ways = np.split(rows, [3, 6, 7], axis=1)
        turning = np.cross(axes, points - pivots)
        across = unit(np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)]))
        return cls(
            np.where(slides, axes, unit(turning)),
            np.where(slides, _STRAIGHT * across, np.cross(axes, turning)),
            ways * np.where(slides, 1, np.linalg.norm(turning, axis=1, keepdims=True)),
        )
