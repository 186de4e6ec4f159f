"""Articulated objects on a real workcell, judged only by the tool's pose and the camera."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.moves import ForceSensingRobot, parked
from rl_tasks.arms.real_world import RealArmWorld
from rl_tasks.articulated.arm_cup import ArmCup, is_at
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import NOVEL_TRAVEL, ArticulatedEpisodeState
from rl_tasks.articulated.motion import part_travel
from rl_tasks.articulated.obstacles import Obstacles
from rl_tasks.articulated.pictures import Comparison
from rl_tasks.articulated.primitives import ATTACH, DRAG, STOP

SHOW = "show"  # a person's chore: set the object up in its reference state
MOVE = "move"  # another: move a part away from that
REMOVE = "remove"  # another: take the object away


class RealArticulatedWorld(RealArmWorld[ArticulatedConfig]):
    """Has a person set the object up, and keeps the arm clear of what the camera has seen."""

    closing_primitive = STOP
    _state: ArticulatedEpisodeState
    _obstacles: Obstacles | None = None  # they outlast an episode

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        """Park, take the reference picture and, for a goal, have a part moved away from it."""
        workcell = self._workcell
        state = ArticulatedEpisodeState(self._config, key)
        self._state = state
        self._grip = state.grip
        self._seen = state.reference
        self._has_moved = False
        self._from_attachment = np.zeros(3)
        self._park()
        condition = ", in its goal state," if state.has_goal else ""
        workcell.ask(SHOW, f"Fix the object in view{condition} and step back.")
        state.reference = workcell.look(self._feedback())
        self._obstacles = Obstacles(self._config.arm, state.reference)
        if state.has_goal:
            workcell.ask(MOVE, "Move one part away from the goal, and step back.")
        return self._feedback()

    def _park(self) -> None:
        """Park, even if a person or an interrupted episode has left the arm in the object."""
        if not self._withdraws():
            self._workcell.ask(REMOVE, "The arm has no clear way to park. Take the object away.")
            self._obstacles = None
            if not self._withdraws():
                raise RobotLearningError(
                    "The camera shows no clear way to `park`. Clear the table, or guide the arm."
                )
        self._workcell.park()

    def _withdraws(self) -> bool:
        """Return whether the arm has come to where `Workcell.park` has a clear path."""
        robot = self._workcell.robot
        config = self._config
        if is_at(robot.pose(config.arm_name), parked(config.rig)[config.arm_name]):
            return True
        seen = self._workcell.look(self._feedback())
        obstacles = Obstacles(config.arm, seen, self._obstacles)
        self._obstacles = obstacles
        answers = []  # the last is the real robot's

        def withdraw(mover: ForceSensingRobot) -> None:
            answers.append(ArmCup(mover, config, obstacles).withdraw(robot.joints()[0]))

        self._workcell.perform("Next: the arm goes round the object to `park`.", withdraw)
        return answers[-1]

    def perform(self, robot: ForceSensingRobot, action: Action) -> None:
        assert self._obstacles
        self._grip = ArmCup(robot, self._config, self._obstacles).perform(action, self._state.grip)

    def ended(self, action: Action) -> Arrays:
        self._state.grip = self._grip
        return super().ended(action)

    def judge(self, observation: Arrays) -> Outcome:
        """Measure the error in the pictures. A part is at the reference until one has moved."""
        state = self._state
        view = self._config.view
        before = self._seen
        self._seen = observation
        self._obstacles = Obstacles(self._config.arm, observation, self._obstacles)
        if state.stage in ("", ATTACH):
            self._knows_reference = not (state.has_goal or self._has_moved)
            self._from_attachment = np.zeros(3)
        if state.stage == DRAG:
            self._from_attachment += part_travel(view, before["depth"], observation)
        novel = state.is_novel(self._from_attachment / NOVEL_TRAVEL)
        if novel and state.stage == DRAG:
            self._has_moved = True
        error = np.array(state.error_left(Comparison(view, observation).difference), np.float32)
        # Under drivers:=sim the score is the joints' own, and `seen_error` checks the camera by it.
        simulated = self._workcell.simulated_truth() if state.is_over else {}
        truth = {
            "to_reference": (-self._from_attachment * self._knows_reference).astype(np.float32),
            "knows_reference": np.array(self._knows_reference),
            "error": simulated.get("error", error) if state.has_goal else error,
            "seen_error": error,
            "refused": np.array(state.grip.refused),
            "novel": np.array(novel),
            "category": simulated.get("category", np.array(-1, np.int32)),
        }
        return state.outcome({}, truth)
