"""Rigid blocks on a table, in PyBullet."""

from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Array, Pose
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.bullet import add_obstacle, connect, hulls_shape, start_anew
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_tasks.push_grasp.assets.shapes import Block
from rl_tasks.push_grasp.config import PushGraspConfig

_SKIN = 0.001  # metres that Bullet adds around every hull
# Bullet's solver lets the fingers squeeze through what is far lighter than they, or spin it out.
_LEAST_MASS = 0.03  # kilograms
_LEAST_GYRATION = 0.012  # metres: the radius of gyration about any axis
_STILL_SPEED = 0.005  # m/s
_STILL_SPIN = 0.15  # rad/s


def _without_skin(corners: Array) -> Array:
    low, high = corners.min(axis=0), corners.max(axis=0)
    shares = np.maximum(1 - 2 * _SKIN / (high - low), 0.3)
    return np.asarray((low + high) / 2 + (corners - (low + high) / 2) * shares)


class Pile:
    """The table and its `blocks`, which are kept by the number that each was added as.

    Bullet's tolerances suit blocks of full size, so its world is ours divided by `scale`.
    """

    def __init__(self, config: PushGraspConfig) -> None:
        self.client = connect()
        self._config = config.scene
        self._scale = config.scale
        self._obstacles = config.rig.obstacles.values()
        self.blocks: dict[int, Block] = {}
        self._bodies: dict[int, int] = {}

    def clear(self) -> None:
        """Begin a new world, so that nothing of the last one can change a result."""
        client = self.client
        start_anew(client)
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=PERIOD,
            numSubSteps=4,
            numSolverIterations=30,
            contactERP=0.4,
            deterministicOverlappingPairs=1,
        )
        plane = client.createCollisionShape(client.GEOM_PLANE)
        self._table = client.createMultiBody(0, plane, useMaximalCoordinates=True)
        client.changeDynamics(self._table, -1, lateralFriction=self._config.table_friction)
        for obstacle in self._obstacles:
            add_obstacle(client, obstacle, 1 / self._scale)
        self.blocks = {}
        self._bodies = {}

    def add(self, number: int, block: Block, friction: float) -> None:
        """Put a block at its pose. `friction` is a factor."""
        client = self.client
        config = self._config
        self.blocks[number] = block
        volume = block.shape.volume * (block.scale / self._scale) ** 3
        mass = max(block.density * config.density * volume, _LEAST_MASS)
        body = client.createMultiBody(
            mass,
            self._collision_shape(block),
            basePosition=np.divide(block.pose.position, self._scale).tolist(),
            baseOrientation=block.pose.quaternion_xyzw,
            useMaximalCoordinates=True,
        )
        self._bodies[number] = body
        # Without damping, a cylinder that lies on its side would never stop rolling.
        friction *= block.friction * config.block_friction
        client.changeDynamics(body, -1, lateralFriction=friction, angularDamping=0.9)
        inertias = client.getDynamicsInfo(body, -1)[2]
        if min(inertias) < (least := mass * _LEAST_GYRATION**2):
            raised = [max(each, least) for each in inertias]
            client.changeDynamics(body, -1, mass=mass, localInertiaDiagonal=raised)

    def _collision_shape(self, block: Block) -> int:
        scale = block.scale / self._scale
        return hulls_shape(self.client, [_without_skin(scale * each) for each in block.shape.hulls])

    def remove(self, number: int) -> None:
        """Take a block away."""
        self.client.removeBody(self._bodies.pop(number))
        del self.blocks[number]

    def pose(self, number: int) -> Pose:
        """Return where a block is."""
        (x, y, z), turn = self.client.getBasePositionAndOrientation(self._bodies[number])
        return Pose((self._scale * x, self._scale * y, self._scale * z), turn)

    def positions(self) -> dict[int, Array]:
        """Return every block's centre of mass, (3,), world frame."""
        return {number: np.array(self.pose(number).position) for number in self.blocks}

    def hanging_from(self, holder: int) -> list[int]:
        """Return the blocks that touch a body, and not the table."""
        touching = self.client.getContactPoints
        return [
            number
            for number, body in self._bodies.items()
            if touching(body, holder) and not touching(body, self._table)
        ]

    def is_still(self) -> bool:
        """Return whether every block is at rest."""
        for body in self._bodies.values():
            speed, spin = self.client.getBaseVelocity(body)
            if max(map(abs, speed)) > _STILL_SPEED or max(map(abs, spin)) > _STILL_SPIN:
                return False
        return True

    def top(self) -> float:
        """Return a height that no block reaches."""
        tops = (self.client.getAABB(body)[1][2] for body in self._bodies.values())
        return self._scale * max(tops, default=0.0)

    def surfaces(self) -> list[VisualMesh]:
        """Return the blocks in the world frame, for a camera."""
        found = []
        for number, block in self.blocks.items():
            own = block.shape.surface
            colors = own.colors if block.color is None else np.full_like(own.colors, block.color)
            own = replace(own, vertices=own.vertices * np.float32(block.scale), colors=colors)
            found.append(own.moved(matrix_from_pose(self.pose(number))))
        return found
