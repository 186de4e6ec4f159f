"""Which actions the rig can serve. Policies choose among these, and worlds refuse the rest."""

import numpy as np

from rl_core.contracts.data import WORLD_FRAME, Action, Array
from rl_core.contracts.rig import Rig
from rl_core.geometry.kinematics import within_reach
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS
from rl_tasks.cloth.primitives import aim, parked

GRASP_HEIGHTS = (0.005, 0.2)  # metres above the table

_TOLERANCE = 1e-6


def can_grasp(rig: Rig, pairs: Array) -> Array:
    """Return which pairs (K, 2, 2 or 3) of left and right points the grippers can take, (K,)."""
    points = pairs[..., :2]
    valid = np.linalg.norm(points[:, 1] - points[:, 0], axis=1) >= rig.min_gripper_distance
    valid &= points[:, 0, 0] <= points[:, 1, 0]
    for side, name in enumerate(GRIPPER_ARMS):
        valid &= within_reach(rig.arms[name], points[:, side])
    return np.asarray(valid)


def aim_of(config: ClothConfig, action: Action) -> tuple[float, float]:
    """Return the offset and yaw of a blow: the inverse of `primitives.aim`."""
    nozzle = parked(config)[BLOWER]
    heading = complex(*action.parameters["direction"][:2]) / complex(*nozzle.direction[:2])
    return float(action.parameters["position"][0] - nozzle.position[0]), float(np.angle(heading))


def refusal(config: ClothConfig, action: Action, moves: int) -> str | None:
    """Return why `action` cannot follow `moves` primitives of a round, or None if it can."""
    if action.frame != WORLD_FRAME:
        return f"its frame is {action.frame!r}, not {WORLD_FRAME!r}"
    if action.primitive == "lift":
        pair = np.stack([action.parameters[arm] for arm in GRIPPER_ARMS])
        if moves > 0:
            return "the last round has not ended with `place`"
        if not can_grasp(config.rig, pair[None])[0]:
            return "the points are out of reach, crossed or too near each other"
        if (pair[:, 2] != pair[:, 2].clip(*GRASP_HEIGHTS)).any():
            return f"grasps must be {GRASP_HEIGHTS[0]} to {GRASP_HEIGHTS[1]} m above the table"
    elif action.primitive != "place" and moves == 0:
        return "the round has not started with `lift`"
    elif action.primitive == "blow":
        limits = np.array([config.primitives.blow_offset, config.primitives.blow_yaw])
        nearest = aim(config, *np.clip(aim_of(config, action), -limits, limits)).parameters
        if any(np.abs(action.parameters[n] - nearest[n]).max() > _TOLERANCE for n in nearest):
            return "the nozzle may only move by `blow_offset` and turn by `blow_yaw`"
    return None
