"""A rig's UR arms and Robotiq grippers as upstream's ros2_control, on its mock hardware."""

from pathlib import Path

from ament_index_python import get_package_prefix
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from rl_bringup.vendor_drivers.devices import UrArm, find_devices
from rl_bringup.vendor_drivers.files import bringup_files
from rl_core.config.layers import text_layer, yaml_text
from rl_core.storage.rig_files import read_rig

PACKAGES = (
    "controller_manager",
    "joint_state_broadcaster",
    "joint_trajectory_controller",
    "parallel_gripper_controller",
)
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _description(positions):
    """A chain of joints. The mock needs no geometry."""
    joints = "".join(
        f'<link name="link{index + 1}"/><joint name="{name}" type="revolute">'
        f'<parent link="link{index}"/><child link="link{index + 1}"/>'
        '<limit lower="-6.3" upper="6.3" effort="150" velocity="3.15"/></joint>'
        for index, name in enumerate(positions)
    )
    interfaces = "".join(
        f'<joint name="{name}"><command_interface name="position"/>'
        f'<state_interface name="position"><param name="initial_value">{position}</param>'
        '</state_interface><state_interface name="velocity"/></joint>'
        for name, position in positions.items()
    )
    return (
        f'<robot name="arm"><link name="link0"/>{joints}<ros2_control name="mock" type="system">'
        "<hardware><plugin>mock_components/GenericSystem</plugin>"
        f'<param name="calculate_dynamics">true</param></hardware>{interfaces}'
        "</ros2_control></robot>"
    )


def _parameters(arm):
    """What `rl drivers` writes, with upstream's controller in place of UR's subclass of it."""
    values = text_layer(
        bringup_files([arm], "localhost")[f"{arm.name}_controllers.yaml"], ""
    ).values
    manager = values[f"{arm.namespace}/controller_manager"]["ros__parameters"]
    manager[arm.controller]["type"] = "joint_trajectory_controller/JointTrajectoryController"
    manager |= {"update_rate": 100, "thread_priority": 0, "overruns": {"print_warnings": False}}
    return yaml_text(values)


class MockArms:
    """One controller manager for each arm. The arms' controllers are loaded, but not active."""

    def __init__(self, start, probe, rig: Path):
        self._start = start
        self._programs = Path(get_package_prefix("controller_manager"), "lib", "controller_manager")
        self.arms = [each for each in find_devices(read_rig(rig)) if isinstance(each, UrArm)]
        self.managers = []
        for arm in self.arms:
            positions = {arm.prefix + joint: angle for joint, angle in arm.home.items()}
            topic = f"{arm.namespace}/robot_description"
            description = String(data=_description(positions | {arm.finger_joint: 0.0}))
            probe.node.create_publisher(String, topic, _LATCHED).publish(description)
            (file := rig.with_name(f"{arm.name}.yaml")).write_text(_parameters(arm))
            self.managers.append(self._run("ros2_control_node", arm, [], ["--params-file", file]))
        for arm in self.arms:
            self._spawn(arm, "joint_state_broadcaster", arm.gripper)
            self._spawn(arm, arm.controller, "--inactive")

    def _run(self, program, arm, words, ros_words=()):
        namespace = ["-r", f"__ns:={arm.namespace or '/'}"]
        return self._start(self._programs / program, *words, "--ros-args", *namespace, *ros_words)

    def _spawn(self, arm, *words):
        self._run("spawner", arm, [*words, "--controller-manager-timeout", "120"]).succeed()

    def activate(self):
        for arm in self.arms:
            self._spawn(arm, arm.controller)

    def log(self):
        return "".join(each.stdout + each.stderr for each in self.managers)
