"""Turns moves into timed joint trajectories, which all the arms start and end together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from rl_core.contracts.data import Array
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.moves import Move, ToolPose, progress
from rl_core.geometry.kinematics import UP, Kinematics

PERIOD = 0.04  # seconds between the points that a controller is sent
# The arms first keep still for this many periods. If one controller rejects its goal, the others
# are cancelled before they move.
LEAD_POINTS = 3
POSITION_TOLERANCE = 1e-4  # metres
DIRECTION_TOLERANCE = 1e-3  # radians
LONGEST_SECONDS = 120.0
OFF_BRANCH = 0.05  # radians between an arm and the inverse kinematics of its own pose
WIDEST_TURN = 2.0  # radians that an arm is turned onto its branch

_HEADROOM = 0.97  # of each limit
_TRIES = 12
_STRAY_TILT = 0.005  # radians by which a tool at rest may point beside where it was sent
_JOINT_MOVE_SPEED = 0.25  # rad/s


class Cause(str, Enum):
    """Which kind of limit a move would break."""

    REACH = "reach"
    JOINT_LIMIT = "joint limit"
    SINGULARITY = "singularity"
    WORKSPACE = "workspace"
    TABLE = "table"
    ITSELF = "self-collision"
    OTHER_ARM = "other arm"
    OBSTACLE = "obstacle"
    UNSERVED = "unserved"  # the task's own rules or primitives leave that place out
    OTHER = "other"


class UnsafeCommand(RobotLearningError):
    """A command was refused before it reached a driver."""

    def __init__(self, message: str, cause: Cause = Cause.OTHER) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class JointLimits:
    """What one arm's J joints may do."""

    lower: Array  # (J,) radians
    upper: Array  # (J,) radians
    speeds: Array  # (J,) rad/s
    acceleration: float  # rad/s²

    def narrowed(self, radians: float) -> "JointLimits":
        """Return these limits with that much taken off each end of each range."""
        return replace(self, lower=self.lower + radians, upper=self.upper - radians)


@dataclass(frozen=True)
class Trajectory:
    """Points that a controller joins with cubic splines."""

    times: Array  # (T,) seconds, from 0
    positions: Mapping[str, Array]  # by arm, (T, J) radians
    velocities: Mapping[str, Array]  # by arm, (T, J) rad/s

    @cached_property
    def splines(self) -> dict[str, CubicHermiteSpline]:
        """Each arm's joints as a function of time, as its controller will play them."""
        return {
            arm: CubicHermiteSpline(self.times, positions, self.velocities[arm])
            for arm, positions in self.positions.items()
        }

    def peaks(self, arm: str) -> tuple[Array, Array]:
        """Return each joint's exact greatest speed and acceleration, both (J,)."""
        a, b, c, _ = self.splines[arm].c
        spans = np.diff(self.times)[:, None]
        turning = np.clip(-b / np.where(a == 0, np.inf, 3 * a), 0, spans)
        speeds = [3 * a * t**2 + 2 * b * t + c for t in (0, turning, spans)]
        accelerations = [2 * b, 6 * a * spans + 2 * b]
        return np.abs(speeds).max(axis=(0, 1)), np.abs(accelerations).max(axis=(0, 1))


def _timed(starts: Mapping[str, Array], paths: Mapping[str, Array]) -> Trajectory:
    """Join joints (T, J), one for each `PERIOD` after `starts`, from rest to rest."""
    positions = {arm: np.vstack([*[starts[arm]] * (LEAD_POINTS + 1), paths[arm]]) for arm in paths}
    velocities = {arm: np.gradient(path, PERIOD, axis=0) for arm, path in positions.items()}
    for velocity in velocities.values():
        velocity[: LEAD_POINTS + 1] = 0
        velocity[-1] = 0
    count = len(next(iter(positions.values())))
    return Trajectory(PERIOD * np.arange(count), positions, velocities)


def worst_miss(
    kinematics: Kinematics, joints: Array, poses: ToolPose
) -> tuple[list[float], float] | None:
    """Return the point that joints (T, J) miss most, and by how many metres, unless all are met."""
    reached, pointing = kinematics.tool(joints)
    misses = np.linalg.norm(reached - poses.position, axis=1)
    tilts = np.linalg.norm(pointing - poses.direction, axis=1)
    if misses.max() <= POSITION_TOLERANCE and tilts.max() <= DIRECTION_TOLERANCE:
        return None
    return poses.position[misses.argmax()].round(3).tolist(), float(misses.max())


