"""Listens to one camera's driver. Only the pictures that are asked for are decoded."""

from functools import partial
from typing import Any

from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import deserialize_message

from rl_core.storage.messages.sensors import serialised_stamp
from rl_nodes.common.node import Node
from rl_nodes.hardware.wiring import DriverNames
from rl_nodes.messages.topics import Topic

BEST_EFFORT_LOSS = (
    "A best-effort stream of large pictures is often lost whole: make the driver reliable, or use "
    "its compressed topics."
)


class CameraFeed:
    """The newest message of each of `CameraDriver.topics`."""

    def __init__(self, node: Node, wiring: DriverNames, camera: str) -> None:
        self._node = node
        self._wiring = wiring
        self.camera = camera
        self.names = wiring.drivers.cameras[camera].topics
        self.pictures = [part for part in self.names if not part.endswith("info")]
        self.topics: dict[str, Topic] = {}  # those that have been subscribed to
        self.counts = dict.fromkeys(self.names, 0)
        self.skipped = 0  # bad frames
        self._newest: dict[str, bytes] = {}

    def connect(self) -> None:
        """Subscribe to the topics that have got a publisher since the last call."""
        for part in self.names.keys() - self.topics.keys():
            if topic := self._wiring.camera_topic(self.camera, part):
                self.topics[part] = topic
                self._node.subscribe(topic, partial(self._on_message, part), raw=True)

    def _on_message(self, part: str, serialised: bytes) -> None:
        self._newest[part] = serialised
        self.counts[part] += 1

    def is_best_effort(self, part: str) -> bool:
        """Return whether a topic that has been subscribed to may lose messages."""
        return bool(self.topics[part].qos.reliability == ReliabilityPolicy.BEST_EFFORT)

    def forget_pictures(self) -> None:
        """Drop what came so far, whatever its stamps claim."""
        for part in self.pictures:
            self._newest.pop(part, None)

    def skip(self, reason: str) -> None:
        """Drop the newest pictures as bad, and count them in /diagnostics."""
        self.forget_pictures()
        self.skipped += 1
        self._node.diagnostics[f"skipped_frames.{self.camera}"] = self.skipped
        self._node.warn(f"A frame of {self.camera} was skipped. {reason}")

    def stamp(self, part: str) -> int | None:
        """Return the newest message's stamp, in nanoseconds."""
        return serialised_stamp(self._newest[part]) if part in self._newest else None

    def missing(self, after: int = 0) -> list[str]:
        """Return the topics that lack a calibration, or a picture stamped from `after` on."""
        self.connect()
        return [
            name
            for part, name in self.names.items()
            if (stamp := self.stamp(part)) is None or (part in self.pictures and stamp < after)
        ]

    def wait_until_heard(self) -> None:
        """Wait until every topic has had a message."""
        for name in self.names.values():
            self._node.wait_for(f"the camera topic {name}", lambda: name not in self.missing())  # noqa: B023

    def messages(self) -> dict[str, Any]:
        """Return the newest messages, decoded."""
        return {
            part: deserialize_message(serialised, self.topics[part].message_type)
            for part, serialised in self._newest.items()
        }
