"""Reads what a camera driver publishes. Only plain attributes are used, so bags need no ROS."""

import struct
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.geometry.poses import matrix_from_pose
from rl_core.geometry.transform_tree import TransformTree
from rl_core.perception.cloud import PointCloud
from rl_core.perception.lenses import Lens, color_on_depth, undistort
from rl_core.perception.pictures import check_side
from rl_core.storage.messages.compressed import decompress

# encoding: (dtype, channels)
_LAYOUTS = {
    "rgb8": ("u1", 3),
    "bgr8": ("u1", 3),
    "rgba8": ("u1", 4),
    "bgra8": ("u1", 4),
    "mono8": ("u1", 1),
    "8UC1": ("u1", 1),
    "mono16": ("u2", 1),
    "16UC1": ("u2", 1),
    "32FC1": ("f4", 1),
}
# encoding: which of its channels are red, green and blue
_RGB_CHANNELS = {
    "rgb8": [0, 1, 2],
    "bgr8": [2, 1, 0],
    "rgba8": [0, 1, 2],
    "bgra8": [2, 1, 0],
    "mono8": [0, 0, 0],
    "8UC1": [0, 0, 0],
}
_UNITS_PER_METRE = {"32FC1": 1, "16UC1": 1000, "mono16": 1000}  # REP 118
_NEED_CV_BRIDGE = ("bayer", "yuv", "yuyv", "uyvy", "nv")
_POINT_TYPES = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64
_GREY = 128


def read_time(time: Any) -> int:
    """Return a builtin_interfaces Time in nanoseconds."""
    return int(time.sec) * 10**9 + int(time.nanosec)


def read_stamp(message: Any) -> int:
    """Return the stamp in a message's header, in nanoseconds."""
    return read_time(message.header.stamp)


def serialised_stamp(serialised: bytes) -> int:
    """Read the stamp of a message that starts with a header, without decoding its pixels."""
    layout = "<iI" if serialised[1] else ">iI"  # CDR's four-byte header gives the byte order
    seconds, nanoseconds = struct.unpack_from(layout, serialised, offset=4)
    return int(seconds * 10**9 + nanoseconds)


def image_view(image: Any) -> Array:
    """Return an Image's pixels without copying them, (H, W, channels). Rows may be padded."""
    if image.encoding not in _LAYOUTS:
        raise unknown_choice("image encoding", image.encoding, _LAYOUTS)
    code, channels = _LAYOUTS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    height = int(image.height)
    width = int(image.width)
    step = int(image.step)
    pixel = channels * dtype.itemsize
    check_side(f"A {width}×{height} image", max(width, height))
    if step < width * pixel or len(image.data) < height * step:
        raise InputError(
            f"A {width}×{height} {image.encoding} image has step {step} and {len(image.data)} "
            "bytes, which is too little. Check the node that published it."
        )
    strides = (step, pixel, dtype.itemsize)
    return np.ndarray((height, width, channels), dtype, image.data, strides=strides)


def _pixels(image: Any) -> tuple[str, Array]:
    return decompress(image) if hasattr(image, "format") else (image.encoding, image_view(image))


def _through_cv_bridge(image: Any) -> Array:
    try:
        bridge = import_module("cv_bridge")
        return np.array(bridge.CvBridge().imgmsg_to_cv2(image, "rgb8"), order="C")
    except (ImportError, TypeError, RuntimeError) as error:
        raise InputError(
            f"The image encoding {image.encoding!r} needs a ROS installation's cv_bridge "
            f"({error}). Install that, or set the camera to rgb8."
        ) from error


def read_color(image: Any) -> Array:
    """Return an Image or a CompressedImage as (H, W, 3) uint8 RGB."""
    if getattr(image, "encoding", "").lower().startswith(_NEED_CV_BRIDGE):
        return _through_cv_bridge(image)
    encoding, pixels = _pixels(image)
    if encoding not in _RGB_CHANNELS:
        raise unknown_choice("colour encoding", encoding, _RGB_CHANNELS)
    if encoding != "rgb8":
        pixels = pixels[..., _RGB_CHANNELS[encoding]]
    return np.array(pixels, order="C")


