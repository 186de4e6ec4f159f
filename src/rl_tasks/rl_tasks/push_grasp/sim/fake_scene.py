"""The blocks under `drivers:=sim`."""

import numpy as np

from rl_core.contracts.data import Arrays
from rl_core.sim.fake_drivers.arm_scene import ReportsHeldWidth
from rl_tasks.arms.fake_scene import FakeWorldScene
from rl_tasks.push_grasp.sim.world import PushGraspWorld


class FakePushGraspScene(FakeWorldScene[PushGraspWorld], ReportsHeldWidth):
    """The simulator's blocks, for a fake arm. It needs a chore before anything else."""

    def held_width(self, arm: str) -> float:
        gripper = self._world.robot.gripper
        return gripper.gap if gripper.holding else 0.0

    def truth(self) -> Arrays:
        """Return how many blocks have reached the bin, and whether all the wanted ones have."""
        world = self._world
        return {"lifted": np.array(len(world.robot.lifted)), "complete": np.array(world.complete)}
