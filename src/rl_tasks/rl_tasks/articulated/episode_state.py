"""Keeps an episode's reference picture, grip and counts, alike in simulation and for real."""

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.specs import ArraySpec
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.perceiver import picture_specs
from rl_tasks.articulated.primitives import STOP, Grip, refusal

NOVEL_TURN = 0.15  # radians and metres from every earlier state
NOVEL_TRAVEL = 0.035  # radians and metres from every earlier state

LEARNING_TRUTH = {
    # Metres from the held point to where it is in the reference. A real cell may not know them.
    "to_reference": ArraySpec("float32", (3,)),
    "knows_reference": ArraySpec("bool"),
}


def feedback_specs(config: ArticulatedConfig) -> dict[str, ArraySpec]:
    """Return the specs of `EpisodeState.feedback`."""
    return picture_specs(config.view, "reference_") | {
        "has_goal": ArraySpec("bool"),  # the reference is a goal, and not the episode's start
        "attached": ArraySpec("bool"),
        "cup": ArraySpec("float32", (3,)),  # metres, world frame
        "travel": ArraySpec("float32", (3,)),  # of the cup, in the last drag
        "joints": ArraySpec("float32", config.rig.joints_shape),  # the arm's, in radians
    }


class EpisodeState:
    """An episode ends when the policy stops it, or after more actions than it may use."""

    def __init__(self, config: ArticulatedConfig, has_goal: bool = False) -> None:
        self._config = config
        self.has_goal = has_goal
        self.grip = Grip()
        specs = picture_specs(config.view).items()
        self.reference: Arrays = {name: np.zeros(spec.shape, spec.dtype) for name, spec in specs}
        self.last: Action | None = None
        self._actions = 0
        self._visited: list[Array] = []
        self._greatest_error = 0.0

    def check(self, action: Action) -> None:
        """Raise `RobotLearningError` for an action that cannot come next."""
        if reason := refusal(self._config, action, self.grip):
            raise RobotLearningError(f"Refused to {action.primitive}: {reason}.")

    def count(self, action: Action, grip: Grip) -> None:
        """Note an action that was performed."""
        self.last = action
        self.grip = grip
        self._actions = self._actions + 1

    def feedback(self, cup: Array, joints: Array) -> Arrays:
        """Return what the robot measures about itself, and the reference."""
        return {
            "reference_image": self.reference["image"],
            "reference_depth": self.reference["depth"],
            "has_goal": np.array(self.has_goal),
            "attached": np.array(self.grip.attached),
            "cup": cup.astype(np.float32),
            "travel": self.grip.travel.astype(np.float32),
            "joints": joints.astype(np.float32),
        }

    @property
    def is_over(self) -> bool:
        """Whether the last action was the episode's last."""
        most = self._config.max_drags + 2 * self._config.max_attachments + 1
        return self._actions >= most or bool(self.last and self.last.primitive == STOP)

    def error_left(self, error: float) -> float:
        """Return an error from the reference over the first one or, with no goal, the greatest."""
        if not (self.has_goal and self._greatest_error):
            self._greatest_error = max(self._greatest_error, error)
        return error / self._greatest_error if self._greatest_error else float(not self.has_goal)

    def is_novel(self, state: Array) -> bool:
        """Note a state, in units of novelty, and return whether it is a unit from all before."""
        novel = all(np.linalg.norm(state - before) > 1 for before in self._visited)
        self._visited += [state] * novel
        return novel

    def outcome(self, feedback: Arrays, truth: Arrays) -> Outcome:
        """Return the outcome of the last action."""
        stage = self.last.primitive if self.last else ""
        stopped = stage == STOP
        return Outcome(feedback, truth, self.last, stage, stopped, self.is_over and not stopped)
