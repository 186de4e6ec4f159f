"""The articulated learner: it fits the position and direction networks to `labels`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from rl_core.contracts.data import Episode, Weights
from rl_core.learning.regression import RegressionTrainer
from rl_tasks.arms.learner import RegressionLearner
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION, build_networks
from rl_tasks.articulated.agent.samples import derive_samples
from rl_tasks.articulated.agent.schedule import EXPERIENCE, UNSURVEYED, Schedule, experience, stages
from rl_tasks.articulated.agent.trainers import DirectionTrainer, PositionTrainer
from rl_tasks.articulated.agent.unet import UNet
from rl_tasks.articulated.agent.unet_trainer import UNetTrainer
from rl_tasks.articulated.config import ArticulatedConfig

_CLASSES = {POSITION: ("fixed", "movable"), DIRECTION: ("backward", "static", "forward")}


class ArticulatedLearner(RegressionLearner[RegressionTrainer]):
    """Trains each network once its stage of the schedule has begun."""

    def __init__(self, config: ArticulatedConfig, variant: str, seed: int, device: str) -> None:
        agent = config.agent
        networks = build_networks(config, seed)
        surveys = isinstance(networks[POSITION], UNet)
        position_trainer = UNetTrainer if surveys else PositionTrainer
        trainers = [
            position_trainer(
                POSITION, networks[POSITION], agent.position_learning, device, agent.muon_rate
            ),
            DirectionTrainer(networks[DIRECTION], config, device, variant),
        ]
        samples = partial(derive_samples, config, surveys=surveys)
        super().__init__(config.policy, trainers, samples, seed)
        self._config = config
        self._progress["episodes"] = 0
        if surveys:
            self._progress[UNSURVEYED] = True

    def add(self, episode: Episode) -> None:
        super().add(episode)
        self._progress["episodes"] += 1
        if UNSURVEYED in self._progress and any("parts" in step.truth for step in episode):
            self._progress[UNSURVEYED] = False

    def _train(self, rng: np.random.Generator) -> dict[str, float]:
        episodes = self._progress["episodes"]
        schedule = Schedule.after(self._config, episodes)
        figures = {"drags_allowed": float(schedule.drags)}
        for role, trainer in self._trainers.items():
            figures[f"{role}/exploration"] = schedule.exploration[role]
            if len(trainer.samples) and episodes >= stages(self._config)[role].start:
                counts = np.bincount(trainer.samples["kind"], minlength=3).tolist()
                names = (f"{role}/{name}" for name in _CLASSES[role])
                figures |= trainer.update(rng) | dict(zip(names, counts, strict=False))
        return figures

    def _schedule(self) -> Mapping[str, float]:
        unsurveyed = {UNSURVEYED: 1.0} if self._progress.get(UNSURVEYED) else {}
        return {EXPERIENCE: self._progress["episodes"] / 1000, **unsurveyed}

    def _skip_ahead(self, roles: Sequence[str], weights: Weights) -> None:
        if POSITION in roles and UNSURVEYED in self._progress:
            self._progress[UNSURVEYED] = UNSURVEYED in weights.tensors
        if len(roles) == len(self._trainers):
            self._progress["episodes"] = experience(weights)
