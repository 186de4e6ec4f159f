"""The object under `drivers:=sim`: the cup goes wherever the simulated arm really takes it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import VisualMesh
from rl_core.sim.rendering.camera import CameraConditions
from rl_tasks.articulated.real_world import MOVE, REMOVE
from rl_tasks.articulated.sim.world import ArticulatedWorld


class FakeArticulatedScene:
    """A `FakeArmScene` with the scenes of `world`. It needs a chore before anything else."""

    def __init__(self, world: ArticulatedWorld) -> None:
        self._world = world
        self._is_removed = False
        world.make_solid()

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Set the episode's object up in its reference state, move it from there, or remove it."""
        world = self._world
        self._is_removed = chore == REMOVE
        if self._is_removed:
            world.cell.lay(world.scene.thing)  # so that the cup presses on nothing
            return
        if chore != MOVE:
            world.reset(key)
        world.cell.mechanism.put(world.start if chore == MOVE else world.scene.reference)

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """Take a step for each of the cup's poses."""
        (path,) = tools.values()
        if not self._is_removed:
            self._world.cell.follow(path)

    def switch(self, arm: str, on: bool) -> bool:
        """Start or stop the suction, and return whether it holds."""
        self._world.cell.switch_tools((arm,), on)
        return self._world.cell.holding(arm)

    def force(self, arm: str) -> Array:
        """Return what the cup's spring pulls the tool with."""
        return self._world.cell.force(arm)

    def sight(self, camera: str) -> tuple[CameraConditions, Sequence[VisualMesh]]:
        """Return the episode's table and light, and the object."""
        parts = [] if self._is_removed else self._world.cell.mechanism.surfaces()
        return self._world.scene.cameras[camera], parts

    def truth(self) -> Arrays:
        """Return the share of the joint error that is left, and the object's category."""
        world = self._world
        first, left = map(world.joint_error, (world.start, world.cell.mechanism.joints))
        error = np.array(left / (first or 1), np.float32)
        return {"error": error, "category": np.array(world.category, np.int32)}

    def watch(self, spectator: Spectator | None) -> None:
        """Film the steps for `spectator`, or stop filming."""
        self._world.watch(spectator)