def read_depth(image: Any) -> Array:
    """Return an Image or a CompressedImage as (H, W) float32 metres."""
    encoding, pixels = _pixels(image)
    if encoding not in _UNITS_PER_METRE:
        raise unknown_choice("depth encoding", encoding, _UNITS_PER_METRE)
    depth = pixels[..., 0].astype(np.float32)
    units = _UNITS_PER_METRE[encoding]
    return depth if units == 1 else depth / np.float32(units)


def read_cloud(cloud: Any) -> PointCloud:
    """Return a PointCloud2's finite points, in its own frame. Without `rgb` they are grey."""
    order = ">" if cloud.is_bigendian else "<"
    fields = {each.name: each for each in cloud.fields}
    shape = (int(cloud.height), int(cloud.width))
    strides = (cloud.row_step, cloud.point_step)

    def column(name: str, code: str) -> Array:
        return np.ndarray(shape, order + code, cloud.data, fields[name].offset, strides).ravel()

    if not all(shape):
        return PointCloud(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8))
    try:
        points = np.stack([column(k, _POINT_TYPES[fields[k].datatype]) for k in "xyz"], axis=-1)
        packed = np.full(len(points), _GREY * 0x010101, np.uint32)
        for name in fields.keys() & {"rgb", "rgba"}:
            packed = column(name, "u4")  # whichever type it declares
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"A point cloud with the fields {', '.join(fields)} and {len(cloud.data)} bytes cannot "
            "be read. It needs x, y and z as floats, and all of its rows."
        ) from error
    finite = np.isfinite(points).all(axis=1)
    colors = packed[finite, None] >> np.array([16, 8, 0], np.uint32)
    return PointCloud(points[finite].astype(np.float32), colors.astype(np.uint8))


def read_lens(info: Any) -> Lens:
    """Read a CameraInfo of ROS 2 or ROS 1."""
    k, d = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
    size = int(info.width), int(info.height)
    return Lens(tuple(map(float, k)), size, info.distortion_model, tuple(map(float, d)))


def read_pose(transform: Any) -> Pose:
    """Read a geometry_msgs Transform."""
    p, q = transform.translation, transform.rotation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def add_transforms(tree: TransformTree, message: Any, *, static: bool) -> None:
    """Add a TFMessage to `tree`."""
    for each in message.transforms:
        stamp = None if static else read_stamp(each)
        tree.add(each.header.frame_id, each.child_frame_id, read_pose(each.transform), stamp)


@dataclass(frozen=True)
class RawImage:
    """An Image or a CompressedImage, with the lens and the pose that it was taken with."""

    image: Any
    lens: Lens
    world_from_camera: Pose


@dataclass(frozen=True)
class RawFrame:
    """One camera's messages, still encoded. Without colour, the picture is plain grey."""

    camera: str
    color: RawImage | None
    depth: RawImage

    def decode(self) -> CameraFrame:
        """Return the frame as the depth camera saw it."""
        view = self.depth
        other = self.color
        depth = undistort(read_depth(view.image), view.lens)
        if other is None:
            color: Array = np.full((*depth.shape, 3), _GREY, np.uint8)
        else:
            color = undistort(read_color(other.image), other.lens)
            if (other.lens, other.world_from_camera) != (view.lens, view.world_from_camera):
                world_from_color = matrix_from_pose(other.world_from_camera)
                world_from_depth = matrix_from_pose(view.world_from_camera)
                color_from_depth = np.linalg.solve(world_from_color, world_from_depth)
                color, depth = color_on_depth(color, other.lens, depth, view.lens, color_from_depth)
        return CameraFrame(self.camera, color, depth, view.lens.matrix, view.world_from_camera)


def aligned_frame(camera: str, color: Any, depth: Any, info: Any, pose: Pose) -> RawFrame:
    """Join a colour image, the depth image aligned to it, and the colour's CameraInfo."""
    lens = read_lens(info)
    return RawFrame(camera, RawImage(color, lens, pose), RawImage(depth, lens, pose))


def read_frame(camera: str, color: Any, depth: Any, info: Any, pose: Pose) -> CameraFrame:
    """Return the frame of a colour image, the depth aligned to it, and their CameraInfo."""
    return aligned_frame(camera, color, depth, info, pose).decode()
