"""Forward and inverse kinematics of a rig's arms, for whole paths at once."""

import numpy as np

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import load_chain
from rl_core.geometry.descriptions import UR_MODELS
from rl_core.geometry.inverse_kinematics import UP as UP
from rl_core.geometry.inverse_kinematics import solve_iteratively, solve_ur

_OFF_AXIS = 0.05  # metres from the first joint's axis, from which a flange has a heading


def joint_names(rig: Rig) -> list[str]:
    """Name the entries of a `joints` array, (arms, J), whose arms are ordered by name."""
    return [
        f"{name}_{joint}" for name in sorted(rig.arms) for joint in load_chain(rig.arms[name]).names
    ]


def within_reach(arm: Arm, points: Array) -> Array:
    """Return which world points (..., 2 or 3) lie in the region that `arm.reach` states.

    It is a disc with its near part cut off straight. Unlike a ring it is convex, so a straight
    move between two of its points never passes too near the base.
    """
    x, y = points[..., 0] - arm.base[0], points[..., 1] - arm.base[1]
    ahead = x * np.cos(arm.ahead) + y * np.sin(arm.ahead)
    return np.asarray((ahead >= arm.reach[0]) & (np.hypot(x, y) <= arm.reach[1]))


def _turn_about_z(angles: Array | float) -> Array:
    """Return rotations (..., 4, 4)."""
    matrices = np.zeros((*np.shape(angles), 4, 4))
    matrices[..., 2, 2] = matrices[..., 3, 3] = 1
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(angles)
    matrices[..., 1, 0] = np.sin(angles)
    matrices[..., 0, 1] = -matrices[..., 1, 0]
    return matrices


