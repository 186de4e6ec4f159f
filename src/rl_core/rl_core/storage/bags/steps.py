"""Finds the transitions in a bag of ours, each with the raw frames that it was made from."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from rl_core.contracts.data import WORLD_FRAME, Arrays, CameraFrame
from rl_core.contracts.errors import RobotLearningError
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.perception.cloud import check_frames
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.frame_cache import FrameCache
from rl_core.storage.bags.records import Record
from rl_core.storage.messages import CAMERA_PARTS, camera_topic, read_arrays
from rl_core.storage.messages.frames import RawFrame, aligned_frame
from rl_core.storage.messages.sensors import add_transforms, read_stamp, read_time

TRANSITION = "rl_interfaces/msg/Transition"
RUN_CONFIG = "rl_interfaces/msg/RunConfig"
_FEEDBACK = "rl_interfaces/msg/RobotFeedback"
_OBSERVATION = "rl_interfaces/msg/Observation"
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

# A recorder keeps the order within each topic, but not between them.
_MOST_WAITING = 8  # transitions
_MOST_COMMANDS = 3 * _MOST_WAITING
_LATE = 20 * 10**9  # nanoseconds; less than a transform tree remembers


@dataclass(frozen=True)
class RecordedSensors:
    """All that perception needs for one observation."""

    command_id: str
    stamp: int  # nanoseconds
    feedback: Arrays
    frames: Sequence[RawFrame | CameraFrame]

    def decode(self) -> list[CameraFrame]:
        """Return the frames; raise `InputError` if they cannot be perceived."""
        frames = [each.decode() if isinstance(each, RawFrame) else each for each in self.frames]
        if frames:
            check_frames(frames)
        return frames


@dataclass(frozen=True)
class RecordedStep:
    """A Transition message and, where the bag has them, the sensors before and after it."""

    message: Any
    before: RecordedSensors | None
    after: RecordedSensors | None


@dataclass
class _Command:
    """What has been found so far of the messages that follow a command."""

    feedback: Arrays | None = None
    observation: Any = None
    pictures: dict[str, Any] = field(default_factory=dict)  # by topic
    sensors: RecordedSensors | None = None
    stamp: int = 0  # of the feedback
    early_tree: TransformTree | None = None  # as it was soon after, if the observation is late


class _Namespace:
    """Matches the transitions of one ROS namespace with their feedback, frames and poses."""

    def __init__(self, name: str, cache: FrameCache[Any], tree: TransformTree) -> None:
        self._name = name
        self._cache = cache
        self.tree = tree
        self._commands: dict[str, _Command] = {}
        self.waiting: deque[Any] = deque()
        self.newest: _Command | None = None  # the last to have ended

    def command(self, command_id: str) -> _Command:
        if len(self._commands) > _MOST_COMMANDS:
            del self._commands[next(iter(self._commands))]
        return self._commands.setdefault(command_id, _Command())

    def keep_poses(self, now: int) -> None:
        """Copy the tf tree for a late observation, as when perception first compiles kernels."""
        command = self.newest
        if command and command.observation is None and now > command.stamp + _LATE:
            command.early_tree = deepcopy(self.tree)
            self.newest = None

    def gather(self) -> None:
        """Take from the cache what the commands lack, before it is gone."""
        for command in self._commands.values():
            self._complete(command, last_chance=False)

    def _complete(self, command: _Command, *, last_chance: bool) -> RecordedSensors | None:
        seen = command.observation
        if seen is not None and command.sensors is None:
            found = [self._frame(command, stamps, last_chance) for stamps in seen.frames]
            if command.feedback is not None and None not in found:
                frames = [frame for frame in found if frame]
                command.sensors = RecordedSensors(
                    seen.command_id, read_stamp(seen), command.feedback, frames
                )
        return command.sensors

    def _frame(self, command: _Command, stamps: Any, last_chance: bool) -> RawFrame | None:
        parts: dict[str, Any] = {}
        pictures = command.pictures
        for part in CAMERA_PARTS:
            topic = f"{self._name}/{camera_topic(stamps.camera, part)}"
            stamp = read_time(getattr(stamps, part))
            # Another calibration than the one that was used serves only if that one never comes.
            within = math.inf if part == "info" and last_chance else 0
            if not pictures.get(topic):
                pictures[topic] = self._cache.find(topic, stamp, within)
            parts[part] = pictures[topic]
        if any(message is None for message in parts.values()):
            return None
        for tree in filter(None, (self.tree, command.early_tree)):
            with suppress(MissingTransform):
                optical = parts["color"].header.frame_id
                pose = tree.lookup(WORLD_FRAME, optical, read_time(stamps.pose))
                return aligned_frame(stamps.camera, pose=pose, **parts)
        return None

    def ready(self, most_waiting: int) -> Iterator[RecordedStep]:
        """Yield the transitions that have their sensors, or have waited long enough."""
        while self.waiting:
            message = self.waiting[0]
            last_chance = len(self.waiting) > most_waiting
            before, after = (
                self._complete(self._commands.get(name, _Command()), last_chance=last_chance)
                for name in (message.command_id, message.next_command_id)
            )
            if not (before and after) and not last_chance:
                return
            yield RecordedStep(self.waiting.popleft(), before, after)


class StepFinder:
    """Finds transitions by their type, holding only a few steps of a bag in memory."""

    def __init__(self) -> None:
        self.run_configs: dict[str, Any] = {}  # RunConfig messages so far, by run
        self.unreadable: Counter[str] = Counter()  # messages, by the reason

    def steps(self, bag: Bag) -> Iterator[RecordedStep]:
        """Yield every transition of a bag, in the order of its namespace."""
        self._cache = FrameCache[Any]()
        self._namespaces = {"": _Namespace("", self._cache, TransformTree())}
        self._raw_topics: set[str] = set()
        for record in bag.records():
            try:
                if not self._take(record):
                    continue
            except RobotLearningError as error:
                self.unreadable[str(error)] += 1
            for namespace in self._namespaces.values():
                namespace.gather()
                yield from namespace.ready(_MOST_WAITING)
        for namespace in self._namespaces.values():
            yield from namespace.ready(most_waiting=0)

    def _namespace_of(self, record: Record) -> _Namespace:
        name = record.channel.namespace
        if name not in self._namespaces:
            tree = TransformTree(shared=self._namespaces[""].tree)
            self._namespaces[name] = _Namespace(name, self._cache, tree)
        return self._namespaces[name]

    def _take(self, record: Record) -> bool:
        """Give a message to its namespace or to the cache; return whether it was of any use."""
        kind = record.channel.type
        topic = record.channel.name
        if kind in (*IMAGE_TYPES, INFO_TYPE):
            return self._cache_image(record)
        if kind not in (TRANSITION, RUN_CONFIG, _FEEDBACK, _OBSERVATION, *TF_TYPES):
            return False
        namespace = self._namespace_of(record)
        message = record.decode()
        if kind == TRANSITION:
            namespace.waiting.append(message)
        elif kind == RUN_CONFIG:
            self.run_configs[message.run] = message
        elif kind == _FEEDBACK:
            command = namespace.command(message.command_id)
            namespace.newest = command
            command.feedback = read_arrays(message.arrays)
            command.stamp = read_stamp(message)
            self._cache.command_ended(command.stamp)
        elif kind == _OBSERVATION:
            namespace.command(message.command_id).observation = message
        else:
            now = max(map(read_stamp, message.transforms), default=0)
            for each in self._namespaces.values():
                each.keep_poses(now)
            add_transforms(namespace.tree, message, static=topic.endswith("tf_static"))
        return True

    def _cache_image(self, record: Record) -> bool:
        name = record.channel.name
        topic = re.sub("/(compressed|compressedDepth|zstd)$", "", name)
        if topic == name:
            self._raw_topics.add(topic)
        elif topic in self._raw_topics:
            return False  # the same picture, with losses
        if not topic.endswith(tuple(CAMERA_PARTS.values())):
            return False
        message = record.decode()
        self._cache.put(topic, read_stamp(message), message)
        return True
