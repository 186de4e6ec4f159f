"""Pushing and grasping on a real cell, where the fingers and the camera are the only judges."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.control.moves import Robot
from rl_core.control.workcell import Workcell
from rl_tasks.push_grasp.changes import has_changed, has_lost
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import EpisodeState
from rl_tasks.push_grasp.primitives import STOP, perform
from rl_tasks.push_grasp.sim.scenes import retrieves
from rl_tasks.push_grasp.targets import follow_target

ARRANGE = "arrange"  # a person's chore


class RealPushGraspWorld:
    """A `RealWorld`."""

    def __init__(self, config: PushGraspConfig, station: Workcell) -> None:
        self._config = config
        self._station = station
        self._state = EpisodeState(config)

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        """Park, and have the things laid out: the robot cannot take them back out of the bin."""
        self._state = EpisodeState(self._config, retrieves(self._config, key))
        self._carried = False
        self._lifted = 0
        self._seen: Arrays = {}
        self._tracked: Arrays = {}
        self._counted: Arrays = {}  # the last map against which a loss can be told
        self._strayed = False
        self._at_target = False
        self._station.park()
        target = ", with the target in view," if self._state.retrieving else ""
        self._station.ask(ARRANGE, f"Lay the things out mid-table{target} and step back.")
        return self._state.feedback(self._station.robot.joints())

    def check(self, action: Action) -> None:
        """Raise `RobotLearningError` if the rig cannot serve the action."""
        self._state.check(action)

    def perform(self, robot: Robot, action: Action) -> None:
        """Make the action's moves. The last call before `ended` is the one on the real robot."""
        self._carried = perform(robot, self._config, action)

    def instead(self, action: Action) -> Action | None:
        """End the episode."""
        return None if action.primitive == STOP else Action(STOP)

    def ended(self, action: Action) -> Arrays:
        """Count an action, and return the robot's feedback."""
        self._state.count(action, self._carried)
        self._lifted += self._carried
        self._at_target = self._carried and self._reaches_target(action)
        return self._state.feedback(self._station.robot.joints())

    def judge(self, observation: Arrays) -> Outcome:
        """The goal is that the target, or everything, has left the map in the fingers.

        Under `drivers:=sim`, the simulator has the last word on what reached the bin.
        """
        before = self._seen or observation
        self._seen = observation
        state = self._state
        self._tracked = follow_target(self._config, observation, self._tracked)
        if state.retrieving:
            over = state.carried and not self._tracked["target"].any()
            met = self._at_target
        else:
            self._note_strays(observation)
            met = state.carried and not self._strayed
            over = bool(before["mask"].any()) and not observation["mask"].any()
        return state.outcome(
            {},
            moved=has_changed(self._config, before["height"], observation["height"]),
            lifted=self._lifted,
            complete=bool(over and self._station.simulated_truth().get("complete", met)),
            lost=over,
        )

    def _reaches_target(self, grasp: Action) -> bool:
        """Else a target that is gone was knocked away, or was not there."""
        cells = self._config.perception.grid.cell_centres()[self._tracked["target"]]
        distances = np.linalg.norm(cells - grasp.parameters["position"][:2], axis=1)
        return bool((distances < self._config.fingers.opening / 2).any())

    def _note_strays(self, observation: Arrays) -> None:
        """What lies across the map's edge has shrunk on it, but can still be lifted."""
        mask = observation["mask"]
        if self._counted and not self._state.carried:
            if mask.sum() > mask[1:-1, 1:-1].sum():
                return
            self._strayed |= has_lost(self._config, self._counted, observation)
        self._counted = observation
