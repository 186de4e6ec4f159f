"""Closed-form kinematics of Universal Robots arms, for whole paths at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import airo_models
import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.rig import Arm, Rig

MODELS = ("ur3e", "ur5e")
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Chain:
    """An arm's six joints as its URDF states them. Each turns about its own z axis."""

    names: tuple[str, ...]
    origins: Array  # (6, 4, 4), each joint's frame in the one before
    lower: Array  # (6,) radians
    upper: Array  # (6,) radians
    max_speeds: Array  # (6,) radians per second


def urdf_origin(origin: Mapping[str, str]) -> Array:
    """Return the (4, 4) transform of an `<origin>` element as airo-models reads it."""
    matrix = np.eye(4)
    matrix[:3, :3] = euler2mat(*map(float, origin["@rpy"].split()))
    matrix[:3, 3] = [float(word) for word in origin["@xyz"].split()]
    return matrix


@cache
def load_chain(model: str) -> Chain:
    """Read the joints of one of `MODELS`."""
    if model not in MODELS:
        raise unknown_choice("arm model", model, MODELS)
    robot = airo_models.urdf.read_urdf(airo_models.get_urdf_path(model))["robot"]
    joints = [joint for joint in robot["joint"] if joint["@type"] == "revolute"]
    origins = np.array([urdf_origin(joint["origin"]) for joint in joints])
    lower, upper, max_speeds = (
        np.array([float(joint["limit"][key]) for joint in joints])
        for key in ("@lower", "@upper", "@velocity")
    )
    return Chain(tuple(joint["@name"] for joint in joints), origins, lower, upper, max_speeds)


def joint_names(rig: Rig) -> list[str]:
    """Name the entries of a `joints` array, (arms, 6), whose arms are ordered by name."""
    return [
        f"{name}_{joint}"
        for name in sorted(rig.arms)
        for joint in load_chain(rig.arms[name].model).names
    ]


def within_reach(arm: Arm, points: Array) -> Array:
    """Return which world points (..., 2 or 3) lie in the region that `arm.reach` states.

    It is a disc with its near part cut off straight. Unlike a ring it is convex, so a straight
    move between two of its points never passes too near the base.
    """
    x, y = points[..., 0] - arm.base[0], points[..., 1] - arm.base[1]
    ahead = x * np.cos(arm.base_yaw) + y * np.sin(arm.base_yaw)
    return np.asarray((ahead >= arm.reach[0]) & (np.hypot(x, y) <= arm.reach[1]))


def _turn_about_z(angles: Array | float) -> Array:
    """Return rotations (..., 4, 4)."""
    matrices = np.zeros((*np.shape(angles), 4, 4))
    matrices[..., 2, 2] = matrices[..., 3, 3] = 1
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(angles)
    matrices[..., 1, 0] = np.sin(angles)
    matrices[..., 0, 1] = -matrices[..., 1, 0]
    return matrices


def _dot(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(axis=-1))


class Kinematics:
    """One arm of a rig, held to the shoulder, elbow and wrist branch of its `home_joints`."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.chain = load_chain(arm.model)
        self.home = np.array(arm.home_joints)
        if len(self.home) != len(self.chain.names):
            raise InputError(
                f"home_joints has {len(self.home)} angles, but a {arm.model} has "
                f"{len(self.chain.names)} joints. Give one angle for each, in radians."
            )
        self._world_from_base = _turn_about_z(arm.base_yaw)
        self._world_from_base[:3, 3] = arm.base
        # The controller's base frame faces backward; `base_yaw` is where the arm faces.
        self._world_from_controller = self._world_from_base @ _turn_about_z(np.pi)
        wrist = self.frames(self.home)[5, :3, 3] - arm.base
        heading = arm.base_yaw + self.home[0]
        self._shoulder = np.copysign(1.0, wrist[0] * np.cos(heading) + wrist[1] * np.sin(heading))
        self._elbow, self._wrist = np.copysign(1.0, np.sin(self.home[[2, 4]]))

    def frames(self, joints: Array) -> Array:
        """Return the world frames (..., 7, 4, 4) of the base and each link, for joints (..., 6).

        The last is the flange, whose z axis is the tool's direction.
        """
        turns = self.chain.origins @ _turn_about_z(joints)
        frames = np.empty((*joints.shape[:-1], 7, 4, 4))
        frames[..., 0, :, :] = self._world_from_controller
        for joint in range(6):
            frames[..., joint + 1, :, :] = frames[..., joint, :, :] @ turns[..., joint, :, :]
        return frames

    def tool(self, joints: Array) -> tuple[Array, Array]:
        """Return the tip's positions and directions, each (..., 3), for joints (..., 6)."""
        flange = self.frames(joints)[..., -1, :3, :]
        return flange[..., 3] + self.arm.tool_length * flange[..., 2], flange[..., 2]

    def solve(self, positions: Array, directions: Array, start: Array | None = None) -> Array:
        """Return joints (T, 6) that follow tip positions and unit directions, each (T, 3).

        Angles continue from `start` (6,), by default `home_joints`, without whole turns. The
        roll keeps the flange's x axis as near as it can be to the base's y axis. For a pose out
        of reach the arm stretches toward it: compare with `tool` to find out.
        """
        offsets = self.chain.origins[:, :3, 3]
        shoulder_height, sideways = offsets[0, 2], offsets[3, 2]
        upper_arm, forearm = -offsets[2, 0], -offsets[3, 0]
        wrist_length, flange_length = -offsets[4, 1], offsets[5, 1]

        rotation = self._world_from_base[:3, :3]
        pointing = directions @ rotation
        wrist = (positions - self.arm.base) @ rotation
        wrist -= (self.arm.tool_length + flange_length) * pointing

        # Shoulder, elbow and first wrist joint move in a vertical plane beside the base.
        ahead = self._shoulder * np.sqrt(
            np.maximum(_dot(wrist[:, :2], wrist[:, :2]) - sideways**2, 0)
        )
        pan = np.arctan2(wrist[:, 1], wrist[:, 0]) - np.arctan2(sideways, ahead)
        forward = np.stack([np.cos(pan), np.sin(pan), np.zeros_like(pan)], axis=-1)
        normal = forward[:, [1, 0, 2]] * (-1, 1, 0)

        wrist_2 = self._wrist * np.arccos(np.clip(_dot(pointing, normal), -1, 1))
        pitch = np.arctan2(-self._wrist * pointing[:, 2], self._wrist * _dot(pointing, forward))

        out = ahead + wrist_length * np.sin(pitch)
        up = wrist[:, 2] - shoulder_height + wrist_length * np.cos(pitch)
        cosine = (out**2 + up**2 - upper_arm**2 - forearm**2) / (2 * upper_arm * forearm)
        elbow = self._elbow * np.arccos(np.clip(cosine, -1, 1))
        lift = np.arctan2(-up, out) - np.arctan2(
            forearm * np.sin(elbow), upper_arm + forearm * np.cos(elbow)
        )

        unrolled_y = np.cos(pitch)[:, None] * UP + np.sin(pitch)[:, None] * forward
        unrolled_x_y = unrolled_y[:, 2] * pointing[:, 0] - unrolled_y[:, 0] * pointing[:, 2]
        roll = np.arctan2(unrolled_y[:, 1], unrolled_x_y)

        joints = np.stack([pan, lift, elbow, pitch - lift - elbow, wrist_2, roll], axis=-1)
        before = np.vstack([self.home if start is None else start, joints[:-1]])
        whole_turns = np.round((joints - before) / (2 * np.pi)).cumsum(axis=0)
        return np.asarray(joints - 2 * np.pi * whole_turns)
