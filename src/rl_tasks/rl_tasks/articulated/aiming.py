"""Chooses where the tool points: as squarely at the surface as leaves the arm room to move."""

from functools import cache

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.geometry.kinematics import Kinematics

# Tool directions, in degrees: aside from the line from the base to the tip, and down from level.
_FAN = (-45, -22, 0, 22, 45), (5, 25, 45, 65, 85)
_FINE_FAN = range(-77, 78, 11), range(5, 86, 10)
_LOWEST_JOINT = 0.1  # metres above the base's foot, for all joints from the elbow on
_LEAST_DEXTERITY = 0.07  # the Jacobian's least singular value; under it a singularity is near
_MISS = 1e-4  # metres

_kinematics = cache(Kinematics)


def aims(arm: Arm, normal: Array, start: Array, end: Array, *, fine: bool = False) -> Array:
    """Return tool directions, (K, 3), best first, with which the arm serves two tips, each (3,).

    If it serves none, they are all returned: a floating cup needs no arm. `fine` gives many
    more, for a place with little room.
    """
    degrees = np.meshgrid(*(_FINE_FAN if fine else _FAN))
    aside, down = (np.radians(each).ravel() for each in degrees)
    x, y, _ = start - arm.base
    yaw = np.arctan2(y, x) + aside
    fan = np.column_stack([np.cos(yaw) * np.cos(down), np.sin(yaw) * np.cos(down), -np.sin(down)])
    fan = fan[np.argsort(fan @ normal, kind="stable")]
    tips = np.repeat([start, end], len(fan), axis=0)
    served = _served(_kinematics(arm), tips, np.tile(fan, (2, 1))).reshape(2, -1).all(axis=0)
    return np.asarray(fan[served] if served.any() else fan)


def _served(kinematics: Kinematics, tips: Array, directions: Array) -> Array:
    frames = kinematics.frames(kinematics.solve(tips, directions))
    origins = frames[:, 1:, :3, 3]
    axes = frames[:, 1:, :3, 2]
    reached = origins[:, -1] + kinematics.arm.tool_length * axes[:, -1]
    jacobians = np.concatenate([np.cross(axes, origins[:, -1:] - origins), axes], axis=2)
    dexterity = np.linalg.eigvalsh(jacobians.transpose(0, 2, 1) @ jacobians)[:, 0]
    return np.asarray(
        (np.linalg.norm(reached - tips, axis=1) < _MISS)
        & (origins[:, 2:, 2].min(axis=1) > _LOWEST_JOINT)
        & (dexterity > _LEAST_DEXTERITY**2)
    )
