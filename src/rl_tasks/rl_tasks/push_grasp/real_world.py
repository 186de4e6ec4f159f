"""Pushing and grasping on a real workcell, judged only by the fingers and the camera."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.control.moves import Robot
from rl_tasks.arms.real_world import RealArmWorld
from rl_tasks.push_grasp.changes import has_changed, has_lost
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import PushGraspEpisodeState
from rl_tasks.push_grasp.primitives import STOP, perform
from rl_tasks.push_grasp.scaling import enlarged, full_size
from rl_tasks.push_grasp.targets import follow_target

ARRANGE = "arrange"  # a person's chore


class RealPushGraspWorld(RealArmWorld[PushGraspConfig]):
    """Has a person lay things out, and follows on the map what becomes of them."""

    closing_primitive = STOP
    _state: PushGraspEpisodeState

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        """Park, and have the things laid out: the robot cannot take them back out of the bin."""
        self._state = PushGraspEpisodeState(self._config, key)
        self._lifted = 0
        self._seen: Arrays = {}
        self._tracked: Arrays = {}
        self._counted: Arrays = {}  # the last map against which a loss can be told
        self._strayed = False
        self._at_target = False
        self._workcell.park()
        target = ", with the target in view," if self._state.retrieving else ""
        self._workcell.ask(ARRANGE, f"Lay the things out mid-table{target} and step back.")
        return self._feedback()

    def perform(self, robot: Robot, action: Action) -> None:
        self._state.carried = perform(robot, self._config, action)

    def ended(self, action: Action) -> Arrays:
        if self._state.carried:
            self._lifted += 1
        self._at_target = self._state.carried and self._reaches_target(action)
        return super().ended(action)

    def judge(self, observation: Arrays) -> Outcome:
        """Decide whether the target, or everything, has left the map in the fingers.

        Under `drivers:=sim`, the simulator has the last word on what reached the bin.
        """
        config = full_size(self._config)
        observation = enlarged(observation, self._config.scale)
        before = self._seen or observation
        self._seen = observation
        state = self._state
        self._tracked = follow_target(config, observation, self._tracked)
        if state.retrieving:
            over = state.carried and not self._tracked["target"].any()
            met = self._at_target
        else:
            self._note_strays(observation)
            met = state.carried and not self._strayed
            over = bool(before["mask"].any()) and not observation["mask"].any()
        return state.outcome(
            {},
            moved=has_changed(config, before["height"], observation["height"]),
            lifted=self._lifted,
            complete=bool(over and self._workcell.simulated_truth().get("complete", met)),
            lost=over,
        )

    def _reaches_target(self, grasp: Action) -> bool:
        """Return whether a grasp was at the target. If not, one that is gone was knocked away."""
        cells = self._config.perception.grid.cell_centres()[self._tracked["target"]]
        distances = np.linalg.norm(cells - grasp.parameters["position"][:2], axis=1)
        return bool((distances < self._config.fingers.opening / 2).any())

    def _note_strays(self, observation: Arrays) -> None:
        """Note whether something was pushed off the map. One across its edge is not lost yet."""
        mask = observation["mask"]
        if self._counted and not self._state.carried:
            if mask.sum() > mask[1:-1, 1:-1].sum():
                return
            self._strayed |= has_lost(full_size(self._config), self._counted, observation)
        self._counted = observation
