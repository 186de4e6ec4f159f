"""The lamps task on a real arm, which presses each button with its closed gripper."""

import numpy as np

from rl_core.api import (
    Action,
    Arrays,
    EmptyArmScene,
    EpisodeKey,
    HasFakeArmScene,
    Move,
    Outcome,
    RealWorld,
    Rig,
    Robot,
    RobotLearningError,
    RunsOnArms,
    SceneFiles,
    Workcell,
)
from rl_lamps.task import PRESSES, LampsConfig, LampsTask

ARM = "left"  # as the rig file names it
BUTTONS = np.array([[-0.2, 0.0, 0.1], [-0.1, 0.0, 0.1], [0.0, 0.0, 0.1]])  # metres, world frame
ABOVE = np.array([0.0, 0.0, 0.05])
SPEED = 0.3  # m/s


class ArmLampsConfig(LampsConfig):
    """The rig file's arms and cameras arrive as `rig`."""

    rig: Rig | None = None


class RealLampsWorld(RealWorld):
    """The episodes on a workcell. Its truth is only what the camera can tell."""

    def __init__(self, workcell: Workcell) -> None:
        self._workcell = workcell

    def reset(self, key: EpisodeKey, *, unaided: bool) -> Arrays:
        self._presses = 0
        self._executed: Action | None = None
        self._brightest = 0  # the lamp that was, when the action was chosen
        self._workcell.park()
        self._workcell.ask("light", "Switch the lamps on, and step back.")
        return self._feedback()

    def check(self, action: Action) -> None:
        if not 0 <= action.parameters["button"] < len(BUTTONS):
            raise RobotLearningError(f"There are only {len(BUTTONS)} buttons.")

    def perform(self, robot: Robot, action: Action) -> None:
        """It is also called to preview the moves, so it counts nothing."""
        button = BUTTONS[action.parameters["button"]]
        start = robot.pose(ARM)
        robot.switch_tools((ARM,), on=True)
        for place in (button + ABOVE, button, button + ABOVE, start.position):
            robot.move(Move({ARM: start.at(place)}, SPEED))
        robot.switch_tools((ARM,), on=False)

    def instead(self, action: Action) -> Action | None:
        """If the operator rejects a press, the run stops."""
        return None

    def ended(self, action: Action) -> Arrays:
        self._presses += 1
        self._executed = action
        return self._feedback()

    def judge(self, observation: Arrays) -> Outcome:
        executed = self._executed
        hit = executed is not None and executed.parameters["button"] == self._brightest
        self._brightest = int(observation["light"].argmax())
        return Outcome({}, {"hit": np.array(hit)}, executed, truncated=self._presses == PRESSES)

    def _feedback(self) -> Arrays:
        """On arms, feedback always has the `joints`, by which a wrist camera is placed."""
        return {"joints": self._workcell.robot.joints()}


class ArmLampsTask(LampsTask, RunsOnArms, HasFakeArmScene):
    """The lamps task with the graph `arm_lamps_real`."""

    config_type = ArmLampsConfig

    def make_real_world(self, workcell: Workcell) -> RealLampsWorld:
        return RealLampsWorld(workcell)

    def make_stand_in(self, files: SceneFiles) -> EmptyArmScene:
        """Under `drivers:=sim` the arm moves over a bare table, enough to try its moves."""
        return EmptyArmScene()
