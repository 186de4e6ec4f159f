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
from rl_core.control.moves import Move, parked
from rl_core.control.trajectories import UnsafeCommand
from rl_core.control.virtual_robot import VirtualRobot
from rl_core.control.workcell import DryRun
from rl_core.runs.safe_planning import safe_planning
from rl_core.runs.setup import Setup
from rl_core.storage.rig_files import driver_joints, read_rig

_ANYWHERE = (-5.0, 5.0)  # metres: the range of a coordinate


class PlannedRobot(VirtualRobot, DryRun):
    """Plans and checks each move as hardware does, and raises `UnsafeCommand` where that would."""

    def __init__(self, planner: MovePlanner) -> None:
        """Start at `park`, which must itself pass the safety stage."""
        super().__init__(parked(planner.rig))
        self._planner = planner
        self._joints = planner.parked_joints()
        self._passed: dict[bytes, dict[str, Array]] = {}  # rounds share most of their moves
        self.refusals = []
        planner.stage.check(planner.planner.turn(self._joints, self._joints), self._joints)

    def move(self, move: Move) -> None:
        """Check a move, and carry on from its end."""
        self._joints |= self._ends(move)
        self._poses |= move.targets

    def allows(self, move: Move) -> bool:
        try:
            self._ends(move)
        except UnsafeCommand as error:
            self.refusals.append(str(error))
            return False
        return True

    def _ends(self, move: Move) -> dict[str, Array]:
        """Return the joints (J,) at which the arms that move would end."""
        poses = [*self._poses.values(), *(self._poses | dict(move.targets)).values()]
        key = np.array([[*at.position, *at.direction, at.roll] for at in poses]).round(6).tobytes()
        if key not in self._passed:
            trajectory = self._planner.line(self._joints, move)
            paths = trajectory.positions if trajectory else {}
            self._passed[key] = {arm: path[-1] for arm, path in paths.items()}
        return self._passed[key]


def _move_planner(rig: Rig, path: Path | None) -> MovePlanner:
    """Plan for `rig` under the `safety` of the file at `path`, or else in an endless workspace."""
    safety = Safety(workspace=Workspace(x=_ANYWHERE, y=_ANYWHERE, z=_ANYWHERE))
    joint_names = {}
    if path:
        file = read_rig(path)
        safety = file.safety
        joint_names = {arm: driver_joints(file, arm) for arm in file.arms}
    without_drivers = RigFile.model_construct(**dict(rig), safety=safety)
    return MovePlanner(without_drivers, *safe_planning(without_drivers, joint_names))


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
        setup.task.try_moves(PlannedRobot(_move_planner(rig, path)))
    except UnsafeCommand as error:
        fault = str(error).rstrip(".")
        raise InputError(
            f"{path or 'The setting `rig`'}: the arms cannot make the moves of {setup.task_name}, "
            f"so a score would be wrong: {fault}. Check each arm's base, home_joints, park and "
            "reach, and safety.workspace."
        ) from error
