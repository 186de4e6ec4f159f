"""The last stage before any driver. It trusts nothing about how a trajectory was made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from rl_core.config.rig import Rig
from rl_core.config.safety import Safety
from rl_core.contracts.data import Array
from rl_core.control.trajectories import (
    LONGEST_SECONDS,
    Cause,
    JointLimits,
    Trajectory,
    UnsafeCommand,
)
from rl_core.geometry.kinematics import Kinematics

LOOK_AHEAD = 0.05  # metres; wider gaps are not measured
START_TOLERANCE = 0.005  # radians between a trajectory's first point and the measured joints
# From when a driver shows that its arm has fallen behind, until the others stand still.
REACTION_SECONDS = 0.15

_SAMPLE_SECONDS = 0.004
_THICKNESS = 0.15  # metres; no part of a link is farther from the line between its two joints
_SPEED_TOLERANCE = 1.1  # splines overshoot a little where a move stops speeding up


class TooFastTogether(UnsafeCommand):
    """The arms would come too near each other if one of them stopped. A slower move may pass."""


@dataclass(frozen=True, order=True)
class Gap:
    """How near two parts are."""

    distance: float  # metres; negative if they overlap
    parts: str = ""
    cause: Cause = Cause.OTHER


class Collisions(Protocol):
    """The shapes of a rig's arms, tools, table and obstacles."""

    kinematics: dict[str, Kinematics]

    def set_joints(self, joints: Mapping[str, Array]) -> None:
        """Pose the named arms, each by its angles in radians."""

    def gaps(self, arms: Collection[str]) -> tuple[Gap, Gap]:
        """Return how near the named arms come to the table, and to anything else."""

    def gap_between_arms(self) -> Gap:
        """Return how near any arm, with its tool, comes to another."""

    def hiders(self, eye: Array, points: Array) -> list[str]:
        """Name what lies between an eye (3,) and each of `points` (N, 3), or give ""."""


def joint_limits(kinematics: Kinematics, safety: Safety, names: Sequence[str]) -> JointLimits:
    """Return the URDF's limits as `safety` narrows them. It knows the joints by `names`."""
    chain = kinematics.chain
    lower, upper = np.array([safety.joint_ranges.get(name, (-np.inf, np.inf)) for name in names]).T
    return JointLimits(
        np.maximum(chain.lower, lower),
        np.minimum(chain.upper, upper),
        chain.max_speeds * safety.joint_speed_share,
        safety.max_joint_acceleration,
    )


