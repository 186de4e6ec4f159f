"""A simulated world under `drivers:=sim`: its tools go wherever the fake arms really take them."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from rl_core.contracts.data import Array, EpisodeKey
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene
from rl_core.sim.rendering.camera import CameraConditions
from rl_core.sim.snapshot import Snapshot
from rl_tasks.arms.world import ArmWorld

WorldT = TypeVar("WorldT", bound=ArmWorld)


class FakeWorldScene(EmptyArmScene, Generic[WorldT]):
    """A `FakeArmScene` with a world's scenes and physics. A task adds its chores and `truth`."""

    def __init__(self, world: WorldT) -> None:
        self._world = world
        self._has_begun = False  # before the first chore, the world has no scene
        self._is_bare = True  # nothing lies on the table

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Lay out the episode's scene."""
        self._world.reset(key)
        self._has_begun = True
        self._is_bare = False

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        if not self._is_bare:
            self._world.robot.follow(tools)

    def switch(self, arm: str, on: bool) -> bool:
        if self._is_bare:
            return False
        self._world.robot.switch_tools((arm,), on)
        return self._world.robot.holding(arm)

    def force(self, arm: str) -> Array:
        return np.zeros(3) if self._is_bare else self._world.robot.force(arm)

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        if not self._has_begun:
            return super().sight(camera)
        surfaces = [] if self._is_bare else self._world.surfaces()
        return self._world.appearance.cameras[camera], surfaces

    def snapshot(self) -> Snapshot:
        """Return what lies on the table. The fake drivers tell where the arms are."""
        things = [] if self._is_bare else self._world.surfaces()
        return Snapshot({}, {}, things)

    def watch(self, spectator: Spectator | None) -> None:
        self._world.watch(spectator)
