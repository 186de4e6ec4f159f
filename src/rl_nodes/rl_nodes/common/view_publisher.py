"""Publishes a simulator's pictures for the live view and for videos."""

import time

from rclpy.time import Time
from std_msgs.msg import Header

from rl_core.contracts.data import Array
from rl_nodes.common.node import Node
from rl_nodes.messages import topics
from rl_nodes.messages.sensors import write_image


class ViewPublisher:
    """A `Spectator` that publishes its pictures, and keeps to the clock for a live viewer."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._speed = node.parameter("speed")
        self._free = node.publisher(topics.VIEW)
        self._paced = node.publisher(topics.PACED_VIEW)
        self._simulated_seconds = 0.0
        self._shown_at = 0.0

    @property
    def watched(self) -> bool:
        """Whether anybody would see a picture."""
        return bool(self._free.get_subscription_count() or self._paced.get_subscription_count())

    def __call__(self, picture: Array, seconds: float) -> None:
        self._simulated_seconds += seconds
        stamp = Time(nanoseconds=round(self._simulated_seconds * 1e9)).to_msg()
        image = write_image(Header(stamp=stamp, frame_id="view"), picture)
        self._free.publish(image)
        if self._paced.get_subscription_count():
            self._node.stopping.wait(self._shown_at + seconds / self._speed - time.monotonic())
            self._shown_at = time.monotonic()
            self._paced.publish(image)
