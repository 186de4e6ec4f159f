"""Finds the devices in a rig whose drivers we can start, and the names that those will offer."""

import re
from dataclasses import dataclass
from typing import ClassVar

from scipy.spatial.transform import Rotation

from rl_core.config.base_rig import BaseRig
from rl_core.config.rig_file import RigFile
from rl_core.contracts.errors import InputError
from rl_core.control.grippers import gripper_interface
from rl_core.geometry.table_frame import base_link
from rl_core.storage.rig_files import driver_joints

UR_JOINTS = tuple(
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)
_FR3_JOINTS = [f"fr3_joint{number}" for number in range(1, 8)]
_FIRST_UR_PORT = 50001
_PORTS_PER_UR = 4
_REALSENSE_SIZES = {(640, 360), (640, 480), (848, 480), (1280, 720)}


@dataclass(frozen=True)
class _Arm:
    name: str
    namespace: str  # empty, or with a leading slash
    xyz: tuple[float, ...]  # of its base in the rig's coordinates, metres
    rpy: tuple[float, ...]  # radians


@dataclass(frozen=True)
class UrArm(_Arm):
    """ur_robot_driver, with any Robotiq 2F-85 under the same controller manager."""

    kind: ClassVar[str] = "ur"
    model: str  # empty if the rig does not tell
    prefix: str
    controller: str
    gripper: str  # its controller; empty for none
    home: dict[str, float]  # radians by joint, where mock hardware starts
    port: int  # the first of its own
    deceleration: float  # rad/s², after a cancel

    @property
    def finger_joint(self) -> str:
        """The joint that the gripper's controller moves."""
        return f"{self.prefix}robotiq_85_left_knuckle_joint"

    def offers(self) -> list[str]:
        """Return the names of its drivers, as a rig file has them."""
        names = [
            self.controller,
            "joint_states",
            "speed_scaling_state_broadcaster/speed_scaling",
            "force_torque_sensor_broadcaster/wrench",
            "io_and_status_controller/set_io",
            *[f"{self.gripper}/gripper_cmd"] * bool(self.gripper),
        ]
        return [f"{self.namespace}/{name}" for name in names]


@dataclass(frozen=True)
class FrankaArm(_Arm):
    """franka_ros2 for an FR3, with the controller of its MoveIt configuration."""

    kind: ClassVar[str] = "franka"
    frame_prefix: str
    has_hand: bool

    def offers(self) -> list[str]:
        """Return the names of its drivers, as a rig file has them."""
        hand = ["franka_gripper/gripper_action", "franka_gripper/joint_states"]
        names = [
            "fr3_arm_controller",
            "franka/joint_states",
            "franka_robot_state_broadcaster/external_wrench_in_stiffness_frame",
            *hand * self.has_hand,
        ]
        return [f"{self.namespace}/{name}" for name in names]


@dataclass(frozen=True)
class RealSense:
    """realsense2_camera."""

    kind: ClassVar[str] = "realsense"
    name: str
    namespace: str
    node: str
    profile: str  # width, height and rate of the colour; zeros leave them to the camera
    aligns: bool
    has_points: bool

    def offers(self) -> list[str]:
        """Return the names of its topics, as a rig file has them."""
        images = ["color/image_raw", "depth/image_rect_raw"]
        images += ["aligned_depth_to_color/image_raw"] * self.aligns
        names = [
            *(image + end for image in images for end in ("", "/compressed", "/compressedDepth")),
            *(f"{image.partition('/')[0]}/camera_info" for image in images),
            *["depth/color/points"] * self.has_points,
        ]
        return [f"{self.namespace}/{self.node}/{name}" for name in names]


Device = UrArm | FrankaArm | RealSense


