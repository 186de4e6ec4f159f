"""A fake camera driver, which behaves as realsense2_camera and image_transport do."""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.poses import compose, matrix_from_pose
from rl_core.perception import point_cloud
from rl_core.perception.lenses import color_on_depth, undistort
from rl_core.sim.fake_drivers.cameras import COLOR_FROM_DEPTH, FakeCamera
from rl_nodes.common.node import Node
from rl_nodes.fake_drivers.broadcasters import tf_root
from rl_nodes.hardware.wiring import Wiring, camera_type
from rl_nodes.messages.envelopes import byte_field
from rl_nodes.messages.sensors import write_cloud, write_image, write_lens, write_transform

_HERE = Pose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))


class FakeCameraDriver:
    """Publishes one camera's topics. `fault` gives its fault, once that is due."""

    def __init__(self, node: Node, wiring: Wiring, name: str, fault: Callable[[], str]) -> None:
        rig = wiring.rig
        self._node = node
        self._fault = fault
        self.optics = FakeCamera(rig, name)
        self._driver = rig.drivers.cameras[name]
        self._quirks = rig.simulation
        self._root, self._root_from_table = tf_root(rig)
        self._color_frame = self._driver.frame or f"{name}_color_optical_frame"
        self._depth_frame = (
            self._color_frame if self.optics.aligned else f"{name}_depth_optical_frame"
        )
        qos = QoSProfile(
            depth=2, reliability=ReliabilityPolicy[self._quirks.camera_reliability.upper()]
        )
        self._publishers = {
            part: node.ros.create_publisher(camera_type(part, topic), wiring.name(topic), qos)
            for part, topic in self._driver.topics.items()
        }
        self._tf, static = map(node.publisher, wiring.tf_topics())
        if not self.optics.aligned and self._quirks.faults.get(name) != "no_transform":
            header = node.header(self._color_frame)
            link = write_transform(header, self._depth_frame, COLOR_FROM_DEPTH)
            static.publish(TFMessage(transforms=[link]))
        self._next_frame = 0.0
        self._delayed: deque[tuple[float, dict[str, Any]]] = deque()

    def update(self, joints: Array, capture: Callable[[FakeCamera], tuple[Array, Array]]) -> None:
        """Publish the frames whose delay is over, and take one if that is due."""
        now = self._node.seconds()
        fault = self._fault()
        if self._driver.pose == "tf" and fault != "no_transform":
            header = self._node.header(self._root)
            pose = compose(self._root_from_table, self.optics.pose(joints))
            self._tf.publish(
                TFMessage(transforms=[write_transform(header, self._color_frame, pose)])
            )
        while self._delayed and self._delayed[0][0] <= now:
            for part, message in self._delayed.popleft()[1].items():
                self._publishers[part].publish(message)
        if now >= self._next_frame and fault != "no_frames":
            # Drawing is most of the work, so a simulator that outruns the clock draws no more.
            self._next_frame = (
                now + max(self._node.parameter("speed"), 1) / self._quirks.camera_rate
            )
            if any(each.get_subscription_count() for each in self._publishers.values()):
                messages = self._messages(*capture(self.optics))
                self._delayed.append((now + self._quirks.camera_delay, messages))

    def _messages(self, color: Array, depth: Array) -> dict[str, Any]:
        of_color = self._node.header(self._color_frame)
        of_depth = Header(stamp=of_color.stamp, frame_id=self._depth_frame)
        optics = self.optics
        writers: dict[str, Callable[[], Any]] = {
            "info": lambda: write_lens(of_color, optics.color_lens),
            "depth_info": lambda: write_lens(of_depth, optics.depth_lens),
            "color": lambda: self._color(of_color, color),
            "depth": lambda: self._depth(of_depth, np.rint(1000 * depth).astype(np.uint16)),
            "points": lambda: self._points(of_depth, color, depth),
        }
        return {part: writers[part]() for part in writers if part in self._publishers}

    def _color(self, header: Header, color: Array) -> Any:
        if self._publishers["color"].msg_type is not CompressedImage:
            return write_image(header, color)
        data = cv2.imencode(".jpg", color[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 95))[1]
        form = "rgb8; jpeg compressed bgr8"
        return CompressedImage(header=header, format=form, data=byte_field(data))

    def _depth(self, header: Header, millimetres: Array) -> Any:
        if self._publishers["depth"].msg_type is not CompressedImage:
            return write_image(header, millimetres)
        data = struct.pack("<iff", 0, 0, 0) + cv2.imencode(".png", millimetres)[1].tobytes()
        form = "16UC1; compressedDepth png"
        return CompressedImage(
            header=header, format=form, data=byte_field(np.frombuffer(data, "u1"))
        )

    def _points(self, header: Header, color: Array, depth: Array) -> Any:
        optics = self.optics
        colors, depth = color_on_depth(
            undistort(color, optics.color_lens),
            optics.color_lens,
            depth,
            optics.depth_lens,
            matrix_from_pose(COLOR_FROM_DEPTH),
        )
        cloud = point_cloud([CameraFrame("", colors, depth, optics.depth_lens.matrix, _HERE)])
        return write_cloud(header, cloud.points, cloud.colors)
