"""Teaches a variant's networks by one-step regression."""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.regression import Regression
from rl_core.learning.tensors import prefixed, under
from rl_tasks.cloth.augment import augment_blows, augment_grasps, augment_moves
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.networks import build_networks, exploration_name
from rl_tasks.cloth.samples import derive_samples
from rl_tasks.cloth.variants import BLOW, GRASP, Variant


class ClothLearner:
    """A `Learner`."""

    def __init__(self, config: ClothConfig, variant: Variant, seed: int, device: str) -> None:
        self._config, self._variant, self._seed = config, variant, seed
        agent = config.agent
        methods = {
            GRASP: (augment_moves if variant.one_armed else augment_grasps, agent.grasp_learning),
            BLOW: (augment_blows, agent.blow_learning),
        }
        self._parts = {
            role: Regression(role, network, *methods[role], device)
            for role, network in build_networks(config, variant.roles, seed).items()
        }
        self._first_round = {GRASP: 0, BLOW: agent.postpone_blow_rounds}
        self._first_exploration = dict.fromkeys(self._parts, 1.0)
        self._updates = self._rounds = 0

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode."""
        for role, sample in derive_samples(episode, self._config, self._variant):
            self._parts[role].samples.add(sample)
        self._rounds += sum(step.executed.primitive == "place" for step in episode)

    def hold_out(self, episode: Episode) -> None:
        """Derive samples that only `held_out_losses` sees."""
        for role, sample in derive_samples(episode, self._config, self._variant):
            self._parts[role].held_out.add(sample)

    def held_out_losses(self) -> Mapping[str, float]:
        """Return the loss of each network that has held-out samples."""
        parts = self._parts.items()
        return {f"{role}/loss": part.held_out_loss() for role, part in parts if len(part.held_out)}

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
        tensors: dict[str, Array] = {}
        for role, part in self._parts.items():
            tensors.update(prefixed(role, part.weights()))
            tensors[exploration_name(role)] = np.array(self._exploration(role), np.float32)
        return Weights(self._updates, tensors)

    def warm_start(self, weights: Weights) -> None:
        """Start from those networks that `weights` hold, which need no phase of random actions."""
        given = {role: found for role in self._parts if (found := under(role, weights.tensors))}
        if not given:
            roles = " or ".join(self._parts)
            raise InputError(
                f"The weights hold no {roles} network, and {self._config.policy} learns no other. "
                f"Start from a policy that learns its {roles}."
            )
        for role, tensors in given.items():
            self._parts[role].warm_start(tensors)
            self._first_exploration[role] = self._config.agent.final_exploration

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""
        state = {"updates": np.array(self._updates), "rounds": np.array(self._rounds)}
        for role, part in self._parts.items():
            state.update(prefixed(role, part.state()))
            state[f"first_{exploration_name(role)}"] = np.array(self._first_exploration[role])
        return state

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._updates, self._rounds = int(state["updates"]), int(state["rounds"])
        for role, part in self._parts.items():
            part.restore(under(role, state))
            self._first_exploration[role] = float(state[f"first_{exploration_name(role)}"])

    def _exploration(self, role: str) -> float:
        agent = self._config.agent
        done = min(max(self._rounds - self._first_round[role], 0) / agent.exploration_rounds, 1)
        return (1 - done) * self._first_exploration[role] + done * agent.final_exploration
