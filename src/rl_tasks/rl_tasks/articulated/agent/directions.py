"""Samples directions to drag in, and refines the best of them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import Array
from rl_tasks.articulated.pictures import unit

_SHARPNESS = 20.0  # of the resampling, per unit of score
_OFFSET = 0.25  # of a resampled direction
_LIKE_A_FAILURE = np.cos(np.radians(25))


def sphere(count: int, rng: np.random.Generator) -> Array:
    """Return evenly spread unit vectors, (count, 3), under a uniformly random rotation."""
    steps = np.arange(count) + 0.5
    z = 1 - 2 * steps / count
    turn = np.pi * (1 + 5**0.5) * steps
    level = np.sqrt(1 - z**2)
    spiral = np.column_stack([level * np.cos(turn), level * np.sin(turn), z])
    return np.asarray(Rotation.random(rng=rng).apply(spiral))


def untried(directions: Array, failed: Array) -> Array:
    """Return which directions (K, 3) are unlike all that have `failed`, (F, 3)."""
    return np.asarray((directions @ failed.T < _LIKE_A_FAILURE).all(axis=1))


def search(
    score: Callable[[Array], Array], directions: Array, rounds: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return `directions` (K, 3) and K more for each round, nearer the best, with all scores."""
    count = len(directions)
    scores = score(directions)
    for _ in range(rounds):
        weights = np.exp(_SHARPNESS * (scores - scores.max()).astype(float))
        drawn = directions[rng.choice(len(scores), count, p=weights / weights.sum())]
        nearby = unit(drawn + _OFFSET * unit(rng.normal(size=(count, 3))))
        directions = np.vstack([directions, nearby])
        scores = np.append(scores, score(nearby))
    return directions, scores
