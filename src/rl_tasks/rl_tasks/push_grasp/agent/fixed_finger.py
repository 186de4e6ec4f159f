"""Shifts a grasp for a gripper with one moving finger, which would shove an object along."""

from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Action, Array
from rl_tasks.push_grasp.agent.candidates import action_at, pose_of
from rl_tasks.push_grasp.agent.views import HEIGHT, PIXEL, RADIUS, turned
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, fingers_line, refusal

_SPARE = 0.005  # metres that stay between each finger and what it comes down beside


def aimed_at(config: PushGraspConfig, planes: Array, primitive: str, pose: Array) -> Action:
    """Return the push that starts at (x, y, yaw), or this gripper's grasp of what lies there."""
    action = action_at(config, planes, primitive, pose)
    if primitive == GRASP and config.fingers.one_sided:
        return beside_fixed_finger(config, planes, action)
    return action


def aim_of(config: PushGraspConfig, planes: Array, action: Action) -> Array:
    """Return the (x, y, yaw) for which `aimed_at` comes nearest to an action."""
    pose = pose_of(action)
    fingers = config.fingers
    if action.primitive != GRASP or not fingers.one_sided:
        return pose

    def miss(aim: Array) -> float:
        made = aimed_at(config, planes, GRASP, aim).parameters["position"]
        return float(np.linalg.norm(made - action.parameters["position"]))

    # A shift ends with one of the fingers `_SPARE` from a pixel, so there are only these.
    half = fingers.opening / 2
    along = PIXEL * np.arange(-RADIUS[PUSH], RADIUS[PUSH] + 1)
    shifts = np.append(along + half, along - half - fingers.thickness) - _SPARE
    line = fingers_line(config, pose[2])
    aims: list[Array] = [pose - shift * line for shift in (0, *shifts[shifts > 0])]
    return min(aims, key=miss)


def beside_fixed_finger(config: PushGraspConfig, planes: Array, grasp: Action) -> Action:
    """Move a grasp along its line until the fixed finger nearly touches, if the other has room."""
    fingers = config.fingers
    position = grasp.parameters["position"]
    x, y, _ = line = fingers_line(config, float(grasp.parameters["yaw"]))
    radius = RADIUS[PUSH]
    picture = turned(planes, config.perception.grid, position[:2], np.arctan2(y, x), radius)
    along = PIXEL * np.arange(-radius, radius + 1)
    in_path = picture[np.abs(along) < fingers.width / 2 + PIXEL, :, HEIGHT] > 1000 * position[2]
    solid = along[in_path.any(axis=0)]
    half = fingers.opening / 2
    behind = solid[solid > -half].min(initial=0) + half
    ahead = solid[solid > half].min(initial=np.inf) - half - fingers.thickness
    shift = max(min(behind, ahead) - _SPARE, 0.0)
    shifted = replace(grasp, parameters={**grasp.parameters, "position": position + shift * line})
    return grasp if refusal(config, shifted) else shifted