def _arm(rig: RigFile, name: str) -> UrArm | FrankaArm | None:
    """An arm's make shows in its joints' names, whichever file describes it."""
    driver = rig.drivers.arms[name]
    joints = driver_joints(rig, name)
    namespace, _, controller = driver.controller.rpartition("/")
    frame, pose = base_link(rig, name)
    rpy = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    placed = name, namespace, tuple(pose[:3, 3].round(6).tolist()), tuple(rpy.round(6).tolist())
    tool = driver.gripper.type_name if driver.gripper else ""
    if joints == _FR3_JOINTS and frame.endswith("fr3_link0"):
        return FrankaArm(*placed, frame.removesuffix("fr3_link0"), tool == "FrankaHand")
    prefix = joints[0].removesuffix(UR_JOINTS[0])
    if joints != [prefix + joint for joint in UR_JOINTS]:
        return None
    gripper = ""
    if driver.gripper and tool == "ParallelGripperCommand":
        own = re.fullmatch(rf"{namespace}/(\w+)/gripper_cmd", driver.gripper.action)
        is_robotiq = f"{prefix}robotiq_85_left_knuckle_joint" in gripper_interface(driver).joints
        gripper = own[1] if own and is_robotiq else ""
    arm = rig.arms[name]
    model = arm.model if re.fullmatch(r"ur\d+e?", arm.model) else ""
    home = dict(zip(UR_JOINTS, arm.home_joints, strict=True))
    port = _FIRST_UR_PORT + _PORTS_PER_UR * list(rig.arms).index(name)
    deceleration = float(rig.safety.max_joint_acceleration)
    return UrArm(*placed, model, prefix, controller, gripper, home, port, deceleration)


def _camera(rig: RigFile | BaseRig, name: str) -> RealSense | None:
    driver = rig.drivers.cameras[name]
    streams = r"(aligned_depth_to_color/image_raw|depth/image_rect_raw|depth/color/points)"
    found = re.match(rf"(.*)/(\w+)/{streams}", driver.depth or driver.points or "")
    if not found:
        return None
    size = rig.cameras[name].width, rig.cameras[name].height
    profile = f"{size[0]},{size[1]},30" if size in _REALSENSE_SIZES else "0,0,0"
    aligns = found[3].startswith("aligned")
    return RealSense(name, found[1], found[2], profile, aligns, bool(driver.points))


def find_devices(rig: RigFile | BaseRig) -> list[Device]:
    """Return the rig's UR arms, FR3 arms and RealSense cameras."""
    arms = []
    if isinstance(rig, RigFile):
        arms = [arm for name in rig.arms if (arm := _arm(rig, name))]
        if len({arm.namespace for arm in arms}) < len(arms):
            raise InputError(
                "Each arm gets a controller manager of its own. Give each its own namespace, as "
                "in /left/scaled_joint_trajectory_controller."
            )
        if len({base_link(rig, arm.name)[0] for arm in arms}) < len(arms):
            raise InputError(
                "Two arms have the same frames in tf. Give each UR its own `prefix`, such as "
                "left_, and each FR3 its own `base_frame`, such as left/fr3_link0."
            )
    devices: list[Device] = [*arms, *filter(None, (_camera(rig, name) for name in rig.cameras))]
    for device in devices:
        if not re.fullmatch(r"[A-Za-z]\w*", device.name, re.ASCII):
            raise InputError(
                f"{device.name!r} cannot begin a launch argument. Use letters, digits and _."
            )
    return devices


def needed_names(rig: RigFile | BaseRig) -> list[str]:
    """Return every controller, topic, action and service that a rig needs of its drivers."""
    names: list[str | None] = []
    if isinstance(rig, BaseRig):
        names += rig.drivers.cmd_vel, rig.drivers.odometry
    else:
        for arm in rig.drivers.arms.values():
            names += arm.controller, arm.joint_states, arm.speed_scaling, arm.wrench
            if arm.gripper:
                names += arm.gripper.action, gripper_interface(arm).joint_states
            if arm.switch:
                names.append(arm.switch.service)
    names += (name for camera in rig.drivers.cameras.values() for name in camera.topics.values())
    return list(dict.fromkeys(filter(None, names)))
