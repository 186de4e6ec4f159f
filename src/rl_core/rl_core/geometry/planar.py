"""Poses on the floor: (x, y, heading), in metres and radians."""

import math
from collections.abc import Sequence

import numpy as np

from rl_core.contracts.data import Array, Pose

Planar = Array | Sequence[float]


def seen_from(frame: Planar, pose: Planar) -> Array:
    """Return `pose` in the frame of another pose."""
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    x, y = pose[0] - frame[0], pose[1] - frame[1]
    heading = math.remainder(pose[2] - frame[2], math.tau)
    return np.array([cos * x + sin * y, cos * y - sin * x, heading])


def placed_in(frame: Planar, pose: Planar) -> Array:
    """Return in the world a `pose` that is given in `frame`. This inverts `seen_from`."""
    return seen_from(seen_from(frame, (0, 0, 0)), pose)


def flattened(pose: Pose) -> Array:
    """Return a pose as seen from above."""
    x, y, z, w = pose.quaternion_xyzw
    heading = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.array([*pose.position[:2], heading])


def on_floor(pose: Planar) -> Pose:
    """Return a planar pose as a 3D pose at z = 0. This inverts `flattened`."""
    turn = 0.0, 0.0, math.sin(pose[2] / 2), math.cos(pose[2] / 2)
    return Pose((float(pose[0]), float(pose[1]), 0.0), turn)
