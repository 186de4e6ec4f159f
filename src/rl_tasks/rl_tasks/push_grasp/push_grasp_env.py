"""Pushing and grasping for other learners: `gymnasium.make("rl_tasks:PushGrasp-v0")`."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rl_core.contracts.data import Action, Array, Arrays, Transition
from rl_tasks.arms.env import STOP_BAND, ArmEnv, Observation, map_pictures
from rl_tasks.push_grasp.agent.fixed_finger import aim_of, aimed_at
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.scaling import enlarged, full_size, resized


class PushGraspEnv(ArmEnv):
    """`PushGrasp-v0`: clear a table of blocks, or retrieve one from among them.

    An action is (5,): the primitive, x and y across the map, the yaw in half turns, and a push's
    length. Each block that reaches the bin earns 1 or, in `retrieve`, only the target does.
    """

    config: PushGraspConfig
    _task_name = "push_grasp"
    _action_size = 5
    _idle = Action(STOP)

    def _observation_shapes(self) -> tuple[dict[str, tuple[int, int, int]], int]:
        side = self.config.perception.grid.size
        return {"color": (side, side, 3), "height": (side, side, 1)}, 3

    def _observe(self, seen: Arrays) -> tuple[Observation, ArrayLike]:
        return map_pictures(seen), [seen["retrieving"], seen["carried"], seen["area"]]

    @cached_property
    def _full_size(self) -> PushGraspConfig:
        """Actions are worked out as our policies' are, in the workcell enlarged to `scale` 1."""
        return full_size(self.config)

    @property
    def _pose_limits(self) -> Array:
        grid = self._full_size.perception.grid
        half = grid.cell * grid.size / 2
        return np.array([half, half, np.pi])

    def _planes(self) -> Array:
        seen = enlarged(self.perceived, self.config.scale)
        return make_planes(self._full_size, seen, np.zeros_like(seen["mask"]))

    def _decode(self, numbers: Array) -> Action:
        if abs(numbers[0]) < STOP_BAND:
            return Action(STOP)
        pose = np.append(self._full_size.centre, 0) + numbers[1:4] * self._pose_limits
        if numbers[0] < 0:
            pose = np.append(pose, self._full_size.primitives.push_length * 2 ** numbers[4])
        action = aimed_at(self._full_size, self._planes(), GRASP if numbers[0] > 0 else PUSH, pose)
        return resized(action, self.config.scale)

    def _encode(self, action: Action) -> ArrayLike:
        if action.primitive == STOP:
            return np.zeros(self._action_size)
        pose = aim_of(self._full_size, self._planes(), resized(action, 1 / self.config.scale))
        x, y, yaw = (pose - np.append(self._full_size.centre, 0)) / self._pose_limits
        if action.primitive == GRASP:
            return [1, x, y, (yaw + 1) % 2 - 1, 0]
        length = np.linalg.norm(action.parameters["end"] - action.parameters["start"])
        return [-1, x, y, (yaw + 1) % 2 - 1, np.log2(length / self.config.primitives.push_length)]

    def _reward(self, step: Transition) -> float:
        counted = "complete" if step.observation["retrieving"] else "lifted"
        return float(step.next_truth[counted]) - float(step.truth[counted])
