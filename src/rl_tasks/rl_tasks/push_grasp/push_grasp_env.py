"""Pushing and grasping for other learners: `gymnasium.make("rl_tasks:PushGrasp-v0")`."""

import numpy as np
from numpy.typing import ArrayLike

from rl_core.contracts.data import Action, Array, Arrays, Transition
from rl_tasks.arms.env import STOP_BAND, ArmEnv, Observation, map_pictures
from rl_tasks.push_grasp.agent.candidates import action_at, pose_of
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP


class PushGraspEnv(ArmEnv):
    """`PushGrasp-v0`: clear a table of blocks, or retrieve one from among them.

    An action is (4,): the primitive, x and y across the map, and the yaw in half turns. Each block
    that reaches the bin earns 1 or, in the mode `retrieve`, only the target does.
    """

    config: PushGraspConfig
    _task_name = "push_grasp"
    _action_size = 4
    _idle = Action(STOP)

    def _observation_shapes(self) -> tuple[dict[str, tuple[int, int, int]], int]:
        side = self.config.perception.grid.size
        return {"color": (side, side, 3), "height": (side, side, 1)}, 3

    def _observe(self, seen: Arrays) -> tuple[Observation, ArrayLike]:
        return map_pictures(seen), [seen["retrieving"], seen["carried"], seen["area"]]

    @property
    def _pose_limits(self) -> Array:
        grid = self.config.perception.grid
        half = grid.cell * grid.size / 2
        return np.array([half, half, np.pi])

    def _decode(self, numbers: Array) -> Action:
        if abs(numbers[0]) < STOP_BAND:
            return Action(STOP)
        seen = self.perceived
        pose = np.append(self.config.centre, 0) + numbers[1:] * self._pose_limits
        planes = make_planes(self.config, seen, np.zeros_like(seen["mask"]))
        return action_at(self.config, planes, GRASP if numbers[0] > 0 else PUSH, pose)

    def _encode(self, action: Action) -> ArrayLike:
        if action.primitive == STOP:
            return np.zeros(self._action_size)
        x, y, yaw = (pose_of(action) - np.append(self.config.centre, 0)) / self._pose_limits
        return [1 if action.primitive == GRASP else -1, x, y, (yaw + 1) % 2 - 1]

    def _reward(self, step: Transition) -> float:
        counted = "complete" if step.observation["retrieving"] else "lifted"
        return float(step.next_truth[counted]) - float(step.truth[counted])
