"""A robot that only notes where its tools would go, to show moves before they are made."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.move_planner import ARRIVED, MovePlanner, apart
from rl_core.control.moves import ForceSensingRobot, Move, Robot, ToolPose, parked, progress
from rl_core.control.trajectories import Trajectory, UnsafeCommand
from rl_core.control.virtual_robot import VirtualRobot


class PreviewRobot(VirtualRobot, ForceSensingRobot):
    """Collects the tools' `paths`. Its grasps all hold, and its guarded moves run to their end."""

    def __init__(
        self,
        robot: Robot,
        planner: MovePlanner,
        joints: Mapping[str, Array],
        *,
        fails: bool = False,
    ) -> None:
        """Start as `robot` is now, with each arm's measured `joints` (J,).

        One that `fails` shows the other case: grasps miss, and tools are held back at once.
        """
        super().__init__({arm: robot.pose(arm) for arm in joints}, grips=not fails)
        self.could_fail = False  # whether that other case may differ
        self._planner = planner
        self._joints = dict(joints)  # without the arms that have moved since
        self._holding = {arm: robot.holding(arm) for arm in joints}
        self.paths: dict[str, list[Array]] = {arm: [self._poses[arm].position] for arm in joints}
        self.moves = False  # whether any arm would
        self._start = dict(joints)
        self._legs: list[tuple[dict[str, ToolPose], Move] | Trajectory] = []

    def allows(self, move: Move) -> bool:
        """Answer as the robot will, so that the path that is shown is the one that is taken."""
        try:
            for arm in self._poses.keys() - self._joints.keys():
                self._joints[arm] = self._planner.planner.joints(arm, self._poses[arm])
            self._planner.line(self._joints, move)
        except UnsafeCommand:
            return False
        return True

    def move(self, move: Move) -> None:
        """Note the targets."""
        if move.max_tension is not None:
            self.could_fail = True
            if not self._grips:
                return
        self._legs.append((dict(self._poses), move))
        for arm, target in move.targets.items():
            self.moves |= not apart(target, self._poses[arm]) < ARRIVED
            self._poses[arm] = target
            self._joints.pop(arm, None)
            self.paths[arm].append(target.position)

    def go_home(self) -> None:
        """Note the path to `park`, which is a curve if an arm must turn onto its branch."""
        try:
            turn = self._planner.turn_onto_branch(self._joints)
        except UnsafeCommand:
            return  # the robot would refuse too, unless somebody guides the arms nearer meanwhile
        if turn:
            self.moves = True
            self._legs.append(turn)
            for arm, positions in turn.positions.items():
                tips, _ = self._planner.planner.kinematics[arm].tool(positions)
                self.paths[arm] += list(tips)
                self._poses[arm] = self._planner.planner.pose(arm, positions[-1])
        self.move(Move(parked(self._planner.rig), self._planner.rig.max_speed))

    def joint_path(self, period: float) -> Array:
        """Return the joints (T, arms, J) along the moves, each `period` seconds; arms by name.

        It is for drawing. It leaves out waits, and the slowing that the joints' limits may need.
        """
        rig = self._planner.rig
        rows = [self._start]
        for leg in self._legs:
            if isinstance(leg, Trajectory):
                times = np.append(np.arange(0, leg.times[-1], period), leg.times[-1])
                paths = {arm: spline(times) for arm, spline in leg.splines.items()}
            else:
                starts, move = leg
                paced = replace(move, speed=min(move.speed, rig.max_speed))
                if not len(done := progress(starts, paced, rig.max_acceleration, period)):
                    continue
                paths = {}
                for arm, target in move.targets.items():
                    at = starts[arm].toward(target, done[:, None])
                    solve = self._planner.planner.kinematics[arm].solve
                    paths[arm] = solve(at.position, at.direction, rows[-1][arm], at.roll)
            for joints in zip(*paths.values(), strict=True):
                rows.append(rows[-1] | dict(zip(paths, joints, strict=True)))
        return np.array([[row[arm] for arm in sorted(row)] for row in rows])

    def holding(self, arm: str) -> bool:
        self.could_fail = True
        return super().holding(arm)
