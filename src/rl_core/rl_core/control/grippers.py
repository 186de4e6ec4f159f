"""Gripper types: which messages close and open a kind of gripper. They import no ROS.

A type is a function in the entry-point group `ros2_robot_learning.grippers`, ours like anyone's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from rl_core.config.drivers import ArmDriver, GripperDriver
from rl_core.contracts.registry import gripper_types

_ROBOTIQ_JOINTS = ("robotiq_85_left_knuckle_joint", "finger_joint")
_FRANKA_SPARE = 0.0004  # metres; it refuses to open wider than it has homed, which varies
_FRANKA_SPEED = 0.1  # m/s, its driver's default


@dataclass(frozen=True)
class GripperMessage:
    """An action's goal, a service's request or a topic's message. `type` tells which."""

    type: str  # such as std_srvs/srv/SetBool
    name: str  # of the action, service or topic
    fields: Mapping[str, Any] = field(default_factory=dict)  # nested ones as `command.position`
    response: Mapping[str, Any] = field(default_factory=dict)  # of a service that has not refused


@dataclass(frozen=True)
class GripperInterface:
    """How to command one gripper, and where its fingers' position is, by which a hold is judged."""

    open: GripperMessage
    close: GripperMessage
    joints: Sequence[str]  # the names that the fingers' joint may have
    joint_states: str = ""  # its topic; by default the arm's
    fallback_close: GripperMessage | None = None  # sent while nothing serves `close`
    already_open: float | None = None  # fingers that start this far open are not opened again
    # Given the result of a goal to close that was aborted: whether it still keeps hold.
    holds_after_abort: Callable[[Any], bool] = lambda result: False


# It is given the rig file's `gripper`, and the arm's `prefix`.
GripperType = Callable[[GripperDriver, str], GripperInterface]


def gripper_interface(arm: ArmDriver) -> GripperInterface:
    """Return what the type of an arm's gripper describes, with the joint that the rig names."""
    driver = arm.gripper
    assert driver
    describe: GripperType = gripper_types()[driver.type_name].load()
    interface = describe(driver, arm.prefix)
    return replace(
        interface,
        joints=[driver.joint] if driver.joint else interface.joints,
        joint_states=driver.joint_states or interface.joint_states or arm.joint_states,
    )


def _gripper_command(driver: GripperDriver, position: float) -> GripperMessage:
    fields = {"command.position": position, "command.max_effort": driver.max_effort}
    return GripperMessage("control_msgs/action/GripperCommand", driver.action, fields)


def _parallel_gripper_command(driver: GripperDriver, position: float) -> GripperMessage:
    fields = {"command.position": [position], "command.effort": [driver.max_effort]}
    return GripperMessage("control_msgs/action/ParallelGripperCommand", driver.action, fields)


def _controller(
    goal: Callable[[GripperDriver, float], GripperMessage], driver: GripperDriver, prefix: str
) -> GripperInterface:
    """Unless a controller allows stalling, closing on something aborts, but keeps hold."""
    joints = [start + name for start in (prefix, "") for name in _ROBOTIQ_JOINTS]
    return GripperInterface(
        open=goal(driver, driver.open),
        close=goal(driver, driver.closed),
        joints=list(dict.fromkeys(joints)),
        holds_after_abort=lambda result: result.stalled,
    )


# The two gripper controllers of ros2_control.
GRIPPER_COMMAND: GripperType = partial(_controller, _gripper_command)
PARALLEL_GRIPPER_COMMAND: GripperType = partial(_controller, _parallel_gripper_command)


def franka_hand(driver: GripperDriver, prefix: str) -> GripperInterface:
    """A Franka hand closes through `grasp`: `gripper_action` lets go of anything over 5 mm thick.

    It has also let go of a grasp that it aborts, though its fingers stay apart.
    """
    node = driver.action.rpartition("/")[0]
    # A position is one finger's, and a width is that of both.
    grasp = {"width": 2 * driver.closed, "speed": _FRANKA_SPEED, "force": driver.max_effort}
    grasp |= {"epsilon.inner": 2 * driver.open, "epsilon.outer": 2 * driver.open}
    widest = driver.open - _FRANKA_SPARE
    return GripperInterface(
        open=_gripper_command(driver, widest),
        close=GripperMessage("franka_msgs/action/Grasp", f"{node}/grasp", grasp),
        # Its joint's prefix may be the robot's type.
        joints=[f"{start}finger_joint1" for start in (prefix, "fr3_", "fer_", "panda_")],
        joint_states=f"{node}/joint_states",
        fallback_close=_gripper_command(driver, driver.closed),
        already_open=widest,  # to the hand, a goal below its present width is a grasp
    )
