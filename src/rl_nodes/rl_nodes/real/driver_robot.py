"""A `RealRobot`: moves are planned, pass the safety stage, and are watched while they play."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.rig_file import RigFile
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.tracking import PathWatch, Pull
from rl_core.control.trajectories import Trajectory, Unsafe
from rl_core.runs.safe_planning import safe_planning
from rl_nodes.node import TaskNode
from rl_nodes.real.arm_clients import Controller, Goal
from rl_nodes.real.interlock import Interlock

_ARRIVED = 0.001  # metres, and radians of a tool's direction
_REST_SECONDS, _REST_ANGLE = 0.03, 0.0005  # an arm is at rest if it turns less in this time
_WATCH_SECONDS = 0.02
_PARK_SPEED = 0.15  # m/s


class DriverRobot:
    """Whatever it raises, its caller must halt the interlock."""

    def __init__(self, node: TaskNode, rig: RigFile, interlock: Interlock) -> None:
        self._node, self._rig, self._safety, self._interlock = node, rig, rig.safety, interlock
        self._sensors = interlock.sensors
        self._planner, self._stage = safe_planning(rig)
        self._kinematics = self._planner.kinematics
        self._targets: dict[str, ToolPose] = {}  # of finished moves, so that no error adds up
        self._held = dict.fromkeys(rig.arms, False)
        self._disturbed = True

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool is."""
        measured, target = (
            self._planner.pose(arm, self._sensors[arm].joints),
            self._targets.get(arm),
        )
        return target if target and _apart(target, measured) < 5 * _ARRIVED else measured

    def joints(self) -> Array:
        """Return the measured joints, of `Rig.joints_shape`."""
        return np.array([self._sensors[arm].joints for arm in sorted(self._sensors)])

    def holding(self, arm: str) -> bool:
        """Return whether an arm's gripper has closed on something."""
        return self._held[arm]

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open grippers; start or stop a blower or suction.

        A closed gripper is closed again, which tells whether it still holds.
        """
        again = {arm for arm in arms if on and self._rig.arms[arm].tool == "gripper"}
        if changing := [k for k in arms if k in again or self._interlock.tools_on[k] != on]:
            self._held |= self._interlock.switch(changing, on)
            self._disturbed = True

    def wait(self, seconds: float) -> None:
        """Keep still."""
        end = self._node.seconds() + seconds
        self._interlock.wait("the clock", lambda: self._node.seconds() >= end, seconds + 1)

    def wait_until_calm(self, max_seconds: float) -> None:
        """Nothing measures calm, so wait for all of `max_seconds` if anything has moved."""
        if self._disturbed:
            self.wait(max_seconds)
        self._disturbed = False

    def park(self) -> None:
        """Switch every tool off, and bring the arms to `park`."""
        self.switch_tools(tuple(self._rig.arms), on=False)
        self.go_home()

    def go_home(self) -> None:
        """Bring the arms to `park` from wherever they were left. The tools stay as they are."""
        starts, targets = self.at_rest(), parked(self._rig)
        if not all(self._planner.is_on_branch(arm, starts[arm]) for arm in starts):
            goals = {arm: self._planner.joints(arm, targets[arm]) for arm in starts}
            self._play(self.checked(lambda: self._planner.turn(starts, goals), starts))
        self.move(Move(targets, _PARK_SPEED))

    def move(self, move: Move) -> None:
        """Move until the targets are reached or the guard trips."""
        trajectory = self.plan(move)
        if trajectory and move.is_guarded:
            if self._play_guarded(trajectory, move):
                return  # a tool that stopped just short of its target must not be told as there
        elif trajectory:
            self._play(trajectory)
        self._targets |= move.targets

    def allows(self, move: Move) -> bool:
        """Return whether a move can be planned from here, and passes the safety stage."""
        try:
            self.plan(move)
        except Unsafe:
            return False
        return True

    def plan(self, move: Move) -> Trajectory | None:
        """Return a checked trajectory, or None for a move that goes nowhere. Nothing is sent."""
        starts, rig, safety = self.at_rest(), self._rig, self._safety
        targets = {
            arm: target
            for arm, target in move.targets.items()
            if not _apart(target, self._planner.pose(arm, starts[arm])) < _ARRIVED
        }
        if not targets:
            return None
        speed, acceleration = min(move.speed, rig.max_speed), rig.max_acceleration
        if move.is_guarded:
            speed = min(speed, safety.guarded_speed)
            acceleration = min(acceleration, safety.guarded_acceleration)
        move = replace(move, targets=targets, speed=speed)
        return self.checked(lambda: self._planner.line(starts, move, acceleration), starts)

    def checked(self, plan: Callable[[], Trajectory], starts: Mapping[str, Array]) -> Trajectory:
        """Return what `plan` makes, if it passes the safety stage."""
        try:
            self._stage.check(trajectory := plan(), starts)
        except Unsafe as error:
            raise Unsafe(f"Refused to move: {error}.") from error
        return trajectory

    def at_rest(self) -> dict[str, Array]:
        """Return each arm's joints (J,), measured from now on, once they have all stopped."""
        now = self._node.seconds()
        since: dict[str, tuple[float, Array]] = {}

        def resting() -> bool:
            for arm, each in self._sensors.items():
                moved = arm not in since or np.abs(each.joints - since[arm][1]).max() > _REST_ANGLE
                if moved:
                    since[arm] = max(each.stamp, now), each.joints
            return all(s.stamp >= since[arm][0] + _REST_SECONDS for arm, s in self._sensors.items())

        self._interlock.wait("the arms to come to rest", resting, self._safety.answer_seconds)
        return self._measured()

    def _measured(self) -> dict[str, Array]:
        return {arm: sensors.joints for arm, sensors in self._sensors.items()}

    def _play(self, trajectory: Trajectory, trips: Callable[[], bool] = lambda: False) -> bool:
        """Return whether `trips` ended it early."""
        interlock, patience = self._interlock, self._interlock.patience
        watch = PathWatch(trajectory, self._kinematics, self._measured())
        controllers = [interlock.controllers[arm] for arm in trajectory.positions]
        written = [controller.write(trajectory) for controller in controllers]
        self._stage.check_start(trajectory, self.at_rest())  # planning took time
        self._disturbed = True
        goals = list(map(interlock.send, controllers, written))
        played, clock, watch_at = 0.0, self._node.seconds(), 0.0
        sent_at = progressed_at = patience.now

        def over() -> bool:
            nonlocal played, clock, watch_at, progressed_at
            for goal in goals:
                Controller.check(goal)
            scalings = [self._sensors[arm].scaling for arm in trajectory.positions]
            scaling = min(1.0 if each is None else each for each in scalings)
            played, clock = played + scaling * (self._node.seconds() - clock), self._node.seconds()
            if scaling > 0 and played < trajectory.times[-1]:
                progressed_at = patience.now
            self._check_deadlines(goals, sent_at, progressed_at, scaling)
            if patience.now > watch_at:
                watch_at = patience.now + _WATCH_SECONDS
                self._check_lag(watch)
            return all(goal.done for goal in goals) or trips()

        interlock.wait("the move to end", over, 100 * trajectory.times[-1])
        tripped = not all(goal.done for goal in goals)
        for goal in goals:
            goal.cancel()
        for goal in goals:
            interlock.wait(f"{goal.name} to stop", lambda: goal.done, self._safety.answer_seconds)  # noqa: B023
        return tripped

    def _check_deadlines(
        self, goals: list[Goal], sent_at: float, progressed_at: float, scaling: float
    ) -> None:
        """A controller's own `goal_time` is by default for ever."""
        now, seconds = self._interlock.patience.now, self._safety.answer_seconds
        for goal in goals:
            if not goal.answered and now - sent_at > seconds:
                raise RobotLearningError(f"{goal.name} did not answer the goal in {seconds:g} s.")
        if now - progressed_at > seconds and (late := [g.name for g in goals if not g.done]):
            cause = "If its speed is scaled, give the arm its `speed_scaling` topic."
            cause = cause if scaling else "Its speed scaling is 0: the robot is paused or stopped."
            raise RobotLearningError(f"{late[0]} did not finish its trajectory. {cause}")

    def _check_lag(self, watch: PathWatch) -> None:
        if (lag := watch.lag(self._measured())) > self._safety.max_lag:
            raise RobotLearningError(
                f"The arms are {lag:.2f} m out of step or off their path. Check that every "
                "controller answers, and that all the speed sliders are equal."
            )

    def _play_guarded(self, trajectory: Trajectory, move: Move) -> bool:
        """Return whether a force ended it."""
        pulls = {
            arm: Pull(move.targets[arm].position - self.pose(arm).position, self.force(arm))
            for arm in trajectory.positions
            if self._sensors[arm].driver.wrench
        }
        if not pulls:
            arms = " or ".join(trajectory.positions)
            raise Unsafe(f"This move ends on a force. Give the {arms} arm its `wrench` topic.")
        taut: dict[str, Array] = {}

        def trips() -> bool:
            taut.update(self._measured())
            for arm, pull in pulls.items():
                for stamp, force in self._forces(arm):
                    pull.add(stamp, force)
            if np.mean([pull.tension for pull in pulls.values()]) > (move.max_tension or np.inf):
                return True
            for arm, pull in pulls.items():
                if (newtons := np.linalg.norm(pull.force)) > (move.max_force or np.inf):
                    return True
                if newtons > self._safety.max_force:
                    raise Unsafe(f"The {arm} tool feels {newtons:.0f} N, over safety.max_force.")
            return False

        if tripped := self._play(trajectory, trips):  # take back what they went on while stopping
            targets = {arm: self._planner.pose(arm, taut[arm]) for arm in trajectory.positions}
            self.move(Move(targets, self._safety.guarded_speed))
        return tripped

    def _forces(self, arm: str) -> list[tuple[float, Array]]:
        """Take the unread forces, turned into the world frame."""
        sensors = self._sensors[arm]
        if self._interlock.patience.now - sensors.force_heard > self._safety.stale_seconds:
            raise RobotLearningError(f"The force on {sensors.driver.wrench} is stale.")
        if not sensors.forces:
            return []
        turn = self._kinematics[arm].frames(sensors.joints)[-1, :3, :3]
        turn = -turn if sensors.driver.wrench_by_robot else turn
        forces = [(stamp, turn @ force) for stamp, force in sensors.forces]
        sensors.forces.clear()
        return forces

    def force(self, arm: str) -> Array:
        """Return the mean of the next few forces on a tool, (3,) newtons, world frame."""
        sensors = self._sensors[arm]
        if not sensors.driver.wrench:
            raise Unsafe(f"This move needs a force. Give the {arm} arm its `wrench` topic.")
        sensors.forces.clear()
        what = f"forces on {sensors.driver.wrench}"
        self._interlock.wait(what, lambda: len(sensors.forces) >= 4, self._safety.answer_seconds)
        return np.asarray(np.mean([force for _, force in self._forces(arm)], axis=0))


def _apart(first: ToolPose, second: ToolPose) -> float:
    gaps = first.position - second.position, first.direction - second.direction
    return max(float(np.linalg.norm(gaps, axis=1).max()), float(abs(first.roll - second.roll)))
