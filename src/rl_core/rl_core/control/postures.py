"""Which tool poses an arm can hold, and the postures in which it can serve them."""

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.control.move_planner import MovePlanner
from rl_core.control.moves import ToolPose
from rl_core.control.trajectories import DIRECTION_TOLERANCE, POSITION_TOLERANCE
from rl_core.geometry.kinematics import Kinematics

UNWOUND = 3.1  # radians; many drivers report a continuous joint within half a turn

_JOINT_MARGIN = 0.04  # radians
_LEAST_DEXTERITY = 0.05  # the Jacobian's least singular value, with the arm's length as the unit
_STRAIGHT = 0.9  # the cosine of a wrist's bend
_AT_REST = 0.01  # radians
_SEEDS = 80
_SAME_POSTURE = 0.3  # radians
_MOST_POSTURES = 6


def tool_poses(positions: Array, directions: Array, rolls: Array | float = 0.0) -> ToolPose:
    """Return T poses. Positions (T, 3) may share one direction (3,), or one roll."""
    positions = np.reshape(positions, (-1, 3)).astype(float)
    directions = np.broadcast_to(directions, positions.shape)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return ToolPose(positions, units, np.broadcast_to(rolls, len(positions))[:, None])


def _ranges(kinematics: Kinematics) -> tuple[Array, Array]:
    chain = kinematics.chain
    lower = np.where(chain.continuous, -UNWOUND, chain.lower)
    return lower + _JOINT_MARGIN, np.where(chain.continuous, UNWOUND, chain.upper) - _JOINT_MARGIN


def reachable(kinematics: Kinematics, poses: ToolPose) -> tuple[Array, Array]:
    """Return which of T poses are in reach with room to move, (T,), and their joints (T, J).

    The last joint's range is left out, since a policy can choose another roll.
    """
    joints = kinematics.solve(poses.position, poses.direction, rolls=poses.roll, as_path=False)
    frames = kinematics.frames(joints)
    tips, directions = kinematics.tool(joints)
    lower, upper = _ranges(kinematics)
    frames[:, -1] = frames[:, -1] @ np.linalg.inv(kinematics.chain.flange)
    pivots, axes = frames[:, 1:, :3, 3], frames[:, 1:, :3, 2]
    length = np.linalg.norm(kinematics.chain.origins[1:, :3, 3], axis=1).sum()
    jacobians = np.concatenate([np.cross(axes, pivots[:, -1:] - pivots) / length, axes], axis=2)
    fine = _is_dexterous(jacobians)
    if joints.shape[1] == 6:
        # An industrial arm's wrist is singular when straight. But while its tool keeps to the
        # arm's plane, the fourth joint rests, and the other five pass through there smoothly.
        is_straight = np.abs((axes[:, 3] * axes[:, 5]).sum(axis=1)) > _STRAIGHT
        rests = np.abs(joints[:, 3] - kinematics.home[3]) < _AT_REST
        fine |= is_straight & rests & _is_dexterous(np.delete(jacobians, 3, axis=1))
    fine &= np.linalg.norm(tips - poses.position, axis=1) < POSITION_TOLERANCE / 2
    fine &= np.linalg.norm(directions - poses.direction, axis=1) < DIRECTION_TOLERANCE / 2
    fine &= ((lower < joints) & (joints < upper))[:, :-1].all(axis=1)
    return fine, joints


def _is_dexterous(jacobians: Array) -> Array:
    return np.asarray(np.linalg.svd(jacobians, compute_uv=False)[:, -1] > _LEAST_DEXTERITY)


def clear(planner: MovePlanner, arm: str, poses: ToolPose) -> Array:
    """Return which of T poses an arm can hold without coming too near to anything, (T,)."""
    stage = planner.stage
    fine, joints = reachable(planner.planner.kinematics[arm], poses)
    for index in np.flatnonzero(fine):
        stage.shapes.set_joints({arm: joints[index]})
        table, other = stage.shapes.gaps([arm])
        fine[index] = (
            table.distance >= stage.safety.table_clearance
            and other.distance >= stage.safety.clearance
        )
    return fine


