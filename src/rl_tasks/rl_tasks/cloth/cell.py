"""The simulated robot cell: tools that follow their moves exactly, acting on a cloth."""

from collections.abc import Callable

import numpy as np

from rl_core.control.moves import Move, ToolPose, progress
from rl_core.sim.cloth.air import Jet
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS
from rl_tasks.cloth.primitives import parked

# Swinging cloth tugs at the grippers, so the tension guard looks at the mean of a few steps.
_TENSION_STEPS = 3
# Cloth that no tool acts on, and that has been calm for this many steps, is not simulated.
_CALM_STEPS = 15


class SimulatedCell:
    """A `Robot` for one episode."""

    def __init__(self, config: ClothConfig, cloth: Cloth, on_step: Callable[[], None]) -> None:
        """Park the tools; call `on_step` after every step of the physics."""
        self.cloth = cloth
        self.tools = parked(config)
        self.active = dict.fromkeys(self.tools, False)
        self._config = config
        self._on_step = on_step
        self._calm_steps = 0

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool is."""
        return self.tools[arm]

    def move(self, move: Move) -> None:
        """Move until the targets are reached or the tension guard trips."""
        start, rig = dict(self.tools), self._config.rig
        move = Move(move.targets, min(move.speed, rig.max_speed), move.max_tension)
        tensions = []
        for fraction in progress(start, move, rig.max_acceleration, PERIOD):
            for arm, target in move.targets.items():
                self.tools[arm] = start[arm].toward(target, fraction)
            self._step()
            if move.max_tension is not None:
                tensions.append(self.cloth.tension())
                if sum(tensions[-_TENSION_STEPS:]) > move.max_tension * _TENSION_STEPS:
                    break

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open grippers; start or stop the blower."""
        for arm in arms:
            if arm in GRIPPER_ARMS and on != self.active[arm]:
                gripper = GRIPPER_ARMS.index(arm)
                if on:
                    radius = self._config.scene.grasp_radius
                    self.cloth.grip(gripper, self.tools[arm].position, radius)
                else:
                    self.cloth.release(gripper)
            self.active[arm] = on

    def holding(self, arm: str) -> bool:
        """Return whether an arm's gripper has closed on cloth."""
        return self.cloth.holding(GRIPPER_ARMS.index(arm))

    def wait(self, seconds: float) -> None:
        """Keep still."""
        for _ in range(round(seconds / PERIOD)):
            self._step()

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keep still until the cloth does too."""
        for _ in range(round(max_seconds / PERIOD)):
            if self._calm_steps >= _CALM_STEPS:
                break
            self._step()

    def _step(self) -> None:
        untouched = not any(self.active.values())
        if not untouched or self._calm_steps < _CALM_STEPS:
            scene, nozzle = self._config.scene, self.tools[BLOWER]
            jet = Jet(nozzle.position, nozzle.direction, scene.jet_speed, scene.nozzle_diameter)
            grippers = np.array([self.tools[arm].position for arm in GRIPPER_ARMS])
            self.cloth.step(grippers, jet if self.active[BLOWER] else None)
            self._calm_steps = self._calm_steps + 1 if untouched and self.cloth.is_calm() else 0
        self._on_step()
