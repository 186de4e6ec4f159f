"""A policy's three choices: 0 steps forward, 1 turns left and 2 turns right."""

from collections.abc import Sequence

import numpy as np

from rl_core.contracts.data import Action, Array, Query
from rl_core.control.driving import drive
from rl_tasks.navigation.config import RobotConfig
from rl_tasks.navigation.tracker import NO_EXPERT

NAMES = "forward", "left", "right"
UNKNOWN = -1


def actions_of(robot: RobotConfig) -> list[Action]:
    """Return each choice's action."""
    return [drive(0, robot.step), drive(robot.turn, 0), drive(-robot.turn, 0)]


def choice_of(action: Action) -> int:
    """Invert `actions_of`. Standing still, as in a camera's bag, is `UNKNOWN`."""
    if turn := float(action.parameters["turn"]):
        return 1 if turn > 0 else 2
    return 0 if action.parameters["forward"] else UNKNOWN


def expert_choices(turns: Array) -> Array:
    """Return the choices that lead toward the expert's headings, or `NO_EXPERT`."""
    return np.where(turns == NO_EXPERT, NO_EXPERT, np.sign(turns) % len(NAMES))


def drawn_choices(logs: Array, temperatures: Sequence[float], queries: Sequence[Query]) -> Array:
    """Draw from log-probabilities, (B, 3). A query's seed is its one random number."""
    scaled = (logs - logs.max(1, keepdims=True)) / np.maximum(temperatures, 1e-9)[:, None]
    sums = np.exp(scaled).cumsum(1)
    draws = np.array([query.seed % 2**32 for query in queries])
    thresholds = sums[:, -1:] * draws[:, None] / 2**32
    return np.asarray((sums[:, :-1] <= thresholds).sum(1))
