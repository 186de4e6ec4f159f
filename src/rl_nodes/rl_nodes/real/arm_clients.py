"""Sends goals and requests to one arm's drivers, and reads their answers. Nothing here waits."""

from typing import Any

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionClient
from rclpy.duration import Duration
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectoryPoint
from ur_msgs.srv import SetIO

from rl_core.contracts.drivers import GripperDriver, SwitchDriver
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.trajectories import Trajectory
from rl_core.storage.rig_files import driver_joints
from rl_nodes.node import TaskNode
from rl_nodes.real.wiring import GRIPPER_ACTIONS, Wiring

_STILL_OPEN = 0.9  # of a gripper's stroke


class Goal:
    """A goal from its sending to its result. It can be cancelled before it has been accepted."""

    def __init__(self, client: Any, name: str, goal: Any) -> None:
        self.name, self.answered, self.rejected = name, False, False
        self._handle: Any = None
        self._result: Any = None
        self._cancelled = False
        client.send_goal_async(goal).add_done_callback(self._on_answer)

    def _on_answer(self, future: Any) -> None:
        self.answered, self.rejected = True, not future.result().accepted
        if not self.rejected:
            self._handle = future.result()
            self._result = self._handle.get_result_async()
            if self._cancelled:
                self._handle.cancel_goal_async()

    def cancel(self) -> None:
        """Cancel it now, or as soon as it is accepted. An empty trajectory would stop nothing."""
        if self._handle and not (self._cancelled or self.done):
            self._handle.cancel_goal_async()
        self._cancelled = True

    @property
    def done(self) -> bool:
        """Whether it was rejected, or has ended."""
        return self.rejected or bool(self._result and self._result.done())

    @property
    def succeeded(self) -> bool:
        """Whether it has ended well."""
        return self._ended_as(GoalStatus.STATUS_SUCCEEDED)

    @property
    def aborted(self) -> bool:
        """Whether its server has given it up."""
        return self._ended_as(GoalStatus.STATUS_ABORTED)

    def _ended_as(self, status: int) -> bool:
        return self.done and not self.rejected and bool(self._result.result().status == status)

    @property
    def result(self) -> Any:
        """The result of a goal that has ended."""
        return self._result.result().result

    def check_accepted(self) -> None:
        """Raise `RobotLearningError` if it was rejected."""
        if self.rejected:
            raise RobotLearningError(
                f"{self.name} rejected the goal. Its log says why; check that the controller is "
                "active, and that the robot's program is running."
            )


class Controller:
    """A FollowJointTrajectory action."""

    def __init__(self, node: TaskNode, wiring: Wiring, arm: str) -> None:
        self.name, self._joints = wiring.trajectory_action(arm), driver_joints(wiring.rig, arm)
        self._arm, self._client = arm, ActionClient(node.ros, FollowJointTrajectory, self.name)
        node.also_destroy.append(self._client)

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.server_is_ready())

    def write(self, trajectory: Trajectory) -> Any:
        """Write the arm's goal. Its zero stamp means now, so no clock's error makes it jump."""
        goal = FollowJointTrajectory.Goal()
        goal.trajectory.joint_names = self._joints
        rows = trajectory.times, trajectory.positions[self._arm], trajectory.velocities[self._arm]
        goal.trajectory.points = [
            JointTrajectoryPoint(
                positions=positions,
                velocities=velocities,
                time_from_start=Duration(nanoseconds=round(1e9 * seconds)).to_msg(),
            )
            for seconds, positions, velocities in zip(*(r.tolist() for r in rows), strict=True)
        ]
        return goal

    def send(self, goal: Any) -> Goal:
        """Send what `write` gave."""
        return Goal(self._client, self.name, goal)

    @staticmethod
    def check(goal: Goal) -> None:
        """Raise `RobotLearningError` if a goal has ended badly."""
        goal.check_accepted()
        if goal.done and (not goal.succeeded or goal.result.error_code):
            why = goal.result.error_string or "no reason given; another goal may have replaced it"
            raise RobotLearningError(
                f"{goal.name} aborted the goal with code {goal.result.error_code} ({why})."
            )


class Gripper:
    """A GripperCommand or ParallelGripperCommand action."""

    def __init__(self, node: TaskNode, wiring: Wiring, driver: GripperDriver) -> None:
        self.name, self._driver = wiring.name(driver.action), driver
        self._type = GRIPPER_ACTIONS[driver.type]
        self._client = ActionClient(node.ros, self._type, self.name)
        node.also_destroy.append(self._client)

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.server_is_ready())

    def send(self, on: bool) -> Goal:
        """Close or open."""
        driver, goal = self._driver, self._type.Goal()
        position = driver.closed if on else driver.open
        if self._type is GripperCommand:
            goal.command.position, goal.command.max_effort = position, driver.max_effort
        else:
            goal.command.position, goal.command.effort = [position], [driver.max_effort]
        return Goal(self._client, self.name, goal)

    def holds(self, goal: Goal, on: bool) -> bool:
        """Return whether it has closed on something; raise `RobotLearningError` if it failed."""
        goal.check_accepted()
        driver, result = self._driver, goal.result
        ends = [result.position] if self._type is GripperCommand else result.state.position
        # Unless its controller allows stalling, closing on an object aborts the goal. A Franka's
        # hand aborts it on anything over 5 mm thick, and tells so only by where its fingers are.
        openings = [(end - driver.closed) / (driver.open - driver.closed) for end in ends]
        blocked = result.stalled or (goal.aborted and any(0 < x < _STILL_OPEN for x in openings))
        if not (goal.succeeded or (on and blocked)):
            raise RobotLearningError(
                f"{self.name} aborted the goal to {'close' if on else 'open'}."
            )
        if not on or driver.held_beyond is None:
            return on
        return bool(blocked or any(abs(e - driver.closed) > driver.held_beyond for e in ends))


class Request:
    """A service call, with as much of `Goal` as it can have."""

    def __init__(self, name: str, future: Any) -> None:
        self.name, self.future = name, future

    @property
    def done(self) -> bool:
        """Whether it has been answered."""
        return bool(self.future.done())

    def cancel(self) -> None:
        """A request cannot be taken back."""


class Switch:
    """A SetBool or SetIO service."""

    def __init__(self, node: TaskNode, wiring: Wiring, driver: SwitchDriver) -> None:
        self.name, self._pin = wiring.name(driver.service), driver.pin
        self._client = node.ros.create_client(SetBool if self._pin is None else SetIO, self.name)

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.service_is_ready())

    def send(self, on: bool) -> Request:
        """Switch it."""
        if self._pin is None:
            request = SetBool.Request(data=on)
        else:
            digital = SetIO.Request.FUN_SET_DIGITAL_OUT
            request = SetIO.Request(fun=digital, pin=self._pin, state=float(on))
        return Request(self.name, self._client.call_async(request))

    def holds(self, request: Request, on: bool) -> bool:
        """Return `on`, since a switch feels nothing; raise `RobotLearningError` if it failed."""
        if not request.future.result().success:
            raise RobotLearningError(f"{self.name} refused to switch {'on' if on else 'off'}.")
        return on


def tool_client(node: TaskNode, wiring: Wiring, arm: str) -> Any:
    """Return an arm's `Gripper` or `Switch`."""
    driver = wiring.rig.drivers.arms[arm]
    if driver.gripper:
        return Gripper(node, wiring, driver.gripper)
    assert driver.switch
    return Switch(node, wiring, driver.switch)
