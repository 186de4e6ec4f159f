"""Hears the description that a running driver publishes, which holds an arm's own calibration."""

import time
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from rl_core.contracts.errors import InputError
from rl_nodes.common.self_test import lone_node

# robot_state_publisher sends it once, and keeps it for whoever comes later.
DESCRIPTION_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_SECONDS = 10.0


def live_description(topic: str) -> str:
    """Return the URDF on a topic."""
    heard: list[Any] = []
    with lone_node("rl_rig_new") as node:
        node.create_subscription(String, topic, lambda text: heard.append(text), DESCRIPTION_QOS)
        end = time.monotonic() + _SECONDS
        while not heard and time.monotonic() < end:
            node.executor.spin_once(0.2)
        if heard:
            return str(heard[0].data)
        others = [
            name
            for name, _ in node.get_topic_names_and_types()
            if name.endswith("robot_description") and node.count_publishers(name)
        ]
    found = f"Choose from: {', '.join(others)}." if others else "No description is published."
    raise InputError(
        f"Nothing came on {topic} in {_SECONDS:g} s. {found} Start the arm's driver, with this "
        "ROS_DOMAIN_ID. For one on another machine, set ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET."
    )
