"""The simulated cell: a gripper that follows its moves, among rigid blocks."""

import math
from collections.abc import Callable

import numpy as np

from rl_core.control.moves import Move, ToolPose, parked, progress
from rl_core.geometry.kinematics import Kinematics
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.sim.gripper import SimulatedGripper
from rl_tasks.push_grasp.sim.pile import Pile
from rl_tasks.push_grasp.sim.scenes import Scene

_STEPS_PER_LOOK = 10  # between two checks of whether all is still
_DROP_STEPS = 25  # between two falling blocks
_STROKE_STEPS = 100  # at most
_FINGERS_STILL = 1e-4  # metres in a step
_BIN_RADIUS = 0.12  # metres
_BIN_HEIGHT = 0.05  # metres


class SimulatedRobot:
    """A `Robot`. While the blocks are still and the gripper is above them, nothing is simulated."""

    def __init__(self, config: PushGraspConfig) -> None:
        self._config = config
        self._finger_yaw = Kinematics(config.arm).finger_yaw
        self.pile = Pile(config.scene)
        self.on_step: Callable[[], None] | None = None

    def lay(self, scene: Scene) -> None:
        """Park, and let a scene's blocks come to rest. Any that roll out of the workspace go."""
        config = self._config
        pile = self.pile
        pile.clear()
        self.tool = parked(config.rig)[config.arm_name]
        self.lifted: list[int] = []
        self._at = [*self.tool.position.tolist(), self._finger_yaw]
        self.gripper = SimulatedGripper(pile.client, config, self._at)
        self._clear_above = math.inf
        self._steps = 0
        self._jumped = False
        self._fingers_rest = True
        for number, block in enumerate(scene.blocks):
            pile.add(number, block, scene.friction)
            for _ in range(_DROP_STEPS * scene.dropped):
                pile.client.stepSimulation()
        self.wait_until_calm(3 * config.primitives.settle_seconds)
        for number, position in pile.positions().items() if scene.dropped else ():
            if np.abs(position[:2] - config.centre).max() > config.scene.workspace / 2:
                pile.remove(number)

    def pose(self, arm: str) -> ToolPose:
        """Return where the gripper was last sent."""
        return self.tool

    def move(self, move: Move) -> None:
        """Move until the target is reached or the guard trips."""
        rig = self._config.rig
        (target,) = move.targets.values()
        paced = Move(move.targets, min(move.speed, rig.max_speed))
        fractions = progress(
            dict.fromkeys(move.targets, self.tool), paced, rig.max_acceleration, PERIOD
        )
        if len(fractions):
            self.follow(self.tool.toward(target, fractions[:, None]), move.max_tension)

    def follow(self, path: ToolPose, max_force: float | None = None) -> None:
        """Take a step for each of the poses (T,), or until `max_force` newtons oppose them."""
        heading = path.position[-1] - self.tool.position
        rolls = np.ravel(path.roll)
        self._fingers_rest = False  # what they hold may slip
        against = -heading / max(float(np.linalg.norm(heading)), 1e-9)
        for step, at in enumerate(
            np.column_stack([path.position, self._finger_yaw - rolls]).tolist()
        ):
            self.tool = ToolPose(path.position[step], path.direction[step], float(rolls[step]))
            if self._step(at) and max_force and self.gripper.force() @ against > max_force:
                return

    def _step(self, at: list[float]) -> bool:
        """Return whether it was simulated."""
        simulated = at[2] <= self._clear_above
        if simulated:
            if self._jumped:
                self.gripper.put(self._at)
            self.gripper.aim(at)
            self.pile.client.stepSimulation()
            self._clear_above = math.inf
            self._steps = self._steps + 1
            if (
                self._steps % _STEPS_PER_LOOK == 0
                and not self.gripper.holding
                and self.pile.is_still()
            ):
                self._clear_above = self.pile.top() + 0.005
        self._at = at
        self._jumped = not simulated
        if self.on_step:
            self.on_step()
        return simulated

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open the fingers. What they let go of above the bin has been lifted."""
        if not on:
            bin_centre = self._config.centre + self._config.primitives.bin
            for number, (x, y, z) in self.pile.positions().items():
                if z > _BIN_HEIGHT and math.dist((x, y), bin_centre) < _BIN_RADIUS:
                    self.pile.remove(number)
                    self.lifted.append(number)
        self.gripper.command(closed=on)
        self._wait_for_fingers()

    def _wait_for_fingers(self) -> None:
        self._fingers_rest = True
        for _ in range(_STROKE_STEPS):
            gap = self.gripper.gap
            if not self._step(self._at):
                return self.gripper.put(self._at)
            if abs(self.gripper.gap - gap) < _FINGERS_STILL:
                return None
        return None

    def holding(self, arm: str) -> bool:
        """Return whether something keeps the closed fingers apart, once they have come to rest."""
        if not self._fingers_rest:
            self._wait_for_fingers()
        return self.gripper.holding

    def wait(self, seconds: float) -> None:
        """Keep still."""
        for _ in range(round(seconds / PERIOD)):
            self._step(self._at)

    def wait_until_calm(self, max_seconds: float) -> None:
        """Keep still until the blocks do too."""
        for _ in range(round(max_seconds / PERIOD)):
            if not self._step(self._at):
                return
