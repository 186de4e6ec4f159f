"""The grasps and pushes that a rig's arm must be able to make, all over the workspace."""

from functools import partial
from itertools import product

import numpy as np

from rl_core.contracts.data import Action, Array
from rl_core.control.moves import Move, Robot, ToolPose, parked
from rl_core.control.workcell import DryRun
from rl_core.geometry.kinematics import UP, within_reach
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, perform, refusal

_EDGE_PLACES = 25  # along each side of the map, among which the farthest are tried
_PLACES = 5  # along each side of the workspace


def try_moves(robot: DryRun, config: PushGraspConfig) -> None:
    """Visit the bin, grasp and push at the edges of what the rules allow, and then at random."""
    robot.attempt("the way to the bin", partial(_visit_bin, config=config), needed=True)
    grid = config.perception.grid
    rng = np.random.default_rng(0)
    cells = np.linspace(0, grid.size - 1, _EDGE_PLACES)
    points = grid.to_world(list(product(cells, repeat=2)))  # (K, 2) metres, world frame
    points = points[within_reach(config.arm, points)]
    for heading in np.arange(8) * np.pi / 4:
        point = points[(points @ (np.cos(heading), np.sin(heading))).argmax()]
        _attempt(robot, config, _grasps(config, point, rng.uniform(0, np.pi)))
        _attempt(robot, config, _pushes(config, point, heading + np.pi))
    for tile in product(range(_PLACES), repeat=2):
        point = config.centre + config.scene.workspace * ((tile + rng.random(2)) / _PLACES - 0.5)
        yaw = rng.uniform(0, 2 * np.pi)
        _attempt(robot, config, _grasps(config, point, yaw), is_place=True)
        if sum(tile) % 2:
            _attempt(robot, config, _pushes(config, point, yaw))


def _visit_bin(robot: Robot, config: PushGraspConfig) -> None:
    settings = config.primitives
    above = np.append(config.centre + settings.bin, settings.travel_height)
    robot.move(Move({config.arm_name: ToolPose(above, -UP)}, settings.travel_speed))
    robot.move(Move(parked(config.rig), settings.travel_speed))


def _grasps(config: PushGraspConfig, point: Array, yaw: float) -> list[Action]:
    position = np.append(point, config.lowest_tips)
    yaws = yaw + np.array([0, np.pi / 2])
    return [Action(GRASP, {"position": position, "yaw": each}) for each in yaws]


def _pushes(config: PushGraspConfig, point: Array, heading: float) -> list[Action]:
    start = np.append(point, config.primitives.push_height)
    headings = heading + np.array([0, np.pi / 4, -np.pi / 4])
    strokes = np.column_stack([np.cos(headings), np.sin(headings), 0 * headings])
    ends = start + config.primitives.push_length * strokes
    return [Action(PUSH, {"start": start, "end": end}) for end in ends]


def _attempt(
    robot: DryRun, config: PushGraspConfig, actions: list[Action], *, is_place: bool = False
) -> None:
    """Attempt any one of some actions at a point: a wrist need not turn every way everywhere."""
    point = next(iter(actions[0].parameters.values()))
    name = f"a {actions[0].primitive} at {point[:2].round(3).tolist()}"
    ways = [partial(perform, config=config, action=a) for a in actions if not refusal(config, a)]
    robot.attempt(name, *ways, place=point if is_place else None)
