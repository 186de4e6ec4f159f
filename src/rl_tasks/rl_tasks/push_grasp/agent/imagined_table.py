"""Predicts pushes with PyBullet, on upright prisms that have the outlines that the camera saw."""

import atexit
import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.bullet import connect, hulls_shape, start_anew
from rl_tasks.push_grasp.agent.segments import Segment
from rl_tasks.push_grasp.config import PushGraspConfig

_STEP = 0.01  # seconds
_SPEED = 0.2  # m/s
_GRAVITY = 9.81  # m/s²
_UPRIGHT = (0, 0, 0, 1)
_DENSITY = 1000.0  # kg/m³; only the ratios of masses matter
_FRICTION = 0.6  # of a thing. PyBullet multiplies it by 1 on the table and the fingers.
_DENT = 0.005  # metres; an outline with no deeper one is taken as convex
_FINGERS_MASS = 1000.0  # kilograms, so that nothing deflects them

_client = cache(connect)
atexit.register(_client.cache_clear)  # it disconnects while PyBullet is still there


def _convex_parts(cells: Array, cell: float, cuts: int = 3) -> list[Array]:
    """Cut the centres (N, 2) of a thing's cells at its deepest dents; return each part's hull."""
    places = np.rint((cells - cells.min(axis=0)) / cell).astype(np.int32)
    mask = np.zeros(places.max(axis=0)[::-1] + 1, np.uint8)
    mask[places[:, 1], places[:, 0]] = 1
    line = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    hull = cv2.convexHull(line)
    depths = [cv2.pointPolygonTest(hull, each.tolist(), measureDist=True) for each in line[:, 0]]
    if not cuts or max(depths) * cell < _DENT:
        return [cells[cv2.convexHull(places, returnPoints=False)[:, 0]]]
    offsets = places - line[np.argmax(depths), 0]
    sides = [offsets @ (np.cos(angle), np.sin(angle)) > 0 for angle in np.arange(12) * np.pi / 12]
    halves = [(side, ~side) for side in sides if 0 < side.sum() < len(side)]
    best = min(
        halves, key=lambda both: sum(cv2.contourArea(cv2.convexHull(places[k])) for k in both)
    )
    return [part for side in best for part in _convex_parts(cells[side], cell, cuts - 1)]


class ImaginedTable:
    """The segments on a table, and the closed fingers. A process has one at a time."""

    def __init__(self, config: PushGraspConfig, segments: Sequence[Segment]) -> None:
        self._client = client = _client()
        self._segments = segments
        start_anew(client)
        client.setGravity(0, 0, -_GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=_STEP,
            numSolverIterations=15,
            contactERP=0.4,
            deterministicOverlappingPairs=1,
        )
        self._body(0, client.createCollisionShape(client.GEOM_PLANE), friction=1)
        fingers = config.fingers
        halves = fingers.width / 2, fingers.thickness, fingers.length / 2
        self._fingers_height = config.primitives.push_height + halves[2]
        box = client.createCollisionShape(client.GEOM_BOX, halfExtents=halves)
        self._fingers = self._body(_FINGERS_MASS, box, friction=1)
        cell = config.perception.grid.cell
        self._bodies = []
        for each in segments:
            half = max(each.height / 2 - 0.001, 0.001)  # PyBullet adds 1 mm all round
            prisms = [
                np.array(
                    [
                        (x, y, z)
                        for x, y in np.resize(part, (max(len(part), 2), 2))
                        for z in (-half, half)
                    ]
                )
                for part in _convex_parts(each.cells, cell)
            ]
            mass = _DENSITY * len(each.cells) * cell**2 * each.height
            self._bodies.append(self._body(mass, hulls_shape(client, prisms), _FRICTION))

    def _body(self, mass: float, shape: int, friction: float) -> int:
        body: int = self._client.createMultiBody(mass, shape, useMaximalCoordinates=True)
        self._client.changeDynamics(body, -1, lateralFriction=friction, angularDamping=0.9)
        return body

    def pushed(self, pose: Array, lengths: Array) -> Array:
        """Return the states (L, B, 3) at rising `lengths` of a push from (x, y, yaw)."""
        client = self._client
        for body, each in zip(self._bodies, self._segments, strict=True):
            client.resetBasePositionAndOrientation(body, (*each.middle, each.height / 2), _UPRIGHT)
        x, y, yaw = pose.tolist()
        turn = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        client.resetBasePositionAndOrientation(self._fingers, (x, y, self._fingers_height), turn)
        # Before each step, this also undoes what gravity and damping did in the last.
        velocity = _SPEED * math.cos(yaw), _SPEED * math.sin(yaw), _GRAVITY * _STEP
        drive, step = client.resetBaseVelocity, client.stepSimulation
        states = []
        for count in np.diff(np.rint(lengths / (_SPEED * _STEP)).astype(int), prepend=0):
            for _ in range(count):
                drive(self._fingers, velocity, (0, 0, 0))
                step()
            poses = map(client.getBasePositionAndOrientation, self._bodies)
            states.append([(x, y, 2 * math.atan2(z, w)) for (x, y, _), (_, _, z, w) in poses])
        return np.array(states)
