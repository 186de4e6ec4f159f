"""The base of the robots that look at moves and make none: previews and dry runs."""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.moves import Robot, ToolPose


class VirtualRobot(Robot):
    """Tools that touch nothing and take no time. A subclass's `move` updates their poses."""

    def __init__(self, poses: Mapping[str, ToolPose], *, grips: bool = True) -> None:
        """Start with every tool off. If it `grips`, a tool that is switched on holds something."""
        self._poses = dict(poses)
        self._grips = grips
        self._holding = dict.fromkeys(poses, False)

    def pose(self, arm: str) -> ToolPose:
        return self._poses[arm]

    def force(self, arm: str) -> Array:
        """Return no force, so that a guarded move runs to its end."""
        return np.zeros(3)

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        self._holding |= dict.fromkeys(arms, on and self._grips)

    def holding(self, arm: str) -> bool:
        return self._holding[arm]

    def wait(self, seconds: float) -> None:
        """Return at once."""

    def wait_until_calm(self, max_seconds: float) -> None:
        """Return at once."""
