"""Generates furnished buildings of several rooms. All sizes here are in cells."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.navigation.assets import furniture
from rl_tasks.navigation.assets.building import CEILING, CELL, FURNITURE, ROOMS, WALL, Building

_SIDES = (140, 280), (120, 220)
_NARROWEST_ROOM = 48
_WALL = 2
_DOORS = (17, 26)
_DOORWAY = 16  # that stays empty on either side of a door
_AISLE = 13  # around furniture that stands free
_WALL_PER_DOOR = 90
_HALL = 0.1  # the chance that a large room stays whole
_CELLS_PER_PIECE = 1300
_OPEN_SHARE = 0.6  # of the detailed furniture that is made of legs and boards, and is not a block
_CELLS_PER_SMALL = 2000  # for each try at a chair, a low thing, a lamp or a rug
_SMALL = 0.2, 0.55  # metres a side
# Spans of width, depth and metres of height: beds, sofas, cupboards, shelves and counters.
_ALONG_WALLS = (
    ((20, 36), (30, 40), (0.4, 0.6)),
    ((28, 44), (15, 19), (0.7, 0.9)),
    ((14, 32), (10, 14), (1.6, 2.1)),
    ((12, 24), (6, 9), (1.0, 1.9)),
    ((16, 48), (11, 14), (0.5, 0.95)),
)
# Desks, seats, crates and tubs, columns, and posts.
_FREE = (
    ((16, 32), (12, 18), (0.7, 0.8)),
    ((8, 14), (8, 14), (0.35, 0.9)),
    ((8, 24), (8, 24), (0.3, 1.4)),
    ((5, 9), (5, 9), (1.0, CEILING)),
    ((1, 4), (1, 4), (1.0, CEILING)),
)

Box = tuple[slice, slice]


class _Footprint(NamedTuple):
    cells: Array  # (X, Y) bools
    height: float  # metres, as a block
    is_free: bool  # or else it stands along a wall
    middle: Array  # (2,) metres
    size: Array  # (2,) metres
    yaw: float


def _divide(room: Box, rng: np.random.Generator, rooms: list[Box], walls: list[Box]) -> None:
    sizes = [span.stop - span.start for span in room]
    axis = int(sizes[1] * rng.uniform(0.8, 1.25) > sizes[0])
    fits = sizes[axis] >= 2 * _NARROWEST_ROOM + _WALL
    stays_whole = _HALL if sizes[axis] > 130 else 0.5
    if not fits or (walls and rng.random() < stays_whole):
        rooms.append(room)
        return
    span = room[axis]
    cut = int(rng.integers(span.start + _NARROWEST_ROOM, span.stop - _NARROWEST_ROOM - _WALL + 1))
    parts = slice(span.start, cut), slice(cut, cut + _WALL), slice(cut + _WALL, span.stop)
    first, wall, second = ((room[0], part) if axis else (part, room[1]) for part in parts)
    walls.append(wall)
    _divide(first, rng, rooms, walls)
    _divide(second, rng, rooms, walls)


def _cut_doors(kinds: Array, reserved: Array, wall: Box, rng: np.random.Generator) -> None:
    across, along = wall
    if across.stop - across.start != _WALL:
        kinds, reserved, across, along = kinds.T, reserved.T, along, across
    doors = int((along.stop - along.start) / _WALL_PER_DOOR + rng.random())
    for _ in range(max(doors, 1)):
        width = int(rng.integers(*_DOORS))
        usable = (kinds[[across.start - 1, across.stop], along] != WALL).all(0)
        places = np.flatnonzero(np.convolve(usable, np.ones(width), "valid") == width)
        start = along.start + int(rng.choice(places))
        door = slice(start, start + width)
        kinds[across, door] = kinds[across.stop, door]
        reserved[across.start - _DOORWAY : across.stop + _DOORWAY, door] = True


def _footprint(room: Box, shape: tuple[int, ...], rng: np.random.Generator) -> _Footprint:
    """Draw the place of a piece of furniture."""
    is_free = rng.random() < 0.4
    cells = np.zeros(shape, np.uint8)
    spans = (_FREE if is_free else _ALONG_WALLS)[rng.integers(5)]
    width, depth, height = (rng.uniform(*span) for span in spans)
    side = rng.integers(4)  # the wall that it stands along: low x, high x, low y or high y
    size = [depth, width] if side < 2 else [width, depth]
    low = np.array([span.start for span in room]) + np.array(size) / 2
    high = np.array([span.stop for span in room]) - 1 - np.array(size) / 2
    middle = low + rng.random(2) * (high - low)
    if not is_free:
        axis = side // 2
        middle[axis] = high[axis] if side % 2 else low[axis]
    angle = rng.uniform(0, 180)
    is_turned = rng.integers(2)
    box = middle[::-1].tolist(), size[::-1], angle if is_free and is_turned else 0.0
    if is_free and rng.random() < 0.4:
        cv2.ellipse(cells, box, (1,), cv2.FILLED)
    else:
        cv2.fillConvexPoly(cells, cv2.boxPoints(box).round().astype(np.int32), (1,))
    metres = CELL * (middle + 0.5), CELL * np.array(size)
    return _Footprint(cells > 0, height, is_free, *metres, -math.radians(box[2]))


def _small_things(room: Box, taken: Array, rng: np.random.Generator) -> list[Array]:
    """Scatter boxes over a room's cells that are not `taken`, (X, Y) bools."""
    things = []
    for _ in range(taken[room].size // _CELLS_PER_SMALL):
        i, j = (int(rng.integers(span.start + 6, span.stop - 6)) for span in room)
        near = taken[i - 6 : i + 7, j - 6 : j + 7]
        if not near.any():
            near[:] = True
            place = CELL * np.array([i, j]), rng.uniform(*_SMALL, 2), rng.uniform(0, math.tau)
            things.append(furniture.boxes_of(furniture.SMALL, *place, rng))
    return things


def generate_building(rng: np.random.Generator, detailed: bool, headroom: float) -> Building:
    """Return a building of 7 to 14 by 6 to 11 metres, in which doors join all rooms.

    Unless it is `detailed`, all furniture is solid blocks. `headroom` is the base's height, metres.
    """
    x, y = (int(rng.integers(*span)) for span in _SIDES)
    rooms: list[Box] = []
    walls: list[Box] = []
    _divide((slice(_WALL, x - _WALL), slice(_WALL, y - _WALL)), rng, rooms, walls)
    kinds = np.full((x, y), WALL, np.uint8)
    reserved = np.zeros((x, y), bool)
    for number, room in enumerate(rooms):
        kinds[room] = ROOMS[number % len(ROOMS)]
    for wall in walls:
        _cut_doors(kinds, reserved, wall, rng)
    heights = np.where(kinds == WALL, CEILING, 0).astype(np.float32)
    boxes = [np.empty((0, 8))]
    taken = reserved.copy()
    for room in rooms:
        for _ in range(1 + kinds[room].size // _CELLS_PER_PIECE):
            piece = _footprint(room, kinds.shape, rng)
            cells = piece.cells & (heights == 0)
            if (cells & reserved).any():
                continue
            if detailed and piece.size.min() > 0.25 and rng.random() < _OPEN_SHARE:
                makers = furniture.FREE if piece.is_free else furniture.ALONG_WALLS
                boxes.append(furniture.boxes_of(makers, piece.middle, piece.size, piece.yaw, rng))
            else:
                heights[cells] = piece.height
                kinds[cells] = rng.choice(FURNITURE)
            taken |= cells
            around = np.ones((2 * _AISLE + 1,) * 2, np.uint8)
            reserved[room] |= cv2.dilate(cells[room].astype(np.uint8), around) > 0
        if detailed:
            boxes += _small_things(room, taken, rng)
    return Building(heights, kinds, boxes=np.concatenate(boxes), headroom=headroom)
