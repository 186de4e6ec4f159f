"""The simulated robot cell: tools that follow their moves exactly, acting on a cloth."""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.moves import Move, ToolPose, progress
from rl_core.sim.cloth.air import Jet
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS
from rl_tasks.cloth.primitives import parked

# Cloth that no tool acts on, and that has been calm for this many steps, is not simulated.
_CALM_STEPS = 15


class SimulatedRobot:
    """A `Robot` for one episode."""

    def __init__(self, config: ClothConfig, cloth: Cloth) -> None:
        """Park the tools."""
        self.cloth = cloth
        self.tools = parked(config)
        self.active = dict.fromkeys(self.tools, False)
        self.on_step: Callable[[], None] | None = None  # called after each step, which is slower
        self._config = config

    def pose(self, arm: str) -> ToolPose:
        """Return where an arm's tool is."""
        return self.tools[arm]

    def move(self, move: Move) -> None:
        """Move until the targets are reached or the tension guard trips."""
        rig = self._config.rig
        move = Move(move.targets, min(move.speed, rig.max_speed), move.max_tension)
        fractions = progress(self.tools, move, rig.max_acceleration, PERIOD)
        self._run(move.targets, fractions, move.max_tension or math.inf)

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
        self._run({}, np.zeros(round(seconds / PERIOD)))

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keep still until the cloth does too."""
        self._run({}, np.zeros(round(max_seconds / PERIOD)), until_calm=True)

    def _run(
        self,
        targets: Mapping[str, ToolPose],
        fractions: Array,
        max_tension: float = math.inf,
        until_calm: bool = False,
    ) -> None:
        """Take a step for each of `fractions` (T,) of the way to `targets`."""
        paths = {
            arm: pose.toward(targets.get(arm, pose), fractions[:, None])
            for arm, pose in self.tools.items()
        }
        self.follow(paths, targets, max_tension, until_calm)

    def follow(
        self,
        paths: Mapping[str, ToolPose],
        moving: Collection[str] | None = None,
        max_tension: float = math.inf,
        until_calm: bool = False,
    ) -> None:
        """Take a step for each of every tool's poses, (T, 3). Only the `moving` ones are kept."""
        absent = np.zeros_like(next(iter(paths.values())).position)
        tips = [paths[arm].position if arm in paths else absent for arm in GRIPPER_ARMS]
        grippers = np.stack(tips, axis=1)
        scene = self._config.scene
        nozzle = paths.get(BLOWER)
        cloth = self.cloth
        untouched = not any(self.active.values())
        done = 0
        while done < len(grippers):
            part = slice(done, done + 1 if self.on_step else len(grippers))
            if untouched and cloth.calm_steps >= _CALM_STEPS:
                if until_calm:
                    return
                done = part.stop
            else:
                jet = None
                speed = scene.jet_speed * self.active.get(BLOWER, False)
                if nozzle:
                    aim = nozzle.position[part], nozzle.direction[part]
                    jet = Jet(*aim, speed, scene.nozzle_diameter)
                done += cloth.follow(
                    grippers[part], jet, max_tension=max_tension, calm_steps=_CALM_STEPS
                )
            for arm in paths if moving is None else moving:
                self.tools[arm] = ToolPose(
                    paths[arm].position[done - 1], paths[arm].direction[done - 1]
                )
            if self.on_step:
                self.on_step()
            if cloth.tension() > max_tension:
                return
