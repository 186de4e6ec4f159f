"""Estimates a cloth's coverage from its mask and heights, without knowing its size or its cut."""

import cv2
import numpy as np

from rl_core.contracts.data import Arrays
from rl_tasks.cloth.agent.flatness_window import Window

FINEST_CELL = 0.0075  # metres; finer maps are averaged, as the network never saw their noise


def estimate_coverage(observation: Arrays, cell: float) -> float | None:
    """Return the coverage, 0 to 1, in maps with cells of `cell` metres; None if no cloth shows."""
    mask = observation["mask"]
    height = observation["height"]
    if not mask.any():
        return None
    # PyTorch takes seconds to import, so only a policy that sees a cloth pays for it.
    from rl_tasks.cloth.agent.flatness_network import judge

    if cell < FINEST_CELL:
        side = max(int(len(mask) * cell / FINEST_CELL), 1)
        cell *= len(mask) / side
        cover, height = (
            cv2.resize(each.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
            for each in (mask, height * mask)
        )
        mask = cover >= cover.max() / 2
        height = height / np.where(mask, cover, 1)
    return judge(*Window.around(mask).inputs(height, cell))
