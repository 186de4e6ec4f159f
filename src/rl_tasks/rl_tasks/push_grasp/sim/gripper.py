"""A parallel gripper in PyBullet, on motors that stand for an arm. It holds only by friction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_core.contracts.data import Array
from rl_core.geometry.tools import PALM_DEPTH
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.scaling import full_size

_CARRIAGE = [0, 1, 2, 3]  # the joints for x, y, z and yaw
_FINGERS = [4, 5]  # one joint for each finger
_FORCES = [80.0, 80.0, 80.0, 10.0]  # N and N m
_FINGER_SPEED = 0.075  # m/s; faster or stronger fingers sink into a block
_FIXED_FORCE = 200.0  # N, that keeps a finger where it is
_HELD_GAP = 0.003  # metres


class SimulatedGripper:
    """Two fingers on a palm. A pose is (x, y, z, yaw): between the tips, and along their line."""

    def __init__(self, client: Any, config: PushGraspConfig, pose: Sequence[float]) -> None:
        self._client = client
        force = config.scene.grip_force
        self._scale = config.scale  # as the `Pile` has it
        fingers = full_size(config).fingers
        self._stroke = fingers.opening / 2
        self._closed = False
        self._is_one_sided = fingers.one_sided
        self._widest = self._stroke  # that its one moving finger can now be
        # Where each finger's joint is once they have closed on nothing.
        self._shut = (-self._stroke, self._stroke) if fingers.one_sided else (0.0, 0.0)
        self._forces = [force, _FIXED_FORCE if fingers.one_sided else force]
        span = fingers.opening + 2 * fingers.thickness
        palm = self._box((span, 2 * fingers.width, PALM_DEPTH), fingers.length + PALM_DEPTH / 2)
        finger = self._box((fingers.thickness, fingers.width, fingers.length), fingers.length / 2)
        origin = (0, 0, 0)
        unturned = [(0, 0, 0, 1)] * 6
        beside = fingers.thickness / 2
        sliding = client.JOINT_PRISMATIC
        turning = client.JOINT_REVOLUTE
        self.body = client.createMultiBody(
            linkMasses=[0.2, 0.2, 0.2, 0.5, 0.2, 0.2],
            linkCollisionShapeIndices=[-1, -1, -1, palm, finger, finger],
            linkVisualShapeIndices=[-1] * 6,
            linkPositions=[*[origin] * 4, (beside, 0, 0), (-beside, 0, 0)],
            linkOrientations=unturned,
            linkInertialFramePositions=[origin] * 6,
            linkInertialFrameOrientations=unturned,
            linkParentIndices=[0, 1, 2, 3, 4, 4],
            linkJointTypes=[sliding, sliding, sliding, turning, sliding, sliding],
            linkJointAxis=[(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 1), (1, 0, 0), (-1, 0, 0)],
        )
        for joint in _FINGERS:
            # Without anchors, what is held creeps out of the fingers.
            friction = config.scene.finger_friction
            client.changeDynamics(self.body, joint, lateralFriction=friction, frictionAnchor=1)
        if not fingers.one_sided:  # as in a real gripper, a gear keeps them equally far out
            left, right = _FINGERS
            gear = client.createConstraint(
                self.body, left, self.body, right, client.JOINT_GEAR, (1, 0, 0), origin, origin
            )
            client.changeConstraint(gear, gearRatio=-1, erp=0.2, maxForce=_FIXED_FORCE)
        self.command(closed=False)
        self.put(pose)

    def _box(self, size: tuple[float, float, float], height: float) -> Any:
        client = self._client
        halves = [side / 2 for side in size]
        return client.createCollisionShape(
            client.GEOM_BOX, halfExtents=halves, collisionFramePosition=(0, 0, height)
        )

    @property
    def _targets(self) -> tuple[float, float]:
        return self._shut if self._closed else (self._stroke, self._stroke)

    def _enlarged(self, pose: Sequence[float]) -> list[float]:
        x, y, z, yaw = pose
        return [x / self._scale, y / self._scale, z / self._scale, yaw]

    def put(self, pose: Sequence[float]) -> None:
        """Jump to a pose, with the fingers where they were sent."""
        rests = [*self._enlarged(pose), *self._targets]
        for joint, position in enumerate(rests):
            self._client.resetJointState(self.body, joint, position, 0)
        self.aim(pose)

    def aim(self, pose: Sequence[float]) -> None:
        """Set the motors for the next step."""
        if self._is_one_sided:
            # Its gearing cannot be driven back.
            position = self._client.getJointState(self.body, _FINGERS[0])[0]
            self._widest = min(self._widest, position) if self._closed else self._stroke
            limits = {"jointLowerLimit": -2 * self._stroke, "jointUpperLimit": self._widest}
            self._client.changeDynamics(self.body, _FINGERS[0], **limits)
        # At an even speed: a motor that rushes to each step's position shakes out what is held.
        now = self._client.getJointStates(self.body, _CARRIAGE)
        goals = zip(self._enlarged(pose), now, strict=True)
        self._client.setJointMotorControlArray(
            self.body,
            _CARRIAGE,
            self._client.VELOCITY_CONTROL,
            targetVelocities=[(goal - state[0]) / PERIOD for goal, state in goals],
            forces=_FORCES,
        )

    def command(self, *, closed: bool) -> None:
        """Begin to close or to open."""
        self._closed = closed
        for joint, target, force in zip(_FINGERS, self._targets, self._forces, strict=True):
            self._client.setJointMotorControl2(
                self.body,
                joint,
                self._client.POSITION_CONTROL,
                targetPosition=target,
                force=force,
                maxVelocity=_FINGER_SPEED,
            )

    @property
    def gap(self) -> float:
        """The metres between the fingers."""
        states = self._client.getJointStates(self.body, _FINGERS)
        return float(self._scale * sum(state[0] for state in states))

    @property
    def holding(self) -> bool:
        """Whether something keeps the closed fingers apart."""
        return self._closed and self.gap > _HELD_GAP * self._scale

    def force(self) -> Array:
        """Return what contacts press on it with, (3,) newtons, world frame."""
        points = self._client.getContactPoints(self.body)
        return np.array([sum(point[9] * point[7][axis] for point in points) for axis in range(3)])
