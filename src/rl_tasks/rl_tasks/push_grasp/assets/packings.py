"""Packs upright blocks so tightly around the first that no grasp of it is free."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from transforms3d.euler import euler2mat

from rl_core.config.rig import Fingers
from rl_core.contracts.data import Array, Pose
from rl_core.contracts.errors import InputError
from rl_tasks.push_grasp.assets.shapes import SIDE, Block, Shape, toy_blocks

_GAP = 0.001  # metres between neighbours
_SHIFT = 0.03  # metres from the middle of the workspace, at most
_UNTIDINESS = 0.015  # metres of noise on a place's distance from the target
_PIXEL = 0.002  # metres, in the picture in which grasps are looked for
_HALF = 60  # pixels from its middle to its edge
_HEADINGS = 16  # in half a turn: twice as many as a policy has
_TRIES = 2000

_Placed = tuple[Shape, Array, float]  # with its centre of mass (2,) and its yaw


def draw_packing(
    count: int, scale: float, fingers: Fingers, centre: Array, rng: np.random.Generator
) -> list[Block]:
    """Return white blocks around `centre`, (2,). The first is the target."""
    for _ in range(_TRIES):
        placed = _pack(count, rng)
        if not has_free_grasp([_outlines(*each, scale) for each in placed], fingers):
            break
    else:
        raise InputError(f"{count} blocks cannot hem a target in. Raise scene.packed_blocks.")
    turn = rng.uniform(0, 2 * np.pi)
    centre = centre + rng.uniform(-_SHIFT, _SHIFT, 2)
    blocks = []
    for shape, at, yaw in placed:
        x, y = (centre + scale * euler2mat(0, 0, turn)[:2, :2] @ at).tolist()
        half = (turn + yaw) / 2
        pose = Pose((x, y, scale * SIDE / 2), (0.0, 0.0, math.sin(half), math.cos(half)))
        blocks.append(Block(shape, np.full(3, 255.0), pose, scale))
    return blocks


def _outlines(shape: Shape, at: Array, yaw: float, scale: float) -> list[Array]:
    turn = euler2mat(0, 0, yaw)[:2, :2]
    return [scale * (corners[:, :2] @ turn.T + at) for corners in shape.hulls]


def _pack(count: int, rng: np.random.Generator) -> list[_Placed]:
    """Put each block's bounding box against those before it, as near to the first as it goes."""
    shapes = list(toy_blocks().values())
    placed: list[_Placed] = []
    middles = np.empty((0, 2))
    halves = np.empty((0, 2))
    for _ in range(count):
        shape = shapes[rng.integers(len(shapes))]
        yaw = rng.integers(4) * np.pi / 2
        corners = np.concatenate(_outlines(shape, np.zeros(2), yaw, 1))
        half = (np.ptp(corners, axis=0) + _GAP) / 2
        places = np.zeros((1, 2))
        if placed:
            sides = [
                middles + np.where(axis, side * (halves + half), flush * (halves - half))
                for axis in np.eye(2)
                for side in (-1, 1)
                for flush in (-1, 0, 1)
            ]
            places = np.concatenate(sides)
            overlaps = np.abs(places[:, None] - middles) < halves + half - 1e-6
            places = places[~overlaps.all(axis=2).any(axis=1)]
        away = np.linalg.norm(places, axis=1) + rng.uniform(0, _UNTIDINESS, len(places))
        place = places[away.argmin()]
        middles = np.vstack([middles, place])
        halves = np.vstack([halves, half])
        placed.append((shape, place - (corners.min(axis=0) + corners.max(axis=0)) / 2, yaw))
    return placed


def has_free_grasp(outlines: Sequence[Sequence[Array]], fingers: Fingers) -> bool:
    """Return whether open fingers, centred anywhere on the first block, would touch no block.

    Each block is the points (N, 2) of its convex parts, in metres from the first one's middle.
    """
    finger = np.ones((round(fingers.width / _PIXEL), round(fingers.thickness / _PIXEL)), np.uint8)
    apart = round((fingers.opening + fingers.thickness) / 2 / _PIXEL)
    hulls = [[cv2.convexHull(part.astype(np.float32)) for part in parts] for parts in outlines]
    for heading in np.arange(_HEADINGS) * np.pi / _HEADINGS:
        turn = euler2mat(0, 0, heading)[:2, :2]
        picture = np.zeros((2 * _HALF,) * 2, np.uint8)
        for number, parts in reversed(list(enumerate(hulls))):
            for part in parts:
                sixteenths = (16 * (part @ turn / _PIXEL + _HALF)).astype(np.int32)
                cv2.fillConvexPoly(picture, sixteenths, 1 if number else 2, cv2.LINE_8, 4)
        # Filling makes every outline up to a pixel too wide.
        free = cv2.dilate(picture, finger[1:, 1:]) == 0
        if ((picture == 2) & np.roll(free, apart, 1) & np.roll(free, -apart, 1)).any():
            return True
    return False
