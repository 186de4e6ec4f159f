"""The names that an arm's driver is likely to have, known by the joints in its description."""

import re
from dataclasses import dataclass
from typing import Any

from rl_core.config.rig import Arm
from rl_core.geometry.chain import load_chain
from rl_core.geometry.descriptions import HAND_PREFIX
from rl_core.geometry.table_frame import base_link_name

_CAUTIOUS_ACCELERATION = 7.0  # rad/s²
_UR_ACCELERATION = 13.9
_FRANKA_ACCELERATION = 9.0  # an FR3 allows 10
_HELD_WIDTH = 0.0005  # metres: over one count of a Robotiq, and under a fold of cloth
# The knuckle's name in Robotiq's own driver, which the shipped model's `finger_joint` is.
_ROBOTIQ_JOINT = "robotiq_85_left_knuckle_joint"


@dataclass(frozen=True)
class DriverGuess:
    """A rig file's `drivers.arms.NAME`, and where its names come from."""

    origin: str
    keys: dict[str, Any]
    max_joint_acceleration: float  # rad/s²


def guess_driver(arm: Arm, namespace: str, *, has_twin: bool) -> DriverGuess:
    """Return the stock names of an arm's driver, below a `namespace` that may be empty.

    An arm `has_twin` if another has the same joints' names, so that their frames would clash.
    """
    names = load_chain(arm).names
    under = f"/{namespace}" if namespace else ""
    origin = "ros2_control's usual names"
    acceleration = _CAUTIOUS_ACCELERATION
    keys: dict[str, Any] = {
        "controller": f"{under}/joint_trajectory_controller",
        "joint_states": f"{under}/joint_states",
        "wrench": f"{under}/force_torque_sensor_broadcaster/wrench",
    }
    switch: dict[str, Any] = {"service": f"{under}/{arm.tool}/switch"}
    if names[-1].endswith("wrist_3_joint"):
        origin = "ur_robot_driver"
        acceleration = _UR_ACCELERATION
        keys["controller"] = f"{under}/scaled_joint_trajectory_controller"
        keys["speed_scaling"] = f"{under}/speed_scaling_state_broadcaster/speed_scaling"
        switch = {"service": f"{under}/io_and_status_controller/set_io", "pin": 0}
    elif franka := re.search(r"(fr3|fr3v2|fer|fp3|panda)_joint7$", names[-1]):
        origin = "franka_ros2"
        acceleration = _FRANKA_ACCELERATION
        keys["controller"] = f"{under}/{franka[1]}_arm_controller"
        keys["joint_states"] = f"{under}/franka/joint_states"
        keys["wrench"] = (
            f"{under}/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame"
        )
        keys["wrench_by_robot"] = True
    if has_twin and names[-1] == "wrist_3_joint":
        keys["prefix"] = f"{namespace}_"  # its tf_prefix
    elif has_twin:
        keys["base_frame"] = f"{namespace}/{base_link_name(load_chain(arm))}"
    if arm.tool == "gripper":
        own_prefix = names[-1].removesuffix("wrist_3_joint") if origin == "ur_robot_driver" else ""
        keys["gripper"] = _gripper(
            arm, under, keys.get("prefix", own_prefix), origin == "franka_ros2"
        )
    else:
        keys["switch"] = switch
    return DriverGuess(origin, keys, acceleration)


def _gripper(arm: Arm, under: str, prefix: str, is_on_franka: bool) -> dict[str, Any]:
    assert arm.hand and arm.fingers
    joint = arm.hand.joints[0].removeprefix(HAND_PREFIX)
    opened, closed = arm.hand.open[0], arm.hand.closed[0]
    keys: dict[str, Any] = {"action": f"{under}/gripper_controller/gripper_cmd", "joint": joint}
    if is_on_franka and joint.endswith("finger_joint1"):
        keys = {"action": f"{under}/franka_gripper/gripper_action", "joint": joint}
    elif arm.hand.model == "robotiq_2f_85" or "robotiq" in joint:
        action = f"{under}/robotiq_gripper_controller/gripper_cmd"
        joint = prefix + _ROBOTIQ_JOINT if arm.hand.model == "robotiq_2f_85" else joint
        keys = {"action": action, "type": "ParallelGripperCommand", "joint": joint}
    held = abs(opened - closed) * _HELD_WIDTH / arm.fingers.opening
    return keys | {
        "open": opened,
        "closed": closed,
        "max_effort": 20.0,
        "held_beyond": round(held, 5),
    }
