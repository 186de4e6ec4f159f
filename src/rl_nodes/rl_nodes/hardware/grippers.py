"""Closes and opens a gripper, and judges a hold by where its fingers come to rest.

The result of the goal cannot tell. Robotiq's driver reports no speed, so its controller ends every
goal as stalled after 50 ms, while the fingers have most of their way before them.
"""

from control_msgs.action import GripperCommand
from franka_msgs.action import Grasp
from rclpy.action import ActionClient

from rl_core.config.drivers import GripperDriver
from rl_core.contracts.errors import RobotLearningError
from rl_nodes.common.node import TaskNode
from rl_nodes.hardware.arm_clients import Goal, Switch
from rl_nodes.hardware.arm_sensors import FingerSensor, WorkcellSensors
from rl_nodes.hardware.wiring import GRIPPER_ACTIONS, Wiring

_REST_SECONDS = 0.2  # three readings of a Franka hand
_START_SECONDS = 0.6  # within which fingers that are going to move have begun to
_WIDE_ENOUGH = 0.75  # of the stroke, for fingers that were told to open
_MOST_EMPTY = 0.1  # of the stroke, for fingers that have closed on nothing
_FRANKA_SPARE = 0.0004  # metres; it refuses to open wider than it has homed, which varies
_FRANKA_SPEED = 0.1  # m/s, its driver's default


class Gripper:
    """A GripperCommand or ParallelGripperCommand action. Its goals are never cancelled."""

    def __init__(
        self, node: TaskNode, wiring: Wiring, driver: GripperDriver, fingers: FingerSensor
    ) -> None:
        self.name = wiring.name(driver.action)
        self.fingers = fingers
        self._driver = driver
        self._type = GRIPPER_ACTIONS[driver.type]
        self._client = ActionClient(node.ros, self._type, self.name)
        node.also_destroy.append(self._client)
        self._goal: Goal | None = None
        self._closing = False
        self._empty = 0.0  # the opening at which it rests when it holds nothing
        self._began = (0.0, 0.0)  # the fingers' stamp and position when the goal was sent

    def is_ready(self) -> bool:
        """Return whether it has a server."""
        return bool(self._client.server_is_ready())

    def send(self, on: bool) -> None:
        """Close or open."""
        self._closing = on
        self._began = self.fingers.stamp, self.fingers.position
        self._goal = self._send_goal(self._driver.closed if on else self._driver.open)

    def _send_goal(self, position: float) -> Goal:
        goal = self._type.Goal()
        if self._type is GripperCommand:
            goal.command.position = position
            goal.command.max_effort = self._driver.max_effort
        else:
            goal.command.position = [position]
            goal.command.effort = [self._driver.max_effort]
        return Goal(self._client, self.name, goal)

    def _opening(self, position: float) -> float:
        """Return the share of the stroke: 0 closed, 1 open."""
        return (position - self._driver.closed) / (self._driver.open - self._driver.closed)

    @property
    def _has_moved(self) -> bool:
        return abs(self.fingers.position - self._began[1]) > self.fingers.jitter

    def has_finished(self) -> bool:
        """Return whether the goal has ended and the fingers rest; raise if they did not open."""
        if self._goal is None:
            return True
        if not self._goal.done:
            return False
        self._goal.check_accepted()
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
        if not (self._goal and self._closing and self._has_gripped(self._goal)):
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

    def _has_gripped(self, goal: Goal) -> bool:
        """Unless its controller allows stalling, closing on something aborts, but keeps hold."""
        return goal.succeeded or (goal.aborted and goal.result.stalled)


class FrankaHand(Gripper):
    """Closes through `grasp`, since `gripper_action` lets go of anything over 5 mm thick."""

    def __init__(
        self, node: TaskNode, wiring: Wiring, driver: GripperDriver, fingers: FingerSensor
    ) -> None:
        super().__init__(node, wiring, driver, fingers)
        self._grasp_name = wiring.name(f"{driver.node}/grasp")
        self._grasp = ActionClient(node.ros, Grasp, self._grasp_name)
        node.also_destroy.append(self._grasp)

    def send(self, on: bool) -> None:
        """Close or open. To the hand, a goal below its present width is a grasp."""
        if on or self._closing or self.fingers.position < self._driver.open - _FRANKA_SPARE:
            super().send(on)

    def _send_goal(self, position: float) -> Goal:
        if not self._closing:
            return super()._send_goal(position - _FRANKA_SPARE)
        if not self._grasp.server_is_ready():
            return super()._send_goal(position)
        # A position is one finger's, and a width is that of both.
        goal = Grasp.Goal(width=2 * position, speed=_FRANKA_SPEED, force=self._driver.max_effort)
        goal.epsilon.inner = goal.epsilon.outer = 2 * self._driver.open
        return Goal(self._grasp, self._grasp_name, goal)

    def _has_gripped(self, goal: Goal) -> bool:
        """It has let go of a grasp that it aborts, though its fingers stay apart."""
        return goal.succeeded


def tool_client(
    node: TaskNode, wiring: Wiring, arm: str, sensors: WorkcellSensors
) -> Gripper | Switch:
    """Return the client of an arm's tool."""
    driver = wiring.rig.drivers.arms[arm]
    if driver.gripper:
        kind = FrankaHand if driver.gripper.is_franka_hand else Gripper
        return kind(node, wiring, driver.gripper, sensors.fingers[arm])
    assert driver.switch
    return Switch(node, wiring, driver.switch)
