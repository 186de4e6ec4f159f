"""Brings a driver's pictures into the form of a `CameraFrame`: undistorted, colour on depth."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.perception.cloud import has_depth

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4, 5)}


@dataclass(frozen=True)
class Lens:
    """A camera's intrinsics and distortion, from CameraInfo. A size of (0, 0) fits any picture."""

    intrinsics: tuple[float, ...]  # the 3×3 matrix, row by row
    size: tuple[int, int] = (0, 0)  # width, height
    model: str = ""
    distortion: tuple[float, ...] = ()

    @property
    def matrix(self) -> Array:
        """The (3, 3) float64 intrinsics, which undistortion keeps."""
        return np.array(self.intrinsics, np.float64).reshape(3, 3)


@lru_cache(maxsize=8)
def _undistortion_maps(lens: Lens, size: tuple[int, int]) -> tuple[Array, Array]:
    """Return the column and row, each (H, W), at which the lens shows every ideal pixel."""
    if lens.model not in _COEFFICIENTS:
        raise unknown_choice("distortion model", lens.model, _COEFFICIENTS)
    if len(lens.distortion) not in _COEFFICIENTS[lens.model]:
        raise InputError(
            f"A {lens.model} lens cannot have {len(lens.distortion)} coefficients. Calibrate it."
        )
    matrix = lens.matrix
    terms = np.array(lens.distortion)
    if lens.model == "equidistant":
        fisheye = cv2.fisheye.initUndistortRectifyMap
        return fisheye(matrix, terms[:4], np.eye(3), matrix, size, cv2.CV_32FC1)
    return cv2.initUndistortRectifyMap(matrix, terms, np.eye(3), matrix, size, cv2.CV_32FC1)


def undistort(picture: Array, lens: Lens) -> Array:
    """Return colour (H, W, 3) or depth (H, W) as a pinhole camera would have seen it."""
    size = picture.shape[1], picture.shape[0]
    if any(lens.size) and lens.size != size:
        raise InputError(
            f"A picture is {size[0]}×{size[1]}, but its calibration is for "
            f"{lens.size[0]}×{lens.size[1]}. Use the camera_info that belongs to each picture."
        )
    if not any(lens.distortion):
        return picture
    # Blended depths would hang in the air between an edge and what lies behind it.
    method = cv2.INTER_NEAREST if picture.ndim == 2 else cv2.INTER_LINEAR
    return cv2.remap(picture, *_undistortion_maps(lens, size), method)


def color_on_depth(
    color: Array, color_lens: Lens, depth: Array, depth_lens: Lens, color_from_depth: Array
) -> tuple[Array, Array]:
    """Return the colour of each depth pixel, and the depth with holes where there is none.

    Both pictures are undistorted. `color_from_depth` is (4, 4), between the optical frames.
    """
    rows, columns = np.indices(depth.shape, np.float32)
    measured = has_depth(depth)
    # Perception reads the colour of holes too, so they are looked up at the picture's usual depth.
    usual = np.median(depth[measured]) if measured.any() else 1
    depth = np.where(measured, depth, usual)
    turn = color_lens.matrix @ color_from_depth[:3, :3] @ np.linalg.inv(depth_lens.matrix)
    shift = color_lens.matrix @ color_from_depth[:3, 3]
    u, v, z = (
        (a * columns + b * rows + c) * depth + offset
        for (a, b, c), offset in zip(turn.tolist(), shift.tolist(), strict=True)
    )
    u, v = u / z.clip(1e-6), v / z.clip(1e-6)
    height, width = color.shape[:2]
    seen = (z > 0) & (u > -0.5) & (u < width - 0.5) & (v > -0.5) & (v < height - 0.5)
    sampled = cv2.remap(color, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return sampled, depth * (seen & measured)
