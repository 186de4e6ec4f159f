"""The bookkeeping of an episode, which a task's simulated and real worlds share."""

from abc import ABC, abstractmethod

from rl_core.contracts.data import Action, Array, Arrays, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.moves import Robot


class RefusedAction(RobotLearningError):
    """An action cannot come next. Nothing has moved."""


class EpisodeState(ABC):
    """Counts one episode's actions. A task adds what may come next, and when it is over."""

    last: Action | None = None
    action_count = 0

    @abstractmethod
    def refusal(self, action: Action) -> str | None:
        """Return why an action cannot come next, if it cannot."""

    @abstractmethod
    def feedback(self, robot: Robot, joints: Array) -> Arrays:
        """Return what the robot measures about itself. `joints` has `Rig.joints_shape`."""

    @property
    def stage(self) -> str:
        """The last action's primitive, or "" after a reset."""
        return self.last.primitive if self.last else ""

    def check(self, action: Action) -> None:
        """Raise `RefusedAction` for an action that cannot come next."""
        if reason := self.refusal(action):
            raise RefusedAction(f"Refused to {action.primitive}: {reason}.")

    def count(self, action: Action) -> None:
        """Note an action that was performed."""
        self.last = action
        self.action_count += 1

    def _outcome(self, feedback: Arrays, truth: Arrays, *, over: bool, late: bool) -> Outcome:
        """An episode that is `over` is terminated. One that is only `late` is truncated."""
        return Outcome(feedback, truth, self.last, self.stage, over, truncated=late and not over)
