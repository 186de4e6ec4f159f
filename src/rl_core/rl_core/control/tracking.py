"""Watches arms while they play a trajectory: are they on their paths, in step, and pulling?"""

from collections import deque
from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.trajectories import Trajectory
from rl_core.geometry.kinematics import Kinematics

_SAMPLE_SECONDS = 0.01
_FORCE_WINDOW = 0.04  # seconds over which a sensor's noise is averaged


class PathWatch:
    """The safety stage checked the arms at equal times. Speed scaling on one of them voids that."""

    def __init__(
        self,
        trajectory: Trajectory,
        kinematics: Mapping[str, Kinematics],
        joints: Mapping[str, Array],
    ) -> None:
        """An arm that the trajectory leaves out must stay at its `joints`."""
        times = np.arange(0, trajectory.times[-1] + _SAMPLE_SECONDS, _SAMPLE_SECONDS)
        self._kinematics = kinematics
        self._tips = {arm: kinematics[arm].tool(joints[arm][None])[0] for arm in joints} | {
            arm: kinematics[arm].tool(spline(times.clip(max=trajectory.times[-1])))[0]
            for arm, spline in trajectory.splines.items()
        }

    def lag(self, joints: Mapping[str, Array]) -> float:
        """Return the metres by which the tools miss the planned moment that fits them best."""
        misses = [
            np.linalg.norm(tips - self._kinematics[arm].tool(joints[arm])[0], axis=1)
            for arm, tips in self._tips.items()
        ]
        return float(np.max(np.broadcast_arrays(*misses), axis=0).min())


class Pull:
    """The force against one tool's motion. A wrist sensor drifts, so it is tared at the start."""

    def __init__(self, heading: Array, at_rest: Array) -> None:
        """`heading` (3,) is where the tool moves, and `at_rest` (3,) newtons; world frame."""
        self._against = -heading / max(float(np.linalg.norm(heading)), 1e-9)
        self._tare = at_rest
        self._recent: deque[tuple[float, Array]] = deque()

    def add(self, seconds: float, force: Array) -> None:
        """Take a reading (3,) of the force on the tool, in newtons in the world frame."""
        self._recent.append((seconds, force - self._tare))
        while self._recent[0][0] < seconds - _FORCE_WINDOW:
            self._recent.popleft()

    @property
    def force(self) -> Array:
        """The recent mean, (3,)."""
        return np.asarray(np.mean([force for _, force in self._recent] or [np.zeros(3)], axis=0))

    @property
    def tension(self) -> float:
        """Its part that opposes the motion."""
        return float(self.force @ self._against)
