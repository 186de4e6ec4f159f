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
from rl_core.control.rehearsal import PlannedRobot, Rehearsal
from rl_core.control.tracking import against
from rl_core.control.trajectories import PERIOD as PLANNED_PERIOD
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.safe_planning import move_planner

_STILL = 1e-9  # metres or radians; a tool that moves less has no say in a guard


class SimulatedRobot(ForceSensingRobot):
    """Tools that follow their moves exactly. A task adds the physics.

    On a rig with limits, they make only the moves that its arms could, and no faster.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._rehearsal = Rehearsal(move_planner(rig)) if rig.is_limited else None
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
        return not self._rehearsal or PlannedRobot(self._rehearsal, self.tools).allows(move)

    def _progress(self, move: Move) -> Array:
        """Return the fraction of a move that is done after each step, (T,)."""
        paced = replace(move, speed=min(move.speed, self._rig.max_speed))
        acceleration = self._rig.max_acceleration
        fractions = progress(self.tools, paced, acceleration, PERIOD)
        if self._rehearsal and len(fractions):
            # The planner rounds up to its own period. A guard's slowness changes nothing here.
            seconds = self._rehearsal.seconds(self.tools, move) - PLANNED_PERIOD
            if not move.is_guarded and (slowing := seconds / (len(fractions) * PERIOD)) > 1:
                return progress(self.tools, paced, acceleration, PERIOD / slowing)
        return fractions

    def move(self, move: Move) -> None:
        starts = dict(self.tools)
        fractions = self._progress(move)[:, None]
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
