"""Moves, which primitives are made of, and the robot that makes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from transforms3d.utils import normalized_vector

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array


@dataclass(frozen=True)
class ToolPose:
    """Where a tool's tip is, where it points, and how it is turned about that direction."""

    position: Array  # (3,) metres, world frame
    direction: Array  # (3,) unit vector, world frame
    roll: Any = 0.0  # radians, from the arm's own choice: see `Kinematics.roll`

    def at(self, position: Array | tuple[float, float, float]) -> "ToolPose":
        """Return this pose with its tip somewhere else."""
        return replace(self, position=np.array(position, dtype=np.float64))

    def toward(self, goal: "ToolPose", fraction: float | Array) -> "ToolPose":
        """Return the pose `fraction` of the way to `goal`.

        Fractions (T, 1) give positions and directions (T, 3), and rolls (T, 1).
        """
        direction = self.direction + fraction * (goal.direction - self.direction)
        return ToolPose(
            self.position + fraction * (goal.position - self.position),
            direction / np.linalg.norm(direction, axis=-1, keepdims=True),
            self.roll + fraction * (goal.roll - self.roll),
        )


@dataclass(frozen=True)
class Move:
    """One motion of the tools, in straight lines from rest to rest.

    The named arms start and end together. A guard (`max_tension` or `max_force`) ends the move
    early and raises nothing: `Robot.pose` tells how far it got. Hardware counts a guard's force
    from the reading at the move's start, and goes no faster than `safety.guarded_speed`.
    """

    targets: Mapping[str, ToolPose]  # by the arm's name in the rig
    speed: float  # m/s, of the tool that goes farthest; the rig's `max_speed` caps it
    max_tension: float | None = None  # N; stop once the mean force against the motion exceeds it
    max_force: float | None = None  # N; stop once any tool feels more, from any side
    lands: bool = False  # it ends at the table, which a real arm finds slowly and by touch

    @property
    def is_guarded(self) -> bool:
        """Whether a force may end it."""
        return self.max_tension is not None or self.max_force is not None


def parked(rig: Rig) -> dict[str, ToolPose]:
    """Return where each tool waits between primitives."""
    return {
        name: ToolPose(np.array(arm.park), normalized_vector(arm.tool_direction))
        for name, arm in rig.arms.items()
    }


class Robot(Protocol):
    """Arms and tools, simulated or real, limited to what a real workcell can do and measure.

    Write a primitive once against this, and it runs in a simulator, in a preview and on hardware.
    Arms are named as in the rig. Every method returns only once it is done.
    """

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool is, in the world frame."""

    def move(self, move: Move) -> None:
        """Move until the targets are reached or a guard trips.

        Hardware raises `RobotLearningError` for a move that is unsafe, or that a driver fails.
        """

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close (`on`) or open these arms' grippers, or start or stop their blower or suction."""

    def holding(self, arm: str) -> bool:
        """Return whether an arm's tool is on and has hold of something, as far as it can tell."""

    def wait(self, seconds: float) -> None:
        """Keep still for this long. The tools stay as they are."""

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keep still until the scene does. Hardware cannot tell, and waits all of `max_seconds`."""


class ForceSensingRobot(Robot, Protocol):
    """A `Robot` whose primitives can yield to forces, and take another path if one is barred."""

    def force(self, arm: str) -> Array:
        """Return the force on a tool, (3,) newtons, world frame. Use differences: it drifts."""

    def allows(self, move: Move) -> bool:
        """Return whether `move` would accept a move from here. Nothing moves."""


# A tool that only turns is timed as if a point this far along it, in metres, were moving.
TURN_RADIUS = 0.25


def progress(
    start: Mapping[str, ToolPose], move: Move, acceleration: float, period: float
) -> Array:
    """Return the fraction of `move` done after each `period`, (T,), with trapezoidal speed."""
    length = max(
        max(
            float(np.linalg.norm(target.position - start[arm].position)),
            float(np.linalg.norm(target.direction - start[arm].direction)) * TURN_RADIUS,
            float(abs(target.roll - start[arm].roll)) * TURN_RADIUS,
        )
        for arm, target in move.targets.items()
    )
    if length < 1e-9:
        return np.empty(0)
    peak = min(move.speed, np.sqrt(length * acceleration))
    ramp = peak / acceleration
    duration = length / peak + ramp
    time = np.minimum(np.arange(1, np.ceil(duration / period) + 1) * period, duration)
    speeding_up = np.minimum(time, ramp)
    slowing_down = np.maximum(time - (duration - ramp), 0.0)
    covered = peak * (time - speeding_up) + acceleration * (speeding_up**2 - slowing_down**2) / 2
    return np.asarray(covered / length)
