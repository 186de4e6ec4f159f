"""The blocks under `drivers:=sim`: the gripper goes wherever the simulated arm really takes it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.rendering.camera import CameraConditions
from rl_tasks.push_grasp.sim.world import PushGraspWorld


class FakePushGraspScene:
    """A `FakeArmScene` with the scenes of `world`. It needs a chore before anything else."""

    def __init__(self, world: PushGraspWorld) -> None:
        self._world = world

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Lay out the episode's blocks."""
        self._world.reset(key)

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """Take a step for each of the gripper's poses."""
        (path,) = tools.values()
        self._world.cell.follow(path)

    def switch(self, arm: str, on: bool) -> bool:
        """Close or open the fingers, and return whether they hold something."""
        self._world.cell.switch_tools((arm,), on)
        return self._world.cell.gripper.holding

    def held_width(self, arm: str) -> float:
        """Return the metres between closed fingers; 0 once they hold nothing."""
        gripper = self._world.cell.gripper
        return gripper.gap if gripper.holding else 0.0

    def force(self, arm: str) -> Array:
        """Return what the blocks press on the gripper with."""
        return self._world.cell.gripper.force()

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        """Return the episode's table and light, and the blocks."""
        return self._world.scene.cameras[camera], self._world.cell.pile.surfaces()

    def truth(self) -> Arrays:
        """Return how many blocks have reached the bin, and whether all the wanted ones have."""
        world = self._world
        return {"lifted": np.array(len(world.cell.lifted)), "complete": np.array(world.complete)}

    def watch(self, spectator: Spectator | None) -> None:
        """Film the steps for `spectator`, or stop filming."""
        self._world.watch(spectator)
