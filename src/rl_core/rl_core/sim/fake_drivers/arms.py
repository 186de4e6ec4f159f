"""A rig's arms, whose joints follow splines as those under a trajectory controller do."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly, make_interp_spline

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose, parked
from rl_core.geometry.kinematics import Kinematics
from rl_core.sim.fake_drivers.arm_scene import PERIOD

_POSITION_GAIN = 0.3  # the share of its error that a motor takes back in one step


def rejection(
    joints: Sequence[str],
    named: Sequence[str],
    times: Sequence[float],
    positions: Sequence[Array],
    velocities: Sequence[Array],
) -> str | None:
    """Return why joint_trajectory_controller would reject a goal. It lets NaN and limits pass."""
    if sorted(named) != sorted(joints):
        return "Joints on incoming trajectory don't match the controller joints."
    if not times:
        return "Empty trajectory received."
    if any(len(row) != len(joints) for row in [*positions, *filter(len, velocities)]):
        return "Mismatch between joint_names size and a point's."
    if (np.diff(times) <= 0).any():
        return "Time between points is not strictly increasing."
    if np.any(velocities[-1]):
        return "Velocity of last trajectory point is not zero."
    return None


class FakeArm:
    """One arm with stiff position control, and no limit to its torques."""

    def __init__(self, arm: Arm, park: ToolPose) -> None:
        self.kinematics = Kinematics(arm)
        self.speed_share = 0.0  # the fastest that any joint has turned, over its limit
        self.joints = self.kinematics.solve(park.position[None], park.direction[None])[0]
        self.speeds = np.zeros_like(self.joints)
        self.hold()

    @property
    def done(self) -> bool:
        """Whether it has no trajectory, or has played it to the end."""
        return self._path is None or self._played >= self._end

    def hold(self) -> None:
        """Drop the trajectory, and stay where the arm is."""
        self._path: PPoly | None = None
        self._wanted = self.joints
        self._played = 0.0
        self._end = 0.0

    def play(self, times: Array, positions: Array, velocities: Array | None) -> None:
        """Replace the trajectory. Points (T, J) without velocities are joined by lines."""
        if times[0] > 0:
            times = np.append(0, times)
            positions = np.vstack([self.joints, positions])
            velocities = None if velocities is None else np.vstack([self.speeds, velocities])
        if len(times) == 1:
            times = np.array([0, PERIOD])
            positions = positions[[0, 0]]
            velocities = None
        if velocities is None:
            self._path = make_interp_spline(times, positions, k=1)
        else:
            self._path = CubicHermiteSpline(times, positions, velocities)
        self._played = 0.0
        self._end = float(times[-1])

    def step(self, scaling: float) -> Array:
        """Take a step, and return the joints (J,). `scaling`, 0 to 1, slows the trajectory."""
        before = self._wanted
        if self._path is not None and self._played < self._end:
            self._played = min(self._played + scaling * PERIOD, self._end)
            self._wanted = self._path(self._played)
        turn = self._wanted - before + _POSITION_GAIN * (before - self.joints)
        self.joints = self.joints + turn
        self.speeds = turn / PERIOD
        shares = np.abs(self.speeds) / self.kinematics.chain.max_speeds
        self.speed_share = max(self.speed_share, float(shares.max()))
        return np.asarray(self.joints)


class FakeArms:
    """All of a rig's arms, parked at first. They pass through each other and the table."""

    def __init__(self, rig: Rig) -> None:
        self.arms = {name: FakeArm(rig.arms[name], park) for name, park in parked(rig).items()}

    def step(self, count: int, scalings: dict[str, float]) -> dict[str, Array]:
        """Take `count` steps, and return each arm's joints after each of them, (count, J)."""
        return {
            name: np.array([arm.step(scalings.get(name, 1.0)) for _ in range(count)])
            for name, arm in self.arms.items()
        }
