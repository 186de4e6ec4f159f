"""A decision's values as 16 maps, and the picture of them."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception import MapGrid
from rl_tasks.push_grasp.candidates import Candidates
from rl_tasks.push_grasp.primitives import GRASP
from rl_tasks.push_grasp.views import HEADINGS

ROTATIONS = 2 * HEADINGS
_SIDE = 56  # cells, each a little wider than the candidates are apart
_TILE = 112  # pixels
_RED, _WHITE = (255, 0, 0), (255, 255, 255)


def rotation_of(yaw: Array) -> Array:
    """Return the number of the nearest of the rotations."""
    return np.asarray(np.rint(yaw * HEADINGS / np.pi).astype(int) % ROTATIONS)


def value_maps(grid: MapGrid, candidates: Candidates, values: Array) -> Array:
    """Return (16, C, C) uint8 over the grid: 0 where masked, and else 1 to 255 for 0 to 1."""
    maps = np.zeros((ROTATIONS, _SIDE, _SIDE), np.uint8)
    cells = (
        ((grid.to_cells(candidates.poses) + 0.5) * _SIDE / grid.size).astype(int).clip(0, _SIDE - 1)
    )
    levels = (1 + 254 * values.clip(0, 1)).astype(np.uint8)
    np.maximum.at(maps, (rotation_of(candidates.poses[:, 2]), *cells.T), levels)
    if candidates.primitive == GRASP:
        maps[HEADINGS:] = maps[:HEADINGS]
    return maps


def rotation_grid(grid: MapGrid, color: Array, maps: Array, chosen: Array) -> Array:
    """Draw 4 × 4 value maps over the scene, +y up, with the chosen (x, y, yaw) circled."""
    scene, tiles = cv2.resize(color[::-1], (_TILE, _TILE), interpolation=cv2.INTER_AREA), []
    for rotation, levels in enumerate(maps):
        levels = cv2.resize(levels[::-1], (_TILE, _TILE), interpolation=cv2.INTER_NEAREST)
        heat = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1] * (levels > 0)[..., None]
        tile, yaw = cv2.addWeighted(scene, 0.45, heat, 0.8, 0), rotation * np.pi / HEADINGS
        dx, dy = round(8 * np.cos(yaw)), -round(8 * np.sin(yaw))
        cv2.arrowedLine(
            tile, (12 - dx, 12 - dy), (12 + dx, 12 + dy), _WHITE, 1, cv2.LINE_AA, 0, 0.35
        )
        if rotation == rotation_of(chosen[2]):
            row, column = (grid.to_cells(chosen[:2]) + 0.5) * _TILE / grid.size
            cv2.circle(tile, (round(column), _TILE - round(row)), 7, _RED, 2, cv2.LINE_AA)
        tile[-1] = tile[:, -1] = 0
        tiles.append(tile)
    return np.vstack([np.hstack(tiles[start : start + 4]) for start in range(0, ROTATIONS, 4)])
