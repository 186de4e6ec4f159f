"""Articulated objects on a real cell, where the tool's pose and the camera are the only judges."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, EpisodeKey, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.control.moves import ForceSensingRobot, parked
from rl_core.control.workcell import Workcell
from rl_tasks.articulated.arm_cup import ArmCup, is_at
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import NOVEL_TRAVEL, EpisodeState
from rl_tasks.articulated.motion import part_travel
from rl_tasks.articulated.obstacles import Obstacles
from rl_tasks.articulated.pictures import Comparison
from rl_tasks.articulated.primitives import ATTACH, DRAG, STOP, Grip
from rl_tasks.articulated.sim.scenes import has_goal

SHOW = "show"  # a person's chores
MOVE = "move"  # a person's chores
REMOVE = "remove"  # a person's chores


class RealArticulatedWorld:
    """A `RealWorld`."""

    def __init__(self, config: ArticulatedConfig, station: Workcell) -> None:
        self._config = config
        self._station = station
        self._state = EpisodeState(config)
        self._obstacles: Obstacles | None = None

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        """Park, take the reference picture and, for a goal, have a part moved away from it."""
        station = self._station
        goal = has_goal(self._config, key)
        state = self._state = EpisodeState(self._config, goal)
        self._grip = Grip()
        self._seen = state.reference
        self._has_moved = False
        self._from_attachment = np.zeros(3)
        self._park()
        station.ask(SHOW, f"Fix the object in view{', in its goal state,' * goal} and step back.")
        state.reference = station.look(self._feedback())
        self._obstacles = Obstacles(self._config.arm, state.reference)
        if goal:
            station.ask(MOVE, "Move one part away from the goal, and step back.")
        return self._feedback()

    def _park(self) -> None:
        """An episode that was cut short, or a person, may have left the arm in the object."""
        if not self._withdraws():
            self._station.ask(REMOVE, "The arm has no clear way to park. Take the object away.")
            self._obstacles = None
            if not self._withdraws():
                raise RobotLearningError(
                    "The camera shows no clear way to `park`. Clear the table, or guide the arm."
                )
        self._station.park()

    def _withdraws(self) -> bool:
        """Return whether the arm has come to where `Workcell.park` has a clear way."""
        robot = self._station.robot
        config = self._config
        if is_at(robot.pose(config.arm_name), parked(config.rig)[config.arm_name]):
            return True
        seen = self._station.look(self._feedback())
        obstacles = self._obstacles = Obstacles(config.arm, seen, self._obstacles)
        answers = []  # the last is the real robot's

        def withdraw(mover: ForceSensingRobot) -> None:
            answers.append(ArmCup(mover, config, obstacles).withdraw(robot.joints()[0]))

        self._station.perform("Next: the arm goes round the object to `park`.", withdraw)
        return answers[-1]

    def _feedback(self) -> Arrays:
        robot = self._station.robot
        return self._state.feedback(robot.pose(self._config.arm_name).position, robot.joints())

    def check(self, action: Action) -> None:
        """Raise `RobotLearningError` if the action cannot come next."""
        self._state.check(action)

    def perform(self, robot: ForceSensingRobot, action: Action) -> None:
        """Make the action's moves. The last call before `ended` is the one on the real robot."""
        assert self._obstacles
        self._grip = ArmCup(robot, self._config, self._obstacles).perform(action, self._state.grip)

    def instead(self, action: Action) -> Action | None:
        """End the episode."""
        return None if action.primitive == STOP else Action(STOP)

    def ended(self, action: Action) -> Arrays:
        """Count an action, and return the robot's feedback."""
        self._state.count(action, self._grip)
        return self._feedback()

    def judge(self, observation: Arrays) -> Outcome:
        """The error is the pictures' difference. A part is at the reference until one has moved."""
        state = self._state
        view = self._config.view
        before = self._seen
        self._seen = observation
        self._obstacles = Obstacles(self._config.arm, observation, self._obstacles)
        primitive = state.last.primitive if state.last else ""
        if primitive in ("", ATTACH):
            self._knows = not (state.has_goal or self._has_moved)
            self._from_attachment = np.zeros(3)
        if primitive == DRAG:
            self._from_attachment += part_travel(view, before["depth"], observation)
        novel = state.is_novel(self._from_attachment / NOVEL_TRAVEL)
        self._has_moved |= novel and primitive == DRAG
        error = np.array(state.error_left(Comparison(view, observation).difference), np.float32)
        # Under drivers:=sim the score is the joints' own, and `seen_error` checks the camera by it.
        simulated = self._station.simulated_truth() if state.is_over else {}
        truth = {
            "to_reference": (-self._from_attachment * self._knows).astype(np.float32),
            "knows_reference": np.array(self._knows),
            "error": simulated.get("error", error) if state.has_goal else error,
            "seen_error": error,
            "refused": np.array(state.grip.refused),
            "novel": np.array(novel),
            "category": simulated.get("category", np.array(-1, np.int32)),
        }
        return state.outcome({}, truth)
