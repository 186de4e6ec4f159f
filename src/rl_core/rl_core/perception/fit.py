"""Chooses a map grid that covers a camera's view, when the user has given none."""

import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.cloud import has_depth
from rl_core.perception.config import MAX_GRID_SIZE, MIN_GRID_SIZE, MapGrid
from rl_core.perception.projection import SAMPLES_PER_CELL

STRAY_PERCENT = 0.5  # of the points may lie beyond each side of the map


def fit_grid(frame: CameraFrame, points: Array, given: MapGrid) -> MapGrid:
    """Return a grid around the frame's `points`, (N, 3), keeping the fields set in `given`."""
    fixed = given.model_dump(exclude_unset=True)
    low, high = np.percentile(points[:, :2], [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
    side = float((high - fixed.get("origin", low)).max())
    pixel = float(np.median(frame.depth[has_depth(frame.depth)]) / frame.intrinsics[0, 0])
    finest = 0.0 if "size" in fixed else SAMPLES_PER_CELL * pixel
    needed = max(finest, side / fixed.get("size", MAX_GRID_SIZE), 0.001)
    cell = fixed.get("cell", float(np.ceil(needed * 2000) / 2000))  # whole half millimetres
    size = fixed.get("size", int(np.clip(np.ceil(side / cell), MIN_GRID_SIZE, MAX_GRID_SIZE)))
    centred = np.round((low + high - cell * size) / 2, 3).tolist()
    return MapGrid(origin=fixed.get("origin", centred), cell=cell, size=size)
