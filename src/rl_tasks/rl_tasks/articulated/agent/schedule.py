"""How exploration falls, and episodes grow, as episodes are learned from."""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Weights
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION
from rl_tasks.articulated.config import ArticulatedConfig, ExplorationConfig

EXPERIENCE = "thousands_of_episodes"  # among the weights, in units that float16 can hold
# Likewise: 1 while the U-Net has had only a robot's labels, which say nothing of how parts move.
UNSURVEYED = "unsurveyed"


def stages(config: ArticulatedConfig) -> dict[str, ExplorationConfig]:
    """Return each network's stage."""
    return {POSITION: config.agent.position_stage, DIRECTION: config.agent.direction_stage}


@dataclass(frozen=True)
class Schedule:
    """The exploration rates and the length of episodes at one point of training."""

    exploration: dict[str, float]  # by role, the share of choices that are random
    drags: int

    @classmethod
    def after(cls, config: ArticulatedConfig, episodes: int) -> "Schedule":
        """Return the schedule after so many episodes."""
        agent = config.agent
        exploration = {}
        for role, stage in stages(config).items():
            span = stage.start, stage.start + stage.length
            exploration[role] = float(np.interp(episodes, span, (1, stage.final_exploration)))
        drags = agent.first_drags + 2 * (episodes // agent.growth_episodes)
        return cls(exploration, min(drags, config.max_drags))


def experience(weights: Weights) -> int:
    """Return how many episodes weights have learned from."""
    return round(1000 * float(weights.tensors.get(EXPERIENCE, 0)))
