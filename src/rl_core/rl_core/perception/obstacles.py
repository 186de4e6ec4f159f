"""Finds the pixels in which a camera sees obstacles, so that none is taken for an object."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import trimesh
from scipy.spatial import KDTree

from rl_core.config.rig import Obstacle
from rl_core.contracts.data import Array, CameraFrame
from rl_core.geometry.cameras import world_from_pixel
from rl_core.geometry.obstacles import obstacle_mesh

_SPACING = 0.008  # metres between the points that stand for a surface, on average
_MOST_POINTS = 1_000_000
_LOWEST = 0.004  # metres; an obstacle may be the table itself, on which things must stay in view
_EDGE = np.ones((5, 5), np.uint8)  # a sensor gives false depths along an outline


@cache
def _surface(obstacle: Obstacle) -> KDTree:
    mesh = obstacle_mesh(obstacle)
    count = min(int(mesh.area / _SPACING**2) + 1, _MOST_POINTS)
    points = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, count, seed=0)[0]])
    return KDTree(points[points[:, 2] > _LOWEST])


def obstacle_pixels(frame: CameraFrame, obstacles: Sequence[Obstacle], margin: float) -> Array:
    """Return which pixels are measured within `margin` metres of an obstacle, (H, W) bool."""
    found = np.zeros(frame.depth.shape, np.uint8)
    if not obstacles:
        return found.astype(bool)
    rows, columns = np.nonzero(np.isfinite(frame.depth) & (frame.depth > 0))
    depths = frame.depth[rows, columns]
    pixels = np.column_stack([columns * depths, rows * depths, depths, np.ones_like(depths)])
    points = pixels @ world_from_pixel(frame)[:3].T
    reach = max(margin, 1.5 * _SPACING)
    for surface in filter(lambda each: each.n, map(_surface, obstacles)):
        around = (points > surface.mins - reach) & (points < surface.maxes + reach)
        (near,) = np.nonzero(around.all(axis=1))
        near = near[np.isfinite(surface.query(points[near], distance_upper_bound=reach)[0])]
        found[rows[near], columns[near]] = 1
    return cv2.dilate(found, _EDGE).astype(bool)
