"""The shapes of the tools and pedestals, which collision checks, cameras and perception share."""

from dataclasses import dataclass

import numpy as np
import trimesh
from transforms3d.euler import euler2mat

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array

Color = tuple[int, int, int]

_PINCER_LENGTH = 0.08
FINGER_GAP = 0.04  # between open fingertips
PALM_DEPTH = 0.025
GRAPHITE: Color = (84, 90, 102)
STEEL: Color = (176, 182, 190)
ORANGE: Color = (240, 132, 40)
WHITE: Color = (232, 232, 236)


@dataclass(frozen=True)
class Part:
    """A rigid mesh of one colour."""

    vertices: Array  # (N, 3), metres
    triangles: Array  # (T, 3)
    color: Color


def tool_parts(arm: Arm, closed: float = 0.0) -> list[Part]:
    """Return the convex parts of an arm's tool, in the flange's frame.

    `closed` is the share of their stroke by which its fingers have closed. A `hand` has no parts
    here, since they are links of the description.
    """
    if arm.hand:
        return []
    length = arm.tool_length
    if arm.tool == "blower":
        return [
            _cone(0.0, 0.45 * length, 0.04, 0.04, GRAPHITE),
            _cone(0.45 * length, 0.7 * length, 0.04, 0.02, ORANGE),
            _cone(0.7 * length, length, 0.02, 0.016, ORANGE),
        ]
    if arm.tool == "suction":
        return [
            _cone(0.0, 0.5 * length, 0.036, 0.036, STEEL),
            _cone(0.5 * length, length, 0.01, 0.012, GRAPHITE),
        ]
    palm = max(length - (arm.fingers.length if arm.fingers else _PINCER_LENGTH), length / 2)
    if arm.fingers:
        return [_cone(0.0, palm - PALM_DEPTH, 0.036, 0.036, STEEL), *_hand(arm, palm, closed)]
    gap = FINGER_GAP * (1 - closed)
    return [
        _cone(0.0, 0.2 * palm, 0.036, 0.036, STEEL),
        _cone(0.2 * palm, palm, 0.038, 0.034, GRAPHITE),
        *(_finger(palm, length, side, gap) for side in (-1, 1)),
    ]


def pedestal_parts(arm: Arm) -> list[Part]:
    """Return the column under a base that stands above the table, in the world frame."""
    x, y, height = arm.base
    if height <= 0:
        return []
    column = _cone(0.0, height, arm.pedestal_radius, arm.pedestal_radius, GRAPHITE)
    return [Part(column.vertices + np.array([x, y, 0.0]), column.triangles, column.color)]


def _cone(start: float, end: float, start_radius: float, end_radius: float, color: Color) -> Part:
    outline = np.array([(0, start), (start_radius, start), (end_radius, end), (0, end)])
    mesh = trimesh.creation.revolve(outline, sections=24)
    return Part(np.array(mesh.vertices), np.array(mesh.faces), color)


def _hand(arm: Arm, palm: float, closed: float) -> list[Part]:
    fingers = arm.fingers
    assert fingers
    span = fingers.opening + 2 * fingers.thickness
    side = (fingers.opening * (1 - closed) + fingers.thickness) / 2
    middle = -closed * fingers.opening / 2 if fingers.one_sided else 0.0
    length = arm.tool_length - palm
    finger = (fingers.thickness, fingers.width, length)
    box = trimesh.creation.box()
    turn = euler2mat(0, 0, fingers.angle)

    def block(size: tuple[float, float, float], x: float, z: float) -> Part:
        return Part((box.vertices * size + (x, 0, z)) @ turn.T, np.array(box.faces), GRAPHITE)

    return [
        block((span, 2 * fingers.width, PALM_DEPTH), x=0, z=palm - PALM_DEPTH / 2),
        block(finger, x=middle - side, z=palm + length / 2),
        block(finger, x=middle + side, z=palm + length / 2),
    ]


def _finger(palm: float, tip: float, side: int, gap: float) -> Part:
    box = trimesh.creation.box()
    x, y, z = box.vertices.T
    at_tip = z > 0
    vertices = [
        np.where(at_tip, side * (gap / 2 + 0.003) + 0.006 * x, side * 0.02 + 0.018 * x),
        np.where(at_tip, 0.012, 0.026) * y,
        np.where(at_tip, tip, palm),
    ]
    return Part(np.stack(vertices, axis=-1), np.array(box.faces), GRAPHITE)