class SafetyStage:
    """Checks the splines that the controllers will play, and not only their points."""

    def __init__(
        self, rig: Rig, safety: Safety, limits: Mapping[str, JointLimits], shapes: Collisions
    ) -> None:
        self._rig = rig
        self.safety = safety
        self._limits = limits
        self.shapes = shapes

    def check(self, trajectory: Trajectory, measured: Mapping[str, Array]) -> None:
        """Raise `UnsafeCommand` unless the arms, whose joints are all `measured`, may play it."""
        self._check_form(trajectory, measured)
        end = float(trajectory.times[-1])
        times = np.linspace(0, end, int(end / _SAMPLE_SECONDS) + 2)
        period = times[1]
        travels = {}
        for arm, spline in trajectory.splines.items():
            joints = spline(times)
            self._check_joints(arm, joints, *trajectory.peaks(arm))
            frames = self.shapes.kinematics[arm].frames(joints)
            tips = frames[:, -1, :3, 3] + self._rig.arms[arm].tool_length * frames[:, -1, :3, 2]
            self._check_tool(arm, tips, period)
            points = np.concatenate([frames[..., :3, 3], tips[:, None]], axis=1)
            shifts = np.linalg.norm(np.diff(points, axis=0), axis=-1).max(axis=1)
            turns = np.linalg.norm(np.diff(frames[..., :3, :3], axis=0), axis=(-2, -1)).max(axis=1)
            travels[arm] = shifts + _THICKNESS * turns / np.sqrt(2)
        self.shapes.set_joints(measured)
        self._sweep(trajectory, travels, period)
        if len(travels) > 1:
            lead = self.safety.max_lead_seconds + REACTION_SECONDS
            for late, seconds in product(travels, (lead / 2, lead)):
                self._sweep(trajectory, travels, period, late, seconds)

    def check_start(self, trajectory: Trajectory, measured: Mapping[str, Array]) -> None:
        """Raise `UnsafeCommand` unless it starts where the arms are, or they would jump."""
        for arm, positions in trajectory.positions.items():
            if np.abs(positions[0] - measured[arm]).max() > START_TOLERANCE:
                raise UnsafeCommand(f"The trajectory does not start where the {arm} arm is")

    def _check_form(self, trajectory: Trajectory, measured: Mapping[str, Array]) -> None:
        times = trajectory.times
        arms = trajectory.positions
        arrays = [times, *arms.values(), *trajectory.velocities.values(), *measured.values()]
        if not all(np.isfinite(array).all() for array in arrays):
            raise UnsafeCommand("the trajectory or the measured joints hold NaN or infinity")
        ordered = len(times) > 1 and times[0] == 0 and (np.diff(times) > 0).all()
        if not (arms and ordered and times[-1] <= LONGEST_SECONDS + 1):
            raise UnsafeCommand(f"its times must rise from 0 to at most {LONGEST_SECONDS:g} s")
        self.check_start(trajectory, measured)
        for arm in arms:
            if trajectory.velocities[arm][[0, -1]].any():
                raise UnsafeCommand(f"the {arm} arm would not start and end at rest")

    def _check_joints(self, arm: str, joints: Array, speeds: Array, accelerations: Array) -> None:
        limits = self._limits[arm]
        names = self.shapes.kinematics[arm].chain.names
        for limit, broken in {
            "position": (joints.min(axis=0) < limits.lower) | (joints.max(axis=0) > limits.upper),
            "speed": speeds > limits.speeds,
            "acceleration": accelerations > limits.acceleration,
        }.items():
            if broken.any():
                raise UnsafeCommand(
                    f"{arm} {names[broken.argmax()]} would break its {limit} limit",
                    Cause.JOINT_LIMIT,
                )

    def _check_tool(self, arm: str, tips: Array, period: float) -> None:
        box = self.safety.workspace
        for axis, along, (low, high) in zip("xyz", tips.T, (box.x, box.y, box.z), strict=True):
            beyond = np.maximum(low - along, along - high)
            if beyond.max() > 0:
                raise UnsafeCommand(
                    f"the {arm} tool would be at {axis} = {along[beyond.argmax()]:.3f} m, outside "
                    f"safety.workspace ({low:g} to {high:g})",
                    Cause.WORKSPACE,
                )
        speed = np.linalg.norm(np.diff(tips, axis=0), axis=1).max() / period
        if speed > _SPEED_TOLERANCE * self._rig.max_speed:
            raise UnsafeCommand(f"the {arm} tool would move at {speed:.2f} m/s, over max_speed")

    def _sweep(
        self,
        trajectory: Trajectory,
        travels: Mapping[str, Array],
        period: float,
        late: str | None = None,
        seconds: float = 0.0,
    ) -> None:
        """Check the gaps from end to end: as planned, or with the `late` arm `seconds` behind.

        `travels` (N,) bound how far any point of each arm moves in each `period`. From each pose
        that it checks, it goes on only as far as leaves half of each clearance, however the parts
        move. So nothing can slip between two checks.
        """
        behind = int(np.ceil(seconds / period))  # samples
        shifted = [np.pad(travels[k], (behind, 0) if k == late else (0, behind)) for k in travels]
        travel = np.append(0, np.max(shifted, axis=0).cumsum())
        times = period * np.arange(len(travel))
        covered = 0.0
        while True:
            time = np.interp(covered, travel, times)
            for arm, spline in trajectory.splines.items():
                own_time = time - period * behind if arm == late else time
                self.shapes.set_joints({arm: spline(np.clip(own_time, 0, trajectory.times[-1]))})
            stride = self._check_gaps(travels) if late is None else self._check_out_of_step(late)
            if covered >= travel[-1]:
                return
            covered += stride

    def _check_gaps(self, arms: Collection[str]) -> float:
        """Check the posed arms against everything, and return the metres that they may go on."""
        safety = self.safety
        table, other = self.shapes.gaps(arms)
        for gap, key in ((table, "table_clearance"), (other, "clearance")):
            if gap.distance < getattr(safety, key):
                raise UnsafeCommand(
                    f"{gap.parts} would come within {1000 * max(gap.distance, 0):.1f} mm of "
                    f"each other, under safety.{key}",
                    gap.cause,
                )
        return min(
            table.distance - safety.table_clearance / 2,
            (other.distance - safety.clearance / 2) / 2,  # both parts may move
        )

    def _check_out_of_step(self, late: str) -> float:
        """Like `_check_gaps`, but only between the arms, of which one has fallen behind."""
        gap = self.shapes.gap_between_arms()
        if gap.distance < self.safety.clearance:
            raise TooFastTogether(
                f"{gap.parts} would come under safety.clearance if the {late} arm paused", gap.cause
            )
        return (gap.distance - self.safety.clearance / 2) / 2
