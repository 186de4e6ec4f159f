"""A robot that only notes where its tools would go, to show an action before it is run."""

from collections.abc import Collection

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.moves import Move, Robot, ToolPose


class Rehearsal:
    """A `FeelingRobot` whose grasps all hold, and whose guarded moves run to their hard limit."""

    def __init__(self, robot: Robot, arms: Collection[str]) -> None:
        """Start as `robot` is now."""
        self._poses = {arm: robot.pose(arm) for arm in arms}
        self._holding = {arm: robot.holding(arm) for arm in arms}
        self.paths: dict[str, list[Array]] = {arm: [self._poses[arm].position] for arm in arms}

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool would be."""
        return self._poses[arm]

    def force(self, arm: str) -> Array:
        """Nothing pulls."""
        return np.zeros(3)

    def allows(self, move: Move) -> bool:
        """Show the way that a primitive tries first."""
        return True

    def move(self, move: Move) -> None:
        """Note the targets."""
        for arm, target in move.targets.items():
            self._poses[arm] = target
            self.paths[arm].append(target.position)

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Note which tools would be on."""
        self._holding |= dict.fromkeys(arms, on)

    def holding(self, arm: str) -> bool:
        """Return whether an arm's gripper would be closed."""
        return self._holding[arm]

    def wait(self, seconds: float) -> None:
        """Keeping still leaves no path."""

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keeping still leaves no path."""
