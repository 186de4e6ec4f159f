"""What lies on the table in front of fake arms, under `drivers:=sim`."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.rendering.camera import CameraConditions

PERIOD = 0.01  # seconds that one step lasts


class FakeArmScene(Protocol):
    """The things that fake arms move and fake cameras see. `HasFakeArmScene` makes one."""

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Do what `Workcell.ask` asks of a person."""

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """Move the scene with the tools: one step of `PERIOD` for each of their poses, (T, 3)."""

    def switch(self, arm: str, on: bool) -> bool:
        """Close or open a gripper, or start or stop a tool. Return whether it holds something."""

    def force(self, arm: str) -> Array:
        """Return the force on a tool, (3,) newtons, world frame."""

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        """Return a camera's table and light, and what lies there apart from the arms."""

    def truth(self) -> Arrays:
        """Return what only a simulator knows, to check the workcell's own measurements by."""

    def watch(self, spectator: Spectator | None) -> None:
        """Give `spectator` a picture of the steps from now on, or with None, stop."""


@runtime_checkable
class ReportsHeldWidth(Protocol):
    """A `FakeArmScene` whose things keep the fingers farther apart than cloth does."""

    def held_width(self, arm: str) -> float:
        """Return the metres between closed fingers; 0 once they hold nothing."""


class EmptyArmScene(FakeArmScene):
    """A `FakeArmScene` with nothing in it."""

    _CONDITIONS = CameraConditions(np.array([[[150, 135, 115]]]))

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """There is nothing to arrange."""

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """There is nothing to move."""

    def switch(self, arm: str, on: bool) -> bool:
        return False

    def force(self, arm: str) -> Array:
        return np.zeros(3)

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        """Return a plain table."""
        return self._CONDITIONS, ()

    def truth(self) -> Arrays:
        return {}

    def watch(self, spectator: Spectator | None) -> None:
        """There is nothing to show."""
