"""Grasps by two points of the cloth that perception sees: on its outline, or far apart.

An edge grasp is where a line across the cloth leaves it. DextAIRity enumerates such lines by pixel
and angle. Enumerating them by their ends needs far fewer, and includes the lines that run exactly
from corner to corner.
"""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from rl_core.contracts.data import Array, Arrays
from rl_core.perception import MapGrid
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import GRIPPER_ARMS
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp, reaches

_CORNER_TOLERANCE = 0.02  # metres by which the outline must turn away from straight
_SAME_POINT = 0.03  # metres; a nearer point on the outline adds nothing
_NEIGHBOURS = np.argwhere(np.ones((3, 3))) - 1  # cells


def edge_grasps(observation: Arrays, config: ClothConfig) -> Array:
    """Return the pairs that the arms can take, (K, 2, 3): left and right, metres, world frame."""
    grid = config.perception.grid
    points = with_heights(observation, grid, _outline_points(observation["mask"], config))
    points = points[np.argsort(points[:, 0], kind="stable")]
    pairs = points[np.column_stack(np.triu_indices(len(points), 1))]
    return np.asarray(pairs[can_grasp(config.rig, pairs)])


def farthest_grasp(observation: Arrays, config: ClothConfig, rng: np.random.Generator) -> Array:
    """Return the widest valid one of some random pairs on the cloth, (1 or 0, 2, 3)."""
    grid = config.perception.grid
    cells = np.argwhere(observation["mask"])
    if not len(cells):
        return np.empty((0, 2, 3))
    drawn = cells[rng.integers(len(cells), size=(config.actions.random_pairs, 2))]
    pairs = left_first(grid.to_world(drawn))
    return with_heights(observation, grid, widest_first(pairs[can_grasp(config.rig, pairs)])[:1])


def corner_grasp(observation: Arrays, config: ClothConfig) -> Array:
    """Return the two corners of the outline that are farthest apart, (1 or 0, 2, 3).

    The farthest points of an outline are always corners of it, or the nearest to them in reach.
    """
    return widest_first(edge_grasps(observation, config))[:1]


def widest_first(pairs: Array) -> Array:
    """Return pairs (K, 2, 2 or 3) in the order of their width as seen from above."""
    widths = np.linalg.norm(pairs[:, 1, :2] - pairs[:, 0, :2], axis=1)
    return np.asarray(pairs[np.argsort(widths, kind="stable")[::-1]])


def left_first(pairs: Array) -> Array:
    """Return pairs (K, 2, 2 or 3) with the point of lesser x first."""
    return np.where((pairs[:, 0, 0] > pairs[:, 1, 0])[:, None, None], pairs[:, ::-1], pairs)


def with_heights(observation: Arrays, grid: MapGrid, points: Array) -> Array:
    """Return points (..., 2) on the map as (..., 3), at the height where a gripper closes.

    That is the median over the cloth in the nine nearest cells. A single cell on the outline may be
    a depth hole, or show the table, and a gripper sent there passes under a raised hem.
    """
    around = points[..., None, :] + _NEIGHBOURS * grid.cell
    cloth = look_up(observation["mask"], grid, around)
    ranked = np.sort(np.where(cloth, look_up(observation["height"], grid, around), np.inf))
    count = cloth.sum(axis=-1, keepdims=True)
    heights = np.where(count > 0, np.take_along_axis(ranked, count // 2, axis=-1), 0)
    return np.concatenate([points, heights.astype(np.float64).clip(*GRASP_HEIGHTS)], axis=-1)


def look_up(image: Array, grid: MapGrid, points: Array) -> Array:
    """Return a map's values (...) at the cells nearest to world points (..., 2)."""
    cells = np.rint(grid.to_cells(points)).astype(int).clip(0, grid.size - 1)
    return np.asarray(image[cells[..., 0], cells[..., 1]])


def _outline_points(mask: Array, config: ClothConfig) -> Array:
    """Return points (P, 2) on the largest patch's outline: corners, then well spread.

    Only points that a gripper reaches count, so a corner beyond them gives way to the nearest.
    """
    grid = config.perception.grid
    count = config.actions.outline_points
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.empty((0, 2))
    contour = max(contours, key=len)
    outline = grid.to_world(contour[:, 0, ::-1])
    reached = [reaches(config.rig, name, outline) for name in GRIPPER_ARMS]
    outline = outline[np.any(reached, axis=0)]
    if not len(outline):
        return outline
    hull = cv2.approxPolyDP(cv2.convexHull(contour), _CORNER_TOLERANCE / grid.cell, closed=True)
    corners = grid.to_world(hull[:count, 0, ::-1])
    chosen = list(outline[np.unique(cdist(corners, outline).argmin(axis=1))])
    gaps = cdist(outline, chosen).min(axis=1)
    while len(chosen) < count and gaps.max() >= _SAME_POINT:
        chosen.append(outline[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(outline - chosen[-1], axis=1))
    return np.array(chosen)
