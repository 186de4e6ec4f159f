"""Writes the graph's topics to a bag, as they were serialised."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ament_index_python import get_package_share_path
from rclpy.qos import HistoryPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from std_srvs.srv import Trigger

from rl_core.config.layers import yaml_text
from rl_core.contracts.errors import InputError
from rl_core.storage.bags.frame_cache import FrameCache
from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.bags.writer import BagWriter
from rl_core.storage.messages.sensors import read_time, serialised_stamp
from rl_nodes.common.node import Stopped
from rl_nodes.common.task_node import TaskNode
from rl_nodes.hardware.wiring import any_wiring
from rl_nodes.messages import topics

_ALWAYS = (
    topics.RUN_CONFIG,
    topics.TF_STATIC,
    topics.TF,
    topics.JOINT_STATES,
    topics.FEEDBACK,
    topics.TRUTH,
    topics.OBSERVATION,
    topics.TRANSITIONS,
)
_NEEDED = (topics.FEEDBACK, topics.OBSERVATION, topics.TRANSITIONS)
_WITH_FULL_STREAMS = (topics.WEIGHTS, topics.DIAGNOSTICS)
_STANDING = (topics.RUN_CONFIG, topics.TF_STATIC)
_SYNC_SECONDS = 1.0
_QUEUE = 100  # messages of each topic that may wait for the disk
_QUIET_SECONDS = 0.2
_DRAIN_SECONDS = 5.0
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


def _channel(topic: topics.Topic, full_name: str) -> Channel:
    """Return a topic's channel in a bag: its definition, hash and quality of service."""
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


class Recorder(TaskNode):
    """Writes a bag, and syncs it after each transition. Started on its own bag, it adds a part."""

    seconds_to_stop = 20.0
    has_work_to_save = True

    def run(self) -> None:
        """Record until stopped; then write what has arrived, and close the bag."""
        cameras = self.resolve_setup().task.make_perceiver().cameras
        if (out := self.path_parameter("out")) is None:
            raise InputError("The recorder needs a folder. Give out:=DIR.")
        self._full = self.parameter("full_streams")
        self._frame_cache = FrameCache[Record]()
        self._wanted = deque[tuple[str, int]](maxlen=_QUEUE)
        self._transitions = 0
        self._heard_at = 0.0
        self._sync_at = 0.0
        self.diagnostics["saved_transitions"] = 0
        self._writer = BagWriter(out)
        with self._writer:
            heard = {
                topic.name: self._listen(topic, self._on_message)
                for topic in (*_ALWAYS, *(_WITH_FULL_STREAMS if self._full else ()))
            }
            awaited = [heard[topic.name] for topic in _NEEDED]
            awaited += [
                self._listen(topic, self._on_message if self._full else self._on_camera)
                for camera in cameras
                for topic in topics.camera_topics(camera).values()
            ]
            if self._full and self.parameter("learn"):
                awaited.append(heard[topics.WEIGHTS.name])
            with suppress(Stopped):
                # The runner starts once the service is there. Discovery can take seconds more.
                while silent := [s.topic_name for s in awaited if not s.get_publisher_count()]:
                    self._record(f"waiting for {', '.join(silent)}")
                if self._full and self.parameter("rig"):
                    self._listen_to_drivers()
                self.ros.create_service(Trigger, topics.SAVE_RECORDER, self._on_save)
                while True:
                    self._record("ready")
            self._drain()
        self.say(f"Bag: {self._writer.folder} ({self._transitions} transitions)")

    def _listen_to_drivers(self) -> None:
        wiring = any_wiring(self)
        for topic in wiring.tf_topics():
            self._listen(topic, self._on_message)
        for camera, driver in wiring.rig.drivers.cameras.items():
            for part, name in driver.topics.items():
                while not (offered := wiring.camera_topic(camera, part)):
                    self._record(f"waiting for {name}")
                self._listen(offered, self._on_message)

    def _record(self, status: str) -> None:
        self.status = status
        self.check_stopping()
        self.spin_once()
        if time.monotonic() > self._sync_at:
            self._sync()

    def _listen(self, topic: topics.Topic, callback: Any) -> Any:
        channel = _channel(topic, self.ros.resolve_topic_name(topic.name))
        if topic.qos.history == HistoryPolicy.KEEP_LAST and topic.qos.depth < _QUEUE:
            kept = {name: getattr(topic.qos, name) for name in ("durability", "reliability")}
            topic = replace(topic, qos=QoSProfile(depth=_QUEUE, **kept))
        receive = partial(self._receive, topic.name, channel, callback)
        return self.subscribe(topic, receive, raw=True)

    def _receive(self, name: str, channel: Channel, callback: Any, data: bytes) -> None:
        self._heard_at = time.monotonic()
        callback(name, Record(channel, self.ros.get_clock().now().nanoseconds, data))

    def _on_message(self, name: str, record: Record) -> None:
        self._writer.write(record, standing=name in (topic.name for topic in _STANDING))
        if name == topics.TRANSITIONS.name:
            self._transitions += 1
            self._sync()
        elif name == topics.FEEDBACK.name:
            self._frame_cache.command_ended(serialised_stamp(record.data))
        elif name == topics.OBSERVATION.name and not self._full:
            observation = deserialize_message(record.data, topics.OBSERVATION.message_type)
            for stamps in observation.frames:
                for part, topic in topics.camera_topics(stamps.camera).items():
                    self._wanted.append((topic.name, read_time(getattr(stamps, part))))
                    self._write_if_wanted(*self._wanted[-1])

    def _on_camera(self, name: str, record: Record) -> None:
        stamp = serialised_stamp(record.data)
        self._frame_cache.put(name, stamp, record)
        self._write_if_wanted(name, stamp)

    def _write_if_wanted(self, name: str, stamp: int) -> None:
        """A frame may come before or after the observation that names it."""
        if (name, stamp) in self._wanted and (record := self._frame_cache.find(name, stamp)):
            self._wanted.remove((name, stamp))
            self._writer.write(record)

    def _sync(self) -> None:
        self._writer.sync()
        self._sync_at = time.monotonic() + _SYNC_SECONDS
        self.diagnostics["saved_transitions"] = self._transitions

    def _drain(self) -> None:
        started = time.monotonic()
        while (now := time.monotonic()) < started + _DRAIN_SECONDS:
            self.spin_once()
            if now > max(started, self._heard_at) + _QUIET_SECONDS:
                return

    def _on_save(self, _request: Any, _response: Any) -> Any:
        self._sync()
        return Trigger.Response(success=True, message=f"{self._transitions} transitions")


NODE = Recorder
