"""Teaches DextAIRity's two networks by one-step regression on what perception measured."""

from collections.abc import Iterator, Mapping

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition, Weights
from rl_core.learning.regression import Regression
from rl_core.learning.tensors import prefixed, under
from rl_tasks.cloth.augment import augment_blows, augment_grasps
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.features import blow_inputs, grasp_inputs
from rl_tasks.cloth.layout import GRIPPER_ARMS
from rl_tasks.cloth.networks import build_networks
from rl_tasks.cloth.rules import aim_of


def derive_samples(episode: Episode, config: ClothConfig) -> Iterator[tuple[str, Arrays]]:
    """Yield (`grasp` or `blow`, sample) for every action of a round that reached its `place`.

    A grasp's label is the coverage at the end of its round. A blow's is its gain in coverage: the
    mean of the gain at once and the gain that is left after placing.
    """
    pending: list[Transition] = []
    for transition in episode:
        if transition.executed.primitive != "place":
            pending.append(transition)
            continue
        flat_area = transition.next_truth["flat_area"]
        if flat_area <= 0:  # it would give labels that are not finite
            return
        placed = transition.next_observation["area"]
        for step in pending:
            action, seen = step.executed, step.observation
            if action.primitive == "lift" and seen["mask"].any():
                pair = np.stack([action.parameters[arm] for arm in GRIPPER_ARMS])
                inputs = grasp_inputs(seen, pair[None], config.perception.grid)
                yield "grasp", _sample(inputs, placed / flat_area)
            elif action.primitive == "blow" and seen["holding"].all():
                inputs = blow_inputs(seen, np.array([aim_of(config, action)]), config)
                gain = (step.next_observation["area"] + placed) / 2 - seen["area"]
                yield "blow", _sample(inputs, gain / flat_area)
        pending = []


def _sample(inputs: Arrays, label: Array) -> Arrays:
    return {name: array[0] for name, array in inputs.items()} | {"label": np.array(label, "f4")}


class DextairityLearner:
    """A `Learner`."""

    def __init__(self, config: ClothConfig, seed: int, device: str) -> None:
        self._config, self._seed = config, seed
        networks, settings = build_networks(config, seed), config.dextairity
        self._parts = {
            role: Regression(role, networks[role], augment, learning, device)
            for role, augment, learning in (
                ("grasp", augment_grasps, settings.grasp_learning),
                ("blow", augment_blows, settings.blow_learning),
            )
        }
        self._updates = 0
        self._first_exploration = 1.0

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode."""
        for role, sample in derive_samples(episode, self._config):
            self._parts[role].samples.add(sample)

    def update(self) -> Mapping[str, float]:
        """Learn in proportion to what was added since the last call."""
        self._updates += 1
        rng = np.random.default_rng([self._seed, self._updates])
        figures = {"exploration": self._exploration()}
        for part in self._parts.values():
            figures |= part.update(rng)
        return figures

    def weights(self) -> Weights:
        """Return both networks and the exploration rate."""
        tensors: dict[str, Array] = {"exploration": np.array(self._exploration(), np.float32)}
        for role, part in self._parts.items():
            tensors.update(prefixed(role, part.weights()))
        return Weights(self._updates, tensors)

    def warm_start(self, weights: Weights) -> None:
        """Start from trained networks, which need no phase of random actions."""
        for role, part in self._parts.items():
            part.warm_start(under(role, weights.tensors))
        self._first_exploration = self._config.dextairity.final_exploration

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""
        state: dict[str, Array] = {
            "updates": np.array(self._updates),
            "first_exploration": np.array(self._first_exploration),
        }
        for role, part in self._parts.items():
            state.update(prefixed(role, part.state()))
        return state

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._updates = int(state["updates"])
        self._first_exploration = float(state["first_exploration"])
        for role, part in self._parts.items():
            part.restore(under(role, state))

    def _exploration(self) -> float:
        settings = self._config.dextairity
        done = min(self._parts["grasp"].samples.added / settings.exploration_rounds, 1)
        return (1 - done) * self._first_exploration + done * settings.final_exploration
