"""Finds a camera's pose from the table or floor that it sees, for a picture that came with none."""

import numpy as np

from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import pose_from_matrix, rigid_transform
from rl_core.perception.table_check import Patches

_NEAREST_ROWS = 0.75  # below this share of an upright picture, there is floor and no wall
_TOLERANCE = 0.01  # of a patch's distance
_ALIKE = np.cos(np.radians(25))
_LEAST_PATCHES = 20
_TRIALS = 200


def pose_over_plane(depth: Array, intrinsics: Array) -> Pose:
    """Return the pose in a world with z = 0 on the plane that fills the picture's lowest part.

    The origin is beneath the camera, and x points to the picture's right.
    """
    patches = Patches.of(depth, intrinsics, per_side=64)
    low = patches.rows > _NEAREST_ROWS
    voters = low if low.sum() >= _LEAST_PATCHES else np.ones_like(low)
    points = patches.points
    tolerance = _TOLERANCE * np.linalg.norm(points, axis=1)

    def on_plane(normal: Array, point: Array) -> Array:
        near = np.abs((points - point) @ normal) < tolerance
        return np.asarray(near & (patches.normals @ normal > _ALIKE))

    seeds = np.flatnonzero(voters)[:: voters.sum() // _TRIALS + 1]
    trials = [on_plane(patches.normals[seed], points[seed]) for seed in seeds]
    inliers = max(trials, key=lambda trial: (trial & voters).sum(), default=voters)
    for _ in range(5):
        if inliers.sum() < _LEAST_PATCHES:
            raise InputError("The depth shows no table or floor to measure from. Give the pose.")
        middle = points[inliers].mean(axis=0)
        normal = np.linalg.svd(points[inliers] - middle, full_matrices=False)[2][2]
        up = -normal * np.sign(normal @ middle)
        inliers = on_plane(up, middle)
    # For a camera on its side, the picture's right is straight up or down.
    right = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    right = right - (right @ up) * up
    right /= np.linalg.norm(right)
    rotation = np.array([right, np.cross(up, right), up])
    return pose_from_matrix(rigid_transform(rotation, (0, 0, -up @ middle)))
