"""The cloth under `drivers:=sim`: it follows wherever the simulated arms really take the tools."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.cloth.solver import Cloth
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene
from rl_core.sim.rendering.camera import CameraConditions
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import GRIPPER_ARMS
from rl_tasks.cloth.real_world import SPREAD
from rl_tasks.cloth.sim.world import ClothWorld


class FakeClothScene(EmptyArmScene):
    """A `FakeArmScene` with the cloths and heaps of `world`. It is bare until the first chore."""

    def __init__(self, config: ClothConfig, world: ClothWorld) -> None:
        self._config = config
        self._world = world
        self._has_cloth = False

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Bring the episode's cloth, in its heap or spread out."""
        world = self._world
        self._has_cloth = True
        world.reset(key)
        if chore == SPREAD:
            flat = Cloth(world.start.mesh, world.variation.material).vertices
            middle = (flat.min(axis=0) + flat.max(axis=0))[:2] / 2
            flat[:, :2] += self._config.scene.heap_centre - middle
            world.cloth.put(flat)
            world.cell.wait_until_calm(self._config.primitives.settle_seconds)

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """Take a step for each of every tool's poses."""
        if self._has_cloth:
            self._world.follow(tools)

    def switch(self, arm: str, on: bool) -> bool:
        """Switch a tool, and return whether it holds the cloth."""
        if not self._has_cloth:
            return False
        self._world.cell.switch_tools((arm,), on)
        return arm in GRIPPER_ARMS and self._world.cell.holding(arm)

    def force(self, arm: str) -> Array:
        """Return the pull of the cloth toward the other gripper."""
        held = self._has_cloth and all(map(self._world.cell.holding, GRIPPER_ARMS))
        if not (held and arm in GRIPPER_ARMS):
            return np.zeros(3)
        tips = [self._world.cell.pose(name).position for name in (*GRIPPER_ARMS, arm)]
        toward = tips[0] + tips[1] - 2 * tips[2]
        return np.asarray(self._world.cloth.tension() * toward / np.linalg.norm(toward))

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        """Return the episode's table and light, and the cloth."""
        if not self._has_cloth:
            return super().sight(camera)
        return self._world.variation.cameras[camera], [self._world.surface()]

    def truth(self) -> Arrays:
        """Return the true coverage and flat area."""
        return self._world.outcome().truth if self._has_cloth else {}

    def watch(self, spectator: Spectator | None) -> None:
        """Film the steps for `spectator`, or stop filming."""
        self._world.watch(spectator)
