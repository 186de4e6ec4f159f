"""Finds, with PyBullet, how far a round base can drive in a building."""

import math

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.bullet import connect
from rl_tasks.navigation.assets.building import CELL, FloorPlan, upright_faces

_FACES_PER_BODY = 20_000  # PyBullet refuses far larger meshes
_PROBE = 0.09  # metres between the places that are tried, which is less than any radius
_HALVINGS = 4
_ROUNDING = 0.06  # metres by which the grid's clearance may be too large


class Collider:
    """Tests a ball for contacts with walls along the outline of all that is in the way."""

    def __init__(self, radius: float) -> None:
        self._client = connect()
        self._radius = radius
        self._building: FloorPlan | None = None

    def load(self, building: FloorPlan) -> None:
        """Load a building."""
        if building is self._building:
            return
        client = self._client
        self._building = building
        self._bodies = []
        client.resetSimulation()
        self._ball = client.createCollisionShape(client.GEOM_SPHERE, radius=self._radius)
        vertices, triangles = upright_faces(building.outline, 1.0)
        for first in range(0, len(vertices), 4 * _FACES_PER_BODY):
            part = vertices[first : first + 4 * _FACES_PER_BODY]
            indices = triangles[: len(part) // 2].ravel().tolist()
            shape = client.createCollisionShape(
                client.GEOM_MESH, vertices=part.tolist(), indices=indices
            )
            self._bodies.append(client.createMultiBody(0, shape, useMaximalCoordinates=True))

    def _touches(self, x: float, y: float) -> bool:
        assert self._building
        if self._building.clearance[int(x / CELL), int(y / CELL)] > self._radius + _ROUNDING:
            return False
        ball = {"collisionShapeA": self._ball, "collisionShapePositionA": (x, y, 0.5)}
        found = (self._client.getClosestPoints(-1, body, 0, **ball) for body in self._bodies)
        return any(point[8] < 0 for points in found for point in points)

    def drive(self, pose: Array, distance: float) -> Array:
        """Return the pose after driving ahead, or until contact. It does not slide."""
        x, y, heading = pose.tolist()
        dx = math.cos(heading)
        dy = math.sin(heading)
        reached = 0.0
        count = math.ceil(abs(distance) / _PROBE)
        for tried in (distance * (k + 1) / count for k in range(count)):
            if self._touches(x + tried * dx, y + tried * dy):
                for _ in range(_HALVINGS):
                    middle = (reached + tried) / 2
                    if self._touches(x + middle * dx, y + middle * dy):
                        tried = middle
                    else:
                        reached = middle
                break
            reached = tried
        return np.array([x + reached * dx, y + reached * dy, heading])
