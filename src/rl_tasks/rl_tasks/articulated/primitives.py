"""Attach, drag and release, defined once for any robot. Vectors are (3,), world frame."""

from dataclasses import dataclass, field, replace

import numpy as np

from rl_core.contracts.data import Action, Array
from rl_core.contracts.specs import ArraySpec
from rl_core.control.moves import ForceSensingRobot, Move, ToolPose, parked
from rl_tasks.articulated.aiming import aims
from rl_tasks.articulated.config import ArticulatedConfig

ATTACH = "attach"
DRAG = "drag"
RELEASE = "release"
STOP = "stop"
_VECTOR = ArraySpec("float64", (3,))
PARAMETERS = {
    ATTACH: {"position": _VECTOR, "normal": _VECTOR},  # the normal points out of the surface
    DRAG: {"stroke": _VECTOR, "normal": _VECTOR},  # the stroke is in metres
    RELEASE: {},
    STOP: {},  # releases too
}

_TRIED_AIMS = 4
_DETOUR_AIMS = 6
_SHORTENINGS = (1, 0.6, 0.35)
_SQUARE_ENOUGH = 0.15  # the cosine by which a new aim must beat the present one
_SETTLE_SECONDS = 0.05
_LEEWAY = 1.2
_SLACKENINGS = 3  # one is enough if `cup.stiffness` is right
_SLACK_ENOUGH = 0.3  # of `cup.max_force`


@dataclass(frozen=True)
class Grip:
    """What the robot knows of its cup after a primitive. A switch cannot feel the seal."""

    attached: bool = False
    travel: Array = field(default_factory=lambda: np.zeros(3))  # metres, in the last drag
    refused: bool = False  # the last drag had no safe path, so it tells nothing of the part


class Cup:
    """Runs primitives as if nothing were in the way, as in the simulator. See also `ArmCup`."""

    def __init__(self, robot: ForceSensingRobot, config: ArticulatedConfig) -> None:
        self._robot = robot
        self._config = config
        self._arm = config.arm_name
        self._settings = config.cup
        self._park = parked(config.rig)[self._arm]

    def perform(self, action: Action, grip: Grip) -> Grip:
        """Run a primitive."""
        if action.primitive == ATTACH:
            return Grip(attached=self.attach(**action.parameters))
        if action.primitive == DRAG:
            return self.drag(**action.parameters)
        if grip.attached:
            self.release()
        self.go_park()
        return Grip()

    @property
    def _pose(self) -> ToolPose:
        return self._robot.pose(self._arm)

    def _free(self, pose: ToolPose) -> Move:
        return Move({self._arm: pose}, self._settings.travel_speed)

    def _guarded(self, pose: ToolPose) -> Move:
        settings = self._settings
        return Move({self._arm: pose}, settings.drag_speed, max_force=settings.max_force)

    def _brisk(self, pose: ToolPose) -> Move:
        """Guarded, but as fast as the robot lets such a move be."""
        return replace(self._free(pose), max_force=self._settings.max_force)

    def _try(self, move: Move) -> bool:
        if allowed := self._robot.allows(move):
            self._robot.move(move)
        return allowed

    def _try_attached(self, move: Move, *, pulls: bool) -> bool:
        """Try a move that `pulls` the held part along, or else leaves the object as it is."""
        return self._try(move)

    def attach(self, position: Array, normal: Array) -> bool:
        """Approach along the normal, and return whether suction has started."""
        standoff = position + self._settings.standoff * normal
        for aim in aims(self._config.arm, normal, position, standoff)[:_TRIED_AIMS]:
            moves = self._free(ToolPose(standoff, aim)), self._guarded(ToolPose(position, aim))
            if all(map(self._try, moves)):
                self._robot.switch_tools((self._arm,), on=True)
                return True
        self.go_park()
        return False

    def drag(self, stroke: Array, normal: Array) -> Grip:
        """Pull, and then go to where the spring is slack: that is where the part has come."""
        robot = self._robot
        start = self._pose.position
        found = aims(self._config.arm, normal, start, start + stroke)
        present = self._pose.direction
        is_served = (found @ present).max() > np.cos(0.15)
        is_square = (present - found[0]) @ normal < _SQUARE_ENOUGH
        if not (is_served and is_square):
            for aim in found[:_TRIED_AIMS]:
                if self._try_attached(self._brisk(ToolPose(start, aim)), pulls=False):
                    break
        slack = robot.force(self._arm)
        here = self._pose
        # If the arm would fold into itself, it turns the tool on the way; or else it goes less far.
        others = found[np.argsort(-found @ here.direction)[:_DETOUR_AIMS]]
        ends = (
            replace(here.at(start + share * stroke), direction=aim)
            for share in _SHORTENINGS
            for aim in (here.direction, *others)
        )
        if pulled := any(self._try_attached(self._guarded(end), pulls=True) for end in ends):
            robot.wait(_SETTLE_SECONDS)
            self._slacken(slack)
        return Grip(attached=True, travel=self._pose.position - start, refused=not pulled)

    def _slacken(self, slack: Array) -> None:
        """Relax the spring. A guard counts from the force at its start, so a rest would add up."""
        settings = self._settings
        for attempt in range(_SLACKENINGS):
            felt = self._robot.force(self._arm) - slack
            newtons = float(np.linalg.norm(felt))
            if attempt and newtons < _SLACK_ENOUGH * settings.max_force:
                return
            back = self._guarded(self._pose.at(self._pose.position + felt / settings.stiffness))
            # After a stop at the limit, the same guard would end this move too soon.
            self._try(replace(back, max_force=max(settings.max_force, _LEEWAY * newtons)))

    def release(self) -> None:
        """Let go, and back away."""
        self._robot.switch_tools((self._arm,), on=False)
        pose = self._pose
        self._try(self._brisk(pose.at(pose.position - self._settings.standoff * pose.direction)))

    def go_park(self) -> bool:
        """Go straight if that is safe, or else turn or rise first. Return whether it parked."""
        park = self._park
        pose = self._pose
        raised = np.append(pose.position[:2], park.position[2])
        for detour in (park.at(pose.position), pose.at(raised), park.at(raised)):
            if self._try(self._free(park)):
                return True
            self._try(self._free(detour))
        self._robot.move(self._free(park))
        return True
