"""The simulated robots of the articulated task: a suction cup that pulls through a spring."""

import math
from collections.abc import Mapping

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose, parked
from rl_core.geometry.tools import tool_parts
from rl_tasks.arms.robot import SimulatedRobot
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.obstacles import CUP_LENGTH
from rl_tasks.articulated.sim.mechanism import Mechanism
from rl_tasks.articulated.sim.scenes import Scene

_SEAL = 0.012  # metres from a surface within which the bellows finds it
_TRAIL = 0.04  # metres
_OUTLINES = 12  # lines around the tool
_BEHIND = 0.5  # the cosine between the tool and a surface's normal from which it is behind the cup
_SLIP = 0.002  # metres by which a cup's rubber shears before it slips
_STILL = 1e-7  # radians or metres in one step


class SuctionRobot(SimulatedRobot):
    """A cup that floats: it goes anywhere, and touches only what it holds."""

    _held: Array  # (3,) the held point, world frame
    _behind: Array  # (3,) a point that trails the tip, and so tells from which side it came

    def __init__(self, config: ArticulatedConfig) -> None:
        super().__init__(config.rig)
        self._config = config
        self.mechanism = Mechanism(config.scene.friction)

    def lay(self, scene: Scene) -> None:
        """Park before a new object."""
        self.mechanism.load(scene.thing, scene.collisions)
        self.tools = parked(self._rig)
        self._behind = self.tool.position
        self._let_go()

    def _let_go(self) -> None:
        self._part: int | None = None
        self._force = np.zeros(3)

    @property
    def held_part(self) -> int:
        """The number of the part that the cup holds, or 0 if it holds none that moves."""
        return self._part or 0

    def travel_to(self, joints: Array) -> Array:
        """Return by how much, (3,) metres, the held point would move if these were the joints."""
        if not self._part:
            return np.zeros(3)
        return np.asarray(self.mechanism.locate(self._part, self._anchor, joints) - self._held)

    def travel_left(self, reference: Array) -> float:
        """Return the metres that the held point could still go away from the joints (J,)."""
        if not self._part:
            return 0.0
        joints = self.mechanism.joints
        number = self._part - 1
        ends = self.mechanism.free_range(number)
        joints[number] = ends[int(joints[number] > reference[number])]
        return float(np.linalg.norm(self.travel_to(joints)))

    def force(self, arm: str) -> Array:
        """Return what the spring pulls the tool with, (3,) newtons, world frame."""
        return -self._force

    def follow(self, paths: Mapping[str, ToolPose]) -> None:
        (path,) = paths.values()
        for tip, direction in zip(path.position, path.direction, strict=True):
            self._step(ToolPose(tip, direction))
            if self.on_step:
                self.on_step()

    def _step(self, pose: ToolPose) -> None:
        if self._part is not None:
            self._stretch_spring(self._part, pose.position.astype(float))
        elif (apart := math.dist(self._behind, pose.position)) > _TRAIL:
            self._behind = pose.position + (self._behind - pose.position) * (_TRAIL / apart)
        self.tools[self._config.arm_name] = pose

    def _stretch_spring(self, part: int, tip: Array) -> None:
        cup = self._config.cup
        if part:
            self._pull(part, tip)
            self._held = self.mechanism.locate(part, self._anchor)
        self._force = cup.stiffness * (tip - self._held)
        if math.hypot(*self._force) > cup.hold_force:
            self._let_go()

    def _pull(self, part: int, tip: Array) -> None:
        self.mechanism.pull(part, self._anchor, tip, self._config.cup.stiffness)

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Start or stop the suction. It holds the surface at the cup, if it seals there."""
        if not on:
            self._let_go()
        elif self._part is None:
            self._part = self._sealed_part(self.tool.position, self._behind)
            self._anchor = self.mechanism.anchor(self._part or 0, self.tool.position)
            self._held = self.tool.position.astype(float)

    def _sealed_part(self, place: Array, outside: Array) -> int | None:
        return self.mechanism.sealed_part(place, outside, _SEAL, self._config.cup.diameter)

    def holding(self, arm: str) -> bool:
        return self._part is not None

    def wait_until_calm(self, max_seconds: float) -> None:
        """Return at once: friction has stopped a part by the time that the cup lets go."""


def _outline(arm: Arm) -> Array:
    """Return the ends, (2, N, 3) metres from the tip, of lines along a tool's body. z is ahead."""
    angles = np.linspace(0, 2 * np.pi, _OUTLINES, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(_OUTLINES)])
    lines = []
    for part in tool_parts(arm):
        radius = np.linalg.norm(part.vertices[:, :2], axis=1).max()
        along = (part.vertices[:, 2] - arm.tool_length).clip(max=-CUP_LENGTH)
        lines.append([radius * ring + (0, 0, z) for z in (along.min(), along.max())])
    return np.concatenate(lines, axis=1)


class ContactRobot(SuctionRobot):
    """A cup on whose tip the object pushes back, with or without suction.

    A pressed cup is the same spring as a held one, but it cannot pull.
    A part that would swing into the tool's body jams against it.
    """

    _outside: Array | None  # 1 m along the pressed surface's normal, in its part's frame

    def __init__(self, config: ArticulatedConfig) -> None:
        super().__init__(config)
        self._outline = _outline(config.arm)

    def _pull(self, part: int, tip: Array) -> None:
        mechanism = self.mechanism
        before = self.mechanism.joints
        super()._pull(part, tip)
        if np.abs(mechanism.joints - before).max() > _STILL:
            # The tool is round, so any two axes across it will do.
            across = np.linalg.svd(self.tool.direction[None])[2][1:]
            lines = self.tool.position + self._outline @ np.vstack([across, self.tool.direction])
            if mechanism.first_hit(lines.reshape(-1, 3), lines[::-1].reshape(-1, 3)):
                mechanism.put(before)

    def _let_go(self) -> None:
        super()._let_go()
        self._outside = None
        self._sucks = False

    def _step(self, pose: ToolPose) -> None:
        if self._part is None:
            self._touch(self.tool.position, pose.position)
        super()._step(pose)
        self._leave()

    def _touch(self, start: Array, tip: Array) -> None:
        mechanism = self.mechanism
        hit = mechanism.first_hit(start[None], tip[None])
        # A drag can take the cup through another part, so it must be able to back out.
        if hit and hit[2] @ self.tool.direction < _BEHIND:
            self._part, point, normal = hit
            self._anchor = mechanism.anchor(self._part, point)
            self._outside = mechanism.anchor(self._part, point + normal)
            self._held = point

    def _leave(self) -> None:
        """Let a cup without suction lift off, or slip along the surface and perhaps off it."""
        if self._part is None or self._sucks:
            return
        if self._outside is None:
            self._let_go()
            return
        tip = self.tool.position
        force = self._force
        normal = self.mechanism.locate(self._part, self._outside) - self._held
        depth = (self._held - tip) @ normal
        if depth < 0:
            self._let_go()
        elif np.linalg.norm(tip + depth * normal - self._held) > _SLIP:
            self._let_go()
            self._touch(tip + (depth + _SLIP) * normal, tip)
            if self._part is not None:
                self._force = force

    def switch_tools(self, arms: tuple[str, ...], on: bool) -> None:
        """Start or stop the suction. A cup that presses goes on pressing."""
        if on and self._part is not None and self._outside is not None:
            outside = self.mechanism.locate(self._part, self._outside)
            self._sucks = self._sealed_part(self._held, outside) == self._part
        else:
            if on:
                super().switch_tools(arms, on)
            self._sucks = on and self._part is not None
        self._leave()

    def holding(self, arm: str) -> bool:
        return self._sucks
