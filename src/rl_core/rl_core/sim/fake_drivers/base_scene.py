"""What surrounds a fake mobile base, under `drivers:=sim`."""

from typing import Protocol

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Vector3
from rl_core.geometry.planar import placed_in


class FakeBaseScene(Protocol):
    """The place that a fake base drives in. Poses are (x, y, heading) in the map's frame."""

    @property
    def pose(self) -> Array:
        """Where the base truly is."""

    def lay(self, key: EpisodeKey) -> Array:
        """Put the base at an episode's start, and return its goal, (2,)."""

    def aim(self, goal: Array) -> None:
        """Score the episode by this goal; raise `InputError` if it is unreachable."""

    def move(self, turn: float, forward: float) -> float:
        """Turn, drive until something is in the way, and return the metres driven."""

    def photograph(self, mount: Vector3, intrinsics: Array) -> tuple[Array, Array]:
        """Return a level camera's (H, W, 3) uint8 RGB and (H, W) float32 metres.

        The principal point of `intrinsics` is the picture's middle, and so gives its size.
        """

    def truth(self) -> Arrays:
        """Return what only a simulator knows."""


class EmptyBaseScene(FakeBaseScene):
    """A `FakeBaseScene` with nothing in it."""

    pose: Array = np.zeros(3)

    def lay(self, key: EpisodeKey) -> Array:
        return np.zeros(2)

    def aim(self, goal: Array) -> None:
        """There is nothing to score."""

    def move(self, turn: float, forward: float) -> float:
        self.pose = placed_in(placed_in(self.pose, (0, 0, turn)), (forward, 0, 0))
        return forward

    def photograph(self, mount: Vector3, intrinsics: Array) -> tuple[Array, Array]:
        """Return a grey picture, with depth below the horizon."""
        columns, rows = np.rint(2 * intrinsics[:2, 2] + 1).astype(int)
        falls = (np.arange(rows) - intrinsics[1, 2]) / intrinsics[1, 1]
        depths = np.where(falls > 0, mount[2] / np.maximum(falls, 1e-3), np.inf)
        depth = np.repeat(depths[:, None], columns, axis=1).astype(np.float32)
        return np.full((rows, columns, 3), 128, np.uint8), depth

    def truth(self) -> Arrays:
        return {}
