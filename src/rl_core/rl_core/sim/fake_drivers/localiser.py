"""A simulated localiser, whose error wanders as the base drives."""

import math

import numpy as np

from rl_core.contracts.data import Array

_MEMORY = 3.0  # metres of driving, over which an error is forgotten
_RADIANS_PER_METRE = 0.5  # of the heading's error, for each metre of the position's


class DriftingLocaliser:
    """Its error along each axis has a standard deviation of `drift` metres."""

    def __init__(self, drift: float, rng: np.random.Generator) -> None:
        self._spread = drift * np.array([1, 1, _RADIANS_PER_METRE])
        self._rng = rng
        self._error = self._spread * rng.standard_normal(3)

    def advance(self, metres: float) -> None:
        """Let the error wander for a drive."""
        if metres:
            kept = math.exp(-abs(metres) / _MEMORY)
            fresh = math.sqrt(1 - kept**2) * self._spread * self._rng.standard_normal(3)
            self._error = kept * self._error + fresh

    def locate(self, pose: Array) -> Array:
        """Return where it believes the base to be, when its true (x, y, heading) is `pose`."""
        return np.asarray(pose + self._error)
