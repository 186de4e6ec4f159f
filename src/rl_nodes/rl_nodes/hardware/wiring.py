"""A node's rig file, and the names under which it reaches that rig's drivers."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from rl_core.config.base_rig import BaseDrivers
from rl_core.config.drivers import TABLE_FRAME, SensorDrivers, SwitchDriver
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.poses import pose_from_matrix
from rl_core.geometry.table_frame import table_in_base
from rl_core.geometry.transform_tree import TransformTree
from rl_core.storage.messages.sensors import add_transforms
from rl_core.storage.rig_files import is_base_rig, read_base_rig, read_rig
from rl_nodes.common.node import Node
from rl_nodes.common.parameters import DRIVER_KINDS
from rl_nodes.messages import topics

# It matches any publisher, and a reading that is lost is soon replaced.
SENSOR_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def camera_type(part: str, name: str) -> type:
    """Return the message type of one of `CameraDriver.topics`."""
    if part in ("color", "depth"):
        compressed = name.endswith(("/compressed", "/compressedDepth", "/zstd"))
        return CompressedImage if compressed else Image  # type: ignore[no-any-return]
    return PointCloud2 if part == "points" else CameraInfo  # type: ignore[no-any-return]


def _rig_path(node: Node) -> Path:
    if (path := node.path_parameter("rig")) is None:
        raise InputError("This node needs a rig file. Give rig:=FILE.")
    return path


def outer_namespace(node: Node) -> str:
    """Return what tells a node's graph from others: its `namespace`, which may be empty."""
    return str(node.ros.get_namespace()).rpartition("/")[0].strip("/")


def shown_frame(node: Node, drivers: SensorDrivers) -> str:
    """Return the tf frame in which a node shows things to people. Two rigs may share one /tf."""
    if drivers.world_frame == TABLE_FRAME and (outer := outer_namespace(node)):
        return f"{outer}/{TABLE_FRAME}"
    return drivers.world_frame


class DriverNames:
    """Resolves the names in a rig file. With `drivers:=sim`, they move below the node's namespace.

    So a simulated run, which needs no enable, cannot reach a real robot that is running beside it.
    """

    def __init__(self, node: Node, drivers: SensorDrivers) -> None:
        if (kind := node.parameter("drivers")) not in DRIVER_KINDS:
            raise unknown_choice("kind of drivers", kind, DRIVER_KINDS)
        self._node = node
        self.drivers = drivers
        self.simulated = kind == "sim"

    def name(self, name: str) -> str:
        """Return the full name of a topic, service or action of the rig file."""
        relative = f"sim_drivers{name}" if self.simulated else name
        return str(self._node.ros.resolve_topic_name(relative))

    def tf_topics(self) -> tuple[topics.Topic, topics.Topic]:
        """Return the drivers' /tf and /tf_static."""
        name = self.name(self.drivers.tf)
        return replace(topics.TF, name=name), replace(topics.TF_STATIC, name=f"{name}_static")

    def listen_to_tf(self) -> TransformTree:
        """Return a tree that follows the drivers' transforms."""
        tree = TransformTree()
        moving, static = self.tf_topics()
        self._node.subscribe(moving, partial(add_transforms, tree, static=False))
        self._node.subscribe(static, partial(self._add_static, tree))
        self._add_static(tree, static.message_type())
        return tree

    def _add_static(self, tree: TransformTree, message: Any) -> None:
        add_transforms(tree, message, static=True)

    def offers(self, name: str) -> list[Any]:
        """Return the publishers of a topic of the rig file."""
        return list(self._node.ros.get_publishers_info_by_topic(self.name(name)))

    def camera_topic(self, camera: str, part: str) -> topics.Topic | None:
        """Return a camera's topic with the QoS that it is offered with; None while it is not."""
        driver = self.drivers.cameras[camera]
        name = driver.topics[part]
        if not (offers := [offer.qos_profile for offer in self.offers(name)]):
            return None
        reliable = driver.reliability == "reliable" or (
            driver.reliability == "auto"
            and all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        )
        # Some drivers publish their calibration only once, latched.
        latched = reliable and part.endswith("info")
        latched &= all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        qos = QoSProfile(
            depth=2,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        return topics.Topic(self.name(name), camera_type(part, name), qos)


class Wiring(DriverNames):
    """The rig file and the drivers' names of a workcell with arms."""

    def __init__(self, node: Node) -> None:
        self.path = _rig_path(node)
        self.rig = read_rig(self.path)
        super().__init__(node, self.rig.drivers)

    def _add_static(self, tree: TransformTree, message: Any) -> None:
        """Add the table's frame, last, since another workcell may publish one of its name too."""
        super()._add_static(tree, message)
        parent, pose = table_in_base(self.rig)
        tree.add(parent, TABLE_FRAME, pose_from_matrix(pose), None)

    def is_relayed(self, topic: str) -> bool:
        """Return whether a topic of the rig file comes from joint_state_publisher."""
        return any(offer.node_name == "joint_state_publisher" for offer in self.offers(topic))

    def trajectory_action(self, arm: str) -> str:
        """Return the full name of an arm's FollowJointTrajectory action."""
        return self.name(f"{self.rig.drivers.arms[arm].controller}/follow_joint_trajectory")

    def switch_name(self, switch: SwitchDriver) -> str:
        """Return a switch's full name. The pins of one service are drivers of their own."""
        service = self.name(switch.service)
        return service if switch.pin is None else f"{service} pin {switch.pin}"

    def tool_name(self, arm: str) -> str:
        """Return the full name of an arm's gripper or switch."""
        driver = self.rig.drivers.arms[arm]
        if driver.switch:
            return self.switch_name(driver.switch)
        assert driver.gripper
        return self.name(driver.gripper.action)


class BaseWiring(DriverNames):
    """The rig file and the drivers' names of a mobile base."""

    drivers: BaseDrivers

    def __init__(self, node: Node) -> None:
        self.path = _rig_path(node)
        self.rig = read_base_rig(self.path)
        super().__init__(node, self.rig.drivers)


def any_wiring(node: Node) -> Wiring | BaseWiring:
    """Return the wiring of whichever kind of rig a node was given."""
    return BaseWiring(node) if is_base_rig(_rig_path(node)) else Wiring(node)
