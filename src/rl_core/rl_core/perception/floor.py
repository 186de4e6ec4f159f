"""Finds the floor in a mobile base's depth picture, to check where its camera is said to be."""

import cv2
import numpy as np

from rl_core.contracts.data import CameraFrame
from rl_core.geometry.cameras import world_from_pixel

MAX_FLOOR_ERROR = 0.035  # metres; a Jackal's `base_link` is 0.06 m up
FLOOR_REMEDY = (
    "Heights count from the floor. With `pose: tf`, publish base_footprint or give "
    "drivers.frame_height; with `pose: rig`, measure the camera's height and tilt again. Let the "
    "base face open floor."
)

_ROWS = 33  # that are sampled, about
_RANGE = 1.5  # metres; farther away, a slight tilt would count for too much
_STEEPEST = 0.2  # rise over run, of what is taken for level
_LEAST_SHARE = 0.02  # of the picture
_LOWEST_SHARE = 25  # per cent; other level things, such as steps and seats, are higher


def floor_height(frame: CameraFrame) -> float | None:
    """Return the z, in metres in the base's frame, of the lowest level surface. None if unseen."""
    stride = max(len(frame.depth) // _ROWS, 1)
    finite = np.nan_to_num(frame.depth, posinf=0, neginf=0)
    depth = cv2.medianBlur(finite, ksize=5)[::stride, ::stride]
    rows, columns = stride * np.indices(depth.shape)
    pixels = np.stack([columns * depth, rows * depth, depth, np.ones_like(depth)], axis=-1)
    points = pixels @ world_from_pixel(frame)[:3].T  # (H, W, 3)
    steps = np.diff(points, axis=0)
    is_level = np.abs(steps[..., 2]) < _STEEPEST * np.hypot(steps[..., 0], steps[..., 1])
    is_near = (depth > 0) & (depth < _RANGE)
    is_level &= is_near[1:] & is_near[:-1]
    # Level on both sides, since the step from the floor to the foot of a wall looks level too.
    heights = points[1:-1, :, 2][is_level[1:] & is_level[:-1]]
    # Near the horizon, so does the step from one thing to another behind it.
    heights = heights[heights < frame.world_from_camera.position[2] - 0.1]
    if len(heights) < _LEAST_SHARE * depth.size:
        return None
    return float(np.percentile(heights, _LOWEST_SHARE))