def postures(arm: Arm, tip: Array) -> list[Arm]:
    """Return an arm with each `home_joints` that puts its tool at a tip (3,), likeliest first.

    An arm whose first joint would be far from the middle of its range is bolted down turned.
    """
    kinematics = Kinematics(arm)
    lower, upper = _ranges(kinematics)
    middle = (lower + upper) / 2
    pose = tool_poses(tip, np.array(arm.tool_direction))
    flange = pose.position - arm.tool_length * pose.direction
    upward = np.sign(kinematics.frames(middle)[1, 2, 2])
    rng = np.random.default_rng(0)
    found: list[tuple[tuple[float, ...], Array, float]] = []
    # Joints that roll a link about its length are best near the middle, so many seeds are there.
    offsets = rng.uniform(-2, 2, (_SEEDS, len(middle))) * (rng.random((_SEEDS, len(middle))) < 0.6)
    for seed in middle + offsets:
        for _ in range(3):  # it is drawn toward the middle, and so unwinds a redundant arm
            (seed,) = kinematics.approach(seed, flange, pose.direction, free_roll=True)
            seed = (seed - middle + np.pi) % (2 * np.pi) - np.pi + middle
        reached = kinematics.frames(seed)
        is_there = np.linalg.norm(reached[-1, :3, 3] - flange) < 0.1 * arm.tool_length + 0.05
        twist = round(float(np.linalg.norm(seed - middle)), 1) if len(seed) > 6 else 0.0
        quarters = round((seed[0] - middle[0]) / (np.pi / 2))
        seed[0] -= quarters * np.pi / 2
        seed[-1] = middle[-1]
        is_new = all(np.abs(seed - other).max() > _SAME_POSTURE for _, other, _ in found)
        if is_there and is_new and ((lower < seed) & (seed < upper)).all():
            elbow = round(float(reached[2:-2, 2, 3].max()), 1)
            rank = (twist, -elbow, abs(quarters), float(np.abs(seed - middle).sum()))
            found.append((rank, seed, arm.base_yaw + upward * quarters * np.pi / 2))
    found.sort(key=lambda each: each[0])
    found = [each for each in found if each[0][0] < found[0][0][0] + _SAME_POSTURE]
    return [
        arm.model_copy(
            update={"home_joints": tuple(home.tolist()), "base_yaw": _wrapped(yaw, 2 * np.pi)}
        )
        for _, home, yaw in found[:_MOST_POSTURES]
    ]


def at_home(arm: Arm, tip: Array, finger_yaw: float | None) -> Arm | None:
    """Return an arm whose `home_joints` have moved to put its tool at a tip (3,), if they can.

    With `finger_yaw`, its last joint gives the fingers' line that heading in the world.
    """
    kinematics = Kinematics(arm)
    pose = tool_poses(tip, np.array(arm.tool_direction))
    flange = pose.position - arm.tool_length * pose.direction
    (home,) = kinematics.approach(kinematics.home, flange, pose.direction, free_roll=True)
    home[-1] = kinematics.home[-1]
    if finger_yaw is not None:
        line = np.array([np.cos(finger_yaw), np.sin(finger_yaw), 0])
        x, y, _ = line @ kinematics.frames(home)[-1, :3, :3]
        turn = np.arctan2(y, x) - (arm.fingers.angle if arm.fingers else 0.0)
        home[-1] += np.sign(kinematics.chain.flange[2, 2]) * _wrapped(turn, np.pi)
    moved = arm.model_copy(update={"home_joints": tuple(home.tolist())})
    (fine,), (home,) = reachable(Kinematics(moved), pose)
    return (
        arm.model_copy(update={"home_joints": tuple((home.round(3) + 0.0).tolist())})
        if fine
        else None
    )


def _wrapped(angle: float, period: float) -> float:
    """Return the equal angle that is above -period / 2, and at most period / 2."""
    return float(period / 2 - (period / 2 - angle) % period)
