"""The simulated cell: a suction cup that follows its moves, and pulls through a spring."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rl_core.contracts.data import Array
from rl_core.control.moves import Move, ToolPose, parked, progress
from rl_core.sim.stand_in import PERIOD
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.mechanism import Mechanism
from rl_tasks.articulated.objects import ArticulatedObject

_SEAL = 0.012  # metres from a surface within which the bellows finds it
_DAMPING = 10.0  # N s/m


class SimulatedCell:
    """A `FeelingRobot` whose cup floats: it goes anywhere, and touches only what it holds."""

    # Where the held point is, and where it was a step ago; world frame.
    _held: Sequence[float]
    _was_held: Sequence[float]

    def __init__(self, config: ArticulatedConfig) -> None:
        self._config, self.mechanism = config, Mechanism(config.scene.friction)
        self.on_step: Callable[[], None] | None = None

    def lay(self, thing: ArticulatedObject) -> None:
        """Park before a new object."""
        self.mechanism.load(thing)
        self.tool = parked(self._config.rig)[self._config.arm_name]
        self._let_go()

    def _let_go(self) -> None:
        self._part: int | None = None
        self._force: Sequence[float] = (0.0, 0.0, 0.0)

    def to_state(self, joints: Array) -> Array:
        """Return by how much, (3,) metres, the held point would move if these were the joints."""
        if not self._part:
            return np.zeros(3)
        mechanism, now = self.mechanism, self.mechanism.joints
        mechanism.put(joints)
        there = mechanism.locate(self._part, self._anchor)
        mechanism.put(now)
        return np.asarray(np.subtract(there, mechanism.locate(self._part, self._anchor)))

    def way_left(self, reference: Array) -> float:
        """Return the metres that the held point could still go away from the joints (J,)."""
        if not self._part:
            return 0.0
        joints, number = self.mechanism.joints, self._part - 1
        limits = self.mechanism.thing.limits[:, number]
        joints[number] = limits[int(joints[number] > reference[number])]
        return float(np.linalg.norm(self.to_state(joints)))

    def pose(self, arm: str) -> ToolPose:
        """Return where the cup was last sent."""
        return self.tool

    def force(self, arm: str) -> Array:
        """Return what the spring pulls the tool with, (3,) newtons, world frame."""
        return -np.array(self._force)

    def allows(self, move: Move) -> bool:
        """It has no arm that could fall short."""
        return True

    def move(self, move: Move) -> None:
        """Move until the target is reached or the guard trips."""
        rig, (target,) = self._config.rig, move.targets.values()
        paced = Move(move.targets, min(move.speed, rig.max_speed))
        start = dict.fromkeys(move.targets, self.tool)
        if len(fractions := progress(start, paced, rig.max_acceleration, PERIOD)):
            self.follow(self.tool.toward(target, fractions[:, None]), move.max_force)

    def follow(self, path: ToolPose, max_force: float | None = None) -> None:
        """Take a step for each of the poses (T,), or until the cup feels `max_force` newtons."""
        step = len(path.position) - 1
        if self._part is not None or self.on_step:
            for step, tip in enumerate(path.position.tolist()):
                self._step(tip)
                if self.on_step:
                    self.tool = ToolPose(path.position[step], path.direction[step])
                    self.on_step()
                if max_force and math.hypot(*self._force) > max_force:
                    break
        self.tool = ToolPose(path.position[step], path.direction[step])

    def _step(self, tip: Sequence[float]) -> None:
        if self._part is None:
            return
        cup, held = self._config.cup, self._held
        pull = [
            cup.stiffness * (to - at) - _DAMPING * (at - was) / PERIOD
            for to, at, was in zip(tip, held, self._was_held, strict=True)
        ]
        self.mechanism.pull(self._part, held, pull)
        self._was_held, self._held = held, self.mechanism.locate(self._part, self._anchor)
        self._force = [cup.stiffness * (to - at) for to, at in zip(tip, self._held, strict=True)]
        if math.hypot(*self._force) > cup.hold_force:
            self._let_go()

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Start or stop the suction. It holds whatever surface is at the cup."""
        if not on:
            self._let_go()
        elif self._part is None:
            self._part = self.mechanism.nearest_part(self.tool.position, _SEAL)
            self._anchor = self.mechanism.anchor(self._part or 0, self.tool.position)
            self._held = self._was_held = self.tool.position.tolist()

    def holding(self, arm: str) -> bool:
        """Return whether the cup holds a surface."""
        return self._part is not None

    def wait(self, seconds: float) -> None:
        """Keep still."""
        self.follow(self.tool.toward(self.tool, np.zeros((max(round(seconds / PERIOD), 1), 1))))

    def wait_until_calm(self, max_seconds: float) -> None:
        """Friction has stopped a part by the time that the cup lets go."""
