"""What `planner` and `depth` share: a map that grows with each scan, and a plan on it."""

import math
from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.errors import InputError
from rl_tasks.navigation.actions import NAMES
from rl_tasks.navigation.agent.obstacle_map import add_bump, blank_map, points_of, with_scan
from rl_tasks.navigation.agent.path_costs import WORST, free_runs, heading_costs
from rl_tasks.navigation.agent.senses import DISCOUNT, LAST_CHOICE, fresh_floor, worn_places
from rl_tasks.navigation.config import NavigationConfig, RobotConfig
from rl_tasks.navigation.scan import BINS, CLEAR

MAP = "map"  # in a decision's state
_TURN_COST = 0.04  # metres of path that a radian of turning is worth
_REVERSAL_COST = 0.1  # metres, for turning back, so that noise does not make the base dither
_RUN = 4.0  # metres up to which a network is told how far the base can drive
_SQUARE = 0.3  # metres of path that a square of fresh floor is worth, where there is no goal
_ROOM = 0.02  # likewise for a metre of free run, which decides where all floor is trodden
_CHOSEN = 3 * np.eye(len(NAMES))


@dataclass(frozen=True)
class Plan:
    """The way on from one observation."""

    costs: Array  # (K,) metres that a step on each heading would waste
    choice: int  # that leads toward the best of them


def _turns_of(robot: RobotConfig) -> Array:
    """Return the radians to the left, (K,), of each heading that the base can turn to."""
    count = int(math.pi / robot.turn + 1e-6)
    return robot.turn * np.arange(-count, count + 1)


def surroundings_size(robot: RobotConfig) -> int:
    """Return the length of `Mapper.surroundings`."""
    return BINS + 2 * len(_turns_of(robot)) + len(NAMES)


class Mapper:
    """Keeps a policy's map, and plans on it."""

    def __init__(self, config: NavigationConfig) -> None:
        if not config.scan:
            raise InputError(f"The policy {config.policy} needs the scan. Set scan=true.")
        self._robot = config.robot
        self._has_goal = config.mode == "pointnav"
        self._turns = _turns_of(config.robot)
        self._efforts = [  # of each turn, by the last choice
            _TURN_COST * np.abs(self._turns) + _REVERSAL_COST * (last * self._turns < 0)
            for last in (0, 1, -1)
        ]

    def updated(self, state: Arrays, observation: Arrays, bumped: bool) -> Array:
        """Return the map of `state` with an observation, which may follow a bump."""
        pose = observation["odometry"]
        obstacles = with_scan(state[MAP] if state else blank_map(), observation["scan"], pose)
        if bumped:
            add_bump(obstacles, pose, self._robot.radius)
        return obstacles

    def plan(self, points: Array, observation: Arrays, trail: Array) -> Plan:
        """Plan a path to the goal around a map's `points`."""
        robot = self._robot
        pose, goal = observation["odometry"], observation["goal"]
        worn = worn_places(trail)
        costs = heading_costs(points, worn, pose, goal, self._turns, robot.radius, robot.step)
        return self._cheapest(costs, trail)

    def _roam(self, runs: Array, pose: Array, trail: Array) -> Plan:
        """Head for floor that is new, given the free run on each heading."""
        robot = self._robot
        gains = _SQUARE * fresh_floor(trail, pose, self._turns, runs, robot.step) + _ROOM * runs
        gains *= DISCOUNT ** np.abs(self._turns / robot.turn)
        return self._cheapest(np.where(runs < robot.step / 2, WORST, gains.max() - gains), trail)

    def _cheapest(self, costs: Array, trail: Array) -> Plan:
        best = (costs + self._efforts[max(int(trail[LAST_CHOICE]), 0)]).argmin()
        return Plan(costs, int(np.sign(self._turns[best])) % len(NAMES))

    def surroundings(self, obstacles: Array, observation: Arrays, trail: Array) -> Array:
        """Return a network's input, (`surroundings_size`,) float32, from a scan and a map.

        It tells how near things are in the scan, how far the base can drive on each heading, and
        the `Plan`.
        """
        points = points_of(obstacles)
        pose = observation["odometry"]
        clear = observation["scan"][CLEAR]
        runs = free_runs(points, pose, self._turns, self._robot.radius, _RUN)
        if self._has_goal:
            plan = self.plan(points, observation, trail)
        else:
            plan = self._roam(runs, pose, trail)
        parts = [
            np.exp(-clear / 2) * (clear > 0),
            2 * np.exp(-2 * runs) - runs / _RUN,
            2 * np.exp(-plan.costs / 0.1) - plan.costs / WORST,
            _CHOSEN[plan.choice],
        ]
        return np.concatenate(parts, dtype=np.float32)
