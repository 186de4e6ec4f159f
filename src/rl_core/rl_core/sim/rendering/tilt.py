"""Makes a tilted camera's RGB-D picture from a level one that is taken at the same place."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import BODY_FROM_OPTICAL, pinhole_matrix
from rl_core.geometry.poses import matrix_from_pose

_LEVEL = matrix_from_pose(BODY_FROM_OPTICAL)[:3, :3]
_WIDEST = 4.0  # the tangent of the angle from the level axis to a corner of the picture


class TiltedCamera:
    """A centred pinhole camera that looks roughly along its base's x axis."""

    def __init__(self, intrinsics: Array, base_from_camera: Array) -> None:
        """`base_from_camera` is the (3, 3) rotation of the optical frame."""
        columns, rows = np.rint(2 * intrinsics[:2, 2] + 1).astype(int)
        self._shape = rows, columns
        ray_from_pixel = _LEVEL.T @ base_from_camera @ np.linalg.inv(intrinsics)
        corners = ray_from_pixel @ [[0, columns - 1] * 2, [0, 0, rows - 1, rows - 1], [1] * 4]
        if (np.abs(corners[:2]) >= _WIDEST * corners[2]).any():
            raise InputError(
                "A simulated camera must look ahead, with all of its picture within 75° of the "
                "base's x axis. Give it the camera of config/rigs/mobile_base.yaml."
            )
        focal = intrinsics[0, 0]
        width, height = 2 * np.ceil(focal * np.abs(corners[:2] / corners[2]).max(1)) + 4
        self.level_intrinsics = pinhole_matrix(focal, width, height)  # of the picture it needs
        self._level_from_pixel = self.level_intrinsics @ ray_from_pixel

    def view(self, color: Array, depth: Array) -> tuple[Array, Array]:
        """Return its own (H, W, 3) uint8 colour and (H, W) float32 depth, from the level ones."""
        own = np.empty((*self._shape, 3), np.uint8), np.empty(self._shape, np.float32)
        _resample(*own, color, 1 / depth, self._level_from_pixel)
        return own


@njit(inline="always")
def _gentler(before: float, after: float) -> float:
    """Return the lesser of two slopes, so that no surface is continued across its outline."""
    return max(min(before, after), 0.0) + min(max(before, after), 0.0)


@njit(cache=True, error_model="numpy")
def _resample(color: Array, depth: Array, level: Array, inverse: Array, source: Array) -> None:
    """Take the nearest pixel. Inverse depth is linear on a plane, so its slope corrects that."""
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            scale = 1 / (source[2, 0] * column + source[2, 1] * row + source[2, 2])
            u = scale * (source[0, 0] * column + source[0, 1] * row + source[0, 2])
            v = scale * (source[1, 0] * column + source[1, 1] * row + source[1, 2])
            i, j = int(v + 0.5), int(u + 0.5)
            here = inverse[i, j]
            across = _gentler(here - inverse[i, j - 1], inverse[i, j + 1] - here)
            down = _gentler(here - inverse[i - 1, j], inverse[i + 1, j] - here)
            depth[row, column] = scale / (here + (u - j) * across + (v - i) * down)
            for channel in range(3):
                color[row, column, channel] = level[i, j, channel]
