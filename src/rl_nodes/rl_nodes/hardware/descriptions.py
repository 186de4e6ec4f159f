"""Hears the description that a running driver publishes, which holds an arm's own calibration."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import calibration_error, load_chain
from rl_core.geometry.descriptions import Description
from rl_core.geometry.urdf import parse_robot
from rl_core.storage.rig_files import driver_joints
from rl_nodes.common.node import Node
from rl_nodes.common.self_test import lone_node
from rl_nodes.hardware.findings import Finding, judged
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.topics import Topic

# robot_state_publisher sends it once, and keeps it for whoever comes later.
DESCRIPTION_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_SECONDS = 10.0
_MAX_ERROR = 0.001  # metres


class DescriptionCheck:
    """`rl doctor`'s comparison of an arm's model with the description that its driver publishes."""

    def __init__(self, node: Node, wiring: Wiring, arm: str) -> None:
        self._rig = wiring.rig
        self._arm = arm
        driver = wiring.rig.drivers.arms[arm]
        self._topic = (
            driver.description or f"{driver.controller.rpartition('/')[0]}/robot_description"
        )
        self._heard: list[Any] = []
        topic = Topic(wiring.name(self._topic), String, DESCRIPTION_QOS)
        node.subscribe(topic, self._heard.append)

    def findings(self) -> Iterator[Finding]:
        """Yield nothing for a driver that publishes no description of this arm."""
        arm = self._rig.arms[self._arm]
        names = driver_joints(self._rig, self._arm)
        subject = f"{self._arm} model"
        for message in self._heard[-1:]:
            source = Path(self._topic)
            try:
                live = Description(source, parse_robot(message.data.encode(), source), ())
                error = calibration_error(load_chain(arm), live, names, np.array(arm.home_joints))
            except (InputError, KeyError, ValueError) as cause:
                yield Finding(subject, f"{self._topic} is no whole URDF, and was left out: {cause}")
                return
            if error is not None:
                seen = f"{self._topic} puts the flange {1000 * error:.1f} mm from the rig's model"
                remedy = (
                    "That is the arm's own calibration, or another arm. Write the rig from it, "
                    f"with `rl rig new --arm {self._topic}`, and copy over what you have measured."
                )
                yield judged(subject, seen, error <= _MAX_ERROR, remedy)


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
        "ROS_DOMAIN_ID. For one on another machine, set RL_DISCOVERY=subnet."
    )
