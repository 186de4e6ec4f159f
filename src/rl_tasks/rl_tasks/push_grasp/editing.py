"""The points by which an operator sees and moves a grasp or a push."""

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays
from rl_core.contracts.handles import Handle, Handles
from rl_tasks.push_grasp.agent.candidates import action_at
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH
from rl_tasks.push_grasp.scaling import enlarged, full_size, resized


def _along(yaw: float | Array) -> Array:
    return np.array([np.cos(yaw), np.sin(yaw), 0])


def handles(config: PushGraspConfig, action: Action) -> Handles:
    """Return a grasp's middle between its fingers, or a push's ends. The outer ones turn it."""
    given = action.parameters
    if action.primitive == PUSH:
        ends = Handle("start", given["start"]), Handle("end", given["end"], "drag")
        return Handles(ends, is_arrow=True)
    if action.primitive != GRASP:
        return Handles()
    middle = given["position"]
    half = _along(given["yaw"]) * config.fingers.opening / 2
    first = Handle("first finger", middle - half, "drag")
    second = Handle("second finger", middle + half, "drag")
    return Handles([first, Handle("grasp", middle), second])


def move_handle(
    config: PushGraspConfig, seen: Arrays, action: Action, name: str, point: Array
) -> Action:
    """Shift or turn an action. A push keeps its length, and a grasp's height follows the map."""
    given = action.parameters
    if action.primitive == PUSH:
        start = given["start"]
        stroke = given["end"] - start
        if name == "start":
            start = np.append(point[:2], start[2])
        else:
            x, y, _ = point - start
            stroke = np.linalg.norm(stroke) * _along(np.arctan2(y, x))
        return Action(PUSH, {"start": start, "end": start + stroke})
    if name != "grasp":
        x, y, _ = point - given["position"]
        return Action(GRASP, {**given, "yaw": np.array(np.arctan2(y, x) % np.pi)})
    large = full_size(config)
    planes = make_planes(large, enlarged(seen, config.scale), np.zeros_like(seen["mask"]))
    pose = np.append(point[:2] / config.scale, given["yaw"])
    return resized(action_at(large, planes, GRASP, pose), config.scale)
