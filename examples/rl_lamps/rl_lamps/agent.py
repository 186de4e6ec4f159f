"""Predicts each button's chance of a hit, as a linear function of the lights."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_core.api import (
    Action,
    Array,
    Arrays,
    Chooser,
    Decision,
    Episode,
    InputError,
    PolicyKind,
    Query,
    Transition,
    Weights,
)
from rl_lamps.task import LAMPS, LampsConfig


def _inputs(observation: Arrays) -> Array:
    return np.append(observation["light"] - 0.5, 1)


def _matrix(weights: Weights) -> Array:
    if np.shape(weights.tensors.get("matrix", ())) != (LAMPS, LAMPS + 1):
        raise InputError("These weights are not those of lamps.linear. Give others.")
    return weights.tensors["matrix"].copy()


class LinearPolicy:
    """A `Policy`."""

    def __init__(self, config: LampsConfig, device: str) -> None:
        self._matrix = np.zeros((LAMPS, LAMPS + 1))
        self._version = 0

    def load(self, weights: Weights) -> None:
        self._matrix = _matrix(weights)
        self._version = weights.version

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        return [self._decide(query) for query in queries]

    def _decide(self, query: Query) -> Decision:
        chances = self._matrix @ _inputs(query.observation)
        chooser = Chooser.POLICY
        if query.explore:
            chances = np.random.default_rng(query.seed).random(LAMPS)
            chooser = Chooser.EXPLORATION
        action = Action("press", {"button": np.array(chances.argmax())})
        return Decision(action, chooser, self._version)


class LinearLearner:
    """A `Learner`. It takes one gradient step for each transition."""

    def __init__(self, config: LampsConfig, seed: int, device: str) -> None:
        self._rate = config.rate
        self._matrix = np.zeros((LAMPS, LAMPS + 1))
        self._version = 0
        self._new: list[Transition] = []

    def add(self, episode: Episode) -> None:
        self._new += episode

    def update(self) -> Mapping[str, float]:
        loss = 0.0
        for step in self._new:
            row = self._matrix[int(step.executed.parameters["button"])]
            inputs = _inputs(step.observation)
            error = float(row @ inputs - step.next_truth["hit"])
            row -= self._rate * error * inputs
            loss += error**2 / len(self._new)
        self._new = []
        self._version += 1
        return {"loss": loss}

    def weights(self) -> Weights:
        return Weights(self._version, {"matrix": self._matrix.copy()})

    def warm_start(self, weights: Weights) -> None:
        self._matrix = _matrix(weights)

    def state(self) -> Arrays:
        return {"matrix": self._matrix, "counts": np.array([self._version, len(self._new)])}

    def restore(self, state: Arrays) -> None:
        self._matrix = state["matrix"].copy()
        self._version, unlearned = state["counts"].tolist()
        del self._new[: len(self._new) - unlearned]


LINEAR = PolicyKind(LinearPolicy, LinearLearner)
