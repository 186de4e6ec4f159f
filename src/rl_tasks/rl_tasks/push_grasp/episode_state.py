"""Counts an episode's actions and failures, alike in simulation and for real."""

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Action, Array, Arrays, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.specs import ArraySpec
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, STOP, refusal


def feedback_specs(rig: Rig) -> dict[str, ArraySpec]:
    """Return the specs of `EpisodeState.feedback`."""
    return {
        "carried": ArraySpec("bool"),  # the last action took something to the bin
        "retrieving": ArraySpec("bool"),  # the goal is the target, and not an empty table
        "joints": ArraySpec("float32", rig.joints_shape),  # radians
    }


class EpisodeState:
    """An episode ends when its goal is met or lost, or after too many failures or actions."""

    def __init__(self, config: PushGraspConfig, retrieving: bool = False) -> None:
        self._config = config
        self.retrieving = retrieving
        self.carried = False
        self._actions = self._failures = 0
        self._last: Action | None = None

    def check(self, action: Action) -> None:
        """Raise `RobotLearningError` for an action that the rig could not serve."""
        if reason := refusal(self._config, action):
            raise RobotLearningError(f"Refused to {action.primitive}: {reason}.")

    def count(self, action: Action, carried: bool) -> None:
        """Note an action that was performed."""
        self._last = action
        self.carried = carried
        self._actions = self._actions + 1

    def feedback(self, joints: Array) -> Arrays:
        """Return what the robot measures about itself, and the goal."""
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
        stage = self._last.primitive if self._last else ""
        config = self._config
        worked = self.carried if stage == GRASP else moved
        self._failures = 0 if worked or not stage else self._failures + 1
        over = bool(stage) and (complete or lost or stage == STOP)
        late = self._failures > config.max_failures or self._actions >= config.max_actions
        truth = {"lifted": np.array(lifted, np.int32), "complete": np.array(complete)}
        return Outcome(feedback, truth, self._last, stage, over, late and not over)
