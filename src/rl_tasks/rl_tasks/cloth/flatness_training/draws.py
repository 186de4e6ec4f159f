"""Random numbers and random fields."""

from functools import cache
from math import exp, log

import cv2
import numpy as np

from rl_core.contracts.data import Array

Rng = np.random.Generator

_FIELD_SIDE = 512  # pixels


def chance(rng: Rng, share: float) -> bool:
    """Return true in this share of the calls."""
    return rng.random() < share


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Draw a number whose every doubling is equally likely."""
    return exp(rng.uniform(log(low), log(high)))


def field(rng: Rng, side: int, pixels: float) -> Array:
    """Return normal noise, (side, side) float32, whose hills are about `pixels` wide."""
    knots = min(int(side / pixels) + 2, side)
    row = rng.integers(_FIELD_SIDE - knots)
    column = rng.integers(_FIELD_SIDE - knots)
    coarse = _white()[row : row + knots, column : column + knots]
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


@cache
def _white() -> Array:
    return np.random.default_rng(0).standard_normal((_FIELD_SIDE, _FIELD_SIDE), np.float32)
