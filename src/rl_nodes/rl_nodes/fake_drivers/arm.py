"""A fake arm driver, which behaves as joint_trajectory_controller and a UR's broadcasters do."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.action import GoalResponse
from std_msgs.msg import Float64, Header

from rl_core.contracts.data import Array
from rl_core.sim.fake_drivers.arms import FakeArm, rejection
from rl_core.storage.messages.sensors import read_time
from rl_core.storage.rig_files import driver_joints
from rl_nodes.common.node import Node
from rl_nodes.fake_drivers.goal_server import GoalServer
from rl_nodes.hardware.wiring import Wiring

_RESULT = FollowJointTrajectory.Result
_SENSOR_BIAS = 3.0  # N; a wrist sensor is never zero
_SLOWED = {"stall": 0.0, "slow": 0.5}  # by fault: the share of its speed that is left
_REPORT_SECONDS = 0.05  # between the controller's looks at whether a goal has ended
_ABORTS_AFTER = 0.4  # seconds, under the fault `abort`


class FakeArmDriver:
    """Serves one arm's trajectories and forces. `fault` gives its fault, once that is due."""

    def __init__(
        self, node: Node, wiring: Wiring, name: str, arm: FakeArm, fault: Callable[[], str]
    ) -> None:
        self._node = node
        self._arm = arm
        self._fault = fault
        self._quirks = wiring.rig.simulation
        self.driver = wiring.rig.drivers.arms[name]
        self.names = driver_joints(wiring.rig, name)
        self.goals = 0
        self._started = 0.0
        self._reports_at = math.inf  # the end of a trajectory that has been played
        self._rng = np.random.default_rng(list(name.encode()))
        self._bias = self._rng.uniform(-_SENSOR_BIAS, _SENSOR_BIAS, 3)
        self._wrench = None
        self._scaling = None
        if topic := self.driver.wrench:
            self._wrench = node.ros.create_publisher(WrenchStamped, wiring.name(topic), 10)
        if topic := self.driver.speed_scaling:
            self._scaling = node.ros.create_publisher(Float64, wiring.name(topic), 10)
        self._message = WrenchStamped(header=Header(frame_id=f"{self.driver.prefix}tool0"))
        self._server = None
        self._state = None
        if self._quirks.faults.get(name) != "absent":
            action = wiring.trajectory_action(name)
            self._server = GoalServer(node, FollowJointTrajectory, action, self._start, self._judge)
            parameters = wiring.name(f"{self.driver.controller}/get_parameters")
            node.ros.create_service(GetParameters, parameters, self._on_parameters)
            state = wiring.name(f"{self.driver.controller}/controller_state")
            self._state = node.ros.create_publisher(JointTrajectoryControllerState, state, 1)

    @property
    def scaling(self) -> float:
        """How fast the trajectory's time runs, 0 to 1."""
        return self._quirks.speed_scaling / 100 * _SLOWED.get(self._fault(), 1.0)

    @property
    def cancelled_at(self) -> float:
        """When a goal was last cancelled, in seconds of the wall clock; 0 if none was."""
        return self._server.cancelled_at if self._server else 0.0

    def _on_parameters(self, request: Any, response: Any) -> Any:
        kind = ParameterType.PARAMETER_STRING_ARRAY
        joints = ParameterValue(type=kind, string_array_value=self.names)
        response.values = [joints if n == "joints" else ParameterValue() for n in request.names]
        return response

    def _judge(self, goal: Any) -> Any:
        points = goal.trajectory.points
        self.goals += 1
        times = [read_time(point.time_from_start) / 1e9 for point in points]
        positions = [point.positions for point in points]
        velocities = [point.velocities for point in points]
        why = rejection(self.names, goal.trajectory.joint_names, times, positions, velocities)
        if self._fault() == "inactive":
            why = "Can't accept new action goals. Controller is not running."
        elif self._fault() == "reject":
            why = "The goal is rejected, as simulation.faults asks."
        if why:
            self._node.ros.get_logger().error(f"{self.driver.controller}: {why}")
        return GoalResponse.REJECT if why else GoalResponse.ACCEPT

    def _start(self, goal: Any) -> None:
        points = goal.trajectory.points
        order = [goal.trajectory.joint_names.index(name) for name in self.names]
        times = np.array([read_time(point.time_from_start) / 1e9 for point in points])
        positions = np.array([point.positions for point in points])[:, order]
        velocities = None
        if all(len(point.velocities) for point in points):
            velocities = np.array([point.velocities for point in points])[:, order]
        self._started = self._node.seconds()
        self._reports_at = math.inf
        if self._fault() != "silent":
            self._arm.play(times, positions, velocities)

    def finish_goal(self) -> None:
        """End the goal if it was cancelled, has failed, or has been played."""
        server = self._server
        fault = self._fault()
        if server is None or not server.busy or fault == "silent":
            return
        now = self._node.seconds()
        if self._reports_at < math.inf:
            # A goal that is cancelled in this moment never gets a result.
            if now >= self._reports_at and not server.cancelled:
                server.finish(_RESULT(error_string="Goal successfully reached!"), succeeded=True)
        elif server.cancelled:
            self._arm.hold()
            server.finish(_RESULT(), succeeded=False)
        elif fault == "inactive":
            self._arm.hold()
            why = "Current goal cancelled during deactivate transition."
            result = _RESULT(error_code=_RESULT.INVALID_GOAL, error_string=why)
            server.finish(result, succeeded=False)
        elif fault == "abort" and now > self._started + _ABORTS_AFTER:
            self._arm.hold()
            why = "Aborted due to path tolerance violation"
            result = _RESULT(error_code=_RESULT.PATH_TOLERANCE_VIOLATED, error_string=why)
            server.finish(result, succeeded=False)
        elif self._arm.done:
            self._reports_at = now + (self._started - now) % _REPORT_SECONDS

    def readings(self, force: Array, count: int) -> list[list[float]]:
        """Return how the wrist feels a force (3,) in the world frame, `count` times over."""
        turn = self._arm.kinematics.frames(self._arm.joints)[-1, :3, :3]
        turn = -turn if self.driver.wrench_by_robot else turn
        noise = self._rng.normal(0, self._quirks.force_noise, (count, 3))
        felt: list[list[float]] = (force @ turn + self._bias + noise).tolist()
        return felt

    def publish_status(self) -> None:
        """Publish the speed scaling, as a UR does at 100 Hz, and an active controller's state."""
        if self._state and self._state.get_subscription_count() and self._fault() != "inactive":
            state = JointTrajectoryControllerState(header=self._node.header())
            state.joint_names = self.names
            self._state.publish(state)
        if self._scaling:
            self._scaling.publish(Float64(data=100 * self.scaling))

    def publish_force(self, stamp: Time, felt: list[float]) -> None:
        """Publish one of the `readings`."""
        if self._wrench:
            vector = self._message.wrench.force
            vector.x, vector.y, vector.z = felt
            self._message.header.stamp = stamp
            self._wrench.publish(self._message)
