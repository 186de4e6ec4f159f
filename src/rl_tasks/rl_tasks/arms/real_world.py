"""What the tasks do alike on a real workcell."""

from typing import Generic, TypeVar

from rl_core.contracts.data import Action, Arrays
from rl_core.control.workcell import RealWorld, Workcell
from rl_tasks.arms.episode_state import EpisodeState

ConfigT = TypeVar("ConfigT")


class RealArmWorld(RealWorld, Generic[ConfigT]):
    """Keeps an `EpisodeState` on a workcell. A task adds `reset`, `perform` and `judge`."""

    closing_primitive: str  # ends a round or an episode, and so can replace any other
    _state: EpisodeState  # `reset` makes a new one

    def __init__(self, config: ConfigT, workcell: Workcell) -> None:
        self._config = config
        self._workcell = workcell

    def check(self, action: Action) -> None:
        self._state.check(action)

    def instead(self, action: Action) -> Action | None:
        """Return the closing primitive, unless that is what was rejected."""
        closing = self.closing_primitive
        return None if action.primitive == closing else Action(closing)

    def ended(self, action: Action) -> Arrays:
        self._state.count(action)
        return self._feedback()

    def _feedback(self) -> Arrays:
        robot = self._workcell.robot
        return self._state.feedback(robot, robot.joints())
