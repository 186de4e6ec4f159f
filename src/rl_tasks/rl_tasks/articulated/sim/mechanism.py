"""An articulated object in PyBullet. It has no weight, and friction keeps its joints in place."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import trimesh

from rl_core.contracts.data import Array, Pose
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.bullet import connect
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.pictures import unit

_MASS = 1.0  # kg, of every part: drags are slow, so a file's masses would change nothing
_SHORTEST_LEVER = 0.05  # metres
_ON_EDGE = 1e-12  # m²; a line through the edge between two triangles must hit one
_UNTURNED = (0, 0, 0, 1)


class Mechanism:
    """Parts that pass through each other, and stop at joint limits. Points are world frame."""

    thing: ArticulatedObject

    def __init__(self, friction: float) -> None:
        """`friction` is the newtons that a part resists with at its far end."""
        self._client = connect()
        self._friction = friction
        self._triangles = lru_cache(maxsize=1)(self._list_triangles)

    def load(self, thing: ArticulatedObject) -> None:
        """Begin a new world, so that nothing of the last one can change a result."""
        client = self._client
        joints = thing.joints
        self.thing = thing
        client.resetSimulation()
        client.setTimeStep(PERIOD)
        self._pivots = np.array([np.zeros(3), *(joint.pivot for joint in joints)])
        count = len(joints)
        kinds = (client.JOINT_REVOLUTE, client.JOINT_PRISMATIC)
        self._body = client.createMultiBody(
            linkMasses=[_MASS] * count,
            linkCollisionShapeIndices=[-1] * count,
            linkVisualShapeIndices=[-1] * count,
            linkPositions=[joint.pivot - self._pivots[joint.parent] for joint in joints],
            linkOrientations=[_UNTURNED] * count,
            linkInertialFramePositions=[(0, 0, 0)] * count,
            linkInertialFrameOrientations=[_UNTURNED] * count,
            linkParentIndices=[joint.parent for joint in joints],
            linkJointTypes=[kinds[joint.slides] for joint in joints],
            linkJointAxis=[joint.axis for joint in joints],
        )
        for number, joint in enumerate(joints):
            arms = np.cross(thing.carried_by(number) - joint.pivot, joint.axis)
            lever = float(np.linalg.norm(arms, axis=1).max(initial=_SHORTEST_LEVER))
            client.changeDynamics(
                self._body, number, localInertiaDiagonal=[_MASS * lever**2 / 2] * 3
            )
            client.changeDynamics(
                self._body,
                number,
                jointLowerLimit=joint.lower,
                jointUpperLimit=joint.upper,
                jointLimitForce=1e4,
            )
            resistance = self._friction * (1 if joint.slides else lever)
            client.setJointMotorControl2(
                self._body, number, client.VELOCITY_CONTROL, targetVelocity=0, force=resistance
            )

    @property
    def joints(self) -> Array:
        """The joints' values, (J,)."""
        states = self._client.getJointStates(self._body, range(len(self.thing.joints)))
        return np.array([state[0] for state in states])

    def put(self, joints: Array) -> None:
        """Set the joints, (J,), at rest."""
        for number, value in enumerate(joints.tolist()):
            self._client.resetJointState(self._body, number, value, 0)

    def _frame(self, part: int) -> Any:
        if not part:
            return (0, 0, 0), _UNTURNED
        return self._client.getLinkState(self._body, part - 1, computeForwardKinematics=1)[4:6]

    def transform(self, part: int) -> Array:
        """Return what takes a part from where it is with all joints at zero, (4, 4)."""
        matrix = matrix_from_pose(Pose(*self._frame(part)))
        matrix[:3, 3] -= matrix[:3, :3] @ self._pivots[part]
        return matrix

    def surfaces(self) -> list[VisualMesh]:
        """Return the parts as they are now."""
        return [part.moved(self.transform(k)) for k, part in enumerate(self.thing.parts)]

    def nearest_part(self, point: Array, within: float) -> int | None:
        """Return the part whose surface is nearest to a point (3,), if any is near enough."""
        nearest = None
        for number, part in enumerate(self.surfaces()):
            corners = part.vertices[part.triangles].astype(float) - point
            near = ((corners.min(axis=1) < within) & (corners.max(axis=1) > -within)).all(axis=1)
            if near.any():
                points = trimesh.triangles.closest_point(corners[near], np.zeros((near.sum(), 3)))
                if (distance := np.nanmin(np.linalg.norm(points, axis=1))) < within:
                    nearest = number
                    within = distance
        return nearest

    def first_hit(self, starts: Array, ends: Array) -> tuple[int, Array, Array] | None:
        """Return where lines between points (N, 3) first enter a part: part, point and normal."""
        corners, parts, lows, highs = self._triangles(self.thing, *self.joints.tolist())
        both = np.vstack([starts, ends])
        near = np.flatnonzero(
            ((lows <= both.max(axis=0)) & (highs >= both.min(axis=0))).all(axis=1)
        )
        if not len(near):
            return None
        corners = corners[near]
        edges = corners[:, [1, 2, 0]] - corners
        normals = unit(np.cross(edges[:, 0], edges[:, 1]))
        heights = both @ normals.T - np.einsum("ki,ki->k", corners[:, 0], normals)
        above = heights[: len(starts)]
        below = -heights[len(starts) :]
        lines, faces = np.nonzero((above > 0) & (below >= 0))
        shares = above[lines, faces] / (above + below)[lines, faces]
        points = starts[lines] + shares[:, None] * (ends - starts)[lines]
        turns = np.cross(edges[faces], points[:, None] - corners[faces])
        inside = (np.einsum("nci,ni->nc", turns, normals[faces]) >= -_ON_EDGE).all(axis=1)
        if not inside.any():
            return None
        first = np.where(inside, shares, np.inf).argmin()
        return int(parts[near[faces[first]]]), points[first], normals[faces[first]]

    def _list_triangles(self, *state: object) -> tuple[Array, Array, Array, Array]:
        """Return corners (K, 3, 3), parts (K,) and both bounds (K, 3). `state` keys the cache."""
        by_part = [part.vertices[part.triangles] for part in self.surfaces()]
        parts = np.repeat(np.arange(len(by_part)), [len(each) for each in by_part])
        corners = np.concatenate(by_part).astype(float)
        return corners, parts, corners.min(axis=1), corners.max(axis=1)

    def anchor(self, part: int, point: Array) -> Any:
        """Return a point (3,) in the frame of a part."""
        inverse = self._client.invertTransform(*self._frame(part))
        return self._client.multiplyTransforms(*inverse, point.tolist(), _UNTURNED)[0]

    def locate(self, part: int, anchor: Sequence[float]) -> Any:
        """Return where an `anchor` is now, as three numbers."""
        return self._client.multiplyTransforms(*self._frame(part), anchor, _UNTURNED)[0]

    def pull(self, part: int, point: Sequence[float], force: Sequence[float]) -> None:
        """Take one step with a force on a point of a part."""
        if part:
            client = self._client
            client.applyExternalForce(self._body, part - 1, force, point, client.WORLD_FRAME)
            client.stepSimulation()
