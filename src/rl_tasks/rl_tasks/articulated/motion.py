"""What a drag did, judged alike in simulation and for real: by the tool's pose and the camera."""

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_tasks.articulated.config import ViewConfig
from rl_tasks.articulated.pictures import depth_steps

SHORTEST_DRAG = 0.004  # metres
MOVED_SHARE = 0.3  # of a stroke
SURELY_SEEN = 0.025  # metres of travel


def part_travel(view: ViewConfig, depth_before: Array, after: Arrays) -> Array:
    """Return how the held point moved, (3,). A cup that goes far and changes nothing is loose."""
    travel = after["travel"].astype(float)
    far = np.linalg.norm(travel) > SURELY_SEEN
    loose = far and not depth_steps(view, after["depth"], depth_before).any()
    return np.asarray(travel * (not loose))


def has_moved(stroke: Array, travel: Array) -> bool:
    """Return whether a part has followed a stroke, (3,), far enough to count."""
    return bool(np.linalg.norm(travel) > MOVED_SHARE * np.linalg.norm(stroke))
