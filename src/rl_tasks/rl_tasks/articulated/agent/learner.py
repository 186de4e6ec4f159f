"""Teaches the position and direction networks."""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Arrays, Episode, Weights
from rl_core.learning.regressions import RegressionTrainers
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION, build_networks
from rl_tasks.articulated.agent.samples import derive_samples
from rl_tasks.articulated.agent.schedule import EXPERIENCE, Schedule, experience, stages
from rl_tasks.articulated.agent.trainers import DirectionTrainer, PositionTrainer
from rl_tasks.articulated.agent.variants import Variant
from rl_tasks.articulated.config import ArticulatedConfig

_CLASSES = {POSITION: ("fixed", "movable"), DIRECTION: ("backward", "static", "forward")}


class ArticulatedLearner:
    """A `Learner`."""

    def __init__(self, config: ArticulatedConfig, variant: Variant, seed: int, device: str) -> None:
        self._config = config
        self._seed = seed
        agent = config.agent
        networks = build_networks(config, seed)
        self._parts = RegressionTrainers(
            {
                POSITION: PositionTrainer(networks[POSITION], agent.position_learning, device),
                DIRECTION: DirectionTrainer(
                    networks[DIRECTION], agent.direction_learning, variant, device
                ),
            }
        )
        self._updates = self._episodes = 0

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode."""
        self._episodes += 1
        self._parts.add(derive_samples(self._config, episode))

    def hold_out(self, episode: Episode) -> None:
        """Derive samples that only `held_out_losses` sees."""
        self._parts.add(derive_samples(self._config, episode), held_out=True)

    def held_out_losses(self) -> Mapping[str, float]:
        """Return the loss of each network that has held-out samples."""
        return self._parts.held_out_losses()

    def update(self) -> Mapping[str, float]:
        """Let each network whose stage has begun learn in proportion to its samples."""
        self._updates += 1
        rng = np.random.default_rng([self._seed, self._updates])
        schedule = Schedule.after(self._config, self._episodes)
        figures = {"drags_allowed": float(schedule.drags)}
        for role, part in self._parts.items():
            figures[f"{role}/exploration"] = schedule.exploration[role]
            if len(part.samples) and self._episodes >= stages(self._config)[role].start:
                counts = np.bincount(part.samples["kind"], minlength=3).tolist()
                names = (f"{role}/{name}" for name in _CLASSES[role])
                figures |= part.update(rng) | dict(zip(names, counts, strict=False))
        return figures

    def weights(self) -> Weights:
        """Return each network, and how far the schedule has come."""
        tensors = {EXPERIENCE: np.array(self._episodes / 1000, np.float32)}
        return Weights(self._updates, tensors | self._parts.weights())

    def warm_start(self, weights: Weights) -> None:
        """Start from those networks that `weights` hold and, with both, from their schedule."""
        given = self._parts.warm_start(weights, self._config.policy)
        if len(given) == len(self._parts):
            self._episodes = experience(weights)

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""
        state = {"updates": np.array(self._updates), "episodes": np.array(self._episodes)}
        return state | self._parts.state()

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._updates = int(state["updates"])
        self._episodes = int(state["episodes"])
        self._parts.restore(state)