class Planner:
    """Plans straight moves as fast as they ask to be, or as the joints allow."""

    def __init__(
        self, kinematics: Mapping[str, Kinematics], limits: Mapping[str, JointLimits]
    ) -> None:
        self.kinematics = kinematics
        self._limits = limits

    def pose(self, arm: str, joints: Array) -> ToolPose:
        """Return where joints (J,) put an arm's tool."""
        kinematics = self.kinematics[arm]
        return ToolPose(*kinematics.tool(joints), float(kinematics.roll(joints)))

    def joints(self, arm: str, pose: ToolPose) -> Array:
        """Return the joints (J,) of a pose, on the arm's own branch."""
        return np.asarray(self._solve(arm, pose.toward(pose, np.zeros((1, 1))), None)[0])

    def is_on_branch(self, arm: str, joints: Array) -> bool:
        """Return whether straight moves can start from joints (J,)."""
        pose = self.pose(arm, joints)
        own = self.kinematics[arm].solve(
            pose.position[None], pose.direction[None], None, pose.roll
        )[0]
        return bool(np.abs(own - joints).max() <= OFF_BRANCH)

    def line(self, starts: Mapping[str, Array], move: Move, acceleration: float) -> Trajectory:
        """Plan `move` from the joints `starts`."""
        for arm, target in move.targets.items():
            numbers = [*target.position, *target.direction, target.roll, move.speed]
            if not np.isfinite(numbers).all():
                raise UnsafeCommand(f"the target of the {arm} arm holds NaN or infinity")
            self.joints(arm, target)  # a point far out of reach would take long to sample
        poses = {arm: self.pose(arm, starts[arm]) for arm in move.targets}
        speed = move.speed
        for attempt in range(_TRIES):
            fractions = progress(poses, Move(move.targets, speed), acceleration, PERIOD)[:, None]
            if len(fractions) * PERIOD > LONGEST_SECONDS:
                break
            paths = {
                arm: self._path(arm, starts[arm], poses[arm], target, fractions)
                for arm, target in move.targets.items()
            }
            trajectory = _timed(starts, paths)
            too_fast, too_sudden = self._shares(trajectory)
            if max(too_fast, too_sudden) <= 1:
                return trajectory
            # Some of a joint's acceleration comes from the path's curve, and so from the speed.
            speed /= max(too_fast / _HEADROOM, too_sudden**0.2, 1)
            if too_sudden > _HEADROOM:
                # A short move slows only by whole periods, so the cuts grow until one tells.
                acceleration /= too_sudden / _HEADROOM ** (1 + 2 * attempt)
        raise UnsafeCommand(
            f"no speed keeps the joints of {' and '.join(move.targets)} within their limits. The "
            "path leaves the branch of `home_joints`, or passes a singularity",
            Cause.SINGULARITY,
        )

    def turn(self, starts: Mapping[str, Array], goals: Mapping[str, Array]) -> Trajectory:
        """Plan a slow move in joint space, for arms that a person left off their branch."""
        widest = max(float(np.abs(goals[arm] - starts[arm]).max()) for arm in goals)
        if widest > WIDEST_TURN:
            raise UnsafeCommand(
                f"a joint is {widest:.1f} rad from `park`. Guide the arms near their `home_joints`"
            )
        speed = min(_JOINT_MOVE_SPEED, *(self._limits[arm].speeds.min() * 0.9 for arm in goals))
        gentlest = min(self._limits[arm].acceleration for arm in goals)
        seconds = max(np.pi / 2 * widest / speed, np.pi * np.sqrt(widest / gentlest), 1.0)
        done = (1 - np.cos(np.linspace(0, np.pi, int(seconds / PERIOD) + 2)[1:, None])) / 2
        return _timed(starts, {k: starts[k] + done * (goals[k] - starts[k]) for k in goals})

    def _path(self, arm: str, start: Array, pose: ToolPose, goal: ToolPose, done: Array) -> Array:
        # Where a wrist is straight, the least tilt would spin it, so a measured one is left out.
        if np.linalg.norm(goal.direction + UP) < DIRECTION_TOLERANCE / 2:
            goal = replace(goal, direction=-UP)
        if np.linalg.norm(pose.direction - goal.direction) < _STRAY_TILT:
            pose = replace(pose, direction=goal.direction)
        joints = self._solve(arm, pose.toward(goal, np.vstack([0, done])), start)
        # A controller settles a little beside its goal. That roll fades out along the path.
        stray = start - joints[0]
        if np.abs(stray).max() > OFF_BRANCH:
            raise UnsafeCommand(
                f"the {arm} arm is not on the branch of its `home_joints`", Cause.SINGULARITY
            )
        return np.asarray(joints[1:] + (1 - done) * stray)

    def _solve(self, arm: str, poses: ToolPose, start: Array | None) -> Array:
        kinematics = self.kinematics[arm]
        joints = kinematics.solve(poses.position, poses.direction, start, poses.roll)
        if miss := worst_miss(kinematics, joints, poses):
            where, _ = miss
            raise UnsafeCommand(f"{where} is out of reach of the {arm} arm", Cause.REACH)
        return joints

    def _shares(self, trajectory: Trajectory) -> Array:
        """Return the greatest shares of any speed limit and any acceleration limit, (2,)."""
        shares = []
        for arm in trajectory.positions:
            speeds, accelerations = trajectory.peaks(arm)
            limits = self._limits[arm]
            shares.append([max(speeds / limits.speeds), max(accelerations / limits.acceleration)])
        return np.asarray(np.max(shares, axis=0))
