"""Sends goals and requests to one arm's drivers, and reads their answers. Nothing here waits."""

import math
import time
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.duration import Duration
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectoryPoint
from ur_msgs.srv import SetIO

from rl_core.config.drivers import SwitchDriver
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.trajectories import Trajectory
from rl_core.storage.rig_files import driver_joints
from rl_nodes.common.node import Node
from rl_nodes.hardware.wiring import Wiring

# joint_trajectory_controller reports a goal's end up to 50 ms late. If a cancel comes in between,
# it accepts that and never sends a result. Otherwise the result follows well within this time.
_RESULT_SECONDS = 0.3


class Goal:
    """A goal from its sending to its result. It can be cancelled before it has been accepted."""

    def __init__(self, client: Any, name: str, goal: Any) -> None:
        self.name = name
        self.answered = False
        self.rejected = False
        self._handle: Any = None
        self._result: Any = None
        self._cancelled = False
        self._given_up_at = math.inf  # on the monotonic clock
        client.send_goal_async(goal).add_done_callback(self._on_answer)

    def _on_answer(self, future: Any) -> None:
        self.answered = True
        self.rejected = not future.result().accepted
        if not self.rejected:
            self._handle = future.result()
            self._result = self._handle.get_result_async()
            if self._cancelled:
                self._send_cancel()

    def _send_cancel(self) -> None:
        self._handle.cancel_goal_async().add_done_callback(self._on_cancel_answer)

    def _on_cancel_answer(self, future: Any) -> None:
        if future.result().return_code != CancelGoal.Response.ERROR_REJECTED:
            self._given_up_at = time.monotonic() + _RESULT_SECONDS

    def cancel(self) -> None:
        """Cancel it now, or as soon as it is accepted. An empty trajectory would stop nothing."""
        if self._handle and not (self._cancelled or self.done):
            self._send_cancel()
        self._cancelled = True

    @property
    def done(self) -> bool:
        """Whether it was rejected, has ended, or was cancelled and will get no result."""
        return self.rejected or self._has_result or time.monotonic() > self._given_up_at

    @property
    def _has_result(self) -> bool:
        return bool(self._result and self._result.done())

    @property
    def succeeded(self) -> bool:
        """Whether it has ended well."""
        return self._ended_as(GoalStatus.STATUS_SUCCEEDED)

    @property
    def aborted(self) -> bool:
        """Whether its server has given it up."""
        return self._ended_as(GoalStatus.STATUS_ABORTED)

    def _ended_as(self, status: int) -> bool:
        return self._has_result and bool(self._result.result().status == status)

    @property
    def result(self) -> Any:
        """The result of a goal that has ended; None until one has come."""
        return self._result.result().result if self._has_result else None

    def check_accepted(self) -> None:
        """Raise `RobotLearningError` if it was rejected."""
        if self.rejected:
            raise RobotLearningError(
                f"{self.name} rejected the goal. Its log says why; check that the controller is "
                "active, and that the robot's program is running."
            )


class Controller:
    """The client of an arm's FollowJointTrajectory action."""

    def __init__(self, node: Node, wiring: Wiring, arm: str) -> None:
        self.name = wiring.trajectory_action(arm)
        self._joints = driver_joints(wiring.rig, arm)
        self._arm = arm
        self._client = ActionClient(node.ros, FollowJointTrajectory, self.name)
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
        if goal.result and (not goal.succeeded or goal.result.error_code):
            why = goal.result.error_string or "no reason given; another goal may have replaced it"
            raise RobotLearningError(
                f"{goal.name} aborted the goal with code {goal.result.error_code} ({why})."
            )


class Request:
    """A service call. `is_success` judges its response."""

    def __init__(self, name: str, future: Any, is_success: Callable[[Any], bool]) -> None:
        self.name = name
        self._future = future
        self._is_success = is_success

    @property
    def done(self) -> bool:
        """Whether it has been answered."""
        return bool(self._future.done())

    @property
    def succeeded(self) -> bool:
        """Whether it has been answered, and not refused."""
        return self.done and self._is_success(self._future.result())

    def check_accepted(self) -> None:
        """Raise `RobotLearningError` if it was refused."""
        if self.done and not self.succeeded:
            raise RobotLearningError(f"{self.name} refused the request: {self._future.result()}")


class Canceller:
    """Cancels all the goals of an action, whoever sent them."""

    def __init__(self, node: Node, action: str) -> None:
        self.name = action
        self._client = node.ros.create_client(CancelGoal, f"{action}/_action/cancel_goal")

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.service_is_ready())

    def stop(self) -> Request:
        """Send the request that names no goal. With none to cancel, the answer is an error code."""
        return Request(self.name, self._client.call_async(CancelGoal.Request()), lambda _: True)


class Switch:
    """The client of a tool's SetBool or SetIO service."""

    def __init__(self, node: Node, wiring: Wiring, driver: SwitchDriver) -> None:
        self._pin = driver.pin
        self.name = wiring.switch_name(driver)
        kind = SetBool if self._pin is None else SetIO
        self._client = node.ros.create_client(kind, wiring.name(driver.service))
        self._request: Request | None = None
        self._on = False

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.service_is_ready())

    def send(self, on: bool) -> Request:
        """Switch it."""
        if self._pin is None:
            message = SetBool.Request(data=on)
        else:
            digital = SetIO.Request.FUN_SET_DIGITAL_OUT
            message = SetIO.Request(fun=digital, pin=self._pin, state=float(on))
        self._on = on
        future = self._client.call_async(message)
        self._request = Request(self.name, future, lambda response: bool(response.success))
        return self._request

    def stop(self) -> Request:
        """Switch it off."""
        return self.send(False)

    def has_finished(self) -> bool:
        """Return whether it has answered; raise `RobotLearningError` if it refused."""
        if self._request and self._request.done and not self._request.succeeded:
            state = "on" if self._on else "off"
            raise RobotLearningError(f"{self.name} refused to switch {state}.")
        return self._request is None or self._request.done

    def holds(self) -> bool:
        """Return whether it is on, since a switch feels nothing."""
        return self._on
