"""Brings a driver's pictures into the form of a `CameraFrame`: undistorted, colour on depth."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rl_core.contracts.data import Array
from rl_core.perception.cloud import has_depth

FISHEYE = "equidistant"
# Undistortion pushes a wide lens's rim outward, so the picture grows, by a share of each side.
_LEAST_GROWTH = 0.02
_MOST_GROWTH = 0.25


@dataclass(frozen=True)
class Lens:
    """The optics of one picture, as `CameraInfo.lens` gives them."""

    intrinsics: tuple[float, ...]  # the 3×3 matrix, row by row
    size: tuple[int, int]  # width, height
    model: str = ""  # `FISHEYE`, or else OpenCV's polynomial
    distortion: tuple[float, ...] = ()  # as many as OpenCV takes

    @property
    def matrix(self) -> Array:
        """The (3, 3) float64 intrinsics of the picture as it was taken."""
        return np.array(self.intrinsics, np.float64).reshape(3, 3)

    @property
    def pinhole(self) -> Array:
        """The (3, 3) float64 intrinsics of the picture that `undistort` gives."""
        return _undistortion(self)[0].copy() if any(self.distortion) else self.matrix

    def ideal_pixels(self, pixels: ArrayLike, pinhole: Array, turn: Array | None = None) -> Array:
        """Return where a `pinhole` camera shows the (column, row), (N, 2), of this picture."""
        solve = cv2.fisheye.undistortPoints if self.model == FISHEYE else cv2.undistortPoints
        terms = np.array(self.distortion or (0.0,) * 4)
        points = np.array(pixels, np.float64)[:, None]
        turn = np.eye(3) if turn is None else turn
        return np.asarray(solve(points, self.matrix, terms, R=turn, P=pinhole)[:, 0])


@lru_cache(maxsize=8)
def _undistortion(lens: Lens) -> tuple[Array, Array, Array]:
    """Return the pinhole matrix, and the column and row, (H, W), that show each of its pixels."""
    size = np.array(lens.size)
    margin = (size * _MOST_GROWTH).astype(int)
    pinhole = lens.matrix
    pinhole[:2, 2] += margin
    solver = cv2.fisheye if lens.model == FISHEYE else cv2
    canvas = (size + 2 * margin).tolist()
    columns, rows = solver.initUndistortRectifyMap(
        lens.matrix, np.array(lens.distortion), np.eye(3), pinhole, canvas, cv2.CV_32FC1
    )
    seen = (columns >= -0.5) & (columns < size[0] - 0.5) & (rows >= -0.5) & (rows < size[1] - 0.5)
    # Far from the axis a polynomial turns back, and would show the picture a second time.
    column_by_row, column_by_column = np.gradient(columns)
    row_by_row, row_by_column = np.gradient(rows)
    seen &= (column_by_column > 0) & (column_by_column * row_by_row > column_by_row * row_by_column)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(seen.view(np.uint8), connectivity=4)
    if count > 1:
        seen = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    columns[~seen] = rows[~seen] = -2
    box = np.array(cv2.boundingRect(seen.view(np.uint8)))
    least = _LEAST_GROWTH * size
    low = np.where(box[:2] < margin - least, box[:2], margin)
    high = np.where(box[:2] + box[2:] > margin + size + least, box[:2] + box[2:], margin + size)
    pinhole[:2, 2] -= low
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    return pinhole, columns[window].copy(), rows[window].copy()


def undistort(picture: Array, lens: Lens) -> Array:
    """Return colour (H, W, 3) or depth (H, W) as `lens.pinhole` would have seen it."""
    if not any(lens.distortion):
        return picture
    _, columns, rows = _undistortion(lens)
    if picture.ndim == 2:
        # Blended depths would hang in the air between an edge and what lies behind it.
        return cv2.remap(picture, columns, rows, cv2.INTER_NEAREST)
    # Perception reads the colour of depth holes too, and would take black corners for cloth.
    rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    usual = np.median(rim, axis=0).tolist()
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderValue=usual)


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
    turn = color_lens.pinhole @ color_from_depth[:3, :3] @ np.linalg.inv(depth_lens.pinhole)
    shift = color_lens.pinhole @ color_from_depth[:3, 3]
    u, v, z = (
        (a * columns + b * rows + c) * depth + offset
        for (a, b, c), offset in zip(turn.tolist(), shift.tolist(), strict=True)
    )
    u, v = u / z.clip(1e-6), v / z.clip(1e-6)
    height, width = color.shape[:2]
    seen = (z > 0) & (u > -0.5) & (u < width - 0.5) & (v > -0.5) & (v < height - 0.5)
    sampled = cv2.remap(color, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return sampled, depth * (seen & measured)
