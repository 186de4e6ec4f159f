"""What an action did to the table, measured on two observations. Areas are in m²."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.push_grasp.config import PushGraspConfig

_STEPS = (0.01, 0.3)  # metres: the least and the greatest change of height that counts
_NEAR = 0.01  # metres


def has_changed(config: PushGraspConfig, before: Array, after: Array) -> bool:
    """Return whether enough of two height maps, (S, S) metres, differs."""
    steps = np.abs(after - before)
    differs = ((steps > _STEPS[0]) & (steps < _STEPS[1])).astype(np.uint8)
    # A still block's outline flickers by one cell.
    cells = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)).sum()
    return bool(cells * config.perception.grid.cell**2 > config.agent.labels.changed_area)


def spread(config: PushGraspConfig, before: Array, after: Array) -> float:
    """Return the growth of the free table right beside things, between two masks (S, S)."""
    cell = config.perception.grid.cell
    near = np.ones((2 * round(_NEAR / cell) + 1,) * 2, np.uint8)
    then, now = ((cv2.dilate(mask.astype(np.uint8), near) > mask).sum() for mask in (before, after))
    return float(now - then) * cell**2