class Kinematics:
    """The kinematics of one arm of J joints, on the solution branch of its `home_joints`."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.chain = load_chain(arm)
        self.home = np.array(arm.home_joints, float)
        if len(self.home) != len(self.chain.names):
            raise InputError(
                f"home_joints has {len(self.home)} angles, but a {arm.model} has "
                f"{len(self.chain.names)} joints. Give one angle for each, in radians."
            )
        self._world_from_base = _turn_about_z(arm.base_yaw)
        self._world_from_base[:3, 3] = arm.base
        self._first_frame = self._world_from_base @ self.chain.base
        self._closed_form = arm.model in UR_MODELS and not (arm.flange or arm.flange_pose)
        self._facing = _turn_about_z(arm.ahead)[:3, :3]
        # `solve` keeps the flange's x axis as near to this as it can.
        if self._closed_form:
            self._unrolled = self._facing[:, 1]
            wrist = self.frames(self.home)[5, :3, 3] - arm.base
            heading = arm.base_yaw + self.home[0]
            ahead = wrist[0] * np.cos(heading) + wrist[1] * np.sin(heading)
            self._branch = np.copysign(1.0, [ahead, *np.sin(self.home[[2, 4]])])
        else:
            self._unrolled = self.frames(self.home)[-1, :3, 0]

    def frames(self, joints: Array) -> Array:
        """Return the world frames (..., J + 1, 4, 4) of base and links, for joints (..., J).

        The last is the flange, whose z axis is the tool's direction.
        """
        turns = self.chain.origins @ _turn_about_z(joints)
        frames = np.empty((*joints.shape[:-1], len(self.home) + 1, 4, 4))
        frames[..., 0, :, :] = self._first_frame
        for joint in range(len(self.home)):
            frames[..., joint + 1, :, :] = frames[..., joint, :, :] @ turns[..., joint, :, :]
        frames[..., -1, :, :] = frames[..., -1, :, :] @ self.chain.flange
        return frames

    def tool(self, joints: Array) -> tuple[Array, Array]:
        """Return the tip's positions and directions, each (..., 3), for joints (..., J)."""
        flange = self.frames(joints)[..., -1, :3, :]
        return flange[..., 3] + self.arm.tool_length * flange[..., 2], flange[..., 2]

    def roll(self, joints: Array) -> Array:
        """Return by how much, (...,) radians, the tool is turned from where `solve` leaves it."""
        flange = self.frames(joints)[..., -1, :3, :3]
        sine = -flange[..., 1] @ self._unrolled
        cosine = flange[..., 0] @ self._unrolled
        return np.asarray(np.arctan2(sine, cosine))

    @property
    def finger_yaw(self) -> float:
        """The heading in the world of the fingers' line, if the tool points down with no roll."""
        angle = self.arm.fingers.angle if self.arm.fingers else 0.0
        return float(np.arctan2(self._unrolled[1], self._unrolled[0])) - angle

    def roll_for(self, yaw: float) -> float:
        """Return a roll that gives the fingers' line this heading, if the tool points down.

        Of the two, which are half a turn apart, it is the one that leaves the wrist more room.
        """
        middle = (self.chain.lower[-1] + self.chain.upper[-1]) / 2
        least = np.clip(middle - self.home[-1], -np.pi / 4, np.pi / 4) - np.pi / 2
        return float((self.finger_yaw - yaw - least) % np.pi + least)

    def solve(
        self,
        positions: Array,
        directions: Array,
        start: Array | None = None,
        rolls: float | Array = 0.0,
        *,
        as_path: bool = True,
    ) -> Array:
        """Return joints (T, J) that follow tip positions and unit directions, each (T, 3).

        The last joint makes the `rolls`, (T, 1) or one for all.
        Angles continue from `start` (J,), by default `home_joints`, without whole turns. If the
        poses are no path, each starts anew. For a pose out of reach the arm stretches toward it:
        compare with `tool` to find out.
        """
        arm = self.arm
        flange = positions - self.arm.tool_length * directions
        last_axis = self.chain.flange[2, 2]  # 1 if it is the tool's, and -1 if it is opposed
        if self._closed_form:
            # As if it were bolted facing its work, so that the tool's roll is the same either way.
            local_flange = (flange - arm.base) @ self._facing
            joints = solve_ur(self.chain, self._branch, local_flange, directions @ self._facing)
            joints[:, 0] += arm.ahead - arm.base_yaw
        else:
            has_five = len(self.home) == 5
            joints = self.approach(self.home, flange, directions, rolls, free_roll=has_five)
            if has_five:  # its other four are used up, so the last makes all of the roll
                joints[:, -1] -= last_axis * self.roll(joints)
        before = np.vstack([self.home, joints[:-1]]) if as_path else self.home
        turns = np.round((joints - before) / (2 * np.pi))
        joints -= 2 * np.pi * (turns.cumsum(axis=0) if as_path else turns)
        joints[:, -1:] += last_axis * rolls
        whole_turns = 0 if start is None else np.round((joints[0] - start) / (2 * np.pi))
        return np.asarray(joints - 2 * np.pi * whole_turns)

    def approach(
        self,
        start: Array,
        flanges: Array,
        directions: Array,
        rolls: float | Array = 0.0,
        *,
        free_roll: bool,
    ) -> Array:
        """Iterate from `start` (J,) toward flange positions and directions, each (T, 3).

        The joints (T, J) put the last one's axis where it must be once it has made the `rolls`.
        """
        x = self._unrolled - (directions @ self._unrolled)[:, None] * directions
        x /= np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9)
        goals = np.zeros((len(flanges), 4, 4))
        goals[:, :3, :3] = np.stack([x, np.cross(directions, x), directions], axis=-1)
        on_axis = self.chain.flange.copy()
        aside = on_axis[:2, 3] @ on_axis[:2, :3]  # of the flange from that axis, in its own frame
        on_axis[:2, 3] = 0
        rolled = goals[:, :3, :3] @ _turn_about_z(np.ravel(rolls))[:, :3, :3]
        goals[:, :3, 3] = flanges - rolled @ aside
        origins = self.chain.origins.copy()
        origins[0] = self._first_frame @ origins[0]
        # The first joint starts turned toward each goal, so that the arm never crosses its base.
        points = np.vstack([self.frames(start)[-1, :3, 3], goals[:, :3, 3]])
        headings = ((points - origins[0, :3, 3]) @ origins[0, :3, :2]) @ (1, 1j)
        starts = np.tile(start, (len(goals), 1))
        if abs(headings[0]) > _OFF_AXIS:
            starts[:, 0] += np.angle(headings[1:] / headings[0])
        return np.asarray(solve_iteratively(origins, on_axis, starts, self.home, goals, free_roll))
