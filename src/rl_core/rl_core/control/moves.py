"""The steps that primitives are made of, and the robot that takes them."""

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
    """Straight lines from rest to rest, which all the named arms start and end together."""

    targets: Mapping[str, ToolPose]
    speed: float  # m/s, of the tool that goes farthest
    max_tension: float | None = None  # N; stop once the tools are held back this hard
    max_force: float | None = None  # N; stop once a tool feels this much from any side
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
    """Arms and tools, simulated or real, limited to what a real cell can do and measure."""

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool is."""

    def move(self, move: Move) -> None:
        """Move until the targets are reached or the guard trips."""

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open grippers; start or stop a blower."""

    def holding(self, arm: str) -> bool:
        """Return whether an arm's gripper has closed on something."""

    def wait(self, seconds: float) -> None:
        """Keep still."""

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keep still until nothing in the scene moves."""


class ForceSensingRobot(Robot, Protocol):
    """A `Robot` whose primitives can yield to forces, and go another way if one is barred."""

    def force(self, arm: str) -> Array:
        """Return the force on a tool, (3,) newtons, world frame. It has an offset of its own."""

    def allows(self, move: Move) -> bool:
        """Return whether a move could be made from here. Nothing moves."""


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
