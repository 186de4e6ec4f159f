"""Fake drivers of grippers and switches. Robotiq's and Franka's behave as stock real ones do."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from control_msgs.action import GripperCommand
from franka_msgs.action import Grasp
from rclpy.action import GoalResponse
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from ur_msgs.srv import SetIO

from rl_core.control.grippers import GripperMessage, gripper_interface
from rl_core.sim.fake_drivers.fingers import FakeFingers
from rl_nodes.common.node import Node
from rl_nodes.fake_drivers.goal_server import GoalServer
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.grippers import filled, write_gripper_message

_ROBOTIQ_SPEED = 0.15  # m/s
_STALL_TIMEOUT = 0.05  # seconds
# The 2F-85's knuckle turns 0.7929 rad over 85 mm. Its tolerance is 0.02 rad, and it has 227 counts.
_GOAL_TOLERANCE = 0.085 * 0.02 / 0.7929  # metres
_COUNT = 0.085 / 227  # metres
_EMPTY_COUNTS = 2  # by which this one stops short of the count that its driver calls closed

_FRANKA_SPEED = 0.1  # m/s
_FRANKA_EPSILON = 0.005  # metres
_FRANKA_SHORT = 0.0001  # metres by which this one has homed narrower than its nominal width
_FRANKA_PERIOD = 1 / 15  # seconds between two joint states


class FakeGripperDriver:
    """Serves a gripper of any type. It obeys just the messages that the type describes."""

    def __init__(self, node: Node, wiring: Wiring, arm: str, fingers: FakeFingers) -> None:
        self._arm = wiring.rig.drivers.arms[arm]
        assert self._arm.gripper
        self._node = node
        self._driver = self._arm.gripper
        self._interface = gripper_interface(self._arm)
        self._fingers = fingers
        self._per_metre = (self._driver.open - self._driver.closed) / fingers.opening
        topic = wiring.name(self._interface.joint_states)
        self._states = node.ros.create_publisher(JointState, topic, 10)
        self._serve(wiring)

    def _serve(self, wiring: Wiring) -> None:
        self._servers: list[GoalServer] = []
        self._known: list[tuple[GripperMessage, Any, float]] = []  # as it arrives, and its gap
        gaps = (self._interface.open, self._fingers.opening), (self._interface.close, 0.0)
        for described, gap in gaps:
            kind, ros_type, message = write_gripper_message(described)
            is_served = any(each.name == described.name for each, _, _ in self._known)
            arrived = deserialize_message(serialize_message(message), type(message))  # rounded
            self._known.append((described, arrived, gap))
            if is_served:
                continue
            name = wiring.name(described.name)
            obey = partial(self._obey, described.name)
            if kind == "action":
                self._servers.append(GoalServer(self._node, ros_type, name, obey))
            elif kind == "srv":
                self._node.ros.create_service(ros_type, name, obey)
            else:
                self._node.ros.create_subscription(ros_type, name, obey, 1)

    def _obey(self, name: str, message: Any, response: Any = None) -> Any:
        for described, expected, gap in self._known:
            if (described.name, expected) == (name, message):
                self._fingers.command(gap, _ROBOTIQ_SPEED)
                if response is not None:
                    filled(response, described.response)
        return response

    def update(self) -> None:
        """Publish the joint, and end the goal once the fingers rest."""
        self._publish([self._interface.joints[0]], self._position(self._fingers.gap))
        for server in self._servers:
            if server.busy and self._fingers.at_rest:
                server.finish(server.action.Result(), succeeded=True)

    def _gap(self, position: float) -> float:
        return (position - self._driver.closed) / self._per_metre

    def _position(self, gap: float) -> float:
        return float(self._driver.closed + gap * self._per_metre)

    def _publish(self, names: list[str], position: float) -> None:
        message = JointState(header=self._node.header(""), name=names)
        message.position = [position] * len(names)
        message.velocity = [0.0] * len(names)
        self._states.publish(message)


class FakeRobotiqDriver(FakeGripperDriver):
    """A Robotiq. It reports no speed, so its controller takes every stroke for stalled."""

    def _serve(self, wiring: Wiring) -> None:
        _, self._type, _ = write_gripper_message(self._interface.open)
        name = wiring.name(self._driver.action)
        self._server = GoalServer(self._node, self._type, name, self._start, self._judge)
        self._wanted = self._fingers.gap
        self._started = 0.0

    def _judge(self, goal: Any) -> Any:
        whole = self._type is GripperCommand or len(goal.command.position) == 1
        return GoalResponse.ACCEPT if whole else GoalResponse.REJECT

    def _start(self, goal: Any) -> None:
        position = goal.command.position
        self._wanted = self._gap(position if self._type is GripperCommand else position[0])
        self._fingers.command(self._wanted, _ROBOTIQ_SPEED)
        self._started = self._node.seconds()

    def update(self) -> None:
        fingers = self._fingers
        short = _EMPTY_COUNTS * (1 - fingers.gap / fingers.opening)
        position = self._position(_COUNT * round(fingers.gap / _COUNT + short))
        self._publish([self._interface.joints[0]], position)
        if not self._server.busy:
            return
        reached = bool(abs(self._fingers.gap - self._wanted) < _GOAL_TOLERANCE)
        if self._server.cancelled:
            self._fingers.go_slack()
            self._server.finish(self._type.Result(), succeeded=False)
        elif reached or self._node.seconds() > self._started + _STALL_TIMEOUT:
            result = self._type.Result(stalled=not reached, reached_goal=reached)
            if self._type is GripperCommand:
                result.position = position
            else:
                result.state.position = [position]
            self._server.finish(result, succeeded=True)


class FakeFrankaHandDriver(FakeGripperDriver):
    """A Franka hand. It lets go if a grasp ends outside epsilon, is cancelled, or is repeated."""

    def _serve(self, wiring: Wiring) -> None:
        self._joints = [self._interface.joints[0], f"{self._arm.prefix}finger_joint2"]
        name = wiring.name(self._driver.action)
        self._commands = GoalServer(self._node, GripperCommand, name, self._on_command)
        name = wiring.name(self._interface.close.name)
        self._grasps = GoalServer(self._node, Grasp, name, self._on_grasp)
        self._accepted = (0.0, 0.0)  # the least and greatest gap at which the goal succeeds
        self._next_state = 0.0

    def _on_command(self, goal: Any) -> None:
        gap = self._gap(goal.command.position)
        self._start(gap, _FRANKA_SPEED, _FRANKA_EPSILON, _FRANKA_EPSILON)

    def _on_grasp(self, goal: Any) -> None:
        self._start(self._gap(goal.width / 2), goal.speed, goal.epsilon.inner, goal.epsilon.outer)

    def _start(self, gap: float, speed: float, inner: float, outer: float) -> None:
        is_too_wide = gap > self._fingers.opening - _FRANKA_SHORT
        if is_too_wide or (self._fingers.holds and gap < self._fingers.gap):
            self._accepted = (1.0, 0.0)  # none
        else:
            self._accepted = gap - inner, gap + outer
            self._fingers.command(gap, speed)

    def update(self) -> None:
        fingers = self._fingers
        position = self._position(fingers.gap)
        if self._node.seconds() >= self._next_state:
            self._next_state = self._node.seconds() + _FRANKA_PERIOD
            self._publish(self._joints, position)
        for server in (self._commands, self._grasps):
            if server.busy and (server.cancelled or fingers.at_rest):
                least, greatest = self._accepted
                succeeded = bool(least <= fingers.gap <= greatest) and not server.cancelled
                if not succeeded:
                    fingers.go_slack()
                if server is self._grasps:
                    result = Grasp.Result(success=succeeded)
                else:  # the goal was of one finger, but the result is of both
                    result = GripperCommand.Result(position=2 * position, reached_goal=succeeded)
                server.finish(result, succeeded=succeeded)


# By gripper type: the fakes that have a real driver's quirks.
_WITH_QUIRKS = {
    "GripperCommand": FakeRobotiqDriver,
    "ParallelGripperCommand": FakeRobotiqDriver,
    "FrankaHand": FakeFrankaHandDriver,
}


def make_fake_gripper(
    node: Node, wiring: Wiring, arm: str, fingers: FakeFingers
) -> FakeGripperDriver:
    """Return the fake driver of an arm's gripper."""
    gripper = wiring.rig.drivers.arms[arm].gripper
    assert gripper
    return _WITH_QUIRKS.get(gripper.type_name, FakeGripperDriver)(node, wiring, arm, fingers)


def serve_switches(node: Node, wiring: Wiring, switch: Callable[[str, bool], bool]) -> None:
    """Offer every switch's service. Tools may share a SetIO service, on different pins."""

    def on_request(arms: Mapping[int | None, str], request: Any, response: Any) -> Any:
        if isinstance(request, SetBool.Request):
            arm = arms.get(None)
            on = request.data
        else:
            digital = request.fun == SetIO.Request.FUN_SET_DIGITAL_OUT
            arm = arms.get(request.pin) if digital else None
            on = request.state > 0.5
        if arm:
            switch(arm, on)
        response.success = arm is not None
        return response

    services: dict[str, dict[int | None, str]] = {}
    for arm, driver in wiring.rig.drivers.arms.items():
        if driver.switch:
            services.setdefault(driver.switch.service, {})[driver.switch.pin] = arm
    for name, arms in services.items():
        kind = SetBool if None in arms else SetIO
        node.ros.create_service(kind, wiring.name(name), partial(on_request, arms))
