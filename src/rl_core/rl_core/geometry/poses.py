"""Rigid transforms, as poses and as 4×4 matrices."""

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import mat2quat, quat2mat

from rl_core.contracts.data import Array, Pose


def rigid_transform(rotation: Array, translation: ArrayLike) -> Array:
    """Return the (4, 4) float64 matrix of a rotation, (3, 3), followed by a translation, (3,)."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    matrix[:3, 3] = translation
    return matrix


def matrix_from_pose(pose: Pose) -> Array:
    """Return the (4, 4) float64 matrix of a pose."""
    x, y, z, w = pose.quaternion_xyzw
    return rigid_transform(quat2mat((w, x, y, z)), pose.position)


def pose_from_matrix(matrix: Array) -> Pose:
    """Return the pose nearest to a (4, 4) rigid transform."""
    w, x, y, z = mat2quat(matrix[:3, :3]).tolist()
    return Pose(tuple(matrix[:3, 3].tolist()), (x, y, z, w))


def compose(a_from_b: Pose, b_from_c: Pose) -> Pose:
    """Return the pose of frame c in frame a."""
    return pose_from_matrix(matrix_from_pose(a_from_b) @ matrix_from_pose(b_from_c))
