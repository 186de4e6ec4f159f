"""The articulated object under `drivers:=sim`."""

import numpy as np

from rl_core.contracts.data import Arrays, EpisodeKey
from rl_tasks.arms.fake_scene import FakeWorldScene
from rl_tasks.articulated.real_world import MOVE, REMOVE
from rl_tasks.articulated.sim.world import ArticulatedWorld


class FakeArticulatedScene(FakeWorldScene[ArticulatedWorld]):
    """The simulator's objects, for a fake arm. It needs a chore before anything else."""

    def do_chore(self, chore: str, key: EpisodeKey) -> None:
        """Set the episode's object up in its reference state, move it from there, or remove it."""
        world = self._world
        self._is_bare = chore == REMOVE
        if chore == REMOVE:
            world.robot.lay(world.scene)  # so that the cup presses on nothing
        elif chore == MOVE:
            world.robot.mechanism.put(world.start)
        else:
            super().do_chore(chore, key)
            world.robot.mechanism.put(world.scene.reference)

    def truth(self) -> Arrays:
        """Return the share of the joint error that is left, and the object's category."""
        world = self._world
        first, left = map(world.joint_error, (world.start, world.robot.mechanism.joints))
        error = np.array(left / (first or 1), np.float32)
        return {"error": error, "category": np.array(world.category, np.int32)}
