"""What an action did to the table, measured on two observations. Areas are in m²."""

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_tasks.push_grasp.config import PushGraspConfig

_STEPS = (0.01, 0.3)  # metres: the least and the greatest change of height that counts
_NEAR = 0.01  # metres
_LEAST_THING = 4e-4  # m²
# Blocks that topple or close up lose area or volume on a map, but seldom this much of both.
_SHUFFLED_AREA = 16e-4  # m²
_SHUFFLED_VOLUME = 40e-6  # m³


def has_changed(config: PushGraspConfig, before: Array, after: Array) -> bool:
    """Return whether enough of two height maps, (S, S) metres, differs."""
    steps = np.abs(after - before)
    differs = ((steps > _STEPS[0]) & (steps < _STEPS[1])).astype(np.uint8)
    # A still block's outline flickers by one cell.
    cells = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)).sum()
    return bool(cells * config.perception.grid.cell**2 > config.agent.labels.changed_area)


def has_lost(config: PushGraspConfig, before: Arrays, after: Arrays) -> bool:
    """Return whether something has left the map between two observations."""
    cell = config.perception.grid.cell**2
    appeared = (after["mask"] & ~before["mask"]).sum() * cell
    area = before["area"] - after["area"]
    volume = (before["height"].sum() - after["height"].sum()) * cell
    vanished = area > _LEAST_THING and appeared < area / 4
    shrank = area > _SHUFFLED_AREA and volume > _SHUFFLED_VOLUME and appeared < 1.5 * area
    return bool(vanished or shrank)


def is_too_tall(config: PushGraspConfig, height: Array) -> bool:
    """Return whether something on a height map, (S, S) metres, is as high as the tool travels."""
    area = (height >= config.primitives.travel_height).sum() * config.perception.grid.cell**2
    return bool(area > config.perception.min_patch_area)


def spread(config: PushGraspConfig, before: Array, after: Array) -> float:
    """Return the growth of the free table right beside things, between two masks (S, S)."""
    cell = config.perception.grid.cell
    near = np.ones((2 * round(_NEAR / cell) + 1,) * 2, np.uint8)
    then, now = ((cv2.dilate(mask.astype(np.uint8), near) > mask).sum() for mask in (before, after))
    return float(now - then) * cell**2
