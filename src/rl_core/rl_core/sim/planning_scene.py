"""A rig's arms, tools and table in PyBullet, for finding what touches what."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.control.safety import LOOK_AHEAD, Collisions, Gap
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import arm_pieces
from rl_core.geometry.poses import pose_from_matrix
from rl_core.geometry.tools import Part, pedestal_parts, tool_parts
from rl_core.sim.bullet import connect, silenced


def load_arm(client: Any, kinematics: Kinematics) -> tuple[int, list[int]]:
    """Put an arm into a PyBullet client. Return its body and the indices of its chain's joints."""
    arm = kinematics.arm
    path = kinematics.chain.path
    try:
        with silenced():
            body = client.loadURDF(
                str(path),
                arm.base,
                client.getQuaternionFromEuler((0, 0, arm.base_yaw)),
                useFixedBase=True,
                flags=client.URDF_IGNORE_VISUAL_SHAPES,
            )
    except client.error as error:
        arm_pieces(arm)  # names a missing mesh, which PyBullet does not
        raise InputError(f"PyBullet cannot load {path}. Check it with `check_urdf`.") from error
    joints = [client.getJointInfo(body, k)[1].decode() for k in range(client.getNumJoints(body))]
    return body, [joints.index(name) for name in kinematics.chain.names]


@dataclass(frozen=True)
class _Piece:
    arm: str
    name: str
    place: int  # along its arm: the pedestal is -1, the base 0, then the links, then the tool


class PlanningScene(Collisions):
    """Arms with open grippers on an endless table at z = 0. Every part is its convex hull."""

    def __init__(self, rig: Rig) -> None:
        self.kinematics = {name: Kinematics(arm) for name, arm in rig.arms.items()}
        self._client = client = connect()
        self._pieces: dict[tuple[int, int], _Piece] = {}  # by PyBullet body and link
        self._bodies: dict[str, int] = {}
        self._joints: dict[str, list[int]] = {}
        self._tools: dict[str, int] = {}
        table = client.createMultiBody(0, client.createCollisionShape(client.GEOM_PLANE))
        self._pieces[table, -1] = _Piece("", "the table", -1)
        for name in rig.arms:
            self._add_arm(name)
        self._owners = {body: piece.arm for (body, _), piece in self._pieces.items()}
        self._body_pairs = list(combinations(sorted(self._owners), 2))
        # Parts one or two joints apart are built to clear each other, by less than their hulls do.
        self._link_pairs = [
            (body, first, second)
            for name, body in self._bodies.items()
            for first, second in combinations([k for b, k in self._pieces if b == body], 2)
            if self._can_collide(self._pieces[body, first], self._pieces[body, second])
        ]

    def _add_arm(self, name: str) -> None:
        client = self._client
        kinematics = self.kinematics[name]
        arm = kinematics.arm
        body, joints = load_arm(client, kinematics)
        for index in range(-1, client.getNumJoints(body)):
            link = client.getJointInfo(body, index)[12] if index >= 0 else b""
            if client.getCollisionShapeData(body, index):
                place = kinematics.chain.carriers[link.decode()][0] if link else 0
                label = link.decode() if place else "base"
                self._pieces[body, index] = _Piece(name, f"{name} {label}", place)
        if not any(owner == body for owner, _ in self._pieces):
            raise InputError(f"{kinematics.chain.path} has no collision shapes. Add them.")
        self._bodies[name] = body
        self._joints[name] = joints
        tool = _Piece(name, f"{name} tool", len(joints) + 1)
        self._tools[name] = self._add_parts(tool_parts(arm), tool)
        self._add_parts(pedestal_parts(arm), _Piece(name, f"{name} pedestal", -1))

    def _add_parts(self, parts: list[Part], piece: _Piece) -> int:
        """Add one rigid body with a link for each part."""
        client = self._client
        count = len(parts)
        shapes = [
            client.createCollisionShape(client.GEOM_MESH, vertices=part.vertices.tolist())
            for part in parts
        ]
        zeros = [(0, 0, 0)] * count
        unturned = [(0, 0, 0, 1)] * count
        body: int = client.createMultiBody(
            linkMasses=[0] * count,
            linkCollisionShapeIndices=shapes,
            linkVisualShapeIndices=[-1] * count,
            linkPositions=zeros,
            linkOrientations=unturned,
            linkInertialFramePositions=zeros,
            linkInertialFrameOrientations=unturned,
            linkParentIndices=[0] * count,
            linkJointTypes=[client.JOINT_FIXED] * count,
            linkJointAxis=zeros,
        )
        self._pieces.update({(body, link): piece for link in range(count)})
        return body

    @staticmethod
    def _can_collide(first: _Piece, second: _Piece) -> bool:
        if max(first.place, second.place) <= 1:
            return False  # neither moves, or only about its own axis
        return first.arm != second.arm or abs(first.place - second.place) > 2

    def set_joints(self, joints: Mapping[str, Array]) -> None:
        for name, angles in joints.items():
            self._client.resetJointStatesMultiDof(
                self._bodies[name], self._joints[name], angles[:, None].tolist()
            )
            flange = pose_from_matrix(self.kinematics[name].frames(angles)[-1])
            self._client.resetBasePositionAndOrientation(
                self._tools[name], flange.position, flange.quaternion_xyzw
            )

    def gaps(self, arms: Collection[str]) -> tuple[Gap, Gap]:
        closest = self._client.getClosestPoints
        owners = self._owners
        at_table: list[Any] = []
        elsewhere: list[Any] = []
        for a, b in self._body_pairs:
            if owners[a] in arms or owners[b] in arms:
                points = elsewhere if owners[a] and owners[b] else at_table
                points += closest(a, b, LOOK_AHEAD)
        for body, first_link, second_link in self._link_pairs:
            if owners[body] in arms:
                elsewhere += closest(body, body, LOOK_AHEAD, first_link, second_link)
        return self._narrowest(at_table), self._narrowest(elsewhere)

    def gap_between_arms(self) -> Gap:
        points = []
        for a, b in self._body_pairs:
            if self._owners[a] and self._owners[b] and self._owners[a] != self._owners[b]:
                points += self._client.getClosestPoints(a, b, LOOK_AHEAD)
        return self._narrowest(points)

    def _narrowest(self, closest_points: list[Any]) -> Gap:
        gap = Gap(LOOK_AHEAD)
        for _, body, other_body, link, other_link, _, _, _, distance, *_ in closest_points:
            first = self._pieces[body, link]
            second = self._pieces[other_body, other_link]
            if self._can_collide(first, second):
                gap = min(gap, Gap(distance, f"{first.name} and {second.name}"))
        return gap
