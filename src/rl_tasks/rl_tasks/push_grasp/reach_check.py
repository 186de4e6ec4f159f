"""The grasps and pushes that a rig's arm must be able to make, all over the workspace."""

from itertools import product

import numpy as np

from rl_core.contracts.data import Action
from rl_core.control.moves import Robot
from rl_core.geometry.kinematics import within_reach
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, perform, refusal

_PLACES = 25  # along each side of the map
_YAWS = np.radians([0, 45, 90, 135])


def try_moves(robot: Robot, config: PushGraspConfig) -> None:
    """Grasp at, and push inward from, the farthest points of the map that the rules allow."""
    grid = config.perception.grid
    settings = config.primitives
    cells = np.linspace(0, grid.size - 1, _PLACES)
    points = grid.to_world(list(product(cells, repeat=2)))  # (K, 2) metres, world frame
    points = points[within_reach(config.arm, points)]
    for heading in np.arange(8) * np.pi / 4:
        outward = np.array([np.cos(heading), np.sin(heading)])
        point = points[(points @ outward).argmax()]
        position = np.append(point, settings.lowest_grasp)
        actions = [Action(GRASP, {"position": position, "yaw": yaw}) for yaw in _YAWS]
        start = np.append(point, settings.push_height)
        end = start - settings.push_length * np.append(outward, 0)
        actions.append(Action(PUSH, {"start": start, "end": end}))
        for action in actions:
            if refusal(config, action) is None:
                perform(robot, config, action)
