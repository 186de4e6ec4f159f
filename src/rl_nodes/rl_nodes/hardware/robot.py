"""A `RealRobot`: moves are planned, pass the safety stage, and are watched while they play."""

from collections.abc import Callable, Mapping

import numpy as np

from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.move_planner import ARRIVED, apart
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.preview_robot import PreviewRobot
from rl_core.control.rehearsal import Moves, Rehearsal
from rl_core.control.tracking import PathMonitor, TensionSensor
from rl_core.control.trajectories import Trajectory, UnsafeCommand
from rl_core.control.workcell import RealRobot
from rl_core.geometry.kinematics import UP
from rl_core.sim.safe_planning import move_planner
from rl_core.storage.rig_files import without_drivers
from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_clients import Controller, Goal
from rl_nodes.hardware.arm_interlock import ArmInterlock
from rl_nodes.hardware.grippers import Gripper

_REST_SECONDS = 0.03
_REST_ANGLE = 0.0005  # radians; an arm is at rest if it turns less in `_REST_SECONDS`
_WATCH_SECONDS = 0.02
_TARE_SECONDS = 0.08  # over which a force is averaged, however fast its sensor
_PARK_SPEED = 0.15  # m/s


class HardwareRobot(RealRobot):
    """The arms and tools behind their drivers. If it raises, the caller must halt the interlock."""

    def __init__(self, node: Node, rig: RigFile, interlock: ArmInterlock) -> None:
        self._node = node
        self._rig = rig
        self._safety = rig.safety
        self._interlock = interlock
        self._sensors = interlock.sensors
        self._moves = move_planner(without_drivers(rig))
        self._planner = self._moves.planner
        self._stage = self._moves.stage
        self._rehearsal = Rehearsal(self._moves)
        self._kinematics = self._planner.kinematics
        self._targets: dict[str, ToolPose] = {}  # of finished moves, so that no error adds up
        self._disturbed = True

    def pose(self, arm: str) -> ToolPose:
        measured = self._planner.pose(arm, self._sensors[arm].joints)
        target = self._targets.get(arm)
        return target if target and apart(target, measured) < 5 * ARRIVED else measured

    def preview(self, *, fails: bool = False) -> PreviewRobot:
        """Return a robot that starts as this one is now, and moves nothing."""
        return PreviewRobot(self, self._moves, self._measured(), fails=fails)

    def rehearse(self, moves: Moves) -> None:
        """Raise `UnsafeCommand` unless all of `moves` could be made from here. Nothing moves."""
        self._rehearsal.play(moves, self._rehearsal.poses(self.joints()))

    def joints(self) -> Array:
        return np.array([self._sensors[arm].joints for arm in sorted(self._sensors)])

    def holding(self, arm: str) -> bool:
        if not self._interlock.tools_on[arm]:
            return False
        self._interlock.wait_for_tool(arm)  # if that has slipped out, the fingers are closing
        return self._interlock.tools[arm].holds()

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """A closed gripper is not closed again, since a Franka's hand would let go."""
        if changing := [arm for arm in arms if self._interlock.tools_on[arm] != on]:
            self._interlock.switch(changing, on)
            self._disturbed = True

    def wait(self, seconds: float) -> None:
        end = self._node.seconds() + seconds
        self._interlock.wait("the clock", lambda: self._node.seconds() >= end, seconds + 1)

    def wait_until_calm(self, max_seconds: float) -> None:
        """Nothing measures calm, so wait for all of `max_seconds` if anything has moved."""
        if self._disturbed:
            self.wait(max_seconds)
        self._disturbed = False

    def try_grippers(self) -> None:
        """Close the grippers, which must be open and empty, to see where they rest; open them."""
        tools = self._interlock.tools
        grippers = {arm: tool for arm, tool in tools.items() if isinstance(tool, Gripper)}
        self.switch_tools(tuple(grippers), on=True)
        for gripper in grippers.values():
            gripper.note_empty()
        self.switch_tools(tuple(grippers), on=False)

    def go_home(self) -> None:
        """Bring the arms to `park` from wherever they were left. The tools stay as they are."""
        if turn := self._moves.turn_onto_branch(self.at_rest()):
            self._play(turn)
        self.move(Move(parked(self._rig), _PARK_SPEED))

    def move(self, move: Move) -> None:
        if move.lands:
            self._land(move)
        else:
            self._move(move)

    def _move(self, move: Move) -> list[str]:
        """Return the arms whose force ended it."""
        trajectory = self._plan(move)
        if trajectory and move.is_guarded:
            if stopped := self._play_guarded(trajectory, move):
                return stopped  # a tool just short of its target must not be told as there
        elif trajectory:
            self._play(trajectory)
        self._targets |= move.targets
        return []

    def _land(self, move: Move) -> None:
        """The table may be higher than the rig says, so each tool goes only until it touches."""
        safety = self._safety
        near = {}
        for arm, target in move.targets.items():
            pose = self.pose(arm)
            distance = max(float(np.linalg.norm(target.position - pose.position)), ARRIVED)
            near[arm] = pose.toward(target, max(1 - safety.landing_distance / distance, 0.0))
        self._move(Move(near, move.speed))
        speed = min(move.speed, safety.guarded_speed)
        landing = dict(move.targets)
        while any(self._sensors[arm].driver.wrench for arm in landing):
            touched = self._move(Move(landing, speed, max_force=safety.landing_force))
            if not touched:
                return
            for arm in touched:  # so that the fingers do not scrape as they close
                pose = self.pose(arm)
                self._move(Move({arm: pose.at(pose.position + safety.table_clearance * UP)}, speed))
                del landing[arm]
        self._move(Move(landing, speed))

    def allows(self, move: Move) -> bool:
        """Return whether a move can be planned from here, and passes the safety stage."""
        try:
            self._plan(move)
        except UnsafeCommand:
            return False
        return True

    def _plan(self, move: Move) -> Trajectory | None:
        """Return a checked trajectory, or None for a move that goes nowhere. Nothing is sent."""
        return self._moves.line(self.at_rest(), move)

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
        interlock = self._interlock
        clock = self._interlock.clock
        watch = PathMonitor(trajectory, self._kinematics, self._measured())
        written = {
            arm: interlock.controllers[arm].write(trajectory) for arm in trajectory.positions
        }
        self._stage.check_start(trajectory, self.at_rest())  # planning took time
        self._disturbed = True
        goals = interlock.play(written)
        played = 0.0
        played_at = self._node.seconds()
        watch_at = 0.0
        sent_at = clock.now
        progressed_at = sent_at

        def over() -> bool:
            nonlocal played, played_at, watch_at, progressed_at
            for goal in goals:
                Controller.check(goal)
            scalings = [self._sensors[arm].scaling for arm in trajectory.positions]
            scaling = min(1.0 if each is None else each for each in scalings)
            played += scaling * (self._node.seconds() - played_at)
            played_at = self._node.seconds()
            if played < trajectory.times[-1]:
                progressed_at = clock.now
            self._check_deadlines(goals, sent_at, progressed_at)
            if clock.now > watch_at:
                watch_at = clock.now + _WATCH_SECONDS
                self._check_tracking(watch)
            return all(goal.done for goal in goals) or trips()

        interlock.wait("the move to end", over, 100 * trajectory.times[-1])
        tripped = not all(goal.done for goal in goals)
        for goal in goals:
            goal.cancel()
        for goal in goals:
            interlock.wait(f"{goal.name} to stop", lambda: goal.done, self._safety.answer_seconds)  # noqa: B023
        return tripped

    def _check_deadlines(self, goals: list[Goal], sent_at: float, progressed_at: float) -> None:
        """A controller's own `goal_time` is by default for ever."""
        now = self._interlock.clock.now
        seconds = self._safety.answer_seconds
        for goal in goals:
            if not goal.answered and now - sent_at > seconds:
                raise RobotLearningError(f"{goal.name} did not answer the goal in {seconds:g} s.")
        if now - progressed_at > seconds and (late := [g.name for g in goals if not g.done]):
            cause = "If its speed is scaled, give the arm its `speed_scaling` topic."
            raise RobotLearningError(f"{late[0]} did not finish its trajectory. {cause}")

    def _check_tracking(self, watch: PathMonitor) -> None:
        stamps = {arm: sensors.stamp for arm, sensors in self._sensors.items()}
        lag, lead = watch.measure(self._measured(), stamps)
        remedy = "Check that every controller answers, and that all the speed sliders are equal."
        if lead > self._safety.max_lead_seconds:
            raise RobotLearningError(f"The arms are {lead:.2f} s out of step. {remedy}")
        if lag > self._safety.max_lag:
            raise RobotLearningError(f"The arms are {lag:.2f} m off their path. {remedy}")

    def _play_guarded(self, trajectory: Trajectory, move: Move) -> list[str]:
        """Return the arms whose force ended it."""
        feeling = [arm for arm in trajectory.positions if self._sensors[arm].driver.wrench]
        if not feeling:
            arms = " or ".join(trajectory.positions)
            raise UnsafeCommand(
                f"This move ends on a force. Give the {arms} arm its `wrench` topic."
            )
        pulls = {
            arm: TensionSensor(move.targets[arm].position - self.pose(arm).position, at_rest)
            for arm, at_rest in self._mean_forces(feeling).items()
        }
        taut: dict[str, Array] = {}
        stopped: list[str] = []

        def trips() -> bool:
            taut.update(self._measured())
            for arm, pull in pulls.items():
                for stamp, force in self._forces(arm):
                    pull.add(stamp, force)
            if np.mean([pull.tension for pull in pulls.values()]) > (move.max_tension or np.inf):
                stopped.extend(pulls)
                return True
            for arm, pull in pulls.items():
                newtons = np.linalg.norm(pull.force)
                if newtons > (move.max_force or np.inf):
                    stopped.append(arm)
                elif newtons > self._safety.max_force:
                    raise UnsafeCommand(
                        f"The {arm} tool feels {newtons:.0f} N, over safety.max_force."
                    )
            return bool(stopped)

        if self._play(trajectory, trips):  # take back what they went on while stopping
            targets = {arm: self._planner.pose(arm, taut[arm]) for arm in trajectory.positions}
            self.move(Move(targets, self._safety.guarded_speed))
        return stopped

    def _forces(self, arm: str) -> list[tuple[float, Array]]:
        """Take the unread forces, turned into the world frame."""
        sensors = self._sensors[arm]
        if self._interlock.clock.now - sensors.force_heard > self._safety.stale_seconds:
            raise RobotLearningError(f"The force on {sensors.driver.wrench} is stale.")
        if not sensors.forces:
            return []
        turn = self._kinematics[arm].frames(sensors.joints)[-1, :3, :3]
        turn = -turn if sensors.driver.wrench_by_robot else turn
        forces = [(stamp, turn @ force) for stamp, force in sensors.forces]
        sensors.forces.clear()
        return forces

    def force(self, arm: str) -> Array:
        """Return the mean force on a tool over the next moment, (3,) newtons, world frame."""
        return self._mean_forces([arm])[arm]

    def _mean_forces(self, arms: list[str]) -> Mapping[str, Array]:
        queues = [self._sensors[arm].forces for arm in arms]
        for arm, forces in zip(arms, queues, strict=True):
            if not self._sensors[arm].driver.wrench:
                raise UnsafeCommand(
                    f"This move needs a force. Give the {arm} arm its `wrench` topic."
                )
            forces.clear()

        def span_enough() -> bool:
            return all(each and each[-1][0] - each[0][0] >= _TARE_SECONDS for each in queues)

        names = " and ".join(str(self._sensors[arm].driver.wrench) for arm in arms)
        self._interlock.wait(f"forces on {names}", span_enough, self._safety.answer_seconds)
        return {arm: np.mean([force for _, force in self._forces(arm)], axis=0) for arm in arms}
