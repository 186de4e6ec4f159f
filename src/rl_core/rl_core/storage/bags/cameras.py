"""Finds frames in a bag from any robot, given a mapping of its topics."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from rl_core.config.layers import build_config, file_layer
from rl_core.config.pictures import PictureSettings
from rl_core.config.rig import RigidPose
from rl_core.config.units import within
from rl_core.contracts.config import Section
from rl_core.contracts.data import WORLD_FRAME, CameraFrame
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.geometry.poses import compose
from rl_core.geometry.transform_tree import MissingTransform, UntimelyTransform
from rl_core.perception.camera_info import CameraInfo
from rl_core.perception.cloud import check_frames, has_depth
from rl_core.perception.config import MapGrid
from rl_core.perception.survey import probe_points
from rl_core.perception.table_check import table_fault
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.frame_cache import FrameCache
from rl_core.storage.bags.records import Record
from rl_core.storage.bags.steps import IMAGE_TYPES, INFO_TYPE, TF_TYPES, RecordedSensors
from rl_core.storage.bags.transforms import BagTransforms
from rl_core.storage.messages.frames import RawFrame, driver_optics
from rl_core.storage.messages.sensors import read_camera_info, read_depth_scale, read_stamp

# How long a depth picture waits for its colour and its transforms: whichever ends first.
_WAIT = 3 * 10**8  # nanoseconds
_WAIT_FRAMES = 12  # later depth pictures
_MOST_RETRIES = 30  # bad frames in a row, after which only one is decoded in each `every`
_LEAST_ON_MAP = 5  # of some ten thousand points

TopicName = Annotated[str, AfterValidator(lambda name: "/" + name.strip().lstrip("/"))]
_FocalLength = Annotated[float, within(20, 100_000, "pixels")]
_Centre = Annotated[float, within(1, 8192, "pixels")]


class CameraTopics(PictureSettings):
    """Where one camera's pictures, calibration and pose come from."""

    depth: TopicName
    color: TopicName | None = None
    info: TopicName | None = None  # the colour's; the depth's too, unless it has its own
    depth_info: TopicName | None = None  # for depth that is not aligned to colour
    intrinsics: tuple[_FocalLength, _FocalLength, _Centre, _Centre] | None = None  # fx, fy, cx, cy
    world_from_camera: RigidPose | None = None  # of the depth's optical frame, in place of /tf

    @model_validator(mode="after")
    def _is_calibrated(self) -> "CameraTopics":
        if not (self.info or self.intrinsics or (self.depth_info and not self.color)):
            raise ValueError("give `info`, a CameraInfo topic, or `intrinsics: [fx, fy, cx, cy]`")
        if self.info and self.intrinsics:
            raise ValueError("give `info` or `intrinsics`, not both")
        return self


class TopicMapping(Section):
    """The content of a mapping file: which topics of a bag belong to which camera."""

    cameras: dict[str, CameraTopics] = Field(default={}, min_length=1, validate_default=True)
    world_frame: str = WORLD_FRAME  # z up, with the table or floor as in the task's own world
    every: Annotated[float, within(0, 3600, "seconds")] = 1.0  # between two decisions
    # Between the stamps of pictures that go together.
    max_skew: Annotated[float, within(0, 5, "seconds")] = 0.05

    def topics(self) -> dict[str, tuple[str, ...]]:
        """Return the types that each named topic may have."""
        types: dict[str | None, tuple[str, ...]] = {}
        for camera in self.cameras.values():
            types |= dict.fromkeys((camera.depth, camera.color), IMAGE_TYPES)
            types |= dict.fromkeys((camera.info, camera.depth_info), (INFO_TYPE,))
        return {topic: allowed for topic, allowed in types.items() if topic}


def read_mapping(path: Path) -> TopicMapping:
    """Read a mapping file."""
    return build_config(TopicMapping, {}, [file_layer(path)])


