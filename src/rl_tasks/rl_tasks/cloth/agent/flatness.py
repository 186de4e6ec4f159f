"""Tells from the height map alone whether a cloth lies flat, whatever its size and outline."""

import cv2
import numpy as np

from rl_core.contracts.data import Arrays
from rl_tasks.cloth.config import ClothConfig

_THICKEST = 0.035  # metres: a simulated garment lies lower, and a heap with a level top higher
# In usual heights of the cloth: a fold at least doubles the layers, and a wrinkle does not.
_FOLD = 1.75
_THIN = 0.5
_THIN_RIM = 0.12  # the share of a flat garment's outline that its neck and hems may leave thin
_AROUND = np.ones((3, 3), np.uint8)


def lies_flat(observation: Arrays, config: ClothConfig) -> bool:
    """Return whether `agent.flat_enough` of the cloth that is seen is level, with no fold."""
    goal = config.agent.flat_enough
    # Cells on the outline mix cloth and table.
    inner = cv2.erode(observation["mask"].astype(np.uint8), _AROUND) > 0
    if goal is None or not inner.any():
        return False
    rim = inner & (cv2.erode(inner.astype(np.uint8), _AROUND) == 0)
    height = cv2.medianBlur(observation["height"], 3)  # (S, S) metres above the table
    usual = float(np.median(height[inner]))
    noise = config.perception.min_height
    if usual < noise:  # so thin that a second layer would not show
        return False
    folded = height[inner] > max(_FOLD * usual, usual + noise)
    # A sheet that is folded in half is level too, but one layer sticks out from under the other.
    thin = height[rim] < min(_THIN * usual, usual - noise)
    return bool(usual <= _THICKEST and 1 - folded.mean() >= goal and thin.mean() <= _THIN_RIM)
