"""Describes our topics for a bag: their definitions, hashes and qualities of service."""

from functools import cache

from ament_index_python import get_package_share_path
from rclpy.qos import QoSProfile
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rl_core.config.layers import yaml_text
from rl_core.storage.bags.records import Channel
from rl_nodes.messages.topics import Topic

_FOR_EVER = {"sec": 9223372036, "nsec": 854775807}  # RMW_DURATION_INFINITE


@cache
def _types() -> Typestore:
    types = get_typestore(Stores.ROS2_JAZZY)
    for path in (get_package_share_path("rl_interfaces") / "msg").glob("*.msg"):
        types.register(
            get_types_from_msg(path.read_text("utf-8"), f"rl_interfaces/msg/{path.stem}")
        )
    return types


def _offer(qos: QoSProfile) -> str:
    """Return what `ros2 bag play` publishes with, so that latched topics stay latched."""
    profile = {name: int(getattr(qos, name)) for name in ("history", "depth", "reliability")}
    times = {
        name: dict(_FOR_EVER) for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    rest = {"durability": int(qos.durability), "liveliness": 1}
    return yaml_text([profile | rest | times | {"avoid_ros_namespace_conventions": False}])


def describe(topic: Topic, full_name: str) -> Channel:
    """Return a topic's channel in a bag."""
    package = topic.message_type.__module__.partition(".")[0]
    name = f"{package}/msg/{topic.message_type.__name__}"
    definition, _ = _types().generate_msgdef(name, ros_version=2)
    return Channel(
        full_name,
        name,
        "cdr",
        definition,
        _offer(topic.offered or topic.qos),
        _types().hash_rihs01(name),
    )
