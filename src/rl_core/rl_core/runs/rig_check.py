"""Refuses a rig whose arms cannot make a task's moves. The simulators' tools go anywhere."""

from pathlib import Path

import numpy as np

from rl_core.capabilities import ChecksReach
from rl_core.config.drivers import Safety, Workspace
from rl_core.config.rig import Rig
from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.control.move_planner import MovePlanner
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.safety import SafetyStage, joint_limits
from rl_core.control.trajectories import Planner, UnsafeCommand
from rl_core.runs.setup import Setup
from rl_core.sim.planning_scene import PlanningScene
from rl_core.storage.rig_files import driver_joints, read_rig

_ANYWHERE = (-5.0, 5.0)  # metres: the range of a coordinate


class PlannedRobot:
    """A `ForceSensingRobot` that plans and checks each move as hardware does, and skips it.

    It raises `UnsafeCommand` for a move that the workcell would refuse. Its tools hold whatever
    they close on, and feel nothing, so a guarded move runs to its end.
    """

    def __init__(self, rig: Rig, file: RigFile | None = None) -> None:
        """Park the arms of `rig`, under the `safety` of `file`, or else in an endless workspace."""
        anywhere = Workspace(x=_ANYWHERE, y=_ANYWHERE, z=_ANYWHERE)
        safety = file.safety if file else Safety(workspace=anywhere)
        shapes = PlanningScene(rig)
        limits = {}
        for arm, kinematics in shapes.kinematics.items():
            names = (
                driver_joints(file, arm) if file and arm in file.arms else kinematics.chain.names
            )
            limits[arm] = joint_limits(kinematics, safety, list(names))
        planner = Planner(shapes.kinematics, limits)
        stage = SafetyStage(rig, safety, limits, shapes)
        cell = RigFile.model_construct(**dict(rig), safety=safety)  # planning needs no drivers
        self._moves = MovePlanner(cell, planner, stage)
        self._poses = parked(rig)
        self._joints = {arm: planner.joints(arm, pose) for arm, pose in self._poses.items()}
        self._switched_on: set[str] = set()
        self._passed: dict[bytes, dict[str, Array]] = {}  # rounds share most of their moves
        stage.check(planner.turn(self._joints, self._joints), self._joints)
        self.refusals: list[str] = []  # why `allows` said no

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool was last sent."""
        return self._poses[arm]

    def move(self, move: Move) -> None:
        """Check a move, and carry on from its end."""
        self._joints |= self._ends(move)
        self._poses |= move.targets

    def allows(self, move: Move) -> bool:
        """Return whether a move could be made from here."""
        try:
            self._ends(move)
        except UnsafeCommand as error:
            self.refusals.append(str(error))
            return False
        return True

    def force(self, arm: str) -> Array:
        """Nothing pulls."""
        return np.zeros(3)

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open grippers; start or stop a blower or suction."""
        self._switched_on = self._switched_on | set(arms) if on else self._switched_on - set(arms)

    def holding(self, arm: str) -> bool:
        """Return whether an arm's tool is on."""
        return arm in self._switched_on

    def wait(self, seconds: float) -> None:
        """Keeping still needs no check."""

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keeping still needs no check."""

    def _ends(self, move: Move) -> dict[str, Array]:
        """Return the joints (J,) at which the arms that move would end."""
        poses = [*self._poses.values(), *(self._poses | dict(move.targets)).values()]
        key = np.array([[*at.position, *at.direction, at.roll] for at in poses]).round(6).tobytes()
        if key not in self._passed:
            trajectory = self._moves.line(self._joints, move)
            paths = trajectory.positions if trajectory else {}
            self._passed[key] = {arm: path[-1] for arm, path in paths.items()}
        return self._passed[key]


def check_rig(setup: Setup, path: Path | None) -> None:
    """Raise `InputError` unless the arms of a run can make the moves of its task's `try_moves`.

    `path` is the run's rig file. Without one, only arms that differ from the task's own are tried.
    """
    rig = setup.rig
    if rig is None or not isinstance(setup.task, ChecksReach):
        return
    own_rig = setup.task.config_type.model_fields["rig"].get_default(call_default_factory=True)
    if path is None and rig.arms == own_rig.arms:
        return
    try:
        setup.task.try_moves(PlannedRobot(rig, read_rig(path) if path else None))
    except UnsafeCommand as error:
        fault = str(error).rstrip(".")
        raise InputError(
            f"{path or 'The setting `rig`'}: the arms cannot make the moves of {setup.task_name}, "
            f"so a score would be wrong: {fault}. Check each arm's base, home_joints, park and "
            "reach, and safety.workspace."
        ) from error
