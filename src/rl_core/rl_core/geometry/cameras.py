"""The pinhole camera model. Pixel centres lie on whole numbers; frames are optical frames."""

import numpy as np

from rl_core.config.rig import Camera, Rig
from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix

# REP 103: a body has x forward and z up, and an optical frame z forward and y down.
BODY_FROM_OPTICAL = Pose((0.0, 0.0, 0.0), (-0.5, 0.5, -0.5, 0.5))


def camera_pose(rig: Rig, camera: Camera, joints: Array) -> Pose:
    """Return a camera's optical frame in the world, for `joints` of `Rig.joints_shape`."""
    if camera.world_from_camera:
        return camera.world_from_camera
    assert camera.arm and camera.flange_from_camera
    angles = joints[sorted(rig.arms).index(camera.arm)].astype(np.float64)
    flange = Kinematics(rig.arms[camera.arm]).frames(angles)[-1]
    return pose_from_matrix(flange @ matrix_from_pose(camera.flange_from_camera))


def pinhole_matrix(focal: float, width: float, height: float) -> Array:
    """Return the (3, 3) float64 intrinsics, in pixels, of a camera whose axis is centred."""
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def intrinsics_matrix(camera: Camera) -> Array:
    """Return the `pinhole_matrix` of a rig's camera."""
    return pinhole_matrix(camera.focal_length, camera.width, camera.height)


def world_from_pixel(frame: CameraFrame) -> Array:
    """Return the (4, 4) matrix that takes (column × depth, row × depth, depth, 1) to the world."""
    matrix = matrix_from_pose(frame.world_from_camera)
    matrix[:3, :3] = matrix[:3, :3] @ np.linalg.inv(frame.intrinsics)
    return matrix
