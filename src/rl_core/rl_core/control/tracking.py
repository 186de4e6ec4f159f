"""Watches arms while they play a trajectory: are they on their paths, in step, and pulling?"""

from collections import deque
from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.trajectories import Trajectory
from rl_core.geometry.kinematics import Kinematics

_SAMPLE_SECONDS = 0.01
_ON_PATH = 0.003  # metres of error that say nothing of how far an arm has come
_FORCE_WINDOW = 0.04  # seconds over which a sensor's noise is averaged


class PathMonitor:
    """Compares the measured arms with their trajectory, whatever their drivers claim."""

    def __init__(
        self,
        trajectory: Trajectory,
        kinematics: Mapping[str, Kinematics],
        joints: Mapping[str, Array],
    ) -> None:
        """An arm that the trajectory leaves out must stay at its `joints`."""
        self._times = np.arange(0, trajectory.times[-1] + _SAMPLE_SECONDS, _SAMPLE_SECONDS)
        self._kinematics = kinematics
        self._moving = list(trajectory.positions)
        self._tips = {arm: kinematics[arm].tool(joints[arm][None])[0] for arm in joints}
        for arm, spline in trajectory.splines.items():
            planned = spline(self._times.clip(max=trajectory.times[-1]))
            self._tips[arm] = kinematics[arm].tool(planned)[0]

    def measure(
        self, joints: Mapping[str, Array], stamps: Mapping[str, float]
    ) -> tuple[float, float]:
        """Return the lag and the lead of `joints`, which were read at `stamps` seconds.

        The lag is the metres by which the tools miss the planned moment that fits them best. The
        lead is the seconds of the trajectory by which one arm is surely ahead of another.
        """
        misses = {
            arm: np.linalg.norm(tips - self._kinematics[arm].tool(joints[arm])[0], axis=1)
            for arm, tips in self._tips.items()
        }
        lag = np.max(np.broadcast_arrays(*misses.values()), axis=0).min()
        # The first and last moment (A, 2) at which each arm could be. A slow one has a wide span.
        spans = np.array(
            [self._times[misses[k] <= misses[k].min() + _ON_PATH][[0, -1]] for k in self._moving]
        )
        # Readings come at different moments, but their clocks may differ too. Neither is a lead.
        at_one_time = spans - np.array([[stamps[arm]] for arm in self._moving])
        lead = min(each[:, 0].max() - each[:, 1].min() for each in (spans, at_one_time))
        return float(lag), max(float(lead), 0.0)


def against(heading: Array) -> Array:
    """Return the unit vector (3,) that opposes a motion along `heading`, or zeros for no motion."""
    return -heading / max(float(np.linalg.norm(heading)), 1e-9)


class TensionSensor:
    """The force against one tool's motion. A wrist sensor drifts, so it is tared at the start."""

    def __init__(self, heading: Array, at_rest: Array) -> None:
        """`heading` (3,) is where the tool moves, and `at_rest` (3,) newtons; world frame."""
        self._against = against(heading)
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
