"""Turns the first frames after each command into the task's observation."""

from dataclasses import replace
from functools import partial
from typing import Any

from std_msgs.msg import Header

from rl_core.contracts.data import WORLD_FRAME, Arrays, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.perception import point_cloud
from rl_core.perception.cloud import check_frames, has_depth
from rl_core.perception.table_check import table_fault
from rl_core.storage.messages import read_arrays
from rl_core.storage.messages.frames import RawFrame, aligned_frame
from rl_core.storage.messages.sensors import add_transforms, read_depth_scale, read_stamp
from rl_interfaces.msg import FrameStamps, Observation
from rl_nodes.common.direct_executor import DirectExecutor
from rl_nodes.common.task_node import TaskNode
from rl_nodes.hardware.wiring import any_wiring, shown_frame
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_arrays
from rl_nodes.messages.sensors import write_cloud, write_image


class Perception(TaskNode):
    """Publishes `observation`, and maps and a point cloud for whoever looks at them."""

    executor_type = DirectExecutor

    def run(self) -> None:
        self._perceiver = self.resolve_setup().task.make_perceiver()
        # On a robot, RViz hears the drivers' tf, in which `world` is not our origin.
        has_rig = self.parameter("rig")
        self._shown_in = shown_frame(self, any_wiring(self).drivers) if has_rig else WORLD_FRAME
        self._command: Any = None  # the RobotFeedback that still lacks its observation
        self._newest: dict[str, Any] = {}  # by topic
        self._transforms = TransformTree()
        self._checked: set[str] = set()  # cameras
        self._skipped = 0  # bad frames
        self._cameras = {name: topics.camera_topics(name) for name in self._perceiver.cameras}
        for parts in self._cameras.values():
            for topic in parts.values():
                self.subscribe(topic, partial(self._on_camera, topic.name))
        self.subscribe(topics.TF, partial(self._on_tf, static=False))
        self.subscribe(topics.TF_STATIC, partial(self._on_tf, static=True))
        self.subscribe(topics.FEEDBACK, self._on_feedback)
        self._maps = {name: self.publisher(topic) for name, topic in topics.MAPS.items()}
        self._points = self.publisher(topics.POINTS)
        self._observation = self.publisher(topics.OBSERVATION)
        self.serve()

    def _on_camera(self, topic: str, message: Any) -> None:
        self._newest[topic] = message
        self._observe_if_complete()

    def _on_tf(self, message: Any, *, static: bool) -> None:
        add_transforms(self._transforms, message, static=static)
        self._observe_if_complete()

    def _on_feedback(self, message: Any) -> None:
        self._command = message
        self._observe_if_complete()

    def _is_fresh(self, message: Any) -> bool:
        return read_stamp(message) >= read_stamp(self._command)

    def _missing(self) -> list[str]:
        missing = []
        for camera, parts in self._cameras.items():
            for part, topic in parts.items():
                message = self._newest.get(topic.name)
                # Some drivers publish their calibration only once.
                if message is None or not (part == "info" or self._is_fresh(message)):
                    missing.append(topic.name)
            try:
                if parts["color"].name in self._newest:
                    self._pose(camera)
            except MissingTransform as error:
                missing.append(str(error))
        return missing

    def _messages(self, camera: str) -> dict[str, Any]:
        return {part: self._newest[topic.name] for part, topic in self._cameras[camera].items()}

    def _pose(self, camera: str) -> Pose:
        color = self._newest[self._cameras[camera]["color"].name]
        return self._transforms.lookup(WORLD_FRAME, color.header.frame_id, read_stamp(color))

    def _frame(self, camera: str) -> CameraFrame | None:
        resolve = self.ros.resolve_topic_name
        names = {part: resolve(topic.name) for part, topic in self._cameras[camera].items()}
        raw = aligned_frame(camera, pose=self._pose(camera), topics=names, **self._messages(camera))
        try:
            frame = raw.decode()
            check_frames([frame])
        except InputError as error:
            self._skip(camera, error)
            return None
        if camera not in self._checked and has_depth(frame.depth).any():
            self._checked.add(camera)
            self._doubt(raw, frame)
        return frame

    def _doubt(self, raw: RawFrame, frame: CameraFrame) -> None:
        """Warn of what `camera_bridge` would refuse, since a driver may publish here without it."""
        scale = read_depth_scale(raw.depth.image)
        if (fault := table_fault(frame, scale)) and fault.is_explained:
            self.warn(fault.message)
        if scale != 1:  # a bridge's depth is in metres, and its pictures may be cropped
            try:
                replace(raw, checks_intrinsics=True).decode()
            except InputError as error:
                self.warn(str(error))

    def _skip(self, camera: str, error: InputError) -> None:
        """Drop a camera's newest pictures, and wait for the next."""
        for part in ("color", "depth"):
            del self._newest[self._cameras[camera][part].name]
        self._skipped += 1
        self.diagnostics["skipped_frames"] = self._skipped
        self.status = "waiting for a frame that can be used"
        self.warn(f"A frame of {camera} was skipped. {error}")

    def _stamps(self, camera: str) -> FrameStamps:
        stamps = {part: message.header.stamp for part, message in self._messages(camera).items()}
        return FrameStamps(camera=camera, pose=stamps["color"], **stamps)

    def _observe_if_complete(self) -> None:
        if self._command is None:
            return
        if missing := self._missing():
            self.status = f"waiting for {', '.join(missing)}"
            return
        self.status = "working"
        frames = [frame for camera in self._cameras if (frame := self._frame(camera))]
        if len(frames) < len(self._cameras):
            return
        command = self._command
        try:
            observation = self._perceiver.observe(frames, read_arrays(command.arrays))
        except InputError as error:
            if not frames or any(has_depth(frame.depth).any() for frame in frames):
                raise
            for camera in self._cameras:  # blank, as a camera's first frames often are
                self._skip(camera, error)
            return
        self._command = None
        header = Header(stamp=command.header.stamp, frame_id=WORLD_FRAME)
        self._observation.publish(
            Observation(
                header=header,
                command_id=command.command_id,
                frames=[self._stamps(camera) for camera in self._cameras],
                arrays=write_arrays(observation),
            )
        )
        self._show(Header(stamp=header.stamp, frame_id=self._shown_in), frames, observation)
        self.status = "ready"
        self.diagnostics["last_command"] = command.command_id

    def _show(self, header: Header, frames: list[CameraFrame], observation: Arrays) -> None:
        for name, publisher in self._maps.items():
            if name in observation and publisher.get_subscription_count():
                pixels = observation[name]
                if pixels.dtype.kind == "f":
                    pixels = pixels.astype("float32")
                publisher.publish(write_image(header, pixels))
        if frames and self._points.get_subscription_count():
            cloud = point_cloud(frames)
            self._points.publish(write_cloud(header, cloud.points, cloud.colors))


NODE = Perception
