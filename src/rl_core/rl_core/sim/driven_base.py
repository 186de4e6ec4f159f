"""What surrounds a mobile base when a simulator stands in for its drivers."""

from typing import Protocol

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Vector3


class DrivenBuilding(Protocol):
    """Poses are (x, y, heading) in the map's frame."""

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
        """Return a level camera's (H, W, 3) uint8 RGB and (H, W) float32 metres."""

    def truth(self) -> Arrays:
        """Return what only a simulator knows."""
