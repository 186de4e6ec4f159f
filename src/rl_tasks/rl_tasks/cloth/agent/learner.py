"""Teaches a variant's networks by one-step regression."""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Arrays, Episode, Weights
from rl_core.learning.regression import RegressionTrainer
from rl_core.learning.regressions import RegressionTrainers
from rl_tasks.cloth.agent.augment import augment_blows, augment_grasps, augment_moves
from rl_tasks.cloth.agent.networks import build_networks, exploration_name
from rl_tasks.cloth.agent.samples import derive_samples
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.variants import BLOW, GRASP, Variant


class ClothLearner:
    """A `Learner`."""

    def __init__(self, config: ClothConfig, variant: Variant, seed: int, device: str) -> None:
        self._config = config
        self._variant = variant
        self._seed = seed
        agent = config.agent
        methods = {
            GRASP: (augment_moves if variant.one_armed else augment_grasps, agent.grasp_learning),
            BLOW: (augment_blows, agent.blow_learning),
        }
        self._parts = RegressionTrainers(
            {
                role: RegressionTrainer(role, network, *methods[role], device)
                for role, network in build_networks(config, variant.roles, seed).items()
            }
        )
        self._first_round = {GRASP: 0, BLOW: agent.postpone_blow_rounds}
        self._first_exploration = dict.fromkeys(self._parts, 1.0)
        self._updates = self._rounds = 0

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode."""
        self._parts.add(derive_samples(episode, self._config, self._variant))
        self._rounds += sum(step.executed.primitive == "place" for step in episode)

    def hold_out(self, episode: Episode) -> None:
        """Derive samples that only `held_out_losses` sees."""
        self._parts.add(derive_samples(episode, self._config, self._variant), held_out=True)

    def held_out_losses(self) -> Mapping[str, float]:
        """Return the loss of each network that has held-out samples."""
        return self._parts.held_out_losses()

    def update(self) -> Mapping[str, float]:
        """Learn in proportion to what was added. A postponed network catches up when it starts."""
        self._updates += 1
        rng = np.random.default_rng([self._seed, self._updates])
        figures = {"rounds": float(self._rounds)}
        for role, part in self._parts.items():
            figures[f"{role}/exploration"] = self._exploration(role)
            if self._rounds >= self._first_round[role]:
                figures |= part.update(rng)
        return figures

    def weights(self) -> Weights:
        """Return each network and its exploration rate."""
        tensors = self._parts.weights()
        for role in self._parts:
            tensors[exploration_name(role)] = np.array(self._exploration(role), np.float32)
        return Weights(self._updates, tensors)

    def warm_start(self, weights: Weights) -> None:
        """Start from those networks that `weights` hold, which need no phase of random actions."""
        given = self._parts.warm_start(weights, self._config.policy)
        for role in given:
            self._first_exploration[role] = self._config.agent.final_exploration

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""
        state = {"updates": np.array(self._updates), "rounds": np.array(self._rounds)}
        for role in self._parts:
            state[f"first_{exploration_name(role)}"] = np.array(self._first_exploration[role])
        return state | self._parts.state()

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._updates = int(state["updates"])
        self._rounds = int(state["rounds"])
        self._parts.restore(state)
        for role in self._parts:
            self._first_exploration[role] = float(state[f"first_{exploration_name(role)}"])

    def _exploration(self, role: str) -> float:
        agent = self._config.agent
        done = min(max(self._rounds - self._first_round[role], 0) / agent.exploration_rounds, 1)
        return (1 - done) * self._first_exploration[role] + done * agent.final_exploration
