"""A rig's arms as PyBullet bodies, whose motors follow splines as a trajectory controller's do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly, make_interp_spline

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose, parked
from rl_core.geometry.kinematics import Kinematics
from rl_core.sim.bullet import connect
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.planning_scene import load_arm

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
    """One arm under gravity, with the URDF's masses and torque limits."""

    def __init__(self, client: Any, arm: Arm, park: ToolPose) -> None:
        self.kinematics = Kinematics(arm)
        self.speed_share = 0.0  # the fastest that any joint has turned, over its limit
        self._client = client
        self._body, self._indices = load_arm(client, self.kinematics)
        self._torques = [client.getJointInfo(self._body, k)[10] for k in self._indices]
        for link in range(-1, client.getNumJoints(self._body)):
            client.setCollisionFilterGroupMask(self._body, link, 0, 0)
        self.joints = self.kinematics.solve(park.position[None], park.direction[None])[0]
        self.speeds = np.zeros_like(self.joints)
        for index, angle in zip(self._indices, self.joints, strict=True):
            client.resetJointState(self._body, index, angle, 0)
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

    def drive(self, scaling: float) -> None:
        """Set the motors for the next step. `scaling`, 0 to 1, slows the trajectory's time."""
        before = self._wanted
        if self._path is not None and self._played < self._end:
            self._played = min(self._played + scaling * PERIOD, self._end)
            self._wanted = self._path(self._played)
        self._client.setJointMotorControlArray(
            self._body,
            self._indices,
            self._client.POSITION_CONTROL,
            targetPositions=before.tolist(),
            targetVelocities=((self._wanted - before) / PERIOD).tolist(),
            forces=self._torques,
            positionGains=[_POSITION_GAIN] * len(before),
        )

    def measure(self) -> Array:
        """Read `joints` and `speeds` from PyBullet, and return the joints (J,)."""
        states = self._client.getJointStates(self._body, self._indices)
        self.joints, self.speeds = np.array([state[:2] for state in states]).T
        shares = np.abs(self.speeds) / self.kinematics.chain.max_speeds
        self.speed_share = max(self.speed_share, float(shares.max()))
        return np.asarray(self.joints)


class FakeArms:
    """All of a rig's arms, parked at first. They pass through each other and the table."""

    def __init__(self, rig: Rig) -> None:
        self._client = connect()
        self._client.setGravity(0, 0, -9.81)
        self._client.setTimeStep(PERIOD)
        self.arms = {
            name: FakeArm(self._client, rig.arms[name], park) for name, park in parked(rig).items()
        }

    def step(self, count: int, scalings: dict[str, float]) -> dict[str, Array]:
        """Take `count` steps, and return each arm's joints after each of them, (count, J)."""
        paths: dict[str, list[Array]] = {name: [] for name in self.arms}
        for _ in range(count):
            for name, arm in self.arms.items():
                arm.drive(scalings.get(name, 1.0))
            self._client.stepSimulation()
            for name, arm in self.arms.items():
                paths[name].append(arm.measure())
        return {name: np.array(path) for name, path in paths.items()}
