"""Turns the first frames after each command into the task's observation."""

from functools import partial
from typing import Any

from std_msgs.msg import Header

from rl_core.contracts.data import WORLD_FRAME, Arrays, CameraFrame
from rl_core.perception import point_cloud
from rl_core.storage.messages import read_arrays
from rl_core.storage.messages_sensors import read_frame, read_pose, read_stamp
from rl_interfaces.msg import FrameStamps, Observation
from rl_nodes import topics
from rl_nodes.envelopes import write_arrays
from rl_nodes.node import TaskNode
from rl_nodes.sensors import write_cloud, write_image


class Perception(TaskNode):
    """Publishes `observation`, and maps and a point cloud for whoever looks at them."""

    def run(self) -> None:
        """Serve until stopped."""
        self._perceiver = self.resolve_setup().task.make_perceiver()
        self._command: Any = None  # the RobotFeedback that still lacks its observation
        self._newest: dict[str, Any] = {}  # by topic
        self._poses: dict[str, Any] = {}  # by child frame
        self._cameras = {name: topics.camera_topics(name) for name in self._perceiver.cameras}
        for parts in self._cameras.values():
            for topic in parts.values():
                self.subscribe(topic, partial(self._on_camera, topic.name))
        self.subscribe(topics.TF, self._on_tf)
        self.subscribe(topics.FEEDBACK, self._on_feedback)
        self._maps = {name: self.publisher(topic) for name, topic in topics.MAPS.items()}
        self._points = self.publisher(topics.POINTS)
        self._observation = self.publisher(topics.OBSERVATION)
        self.serve()

    def _on_camera(self, topic: str, message: Any) -> None:
        self._newest[topic] = message
        self._observe_if_complete()

    def _on_tf(self, message: Any) -> None:
        for transform in message.transforms:
            if transform.header.frame_id == WORLD_FRAME:
                self._poses[transform.child_frame_id] = transform
        self._observe_if_complete()

    def _on_feedback(self, message: Any) -> None:
        self._command = message
        self._observe_if_complete()

    def _is_fresh(self, message: Any) -> bool:
        return message is not None and read_stamp(message) >= read_stamp(self._command)

    def _missing(self) -> list[str]:
        missing = []
        for parts in self._cameras.values():
            names = [topic.name for topic in parts.values()]
            missing += [name for name in names if not self._is_fresh(self._newest.get(name))]
            if color := self._newest.get(parts["color"].name):
                frame = color.header.frame_id
                if not self._is_fresh(self._poses.get(frame)):
                    missing.append(f"{topics.TF.name} from {WORLD_FRAME} to {frame}")
        return missing

    def _messages(self, camera: str) -> dict[str, Any]:
        parts = {part: self._newest[topic.name] for part, topic in self._cameras[camera].items()}
        return parts | {"pose": self._poses[parts["color"].header.frame_id]}

    def _frame(self, camera: str) -> CameraFrame:
        parts = self._messages(camera)
        pose = read_pose(parts.pop("pose").transform)
        return read_frame(camera, pose=pose, **parts)

    def _stamps(self, camera: str) -> FrameStamps:
        stamps = {part: message.header.stamp for part, message in self._messages(camera).items()}
        return FrameStamps(camera=camera, **stamps)

    def _observe_if_complete(self) -> None:
        if self._command is None:
            return
        if missing := self._missing():
            self.status = f"waiting for {', '.join(missing)}"
            return
        command, self._command, self.status = self._command, None, "working"
        frames = [self._frame(camera) for camera in self._cameras]
        observation = self._perceiver.observe(frames, read_arrays(command.arrays))
        header = Header(stamp=command.header.stamp, frame_id=WORLD_FRAME)
        self._observation.publish(
            Observation(
                header=header,
                command_id=command.command_id,
                frames=[self._stamps(camera) for camera in self._cameras],
                arrays=write_arrays(observation),
            )
        )
        self._show(header, frames, observation)
        self.status, self.figures["last_command"] = "ready", command.command_id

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
