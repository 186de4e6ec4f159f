"""The simulated robot of the push_grasp task: a gripper among rigid blocks."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose, parked
from rl_core.geometry.kinematics import Kinematics
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_tasks.arms.robot import SimulatedRobot
from rl_tasks.push_grasp.assets.shapes import Block
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.sim.gripper import SimulatedGripper
from rl_tasks.push_grasp.sim.pile import Pile
from rl_tasks.push_grasp.sim.scenes import Scene

_STEPS_PER_LOOK = 10  # between two checks of whether all is still
_DROP_STEPS = 25  # between two falling blocks
_DROPS = 5  # of one block at most
_STROKE_STEPS = 100  # at most
_FINGERS_STILL = 1e-4  # metres in a step
_BIN_RADIUS = 0.12  # metres
_BIN_HEIGHT = 0.05  # metres


class GripperRobot(SimulatedRobot):
    """Steps PyBullet, except while the blocks are still and the gripper is above them."""

    def __init__(self, config: PushGraspConfig) -> None:
        super().__init__(config.rig)
        self._config = config
        self._finger_yaw = Kinematics(config.arm).finger_yaw
        self.pile = Pile(config)

    def lay(self, scene: Scene) -> None:
        """Park, and let a scene's blocks come to rest in the workspace."""
        config = self._config
        pile = self.pile
        pile.clear()
        self.tools = parked(config.rig)
        self.lifted: list[int] = []
        self._at = [*self.tool.position.tolist(), self._finger_yaw]
        self.gripper = SimulatedGripper(pile.client, config, self._at)
        self._clear_above = math.inf
        self._steps = 0
        self._jumped = False
        self._fingers_rest = True
        blocks = dict(enumerate(scene.blocks))
        for _ in range(_DROPS):
            for number, block in blocks.items():
                pile.add(number, block, scene.friction)
                for _ in range(_DROP_STEPS * scene.dropped):
                    pile.client.stepSimulation()
            self._clear_above = math.inf
            self.settle(3 * config.primitives.settle_seconds)
            blocks = self._take_strays() if scene.dropped else {}
            if not blocks:
                return

    def _take_strays(self) -> dict[int, Block]:
        """Remove what has rolled out of the workspace, and return it to be dropped again."""
        config = self._config
        strays = {}
        for number, position in self.pile.positions().items():
            if np.abs(position[:2] - config.centre).max() > config.scene.workspace / 2:
                block = self.pile.blocks[number]
                *place, height = block.pose.position
                x, y = (config.centre + (config.centre - place) / 2).tolist()
                strays[number] = replace(block, pose=replace(block.pose, position=(x, y, height)))
                self.pile.remove(number)
        return strays

    def activity(self) -> Mapping[str, float]:
        return {self._config.arm_name: 1 - self.gripper.gap / self._config.fingers.opening}

    def force(self, arm: str) -> Array:
        """Return what the blocks press on the gripper with, which is nothing above them."""
        return np.zeros(3) if self._jumped else self.gripper.force()

    def follow(self, paths: Mapping[str, ToolPose]) -> None:
        ((arm, path),) = paths.items()
        self._fingers_rest = False  # what they hold may slip
        rolls = np.ravel(path.roll).tolist()
        for tip, direction, roll in zip(path.position, path.direction, rolls, strict=True):
            self.tools[arm] = ToolPose(tip, direction, roll)
            self._step([*tip.tolist(), self._finger_yaw - roll])

    def _step(self, at: list[float]) -> bool:
        """Take a step to (x, y, z, yaw), and return whether it was simulated."""
        simulated = at[2] <= self._clear_above
        if simulated:
            if self._jumped:
                self.gripper.put(self._at)
            self.gripper.aim(at)
            self.pile.client.stepSimulation()
            self._clear_above = math.inf
            self._steps += 1
            time_to_look = self._steps % _STEPS_PER_LOOK == 0
            if time_to_look and not self.gripper.holding and self.pile.is_still():
                self._clear_above = self.pile.top() + 0.005
        self._at = at
        self._jumped = not simulated
        if self.on_step:
            self.on_step()
        return simulated

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Close or open the fingers. What they let go of above the bin has been lifted."""
        if not on:
            scale = self._config.scale
            bin_centre = self._config.centre + self._config.primitives.bin
            is_there = math.dist(self._at[:2], bin_centre) < _BIN_RADIUS * scale
            # The middle of something long may be far from the fingers that hold it.
            held = self.pile.hanging_from(self.gripper.body) if is_there else []
            for number, (x, y, z) in self.pile.positions().items():
                above = math.dist((x, y), bin_centre) < _BIN_RADIUS * scale
                if (above and z > _BIN_HEIGHT * scale) or number in held:
                    self.pile.remove(number)
                    self.lifted.append(number)
        self.gripper.command(closed=on)
        self._wait_for_fingers()

    def _wait_for_fingers(self) -> None:
        self._fingers_rest = True
        for _ in range(_STROKE_STEPS):
            gap = self.gripper.gap
            if not self._step(self._at):
                self.gripper.put(self._at)
                return
            if abs(self.gripper.gap - gap) < _FINGERS_STILL * self._config.scale:
                return

    def holding(self, arm: str) -> bool:
        """Return whether something keeps the closed fingers apart, once they have come to rest."""
        if not self._fingers_rest:
            self._wait_for_fingers()
        return self.gripper.holding

    def wait_until_calm(self, max_seconds: float) -> None:
        for _ in range(round(max_seconds / PERIOD)):
            if not self._step(self._at):
                return
