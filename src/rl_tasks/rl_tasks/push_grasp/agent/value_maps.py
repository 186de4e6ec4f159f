"""A decision's values as 16 maps, and the picture of them."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception import MapGrid
from rl_tasks.push_grasp.agent.candidates import Candidates
from rl_tasks.push_grasp.agent.views import HEADINGS
from rl_tasks.push_grasp.primitives import GRASP

ROTATIONS = 2 * HEADINGS
_SIDE = 56  # cells, each a little wider than the candidates are apart
_TILE = 128  # pixels
_BORDER = 5  # cells around the candidates
_WHITE = (255, 255, 255)


def rotation_of(yaw: Array) -> Array:
    """Return the number of the nearest of the rotations."""
    return np.asarray(np.rint(yaw * HEADINGS / np.pi).astype(int) % ROTATIONS)


def value_maps(grid: MapGrid, candidates: Candidates, values: Array) -> Array:
    """Return (16, C, C) uint8 over the grid: 0 where masked, and else 1 to 255 for 0 to 1."""
    maps = np.zeros((ROTATIONS, _SIDE, _SIDE), np.uint8)
    places = (grid.to_cells(candidates.poses) + 0.5) * _SIDE / grid.size
    cells = places.astype(int).clip(0, _SIDE - 1)
    levels = (1 + 254 * values.clip(0, 1)).astype(np.uint8)
    np.maximum.at(maps, (rotation_of(candidates.poses[:, 2]), *cells.T), levels)
    if candidates.primitive == GRASP:
        maps[HEADINGS:] = maps[:HEADINGS]
    return maps


def rotation_grid(grid: MapGrid, color: Array, maps: Array, chosen: Array) -> Array:
    """Draw 4 × 4 value maps over the scene, +y up, with the chosen (x, y, yaw) circled.

    They show only the square that holds the candidates, and the best value is red.
    """
    cells = np.argwhere(maps.any(axis=0))
    side = min(int(np.ptp(cells, axis=0).max()) + 2 * _BORDER + 1, _SIDE)
    corner = ((cells.min(axis=0) + cells.max(axis=0) + 1 - side) // 2).clip(0, _SIDE - side)

    def shown(picture: Array, scale: int) -> Array:
        top, left = scale * corner
        bottom, right = scale * (corner + side)
        square = picture[top:bottom, left:right][::-1]
        return cv2.resize(square, (_TILE, _TILE), interpolation=cv2.INTER_NEAREST_EXACT)

    scene = shown(cv2.resize(color, (4 * _SIDE, 4 * _SIDE)), 4)
    tiles = []
    for rotation, levels in enumerate(np.ceil(255 * (maps / maps.max())).astype(np.uint8)):
        levels = shown(levels, 1)
        yaw = rotation * np.pi / HEADINGS
        heat = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
        tile = np.where(levels[..., None] > 0, heat, scene // 2)
        dx, dy = round(8 * np.cos(yaw)), -round(8 * np.sin(yaw))
        tail, tip = (12 - dx, 12 - dy), (12 + dx, 12 + dy)
        cv2.arrowedLine(tile, tail, tip, _WHITE, thickness=1, line_type=cv2.LINE_AA, tipLength=0.35)
        if rotation == rotation_of(chosen[2]):
            cell = (grid.to_cells(chosen[:2]) + 0.5) * _SIDE / grid.size
            row, column = (cell - corner) * _TILE / side
            cv2.circle(tile, (round(column), _TILE - round(row)), 9, _WHITE, 1, cv2.LINE_AA)
        tile[-1] = tile[:, -1] = _WHITE
        tiles.append(tile)
    return np.vstack([np.hstack(tiles[start : start + 4]) for start in range(0, ROTATIONS, 4)])
