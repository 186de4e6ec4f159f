"""Joint angles for flange poses: in closed form for Universal Robots, by iteration for the rest."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.geometry.chain import Chain

UP = np.array([0.0, 0.0, 1.0])

_APPROACH_STEPS = 12
_POLISH_STEPS = 12
_LAST_STEPS = 5  # of those, in which nothing pulls toward home: it would leave a small miss
_ARRIVED = 1e-7  # radians in a step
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


@njit(cache=True)
def solve_iteratively(
    origins: Array, flange: Array, starts: Array, home: Array, goals: Array, free_roll: bool
) -> Array:
    """Return joints (T, J) that put `flange`, (4, 4) in the last joint, at `goals`, (T, 4, 4).

    `origins` are a `Chain`'s, with the first in the goals' frame. Damped least squares approaches
    each goal from its row of `starts` (T, J), keeping as near to `home` (J,) as it can. So the
    answer depends on the goal alone, and an arm retraces its path. With `free_roll`, only the
    goals' z axes count.
    """
    count = len(home)
    answers = np.empty((len(goals), count))
    rows = np.empty((6, count + 1))  # the Jacobian, and beside it the error
    step = np.empty(count)
    for index in range(len(goals)):
        joints = starts[index].copy()
        for iteration in range(_APPROACH_STEPS + _POLISH_STEPS):
            _linearise(origins, flange, joints, goals[index], free_roll, rows)
            # Only a redundant arm can follow this. Its first and last joints are free to turn.
            pulls = iteration < _APPROACH_STEPS + _POLISH_STEPS - _LAST_STEPS
            for j in range(count):
                step[j] = (home[j] - joints[j]) / 2 if pulls and 0 < j < count - 1 else 0.0
            _correct(step, rows, max(_APPROACH_STEPS - iteration, 1))
            longest = 0.0
            for j in range(count):
                longest = max(longest, abs(step[j]))
            for j in range(count):
                joints[j] += step[j] / max(longest / _LONGEST_STEP, 1)
            if longest < _ARRIVED and iteration >= _APPROACH_STEPS:
                break
        for j in range(count):
            answers[index, j] = joints[j]
    return answers


@njit(cache=True)
def _move_on(frame: Array, by: Array) -> None:
    """Multiply the top three rows of a transform by another, in place."""
    for i in range(3):
        x, y, z = frame[i, 0], frame[i, 1], frame[i, 2]
        for k in range(3):
            frame[i, k] = x * by[0, k] + y * by[1, k] + z * by[2, k]
        frame[i, 3] += x * by[0, 3] + y * by[1, 3] + z * by[2, 3]


@njit(cache=True)
def _linearise(
    origins: Array, flange: Array, joints: Array, goal: Array, free_roll: bool, rows: Array
) -> None:
    """Write the Jacobian and the error into `rows`, (6, J + 1): shifts above turns."""
    count = len(joints)
    frame = np.zeros((3, 4))
    frame[0, 0] = frame[1, 1] = frame[2, 2] = 1.0
    for j in range(count):
        _move_on(frame, origins[j])
        cos, sin = np.cos(joints[j]), np.sin(joints[j])
        for i in range(3):
            x, y = frame[i, 0], frame[i, 1]
            frame[i, 0], frame[i, 1] = cos * x + sin * y, cos * y - sin * x
            rows[i, j], rows[3 + i, j] = frame[i, 3], frame[i, 2]  # the pivot, and the axis
    _move_on(frame, flange)
    for j in range(count):
        x, y, z = frame[0, 3] - rows[0, j], frame[1, 3] - rows[1, j], frame[2, 3] - rows[2, j]
        a, b, c = rows[3, j], rows[4, j], rows[5, j]
        rows[0, j], rows[1, j], rows[2, j] = b * z - c * y, c * x - a * z, a * y - b * x
        if free_roll:
            along = a * frame[0, 2] + b * frame[1, 2] + c * frame[2, 2]
            for i in range(3):
                rows[3 + i, j] -= along * frame[i, 2]
    # Summed over the axes, cross products give the turn's sine, and dot products its cosine.
    weight = 1.0 if free_roll else 0.5
    cosine = 0.0 if free_roll else -0.5
    for i in range(3):
        rows[i, count] = goal[i, 3] - frame[i, 3]
        rows[3 + i, count] = 0.0
        m, n = (i + 1) % 3, (i + 2) % 3
        for k in range(2 if free_roll else 0, 3):
            rows[3 + i, count] += weight * (frame[m, k] * goal[n, k] - frame[n, k] * goal[m, k])
            cosine += weight * frame[i, k] * goal[i, k]
    sine = np.sqrt(rows[3, count] ** 2 + rows[4, count] ** 2 + rows[5, count] ** 2)
    for i in range(3):
        rows[3 + i, count] *= np.arctan2(sine, cosine) / max(sine, 1e-12)


@njit(cache=True)
def _correct(step: Array, rows: Array, steps_left: int) -> None:
    """Add to `step`, (J,), the least that makes it take back its share of the error in `rows`."""
    count = len(step)
    system = np.zeros((6, 7))
    for i in range(6):
        system[i, i] = _DAMPING
        system[i, 6] = rows[i, count] / steps_left
        for j in range(count):
            system[i, 6] -= rows[i, j] * step[j]
            for k in range(6):
                system[i, k] += rows[i, j] * rows[k, j]
    # Gauss-Jordan, with no pivoting as it is positive definite. Calling LAPACK costs more.
    for i in range(6):
        for other in range(6):
            factor = 0.0 if other == i else system[other, i] / system[i, i]
            for k in range(i, 7):
                system[other, k] -= factor * system[i, k]
    for i in range(6):
        for j in range(count):
            step[j] += rows[i, j] * system[i, 6] / system[i, i]
