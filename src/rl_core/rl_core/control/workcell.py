"""What passes between a task and a real robot cell."""

from collections.abc import Callable
from enum import IntEnum
from typing import Protocol

from rl_core.contracts.data import Action, Array, Arrays, EpisodeKey, Outcome
from rl_core.control.moves import ForceSensingRobot


class Review(IntEnum):
    """What an operator made of an action. Transitions hold it as `review` in their next truth."""

    NONE = 0
    APPROVED = 1
    REJECTED = 2
    REPLACED = 3


class RealRobot(ForceSensingRobot, Protocol):
    """A `Robot` behind drivers."""

    def joints(self) -> Array:
        """Return the measured joints, of `Rig.joints_shape`."""


class DryRun(ForceSensingRobot, Protocol):
    """A `Robot` that checks each move and makes none. It raises for one that cannot be made."""

    refusals: list[str]  # why `allows` said no, each time


class Workcell(Protocol):
    """A real cell, as a task uses it."""

    @property
    def robot(self) -> RealRobot:
        """The arms and tools, behind the safety stage."""

    def look(self, feedback: Arrays) -> Arrays:
        """Return the observation of the cell as it is now."""

    def ask(self, chore: str, text: str) -> None:
        """Wait until a person has done what `text` says."""

    def park(self) -> None:
        """Switch every tool off, and bring the arms to `park` from wherever they were left."""

    def perform(self, text: str, moves: Callable[[ForceSensingRobot], None]) -> None:
        """Make moves that are no action. They are first rehearsed, shown and approved as one is."""

    def simulated_truth(self) -> Arrays:
        """Return what the scene of `drivers:=sim` knows now, for metrics. A real cell has none."""

    def recall(self, quantity: str) -> float | None:
        """Return what was once measured of the item on the table."""

    def remember(self, quantity: str, value: float) -> None:
        """Keep a measurement of the item on the table."""


class RealWorld(Protocol):
    """A task's episodes on a `Workcell`. See `RunsOnArms`."""

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        """Prepare an episode, if `unaided` without a person. Return the robot's feedback."""

    def check(self, action: Action) -> None:
        """Raise `RobotLearningError` if the action cannot come next."""

    def perform(self, robot: ForceSensingRobot, action: Action) -> None:
        """Make the action's moves on `robot`, which may be a rehearsal."""

    def instead(self, action: Action) -> Action | None:
        """Return what to do in place of a rejected action, or None if the run must stop."""

    def ended(self, action: Action) -> Arrays:
        """Count an action that was performed. Return the robot's feedback."""

    def judge(self, observation: Arrays) -> Outcome:
        """Derive the truth, and whether the episode is over, from the observation that follows."""
