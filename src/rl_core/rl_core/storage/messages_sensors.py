"""Reads what a camera driver publishes. Only plain attributes are used, so bags need no ROS."""

from typing import Any

import numpy as np

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.contracts.errors import InputError, unknown_choice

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
_RGB_CHANNELS = {
    "rgb8": [0, 1, 2],
    "bgr8": [2, 1, 0],
    "rgba8": [0, 1, 2],
    "bgra8": [2, 1, 0],
    "mono8": [0, 0, 0],
}
_UNITS_PER_METRE = {"32FC1": 1, "16UC1": 1000, "mono16": 1000}  # REP 118


def read_stamp(message: Any) -> int:
    """Return the stamp in a message's header, in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def image_view(image: Any) -> Array:
    """Return an Image's pixels without copying them, (H, W, channels). Rows may be padded."""
    if image.encoding not in _LAYOUTS:
        raise unknown_choice("image encoding", image.encoding, _LAYOUTS)
    code, channels = _LAYOUTS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    height, width, step = int(image.height), int(image.width), int(image.step)
    pixel = channels * dtype.itemsize
    if step < width * pixel or len(image.data) < height * step:
        raise InputError(
            f"A {width}×{height} {image.encoding} image has step {step} and {len(image.data)} "
            "bytes, which is too little. Check the node that published it."
        )
    strides = (step, pixel, dtype.itemsize)
    return np.ndarray((height, width, channels), dtype, image.data, strides=strides)


def read_color(image: Any) -> Array:
    """Return an Image as (H, W, 3) uint8 RGB."""
    if image.encoding not in _RGB_CHANNELS:
        raise unknown_choice("colour encoding", image.encoding, _RGB_CHANNELS)
    return np.ascontiguousarray(image_view(image)[..., _RGB_CHANNELS[image.encoding]])


def read_depth(image: Any) -> Array:
    """Return an Image as (H, W) float32 metres."""
    if image.encoding not in _UNITS_PER_METRE:
        raise unknown_choice("depth encoding", image.encoding, _UNITS_PER_METRE)
    depth = image_view(image)[..., 0].astype(np.float32)
    units = _UNITS_PER_METRE[image.encoding]
    return depth if units == 1 else depth / np.float32(units)


def read_pose(transform: Any) -> Pose:
    """Read a geometry_msgs Transform."""
    p, q = transform.translation, transform.rotation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def read_frame(camera: str, color: Any, depth: Any, info: Any, pose: Pose) -> CameraFrame:
    """Join a colour Image, the depth Image aligned to it, and the colour's CameraInfo."""
    intrinsics = np.array(info.k, np.float64).reshape(3, 3)
    return CameraFrame(camera, read_color(color), read_depth(depth), intrinsics, pose)
