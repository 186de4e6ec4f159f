"""Reads one calibrated RGB-D frame from picture and calibration files."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.perception.calibration_files import read_intrinsics, read_pose
from rl_core.perception.camera_info import is_rectified
from rl_core.perception.cloud import has_depth
from rl_core.perception.input_files import NPY_MAGIC, decode_npy, read_input
from rl_core.perception.lenses import Lens, undistort
from rl_core.perception.pictures import check_side, decode_picture, eight_bit
from rl_core.perception.plane_pose import pose_over_plane
from rl_core.perception.table_check import check_distance

MAX_MEBIBYTES = 160
_log = logging.getLogger(__name__)


def read_frame(
    color: Path,
    depth: Path,
    depth_scale: float,
    intrinsics: Path,
    pose: Path | None,
    *,
    rectified: bool | None = None,
) -> CameraFrame:
    """Read a frame whose depth file counts in units of `depth_scale` metres.

    Without a `pose`, z = 0 is on the table or floor that is seen. Unless `rectified` is given, the
    colour file's name tells whether the pictures still have the lens's distortion.
    """
    colors = read_picture(color, "colour picture")
    depths = read_picture(depth, "depth picture")
    if looks_like_depth(colors):
        swapped = "" if looks_like_depth(depths) else " Are the colour and depth files swapped?"
        raise InputError(
            f"The colour picture {color} has one channel of {colors.dtype}, like a depth picture."
            f"{swapped} Give an RGB or 8-bit grey picture."
        )
    if not looks_like_depth(depths):
        cause = "is 8-bit" if depths.shape[2] == 1 else f"has {depths.shape[2]} channels"
        raise InputError(
            f"The depth picture {depth} {cause}, like a preview or a JPEG. Give the measured "
            "depth: one channel, as 16-bit PNG, float TIFF or .npy."
        )
    if colors.dtype == np.uint16:
        colors = eight_bit(colors, f"The colour picture {color}")
    height, width = colors.shape[:2]
    if depths.shape[:2] != (height, width):
        raise InputError(
            f"The colour picture is {width}×{height} and the depth picture "
            f"{depths.shape[1]}×{depths.shape[0]}. Give depth that is aligned to the colour."
        )
    rgb = as_rgb(colors, color)
    metres = _metres(depths[..., 0], depth_scale, depth)
    lens = read_lens(intrinsics, color, rgb, rectified)
    metres = undistort(metres, lens)
    # A pose that is found from the depth cannot vouch for the depth's unit.
    placed = read_pose(pose) if pose else Pose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))
    frame = CameraFrame(color.stem, undistort(rgb, lens), metres, lens.pinhole, placed)
    check_distance(frame, depth_scale)
    return (
        frame if pose else replace(frame, world_from_camera=pose_over_plane(metres, lens.pinhole))
    )


def read_lens(intrinsics: Path, color: Path, picture: Array, rectified: bool | None) -> Lens:
    """Return the optics of the `picture`, (H, W, ...), in the file `color`."""
    info = read_intrinsics(intrinsics)
    if rectified is None:
        rectified = is_rectified(color.stem)
    if rectified is None:
        rectified = any(info.d)  # a lens without distortion needs no rectifying, so its K holds
        if rectified:
            _warn_of_distortion(intrinsics)
    info.check(picture, rectified=rectified)
    return info.lens(picture, rectified=rectified)


@cache  # once for each file
def _warn_of_distortion(intrinsics: Path) -> None:
    _log.warning(
        "%s has lens distortion, and the pictures are taken to be rectified. Give --raw if they "
        "are as the camera took them, or else --rectified.",
        intrinsics,
    )


def read_picture(path: Path, what: str) -> Array:
    """Return (H, W, C) in the file's own type, with colour channels in RGB order."""
    content = read_input(path, what, MAX_MEBIBYTES)
    picture = _decode(content, path)
    if picture.ndim not in (2, 3) or picture.size == 0 or np.atleast_3d(picture).shape[2] > 4:
        raise InputError(
            f"The {what} {path} has the shape {picture.shape}. "
            "Give an array of (height, width) or (height, width, channels)."
        )
    check_side(path, max(picture.shape))
    return np.atleast_3d(picture)


def _decode(content: bytes, path: Path) -> Array:
    if content.startswith(NPY_MAGIC):
        return decode_npy(content, path)
    if (picture := decode_picture(content, path)) is None:
        raise InputError(f"{path} is damaged or is not a picture. Give a PNG, JPEG, TIFF or .npy.")
    return picture[..., 2::-1] if picture.ndim == 3 and picture.shape[2] >= 3 else picture


def looks_like_depth(picture: Array) -> bool:
    """Return whether a picture, (H, W, C), has one channel of more than 8 bits."""
    return bool(picture.shape[2] == 1 and picture.itemsize > 1)


def as_rgb(picture: Array, path: Path) -> Array:
    """Return what `read_picture` gave as (H, W, 3) uint8."""
    if picture.dtype == np.uint16:
        picture = (picture >> 8).astype(np.uint8)
    if picture.dtype != np.uint8:
        raise InputError(f"The colour picture {path} is {picture.dtype}. Give 8-bit colour.")
    channels = [0, 1, 2] if picture.shape[2] >= 3 else [0, 0, 0]
    return np.ascontiguousarray(picture[..., channels])


def _metres(depth: Array, scale: float, path: Path) -> Array:
    usual = "It is the metres in one unit of depth: 0.001 for millimetres, 1 for metres."
    if not 0 < scale < np.inf:
        raise InputError(f"The depth scale must be a positive number, not {scale:g}. {usual}")
    depth = depth.astype(np.float64)
    valid = has_depth(depth) & (depth != 0xFFFF)  # what some cameras write for out of range
    if not valid.any():
        raise InputError(f"{path} has no valid depth: every pixel is a hole. Take another picture.")
    metres = depth * scale
    # Renderers write the largest float where a ray meets nothing.
    found = np.where(valid & (metres < 1e6), metres, 0).astype(np.float32)
    if not found.any():
        raise InputError(f"With a depth scale of {scale:g}, {path} has no depth in range. {usual}")
    return found
