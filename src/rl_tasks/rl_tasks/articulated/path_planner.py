"""Finds straight moves that take the tool, and the arm behind it, round the obstacles."""

from collections.abc import Callable
from enum import IntEnum
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from rl_core.contracts.data import Array
from rl_core.control.moves import TURN_RADIUS, ToolPose
from rl_core.control.trajectories import worst_miss
from rl_tasks.articulated.obstacles import Obstacles
from rl_tasks.articulated.pictures import unit

_WIDE = 0.03  # metres between the arm's balls and the obstacles, for a free move
_TIGHT = 0.008  # and for a guarded one
_SLIP = 0.002  # metres by which a ball that begins too near may come nearer
_STEP = 0.012  # metres between the poses that are checked
_BRANCH_JUMP = 0.3  # radians in one step
_DETOURS = (0.1, 0.25)  # metres from either end of a path to its waypoints
_MOST_LINES = 80  # that one search checks
_STOP_COST = 0.15  # metres that are worth going to save a waypoint


class Clearance(IntEnum):
    """How much room a move has. One with little must end on a force."""

    NONE = 0
    TIGHT = 1
    WIDE = 2


Leg = tuple[ToolPose, Clearance]
_COST_FACTORS = {Clearance.NONE: np.inf, Clearance.TIGHT: 5.0, Clearance.WIDE: 1.0}  # on a length


class PathPlanner:
    """Searches a graph of waypoints. The same obstacles and ends always give the same path."""

    def __init__(self, obstacles: Obstacles, park: ToolPose) -> None:
        self._obstacles = obstacles
        self._park = park
        self._balls = obstacles.balls
        self._kinematics = obstacles.balls.kinematics

    def room(self, start: ToolPose, end: ToolPose, ignored: Array | None = None) -> Clearance:
        """Return the room on a straight move. `ignored`, (B,) bool, are balls that may touch."""
        turn = np.linalg.norm(end.direction - start.direction) + abs(end.roll - start.roll)
        # The wrist swings on a circle about the tip.
        swing = (self._kinematics.arm.tool_length + TURN_RADIUS) * turn
        steps = int((np.linalg.norm(end.position - start.position) + swing) / _STEP) + 2
        poses = start.toward(end, np.linspace(0, 1, steps)[:, None])
        joints = self._kinematics.solve(poses.position, poses.direction, None, poses.roll)
        flips = np.abs(np.diff(joints, axis=0)).max() > _BRANCH_JUMP
        if flips or worst_miss(self._kinematics, joints, poses):
            return Clearance.NONE
        return self.room_along(joints, ignored)

    def room_along(self, joints: Array, ignored: Array | None = None) -> Clearance:
        """Return the room through joints (T, J). An arm that begins too near may still leave."""
        gaps = self._obstacles.gaps(joints)
        gaps = gaps if ignored is None else gaps[:, ~ignored]
        if gaps.min() >= _WIDE:
            return Clearance.WIDE
        least = np.minimum(_TIGHT, gaps[0] - _SLIP)
        return Clearance.TIGHT if (gaps >= least).all() else Clearance.NONE

    def fits(self, poses: list[ToolPose], ignored: Array | None = None) -> Array:
        """Return at which poses, (K,) bool, the arm keeps clear."""
        tips = np.array([pose.position for pose in poses])
        joints = self._kinematics.solve(tips, np.array([pose.direction for pose in poses]))
        reached = np.linalg.norm(self._kinematics.tool(joints)[0] - tips, axis=1) < _SLIP
        gaps = self._obstacles.gaps(joints)
        gaps = gaps if ignored is None else gaps[:, ~ignored]
        return np.asarray(reached & (gaps.min(axis=1) >= _TIGHT))

    def find(
        self, start: ToolPose, goal: ToolPose, may_begin: Callable[[ToolPose], bool]
    ) -> list[Leg] | None:
        """Return the shortest clear path that it finds, whose first leg passes `may_begin`.

        Lines between waypoints are checked only once they lie on the shortest path that is left.
        """
        poses = [start, goal, *self._waypoints(start, goal)]
        places = [[*pose.position, *(TURN_RADIUS * pose.direction)] for pose in poses]
        costs = cdist(places, places) + _STOP_COST
        rooms: dict[tuple[int, int], Clearance] = {}
        while len(rooms) < _MOST_LINES:
            lengths, before = dijkstra(costs, indices=0, return_predecessors=True)
            if np.isinf(lengths[1]):
                break
            path = [1]
            while path[0]:
                path.insert(0, int(before[path[0]]))
            unchecked = [line for line in pairwise(path) if line not in rooms]
            if not unchecked:
                return [(poses[end], rooms[begin, end]) for begin, end in pairwise(path)]
            begin, end = unchecked[0]
            room = self.room(poses[begin], poses[end])
            if room and begin == 0 and not may_begin(poses[end]):
                room = Clearance.NONE
            rooms[begin, end] = room
            costs[begin, end] *= _COST_FACTORS[room]
        return None

    def _waypoints(self, start: ToolPose, goal: ToolPose) -> list[ToolPose]:
        """Leave either end along the tool, upward, or toward the camera, which sees free space."""
        poses = []
        for end in (start, goal):
            to_eye = unit(self._obstacles.picture.eye - end.position)
            to_park = unit((self._park.position - end.position) * (1, 1, 0))
            for heading in (-end.direction, np.array([0, 0, 1]), to_eye, to_park):
                for tip in (end.position + metres * heading for metres in _DETOURS):
                    poses += [ToolPose(tip, each.direction) for each in (start, goal)]
        poses += [
            ToolPose(start.position, goal.direction),
            ToolPose(goal.position, start.direction),
        ]
        poses.append(self._park)
        return [pose for pose, fits in zip(poses, self.fits(poses), strict=True) if fits]
