"""RGB-D frames as points in the world."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel

MAX_PIXELS_PER_SIDE = 2**16 - 1


@dataclass(frozen=True)
class PointCloud:
    """One point for each pixel that has a depth, camera by camera and row by row."""

    points: Array  # (N, 3) float32, metres; world frame, unless its source says otherwise
    colors: Array  # (N, 3) uint8, RGB


def check_frames(frames: Sequence[CameraFrame]) -> None:
    """Raise `InputError` unless there are frames, each with colour and depth of one size."""
    if not frames:
        raise InputError("Perception needs at least one camera frame.")
    for frame in frames:
        if frame.depth.ndim != 2 or frame.color.shape != (*frame.depth.shape, 3):
            raise InputError(
                f"Camera {frame.camera!r} gives colour of shape {frame.color.shape} and depth of "
                f"shape {frame.depth.shape}. Use RGB colour and depth that is aligned to it."
            )
        if max(frame.depth.shape) > MAX_PIXELS_PER_SIDE:
            raise InputError(
                f"Camera {frame.camera!r} gives pictures of shape {frame.depth.shape}. "
                f"Scale them down to at most {MAX_PIXELS_PER_SIDE} pixels a side."
            )
        intrinsics = frame.intrinsics
        if not (np.isfinite(intrinsics).all() and np.linalg.det(intrinsics) > 0):
            raise InputError(f"Camera {frame.camera!r} has no valid intrinsics. Calibrate it.")


def has_depth(depth: Array) -> Array:
    """Return which pixels are not holes."""
    return np.asarray(np.isfinite(depth) & (depth > 0))


def render_cloud(
    cloud: PointCloud, camera_from_cloud: Array, intrinsics: Array, size: tuple[int, int]
) -> tuple[Array, Array]:
    """Return the colour (H, W, 3) and depth (H, W) that a pinhole camera would see of a cloud."""
    width, height = size
    in_camera = cloud.points @ camera_from_cloud[:3, :3].T + camera_from_cloud[:3, 3]
    seen = in_camera @ intrinsics.T  # column × depth, row × depth, depth
    ahead = np.flatnonzero(seen[:, 2] > 0)
    ahead = ahead[np.argsort(-seen[ahead, 2])]  # the nearest point of a pixel is written last
    columns, rows = np.rint(seen[ahead, :2] / seen[ahead, 2:]).T
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    pixels = (rows[inside].astype(int), columns[inside].astype(int))
    kept = ahead[inside]
    color = np.zeros((height, width, 3), np.uint8)
    depth = np.zeros((height, width), np.float32)
    color[pixels] = cloud.colors[kept]
    depth[pixels] = seen[kept, 2]
    # Perception reads the colour of depth holes too, and would take black for cloth.
    nearest = distance_transform_edt(depth == 0, return_distances=False, return_indices=True)
    return color[tuple(nearest)], depth


def point_cloud(frames: Sequence[CameraFrame]) -> PointCloud:
    """Return the points of all `frames` together."""
    check_frames(frames)
    points = []
    colors = []
    for frame in frames:
        rows, columns = np.nonzero(has_depth(frame.depth))
        depth = frame.depth[rows, columns].astype(np.float64)
        matrix = world_from_pixel(frame)
        scaled = np.stack([columns * depth, rows * depth, depth], axis=-1)
        points.append(scaled @ matrix[:3, :3].T + matrix[:3, 3])
        colors.append(frame.color[rows, columns])
    return PointCloud(np.concatenate(points).astype(np.float32), np.concatenate(colors))
