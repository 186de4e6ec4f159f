"""Turns moves into trajectories that have passed the safety stage. Nothing here is sent."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.safety import SafetyStage, TooFastTogether
from rl_core.control.trajectories import Planner, Trajectory, UnsafeCommand

ARRIVED = 0.001  # metres, and radians of a tool's direction

_SLOWINGS = (1.0, 1.5, 2.5, 4.0)  # by how much a move's time may be stretched


def apart(first: ToolPose, second: ToolPose) -> float:
    """Return the greatest difference of two poses, in metres or radians."""
    gaps = first.position - second.position, first.direction - second.direction
    return max(float(np.linalg.norm(gaps, axis=1).max()), float(abs(first.roll - second.roll)))


class MovePlanner:
    """Plans and checks, or raises `UnsafeCommand`. `starts` are all arms' joints (J,), at rest."""

    def __init__(self, rig: Rig, planner: Planner, stage: SafetyStage) -> None:
        self.rig = rig
        self.planner = planner
        self.stage = stage

    def line(self, starts: Mapping[str, Array], move: Move) -> Trajectory | None:
        """Plan a move. Return None for one that goes nowhere."""
        targets = {
            arm: target
            for arm, target in move.targets.items()
            if not apart(target, self.planner.pose(arm, starts[arm])) < ARRIVED
        }
        if not targets:
            return None
        speed = min(move.speed, self.rig.max_speed)
        acceleration = self.rig.max_acceleration
        if move.is_guarded:
            speed = min(speed, self.stage.safety.guarded_speed)
            acceleration = min(acceleration, self.stage.safety.guarded_acceleration)

        def plan(slowing: float) -> Trajectory:
            slowed = replace(move, targets=targets, speed=speed / slowing)
            return self.planner.line(starts, slowed, acceleration / slowing**2)

        return self._checked(plan, starts)

    def parked_joints(self) -> dict[str, Array]:
        """Return each arm's joints (J,) at `park`."""
        return {arm: self.planner.joints(arm, pose) for arm, pose in parked(self.rig).items()}

    def turn_onto_branch(self, starts: Mapping[str, Array]) -> Trajectory | None:
        """Plan the path to `park` of arms that a person left off their branch, if any is."""
        if all(self.planner.is_on_branch(arm, starts[arm]) for arm in starts):
            return None
        goals = self.parked_joints()
        return self._checked(lambda _: self.planner.turn(starts, goals), starts)

    def _checked(
        self, plan: Callable[[float], Trajectory], starts: Mapping[str, Array]
    ) -> Trajectory:
        """Return a plan that passes. Arms near each other go slower, so that either could stop."""
        for slowing in _SLOWINGS:
            try:
                trajectory = plan(slowing)
                self.stage.check(trajectory, starts)
            except UnsafeCommand as error:
                if not isinstance(error, TooFastTogether) or slowing == _SLOWINGS[-1]:
                    raise UnsafeCommand(f"Refused to move: {error}.", error.cause) from error
            else:
                break
        return trajectory
