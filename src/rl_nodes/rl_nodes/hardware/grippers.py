"""Closes and opens a gripper, and judges a hold by where its fingers come to rest.

The result of the goal cannot tell. Robotiq's driver reports no speed, so its controller ends every
goal as stalled after 50 ms, while the fingers have most of their way before them.
"""

from operator import attrgetter
from typing import Any

from rclpy.action import ActionClient

from rl_core.config.drivers import ArmDriver
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.grippers import GripperMessage, gripper_interface
from rl_nodes.common.node import Node
from rl_nodes.hardware.arm_clients import Goal, Request, Switch
from rl_nodes.hardware.arm_sensors import FingerSensor, WorkcellSensors
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.grippers import write_gripper_message

_REST_SECONDS = 0.2  # three readings of a Franka hand
_START_SECONDS = 0.6  # within which fingers that are going to move have begun to
_WIDE_ENOUGH = 0.75  # of the stroke, for fingers that were told to open
_MOST_EMPTY = 0.1  # of the stroke, for fingers that have closed on nothing


class _Sender:
    """Sends one `GripperMessage`. `clients` has those already made, by their names and types."""

    def __init__(
        self, node: Node, wiring: Wiring, described: GripperMessage, clients: dict[Any, Any]
    ) -> None:
        self._name = wiring.name(described.name)
        self._response = described.response
        self._kind, ros_type, self._message = write_gripper_message(described)
        key = self._name, ros_type
        if key not in clients:
            if self._kind == "action":
                clients[key] = ActionClient(node.ros, ros_type, self._name)
                node.also_destroy.append(clients[key])
            elif self._kind == "srv":
                clients[key] = node.ros.create_client(ros_type, self._name)
            else:
                clients[key] = node.ros.create_publisher(ros_type, self._name, 1)
        self._client = clients[key]

    def is_ready(self) -> bool:
        if self._kind == "action":
            return bool(self._client.server_is_ready())
        if self._kind == "srv":
            return bool(self._client.service_is_ready())
        return bool(self._client.get_subscription_count())

    def send(self) -> Goal | Request | None:
        """Return what tells of the answer. A topic gives none."""
        if self._kind == "action":
            return Goal(self._client, self._name, self._message)
        if self._kind == "srv":
            return Request(self._name, self._client.call_async(self._message), self._is_success)
        self._client.publish(self._message)
        return None

    def _is_success(self, response: Any) -> bool:
        return all(attrgetter(path)(response) == value for path, value in self._response.items())


class Gripper:
    """The client of a gripper of any type. Its goals are never cancelled, or it would let go."""

    def __init__(self, node: Node, wiring: Wiring, arm: ArmDriver, fingers: FingerSensor) -> None:
        assert arm.gripper
        self.name = wiring.name(arm.gripper.action)
        self.fingers = fingers
        self._driver = arm.gripper
        self._interface = gripper_interface(arm)
        clients: dict[Any, Any] = {}
        self._open = _Sender(node, wiring, self._interface.open, clients)
        self._close = _Sender(node, wiring, self._interface.close, clients)
        fallback = self._interface.fallback_close or self._interface.close
        self._fallback_close = _Sender(node, wiring, fallback, clients)
        self._closing: bool | None = None  # None until it has been sent anything
        self._answer: Goal | Request | None = None
        self._empty = 0.0  # the opening at which it rests when it holds nothing
        self._began = (0.0, 0.0)  # the fingers' stamp and position when the command was sent

    def is_ready(self) -> bool:
        """Return whether its driver is there to open and to close it."""
        return self._open.is_ready() and (self._close.is_ready() or self._fallback_close.is_ready())

    def send(self, on: bool) -> None:
        """Close or open."""
        if on:
            sender = self._close if self._close.is_ready() else self._fallback_close
        elif self._closing or not self._is_already_open():
            sender = self._open
        else:
            return
        self._closing = on
        self._began = self.fingers.stamp, self.fingers.position
        self._answer = sender.send()

    def _is_already_open(self) -> bool:
        least = self._interface.already_open
        return least is not None and self._opening(self.fingers.position) >= self._opening(least)

    def _opening(self, position: float) -> float:
        """Return the share of the stroke: 0 closed, 1 open."""
        return (position - self._driver.closed) / (self._driver.open - self._driver.closed)

    @property
    def _has_moved(self) -> bool:
        return abs(self.fingers.position - self._began[1]) > self.fingers.jitter

    def has_finished(self) -> bool:
        """Return whether it has answered and the fingers rest; raise if it has failed."""
        if self._closing is None:
            return True
        if self._answer:
            if not self._answer.done:
                return False
            self._answer.check_accepted()
        fingers = self.fingers
        fingers.check_fresh()
        target = self._driver.closed if self._closing else self._driver.open
        if not self._closing and abs(fingers.position - target) <= fingers.jitter:
            return True
        still_for = fingers.stamp - max(fingers.moved_at, self._began[0])
        if still_for < (_REST_SECONDS if self._has_moved else _START_SECONDS):
            return False
        if not self._closing and self._opening(fingers.position) < _WIDE_ENOUGH:
            raise RobotLearningError(
                f"{self.name} did not open: its fingers rest at {fingers.position:.3f}, and `open` "
                f"is {target:g}. Check that the gripper is activated."
            )
        return True

    def holds(self) -> bool:
        """Return whether the fingers, which have finished, are closed on something."""
        if not self._closing or self._has_let_go():
            return False
        if self._opening(self.fingers.position) > _WIDE_ENOUGH and not self._has_moved:
            return False
        if (least := self._driver.least_hold) is None:
            return True
        stroke = abs(self._driver.open - self._driver.closed)
        return (self._opening(self.fingers.position) - self._empty) * stroke > least

    def note_empty(self) -> None:
        """Take the fingers, which have closed on nothing, for the measure of later holds.

        Each Robotiq stops a few counts from `closed`, which is as much as a cloth would add.
        """
        self._empty = self._opening(self.fingers.position)
        if abs(self._empty) > _MOST_EMPTY:
            raise RobotLearningError(
                f"{self.name} closed on nothing at {self.fingers.position:.3f}, but `closed` is "
                f"{self._driver.closed:g}. Correct that, or check that the gripper is activated."
            )

    def _has_let_go(self) -> bool:
        """Return whether the goal to close has failed in a way that keeps no hold."""
        goal = self._answer
        if not isinstance(goal, Goal) or goal.succeeded:
            return False
        return not (goal.aborted and self._interface.holds_after_abort(goal.result))


def tool_client(node: Node, wiring: Wiring, arm: str, sensors: WorkcellSensors) -> Gripper | Switch:
    """Return the client of an arm's tool."""
    driver = wiring.rig.drivers.arms[arm]
    if driver.gripper:
        return Gripper(node, wiring, driver, sensors.fingers[arm])
    assert driver.switch
    return Switch(node, wiring, driver.switch)
