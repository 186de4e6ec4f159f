"""Tries moves on the planner and the safety stage, and makes none of them."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.move_planner import ARRIVED, MovePlanner, apart
from rl_core.control.moves import ForceSensingRobot, Move, ToolPose, parked
from rl_core.control.trajectories import LEAD_POINTS, PERIOD, Cause, UnsafeCommand
from rl_core.control.virtual_robot import VirtualRobot

Moves = Callable[[ForceSensingRobot], object]
Poses = Mapping[str, ToolPose]

_REMEMBERED = 4096  # moves; primitives share most of theirs
_Key = tuple[tuple[str, tuple[float, ...]], ...]


def _key(poses: Poses) -> _Key:
    return tuple(
        (arm, tuple(np.round([*at.position, *at.direction, at.roll], 7).tolist()))
        for arm, at in poses.items()
    )


def _poses(key: _Key) -> dict[str, ToolPose]:
    return {arm: ToolPose(np.array(at[:3]), np.array(at[3:6]), at[6]) for arm, at in key}


class Rehearsal:
    """Tells what a rig's arms can do from where their tools are. It remembers its answers."""

    def __init__(self, planner: MovePlanner) -> None:
        self.planner = planner
        self.park = parked(planner.rig)
        self._answers = lru_cache(_REMEMBERED)(self._answer)

    def poses(self, joints: Array) -> dict[str, ToolPose]:
        """Return the tools' poses for joints of `Rig.joints_shape`. Very near `park` is there."""
        poses = {}
        for arm, park in self.park.items():
            angles = joints[sorted(self.park).index(arm)].astype(float)
            pose = self.planner.planner.pose(arm, angles)
            poses[arm] = park if apart(pose, park) < ARRIVED else pose
        return poses

    def seconds(self, poses: Poses, move: Move) -> float:
        """Return for how long the arms would be moving, or raise `UnsafeCommand`."""
        answer = self._answers(_key(poses), _key(move.targets), move.speed, move.is_guarded)
        if isinstance(answer, tuple):
            raise UnsafeCommand(*answer)
        return answer

    def _answer(
        self, poses: _Key, targets: _Key, speed: float, is_guarded: bool
    ) -> float | tuple[str, Cause]:
        planner = self.planner
        move = Move(_poses(targets), speed, max_force=np.inf if is_guarded else None)
        try:
            starts = {arm: planner.planner.joints(arm, at) for arm, at in _poses(poses).items()}
            trajectory = planner.line(starts, move)
        except UnsafeCommand as error:
            return str(error), error.cause
        return float(trajectory.times[-1] - LEAD_POINTS * PERIOD) if trajectory else 0.0

    def check_park(self) -> None:
        """Raise `UnsafeCommand` unless the parked arms pass the safety stage."""
        joints = self.planner.parked_joints()
        self.planner.stage.check(self.planner.planner.turn(joints, joints), joints)

    def play(self, moves: Moves, poses: Poses | None = None) -> None:
        """Raise `UnsafeCommand` unless `moves` can be made from `poses`, or else from `park`.

        They are played in each way that the scene could answer: grasps hold and guarded moves run
        to their end, guards end them at once, or grasps miss as well.
        """
        for grips, held_back in ((True, False), (True, True), (False, True)):
            robot = PlannedRobot(self, poses or self.park, grips=grips, held_back=held_back)
            try:
                moves(robot)
            except UnsafeCommand as error:
                if error.cause is not Cause.OTHER or not robot.refusals:
                    raise
                # The moves gave up by themselves, having asked what is allowed.
                raise UnsafeCommand(f"{error}. {robot.refusals[0]}", Cause.UNSERVED) from error

    def allows(self, moves: Moves, poses: Poses | None = None) -> bool:
        """Return whether `play` raises nothing."""
        try:
            self.play(moves, poses)
        except UnsafeCommand:
            return False
        return True


class PlannedRobot(VirtualRobot, ForceSensingRobot):
    """Plans and checks each move as hardware does, and raises `UnsafeCommand` where that would."""

    def __init__(
        self, rehearsal: Rehearsal, poses: Poses, *, grips: bool = True, held_back: bool = False
    ) -> None:
        """If it is `held_back`, a tension ends each move that it guards before anything moves."""
        super().__init__(poses, grips=grips)
        self._rehearsal = rehearsal
        self._held_back = held_back
        self.refusals: list[str] = []

    def move(self, move: Move) -> None:
        """Check a move, and carry on from its end."""
        self._rehearsal.seconds(self._poses, move)
        if not (self._held_back and move.max_tension is not None):
            self._poses |= move.targets

    def allows(self, move: Move) -> bool:
        try:
            self._rehearsal.seconds(self._poses, move)
        except UnsafeCommand as error:
            self.refusals.append(str(error))
            return False
        return True
