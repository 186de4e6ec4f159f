"""A rig's arms, tools, table and obstacles in PyBullet, for finding what touches what."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import trimesh

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.safety import LOOK_AHEAD, Collisions, Gap
from rl_core.control.trajectories import Cause
from rl_core.geometry.hulls import arm_hulls
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import pose_from_matrix
from rl_core.geometry.tools import pedestal_parts, tool_parts
from rl_core.sim.bullet import add_obstacle, connect, hulls_shape

_BETWEEN_ARMS = 0.2  # metres up to which that gap is measured; a sweep strides by it
_POSTURES = 24  # in all of which two parts must be near each other to count as built that way
_BUILT_NEAR = 0.02  # metres


@dataclass(frozen=True)
class _Piece:
    arm: str  # empty for the table and for obstacles
    name: str
    place: int  # along its arm: the pedestal is -1, the base 0, then the links, then the tool


_TABLE = _Piece("", "the table", -1)


class PlanningScene(Collisions):
    """Arms on an endless table at z = 0. Every part of an arm is its convex hull."""

    def __init__(self, rig: Rig) -> None:
        self.kinematics = {name: Kinematics(arm) for name, arm in rig.arms.items()}
        self._client = client = connect()
        self._pieces: dict[tuple[int, int], _Piece] = {}  # by PyBullet body and link
        self._table = client.createMultiBody(0, client.createCollisionShape(client.GEOM_PLANE))
        self._pieces[self._table, -1] = _TABLE
        self._others: list[int] = []  # the bodies that never move
        for name, obstacle in rig.obstacles.items():
            self._add_fixed(add_obstacle(client, obstacle), _Piece("", f"the obstacle {name}", -1))
        self._bodies = {name: self._add_arm(name) for name in rig.arms}
        self._link_pairs = {name: self._pairs_within(name) for name in rig.arms}

    def _add_fixed(self, body: int, piece: _Piece) -> None:
        self._others.append(body)
        self._pieces[body, -1] = piece

    def _add_arm(self, name: str) -> int:
        """Add a body with a link for each joint, and one more for the tool."""
        client = self._client
        kinematics = self.kinematics[name]
        arm = kinematics.arm
        chain = kinematics.chain
        count = len(chain.names)
        # The first link of each carrier names it. Whatever else the last one carries is the tool.
        labels = {carrier: link for link, (carrier, _) in reversed(chain.carriers.items())}
        hulls: list[list[Array]] = [[] for _ in range(count + 2)]
        for hull in arm_hulls(arm):
            is_tool = arm.hand and hull.carrier == count and hull.link != labels[count]
            hulls[count + 1 if is_tool else hull.carrier].append(hull.vertices)
        for hull in arm_hulls(arm, closed=1.0) if arm.hand else ():
            is_new = not any(np.array_equal(hull.vertices, known) for known in hulls[-1])
            if hull.carrier == count and hull.link != labels[count] and is_new:
                hulls[-1].append(hull.vertices)
        hulls[-1] += [part.vertices for part in tool_parts(arm)]
        hulls[count] = [trimesh.transform_points(each, chain.flange) for each in hulls[count]]
        base, *links = (hulls_shape(client, each) for each in hulls)
        at = pose_from_matrix(kinematics.frames(kinematics.home)[0])
        origins = [pose_from_matrix(each) for each in (*chain.origins, chain.flange)]
        body: int = client.createMultiBody(
            baseCollisionShapeIndex=base,
            basePosition=at.position,
            baseOrientation=at.quaternion_xyzw,
            linkMasses=[1] * len(links),
            linkCollisionShapeIndices=links,
            linkVisualShapeIndices=[-1] * len(links),
            linkPositions=[origin.position for origin in origins],
            linkOrientations=[origin.quaternion_xyzw for origin in origins],
            linkInertialFramePositions=[(0, 0, 0)] * len(links),
            linkInertialFrameOrientations=[(0, 0, 0, 1)] * len(links),
            linkParentIndices=list(range(len(links))),
            linkJointTypes=[*[client.JOINT_REVOLUTE] * count, client.JOINT_FIXED],
            linkJointAxis=[(0, 0, 1)] * len(links),
        )
        labels |= {0: "base", count + 1: "tool"}
        for place in np.flatnonzero(list(map(len, hulls))).tolist():
            self._pieces[body, place - 1] = _Piece(name, f"{name} {labels[place]}", place)
        if parts := pedestal_parts(arm):
            shape = hulls_shape(client, [part.vertices for part in parts])
            self._add_fixed(client.createMultiBody(0, shape), _Piece(name, f"{name} pedestal", -1))
        return body

    def _pairs_within(self, name: str) -> list[tuple[int, int]]:
        """Return the links of one arm that could hit each other.

        Those that are one or two joints apart, or near each other in every posture, are built to
        clear each other by less than their hulls do.
        """
        body = self._bodies[name]
        chain = self.kinematics[name].chain
        links = [link for owner, link in self._pieces if owner == body]
        pairs = [
            (first, second)
            for first, second in combinations(links, 2)
            if self._can_collide(self._pieces[body, first], self._pieces[body, second])
        ]
        near = pairs
        rng = np.random.default_rng(0)
        for joints in rng.uniform(chain.lower, chain.upper, (_POSTURES, len(chain.names))):
            self.set_joints({name: joints})
            near = [k for k in near if self._client.getClosestPoints(body, body, _BUILT_NEAR, *k)]
        return [pair for pair in pairs if pair not in near]

    @staticmethod
    def _can_collide(first: _Piece, second: _Piece) -> bool:
        if _TABLE in (first, second) or first.arm == second.arm:
            is_apart = first.arm != second.arm or abs(first.place - second.place) > 2
            return is_apart and max(first.place, second.place) > 1  # the first link only turns
        return max(first.place, second.place) > 0

    def set_joints(self, joints: Mapping[str, Array]) -> None:
        for name, angles in joints.items():
            self._client.resetJointStatesMultiDof(
                self._bodies[name], range(len(angles)), angles[:, None].tolist()
            )

    def gaps(self, arms: Collection[str]) -> tuple[Gap, Gap]:
        closest = self._client.getClosestPoints
        at_table: list[Any] = []
        elsewhere = self._between(arms, LOOK_AHEAD)
        for name in arms:
            body = self._bodies[name]
            at_table += closest(self._table, body, LOOK_AHEAD)
            for other in self._others:
                elsewhere += closest(body, other, LOOK_AHEAD)
            for first, second in self._link_pairs[name]:
                elsewhere += closest(body, body, LOOK_AHEAD, first, second)
        return self._narrowest(at_table, LOOK_AHEAD), self._narrowest(elsewhere, LOOK_AHEAD)

    def gap_between_arms(self) -> Gap:
        return self._narrowest(self._between(self._bodies, _BETWEEN_ARMS), _BETWEEN_ARMS)

    def hiders(self, eye: Array, points: Array) -> list[str]:
        self._client.performCollisionDetection()  # rays go by the bounding boxes that it updates
        hits = self._client.rayTestBatch([eye.tolist()] * len(points), points.tolist())
        return [self._pieces[body, link].name if body >= 0 else "" for body, link, *_ in hits]

    def _between(self, arms: Collection[str], distance: float) -> list[Any]:
        """Return the closest points of each two arms of which one is among `arms`."""
        points = []
        for first, second in combinations(self._bodies, 2):
            if first in arms or second in arms:
                bodies = self._bodies[first], self._bodies[second]
                points += self._client.getClosestPoints(*bodies, distance)
        return points

    def _narrowest(self, closest_points: list[Any], widest: float) -> Gap:
        for point in sorted(closest_points, key=lambda point: point[8]):
            _, body, other_body, link, other_link, _, _, _, distance, *_ = point
            first = self._pieces[body, link]
            second = self._pieces[other_body, other_link]
            if distance < widest and self._can_collide(first, second):
                return Gap(distance, f"{first.name} and {second.name}", _cause(first, second))
        return Gap(widest)


def _cause(first: _Piece, second: _Piece) -> Cause:
    if _TABLE in (first, second):
        return Cause.TABLE
    if not (first.arm and second.arm):
        return Cause.OBSTACLE
    return Cause.ITSELF if first.arm == second.arm else Cause.OTHER_ARM
