"""Conversions between poses and 4×4 matrices."""

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from rl_core.contracts.data import Array, Pose


def matrix_from_pose(pose: Pose) -> Array:
    """Return the (4, 4) float64 matrix of a pose."""
    x, y, z, w = pose.quaternion_xyzw
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat((w, x, y, z))
    matrix[:3, 3] = pose.position
    return matrix


def pose_from_matrix(matrix: Array) -> Pose:
    """Return the pose nearest to a (4, 4) rigid transform."""
    w, x, y, z = mat2quat(matrix[:3, :3]).tolist()
    return Pose(tuple(matrix[:3, 3].tolist()), (x, y, z, w))


def compose(a_from_b: Pose, b_from_c: Pose) -> Pose:
    """Return the pose of frame c in frame a."""
    return pose_from_matrix(matrix_from_pose(a_from_b) @ matrix_from_pose(b_from_c))
