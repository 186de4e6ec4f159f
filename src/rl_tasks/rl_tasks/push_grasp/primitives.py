"""Push and grasp, defined once for any `Robot`. Points are (3,) metres, world frame."""

from functools import cache

import numpy as np

from rl_core.contracts.data import Action, Array
from rl_core.contracts.specs import ArraySpec
from rl_core.control.moves import Move, Robot, ToolPose, parked
from rl_core.geometry.kinematics import UP, Kinematics, within_reach
from rl_tasks.push_grasp.config import PushGraspConfig

GRASP = "grasp"
PUSH = "push"
STOP = "stop"
_POINT = ArraySpec("float64", (3,))
PARAMETERS = {
    GRASP: {"position": _POINT, "yaw": ArraySpec("float64")},  # the heading of the fingers' line
    PUSH: {"start": _POINT, "end": _POINT},
    STOP: {},  # nothing is left to do
}

_ARRIVED = 0.005  # metres
_LOWEST = 0.004  # metres, that an operator may always ask for
_kinematics = cache(Kinematics)


def refusal(config: PushGraspConfig, action: Action) -> str | None:
    """Return why the rig cannot serve an action, if it cannot."""
    grid = config.perception.grid
    for point in (value for value in action.parameters.values() if value.shape):
        if not within_reach(config.arm, point):
            return f"{point.round(3).tolist()} is out of reach"
        if np.abs(point[:2] - config.centre).max() > grid.cell * (grid.size / 2 + 1):
            return f"{point.round(3).tolist()} is off the map"
        if (
            not (lowest := min(config.lowest_tips, _LOWEST * config.scale) - 1e-9)
            <= point[2]
            <= config.primitives.travel_height
        ):
            return f"a height must be from {lowest:.2g} m to primitives.travel_height"
    return None


def fingers_line(config: PushGraspConfig, yaw: float) -> Array:
    """Return the direction (3,) to the finger at the line's positive end: `yaw`, or back."""
    kinematics = _kinematics(config.arm)
    heading = kinematics.finger_yaw - kinematics.roll_for(yaw)
    return np.array([np.cos(heading), np.sin(heading), 0])


def perform(robot: Robot, config: PushGraspConfig, action: Action) -> bool:
    """Run a primitive from `park` to `park`. Return whether it carried something to the bin."""
    if action.primitive == STOP:
        return False
    hand = _Hand(robot, config)
    carried = False
    if action.primitive == GRASP:
        carried = _grasp(hand, **action.parameters)
    elif action.primitive == PUSH:
        _push(hand, **action.parameters)
    robot.move(Move(parked(config.rig), config.primitives.travel_speed))
    hand.open()
    robot.wait_until_calm(config.primitives.settle_seconds)
    return carried


class _Hand:
    """The rig's one gripper, pointing down."""

    def __init__(self, robot: Robot, config: PushGraspConfig) -> None:
        self.config = config
        self.settings = config.primitives
        self._robot = robot
        self._arm = config.arm_name
        self._roll = 0.0

    def close(self) -> None:
        self._robot.switch_tools((self._arm,), on=True)

    def open(self) -> None:
        self._robot.switch_tools((self._arm,), on=False)

    def holds(self) -> bool:
        return self._robot.holding(self._arm)

    def go(self, point: Array, speed: float, max_tension: float | None = None) -> None:
        target = ToolPose(point, direction=-UP, roll=self._roll)
        self._robot.move(Move({self._arm: target}, speed, max_tension=max_tension))

    def above(self, point: Array) -> None:
        self.go(np.append(point[:2], self.settings.travel_height), self.settings.travel_speed)

    def descend(self, point: Array, yaw: float) -> bool:
        """Go down to a point, and return whether it got there before a force stopped it."""
        settings = self.settings
        self._roll = _kinematics(self.config.arm).roll_for(yaw)
        self.above(point)
        guarded_from = min(
            max(settings.guard_height, point[2] + settings.grasp_depth), settings.travel_height
        )
        self.go(np.append(point[:2], guarded_from), settings.travel_speed)
        self.go(point, settings.descent_speed, max_tension=settings.guard_force)
        return bool(
            self._robot.pose(self._arm).position[2] < point[2] + _ARRIVED * self.config.scale
        )


def _grasp(hand: _Hand, position: Array, yaw: Array) -> bool:
    """Grasp, and carry to the bin. Blocked fingers close too: they may be around something."""
    hand.descend(position, float(yaw))
    hand.close()
    held = hand.holds()
    hand.above(position)
    if not (held and hand.holds()):
        return False
    hand.above(hand.config.centre + hand.settings.bin)
    held = hand.holds()  # it may have slipped on the way
    hand.open()
    return held


def _push(hand: _Hand, start: Array, end: Array) -> None:
    """Push with the closed fingers side by side, as they then need the least room."""
    hand.close()
    x, y, _ = end - start
    yaw = float(np.arctan2(y, x) + np.pi / 2)
    if (fingers := hand.config.fingers).one_sided:  # they have closed beside the tool's tip
        start, end = np.array([start, end]) + fingers.opening / 2 * fingers_line(hand.config, yaw)
    if hand.descend(start, yaw):
        hand.go(end, hand.settings.push_speed)
        hand.above(end)
    else:
        hand.above(start)