class FrameFinder:
    """Groups a bag's camera messages into frames, at the first camera's depth pictures."""

    def __init__(self, bag: Bag, mapping: TopicMapping, grid: MapGrid | None = None) -> None:
        """With a `grid`, frames that show nothing of that map are dropped."""
        self.dropped: Counter[str] = Counter()  # moments that were due, by the reason
        self._bag = bag
        self._mapping = mapping
        self._topics = mapping.topics()
        self._trigger_topic = next(iter(mapping.cameras.values())).depth
        self._cache = FrameCache[Any]()
        self._grid = grid
        self._transforms = BagTransforms(bag)
        self._unplaced: dict[
            str, str | None
        ] = {}  # by camera: why not, until it has seen its table
        self._bad_in_a_row = 0
        self._last_tried: int | None = None
        self._waiting: deque[tuple[int, int]] = deque()  # time received, and stamp
        self._last_stamp: int | None = None

    def moments(self) -> Iterator[RecordedSensors]:
        """Yield all cameras' frames, once per `every`; raise `InputError` if there are none."""
        waiting = self._waiting
        for record in self._bag.records():
            while waiting and (len(waiting) > _WAIT_FRAMES or record.time > waiting[0][0] + _WAIT):
                yield from self._moment(*waiting.popleft())
            try:
                self._take(record)
            except InputError as error:
                self.dropped[str(error)] += 1
        while waiting:
            yield from self._moment(*waiting.popleft())
        if self._last_stamp is None:
            raise InputError(f"No frame of {self._bag.path} can be used. {self._why_no_frame()}")

    def notes(self) -> list[str]:
        """Return what was dropped or doubted so far."""
        dropped = [f"Dropped {count} frames: {why}" for why, count in self.dropped.items()]
        return [*dropped, *filter(None, self._unplaced.values()), *self._bag.faults]

    def _why_no_frame(self) -> str:
        bag = self._bag
        types = {"/" + topic.lstrip("/"): bag.types[topic] for topic in bag.counts}
        for topic, allowed in self._topics.items():
            if types.get(topic) not in allowed:
                fitting = ", ".join(name for name, kind in types.items() if kind in allowed)
                kind = allowed[0].rpartition("/")[2]
                return f"It has no {kind} on {topic}. Its {kind} topics: {fitting or 'none'}."
        return self.dropped.most_common(1)[0][0]

    def _take(self, record: Record) -> None:
        topic = record.channel.name
        kind = record.channel.type
        if kind in TF_TYPES:
            self._transforms.add(record)
        elif kind in self._topics.get(topic, ()):
            message = record.decode()
            stamp = read_stamp(message) or record.time  # some publishers set none
            self._cache.put(topic, stamp, message)
            if topic == self._trigger_topic:
                self._waiting.append((record.time, stamp))

    def _moment(self, received: int, stamp: int) -> Iterator[RecordedSensors]:
        last = self._last_tried if self._bad_in_a_row >= _MOST_RETRIES else self._last_stamp
        if last is not None and abs(stamp - last) < self._mapping.every * 1e9:
            return
        try:
            raw = [self._frame(name, received, stamp) for name in self._mapping.cameras]
            self._last_tried = stamp
            self._bad_in_a_row += 1
            frames = self._usable(raw)
        except UntimelyTransform as error:
            remedy = "Record tf throughout or, for a fixed camera, set `world_from_camera`."
            self.dropped[f"There is no {error}. {remedy}"] += 1
        except MissingTransform as error:
            self.dropped[f"There is no {error}. Set `world_frame` or `world_from_camera`."] += 1
        except RobotLearningError as error:
            self.dropped[str(error)] += 1
        else:
            self._last_stamp = stamp
            self._bad_in_a_row = 0
            yield RecordedSensors(f"frame-{stamp}", stamp, feedback={}, frames=frames)

    def _usable(self, raw: list[RawFrame]) -> list[CameraFrame]:
        """Decode the frames; raise `InputError` if perception would misread or refuse them."""
        frames = [each.decode() for each in raw]
        check_frames(frames)
        seeing = [frame for frame in frames if has_depth(frame.depth).any()]
        if not seeing:
            raise InputError("Every pixel of the depth is a hole. Check the camera's range.")
        for frame, source in zip(frames, raw, strict=True):
            if self._unplaced.get(frame.camera, "") is not None:
                scale = source.depth_scale or read_depth_scale(source.depth.image)
                fault = table_fault(frame, scale)
                if fault and fault.is_explained:
                    raise InputError(fault.message)
                self._unplaced[frame.camera] = fault.message if fault else None
        if grid := self._grid:
            cells = grid.to_cells(np.concatenate([probe_points(each, 0) for each in seeing]))
            if ((cells >= 0) & (cells < grid.size - 1)).all(axis=1).sum() < _LEAST_ON_MAP:
                cause = next(filter(None, self._unplaced.values()), "Check `world_frame`.")
                raise InputError(f"No camera sees the map, {grid.extent()}. {cause}")
        return frames

    def _picture(self, topic: str, stamp: int) -> Any:
        skew = self._mapping.max_skew
        if (message := self._cache.find(topic, stamp, skew * 1e9)) is None:
            raise InputError(f"{topic} has no picture within {skew:g} s. Raise `max_skew`.")
        return message

    def _infos(self, camera: CameraTopics, stamp: int) -> dict[str, CameraInfo]:
        infos = {}
        if camera.intrinsics:
            fx, fy, cx, cy = camera.intrinsics
            infos["info"] = CameraInfo(
                "The mapping's `intrinsics`", (fx, 0, cx, 0, fy, cy, 0, 0, 1)
            )
        for part, topic in (("info", camera.info), ("depth_info", camera.depth_info)):
            if topic:
                if (info := self._cache.find(topic, stamp, math.inf)) is None:
                    raise InputError(f"{topic} has no message yet.")
                infos[part] = read_camera_info(info, topic)
        return infos

    def _frame(self, name: str, received: int, stamp: int) -> RawFrame:
        camera = self._mapping.cameras[name]
        depth = self._picture(camera.depth, stamp)
        topics = {"color": camera.color, "depth": camera.depth}
        optics = driver_optics(camera, topics, self._infos(camera, stamp))
        lookup = partial(self._transforms.lookup, stamp=read_stamp(depth) or stamp, now=received)
        frame = depth.header.frame_id
        if camera.world_from_camera:
            pose = optics["depth"].frame_pose(camera.world_from_camera)
        else:
            pose = lookup(self._mapping.world_frame, frame)
        raw_depth = optics["depth"].placed(depth, pose)
        raw_color = None
        if camera.color:
            color = self._picture(camera.color, stamp)
            if camera.depth_info:
                pose = compose(pose, lookup(frame, color.header.frame_id))
            raw_color = optics["color"].placed(color, pose)
        return RawFrame(name, raw_color, raw_depth, camera.depth_scale)
