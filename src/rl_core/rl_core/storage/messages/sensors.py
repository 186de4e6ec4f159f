"""Reads what a camera driver publishes. Only plain attributes are used, so bags need no ROS."""

import struct
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.transform_tree import TransformTree
from rl_core.perception.camera_info import CameraInfo
from rl_core.perception.cloud import PointCloud
from rl_core.storage.messages.compressed import decompress, is_jpeg
from rl_core.storage.messages.encodings import (
    LOSSLESS_DEPTH,
    default_depth_scale,
    image_view,
    standard_name,
    to_metres,
    to_rgb,
)

_POINT_TYPES = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64
GREY = 128  # the colour of what has none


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


def _pixels(image: Any) -> tuple[str, Array]:
    if hasattr(image, "format"):
        return decompress(image)
    return standard_name(image.encoding), image_view(image)


def read_color(image: Any) -> Array:
    """Return an Image or a CompressedImage as (H, W, 3) uint8 RGB."""
    return to_rgb(*_pixels(image))


def read_depth(image: Any, scale: float | None = None) -> Array:
    """Return an Image or a CompressedImage as (H, W) float32 metres, given those in one unit."""
    if hasattr(image, "format") and is_jpeg(image):
        raise InputError(
            f"The depth is compressed as JPEG (format {image.format!r}), which has lost its "
            f"distances. {LOSSLESS_DEPTH}"
        )
    return to_metres(*_pixels(image), scale)


def read_depth_scale(image: Any) -> float:
    """Return the metres in one unit of a depth picture, by its encoding."""
    return default_depth_scale(_pixels(image)[0])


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
        packed = np.full(len(points), GREY * 0x010101, np.uint32)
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


def read_camera_info(info: Any, source: str) -> CameraInfo:
    """Read a CameraInfo of ROS 2 or ROS 1, which messages will call `source`."""
    names = "kdrp" if hasattr(info, "k") else "KDRP"
    k, d, r, p = (tuple(map(float, getattr(info, name))) for name in names)
    roi = info.roi
    return CameraInfo(
        source,
        k=k,
        size=(int(info.width), int(info.height)),
        model=info.distortion_model,
        d=d,
        r=r,
        p=p,
        binning=(int(info.binning_x), int(info.binning_y)),
        roi=(int(roi.x_offset), int(roi.y_offset), int(roi.width), int(roi.height)),
        do_rectify=bool(roi.do_rectify),
    )


def read_pose(transform: Any) -> Pose:
    """Read a geometry_msgs Transform."""
    p, q = transform.translation, transform.rotation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def add_transforms(tree: TransformTree, message: Any, *, static: bool) -> None:
    """Add a TFMessage to `tree`."""
    for each in message.transforms:
        stamp = None if static else read_stamp(each)
        tree.add(each.header.frame_id, each.child_frame_id, read_pose(each.transform), stamp)
