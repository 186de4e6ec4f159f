"""Joint angles for flange poses: in closed form for Universal Robots, by iteration for the rest."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import Array
from rl_core.geometry.urdf import Chain

UP = np.array([0.0, 0.0, 1.0])

_APPROACH_STEPS = 12
_POLISH_STEPS = 12
_DAMPING = 1e-6
_LONGEST_STEP = 0.4  # radians


def _dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(axis=-1))


def solve_ur(chain: Chain, branch: Array, flange: Array, pointing: Array) -> Array:
    """Return joints (T, 6) for flange positions and unit directions, each (T, 3), in base_link.

    `branch` (3,) has the signs of shoulder, elbow and wrist. The roll keeps the flange's x axis as
    near as it can be to the base's y axis.
    """
    shoulder_sign, elbow_sign, wrist_sign = branch
    offsets = chain.origins[:, :3, 3]
    shoulder_height = offsets[0, 2]
    sideways = offsets[3, 2]
    upper_arm = -offsets[2, 0]
    forearm = -offsets[3, 0]
    wrist_length = -offsets[4, 1]
    flange_length = offsets[5, 1]
    wrist = flange - flange_length * pointing

    # Shoulder, elbow and first wrist joint move in a vertical plane beside the base.
    ahead = shoulder_sign * np.sqrt(np.maximum(_dot(wrist[:, :2], wrist[:, :2]) - sideways**2, 0))
    pan = np.arctan2(wrist[:, 1], wrist[:, 0]) - np.arctan2(sideways, ahead)
    forward = np.stack([np.cos(pan), np.sin(pan), np.zeros_like(pan)], axis=-1)
    normal = forward[:, [1, 0, 2]] * (-1, 1, 0)

    wrist_2 = wrist_sign * np.arccos(np.clip(_dot(pointing, normal), -1, 1))
    pitch = np.arctan2(-wrist_sign * pointing[:, 2], wrist_sign * _dot(pointing, forward))

    out = ahead + wrist_length * np.sin(pitch)
    up = wrist[:, 2] - shoulder_height + wrist_length * np.cos(pitch)
    cosine = (out**2 + up**2 - upper_arm**2 - forearm**2) / (2 * upper_arm * forearm)
    elbow = elbow_sign * np.arccos(np.clip(cosine, -1, 1))
    wrist_off_upper_arm = np.arctan2(forearm * np.sin(elbow), upper_arm + forearm * np.cos(elbow))
    lift = np.arctan2(-up, out) - wrist_off_upper_arm

    unrolled_y = np.cos(pitch)[:, None] * UP + np.sin(pitch)[:, None] * forward
    unrolled_x_y = unrolled_y[:, 2] * pointing[:, 0] - unrolled_y[:, 0] * pointing[:, 2]
    roll = np.arctan2(unrolled_y[:, 1], unrolled_x_y)
    return np.stack([pan, lift, elbow, pitch - lift - elbow, wrist_2, roll], axis=-1)


def solve_iteratively(
    frames_of: Callable[[Array], Array], chain: Chain, home: Array, flange: Array, pointing: Array
) -> Array:
    """Return joints (T, J) for flange positions and unit directions, each (T, 3), in the world.

    Damped least squares approaches each pose from `home` (J,), keeping as near to those joints and
    their roll as it can. So the answer depends on the pose alone, and an arm retraces its path.
    """
    start = frames_of(home)[-1]
    x = start[:3, 0] - _dot(pointing, start[:3, 0])[:, None] * pointing
    x /= np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9)
    goal = np.stack([x, np.cross(pointing, x), pointing], axis=-1)
    joints = np.tile(home, (len(flange), 1))
    from_flange = np.linalg.inv(chain.flange)
    for iteration in range(_APPROACH_STEPS + _POLISH_STEPS):
        steps_left = max(_APPROACH_STEPS - iteration, 1)
        frames = frames_of(joints)
        tip = frames[:, -1].copy()
        frames[:, -1] = tip @ from_flange
        axes = frames[:, 1:, :3, 2]
        pivots = frames[:, 1:, :3, 3]
        columns = np.concatenate([np.cross(axes, tip[:, None, :3, 3] - pivots), axes], axis=-1)
        jacobian = columns.transpose(0, 2, 1)
        turn = Rotation.from_matrix(goal @ tip[:, :3, :3].transpose(0, 2, 1)).as_rotvec()
        error = np.hstack([flange - tip[:, :3, 3], turn])[..., None] / steps_left
        homeward = (home - joints)[..., None] / 2  # only a redundant arm can follow this
        damped = jacobian @ columns + _DAMPING * np.eye(6)
        wanted = np.linalg.solve(damped, error - jacobian @ homeward)
        step = (homeward + columns @ wanted)[..., 0]
        excess = np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP
        joints += step / excess.clip(1)
    return joints
