"""The pinhole model. Pixel centres lie on whole numbers; camera frames are optical frames."""

import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.rig import Camera
from rl_core.geometry.poses import matrix_from_pose


def intrinsics_matrix(camera: Camera) -> Array:
    """Return the (3, 3) float64 matrix, in pixels, of a camera whose axis is centred."""
    return np.array(
        [
            [camera.focal_length, 0.0, (camera.width - 1) / 2],
            [0.0, camera.focal_length, (camera.height - 1) / 2],
            [0.0, 0.0, 1.0],
        ]
    )


def world_from_pixel(frame: CameraFrame) -> Array:
    """Return the (4, 4) matrix that takes (column × depth, row × depth, depth, 1) to the world."""
    matrix = matrix_from_pose(frame.world_from_camera)
    matrix[:3, :3] = matrix[:3, :3] @ np.linalg.inv(frame.intrinsics)
    return matrix
