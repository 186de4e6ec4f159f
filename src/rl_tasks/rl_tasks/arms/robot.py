"""What the simulated robots do alike: they pace moves, and end them on their guards."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.move_planner import apart
from rl_core.control.moves import ForceSensingRobot, Move, ToolPose, parked, progress
from rl_core.control.tracking import against
from rl_core.sim.fake_drivers.arm_scene import PERIOD

_STILL = 1e-9  # metres or radians; a tool that moves less has no say in a guard


class SimulatedRobot(ForceSensingRobot):
    """Tools that follow their moves exactly, with no arm behind them. A task adds the physics."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.tools = parked(rig)
        self.on_step: Callable[[], None] | None = None  # `follow` calls it after each step

    @abstractmethod
    def follow(self, paths: Mapping[str, ToolPose]) -> None:
        """Take a step of `PERIOD` for each of the poses (T, 3), and keep the last in `tools`."""

    @property
    def tool(self) -> ToolPose:
        """The pose of a one-armed rig's tool."""
        (pose,) = self.tools.values()
        return pose

    def activity(self) -> Mapping[str, float]:
        """Return, for drawing, how far each gripper is closed and which blower is on, 0 to 1."""
        return {}

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool was last sent."""
        return self.tools[arm]

    def allows(self, move: Move) -> bool:
        """Return True: there is no arm that could fall short."""
        return True

    def move(self, move: Move) -> None:
        starts = dict(self.tools)
        paced = replace(move, speed=min(move.speed, self._rig.max_speed))
        fractions = progress(starts, paced, self._rig.max_acceleration, PERIOD)[:, None]
        if len(fractions) == 0:
            return
        backward = {
            arm: against(goal.position - starts[arm].position)
            for arm, goal in move.targets.items()
            if apart(goal, starts[arm]) >= _STILL
        }
        # A guard is checked after every step. Without one, all steps go at once, which is faster.
        for part in fractions[:, None] if move.is_guarded else [fractions]:
            self.follow({arm: starts[arm].toward(goal, part) for arm, goal in move.targets.items()})
            if move.is_guarded and self._guard_trips(move, backward):
                return

    def _guard_trips(self, move: Move, backward: Mapping[str, Array]) -> bool:
        """Judge the forces as hardware does, but with no tare: these sensors do not drift."""
        forces = {arm: self.force(arm) for arm in backward}
        tension = sum(forces[arm] @ backward[arm] for arm in forces) / len(forces)
        strongest = max(math.hypot(*force) for force in forces.values())
        return tension > (move.max_tension or math.inf) or strongest > (move.max_force or math.inf)

    def wait(self, seconds: float) -> None:
        nowhere = np.zeros((max(round(seconds / PERIOD), 1), 1))
        self.follow({arm: pose.toward(pose, nowhere) for arm, pose in self.tools.items()})

    def settle(self, max_seconds: float) -> None:
        """Let a scene that is being set up come to rest. `on_step` sees none of it."""
        on_step = self.on_step
        self.on_step = None
        self.wait_until_calm(max_seconds)
        self.on_step = on_step
