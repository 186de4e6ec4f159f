"""Counts an episode's actions and failures, alike in simulation and for real."""

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Action, Array, Arrays, EpisodeKey, Outcome
from rl_core.contracts.specs import ArraySpec
from rl_core.control.moves import Robot
from rl_tasks.arms.episode_state import EpisodeState
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, STOP, refusal

_RETRIEVED_SHARE = 0.4  # of the episodes of the mode `mixed`


def feedback_specs(rig: Rig) -> dict[str, ArraySpec]:
    """Return the specs of the feedback."""
    return {
        "carried": ArraySpec("bool"),  # the last action took something to the bin
        "retrieving": ArraySpec("bool"),  # the goal is the target, and not an empty table
        "joints": ArraySpec("float32", rig.joints_shape),  # radians
    }


def retrieves(config: PushGraspConfig, key: EpisodeKey) -> bool:
    """Return whether an episode is after one target, and not after every block."""
    if config.mode == "mixed":
        return bool(key.rng("mode").uniform() < _RETRIEVED_SHARE)
    return config.mode == "retrieve"


class PushGraspEpisodeState(EpisodeState):
    """An episode ends when its goal is met or lost, or after too many failures or actions."""

    def __init__(self, config: PushGraspConfig, key: EpisodeKey) -> None:
        self._config = config
        self.retrieving = retrieves(config, key)
        self.carried = False  # the last action took something to the bin
        self._failures = 0  # in a row

    def refusal(self, action: Action) -> str | None:
        return refusal(self._config, action)

    def feedback(self, robot: Robot, joints: Array) -> Arrays:
        return {
            "carried": np.array(self.carried),
            "retrieving": np.array(self.retrieving),
            "joints": joints.astype(np.float32),
        }

    def outcome(
        self, feedback: Arrays, *, moved: bool, lifted: int, complete: bool, lost: bool = False
    ) -> Outcome:
        """Judge the last action, once.

        Args:
            feedback: Passed on.
            moved: Whether anything on the table has moved.
            lifted: How many things have reached the bin in this episode.
            complete: Whether the goal is met.
            lost: Whether it no longer can be.
        """
        stage = self.stage
        config = self._config
        worked = self.carried if stage == GRASP else moved
        self._failures = 0 if worked or not stage else self._failures + 1
        over = bool(stage) and (complete or lost or stage == STOP)
        late = self._failures > config.max_failures or self.action_count >= config.max_actions
        truth = {"lifted": np.array(lifted, np.int32), "complete": np.array(complete)}
        return self._outcome(feedback, truth, over=over, late=late)
