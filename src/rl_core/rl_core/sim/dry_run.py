"""A robot that moves nothing, but checks that a rig's arms could make each move."""

from dataclasses import dataclass, field

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.control.moves import Move, ToolPose, parked, progress
from rl_core.control.safety import LOOK_AHEAD, Gap
from rl_core.control.trajectories import worst_miss
from rl_core.control.virtual_robot import VirtualRobot
from rl_core.sim.planning_scene import PlanningScene

PERIOD = 0.01  # seconds between the poses that are solved
COLLISION_STEP = 0.01  # metres that a tool may travel between collision checks
BRANCH_JUMP = 0.3  # radians in one period: ten times what a joint can do


@dataclass(frozen=True)
class Fault:
    """Why a move cannot be made."""

    kind: str  # "reach", "joint limit", "branch flip", "joint speed" or "collision"
    detail: str


@dataclass
class Findings:
    """The faults of some moves, and how near they came to one."""

    faults: list[Fault] = field(default_factory=list)
    speed_share: float = 0.0  # the fastest joint's speed over its limit
    gap: Gap = field(default_factory=lambda: Gap(LOOK_AHEAD))


class DryRunRobot(VirtualRobot):
    """Solves inverse kinematics along each move, and notes in `findings` what goes wrong."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._scene = PlanningScene(rig)
        self.reset()

    def reset(self, grips: bool = True, taut_at: float = 1.0) -> None:
        """Park the arms and forget the findings.

        Args:
            grips: Whether closed grippers report that they hold something.
            taut_at: The share of its length after which a move guarded by tension stops.
        """
        super().__init__(parked(self._rig), grips=grips)
        self._taut_at = taut_at
        self.findings = Findings()
        starts = {k: ToolPose(p.position[None], p.direction[None]) for k, p in self._poses.items()}
        self._joints = {name: self._solve(name, start, None)[0] for name, start in starts.items()}
        self._check_collisions({name: joints[None] for name, joints in self._joints.items()})

    def move(self, move: Move) -> None:
        """Check a move, and carry on from its end whatever was found."""
        fractions = progress(self._poses, move, self._rig.max_acceleration, PERIOD)
        if move.max_tension is not None and self._taut_at < 1:
            fractions = fractions[fractions <= self._taut_at]
        if len(fractions) == 0:
            return
        paths = {}
        travel = 0.0
        for name, target in move.targets.items():
            start = self._poses[name]
            poses = start.toward(target, fractions[:, None])
            paths[name] = self._solve(name, poses, self._joints[name])
            self._check_speed(name, np.vstack([self._joints[name], paths[name]]))
            self._poses[name] = start.toward(target, fractions[-1])
            self._joints[name] = paths[name][-1]
            shift = target.position - start.position
            turn = target.direction - start.direction
            length = self._rig.arms[name].tool_length
            angle = np.linalg.norm(turn) + abs(target.roll - start.roll)
            travel = max(travel, float(np.linalg.norm(shift) + length * angle))
        stretches = np.floor(fractions * travel / COLLISION_STEP)
        checked = np.diff(stretches, append=np.inf) > 0
        self._check_collisions({name: path[checked] for name, path in paths.items()})

    def _solve(self, name: str, poses: ToolPose, start: Array | None) -> Array:
        kinematics = self._scene.kinematics[name]
        joints = kinematics.solve(poses.position, poses.direction, start, poses.roll)
        if miss := worst_miss(kinematics, joints, poses):
            point, metres = miss
            self._fault("reach", f"{name} misses {point} by {metres:.3f} m")
        chain = kinematics.chain
        for joint in np.flatnonzero(((joints < chain.lower) | (joints > chain.upper)).any(axis=0)):
            self._fault("joint limit", f"{name} {chain.names[joint]} leaves its range")
        return joints

    def _check_speed(self, name: str, joints: Array) -> None:
        chain = self._scene.kinematics[name].chain
        steps = np.abs(np.diff(joints, axis=0)).max(axis=0)
        shares = steps / PERIOD / chain.max_speeds
        self.findings.speed_share = max(self.findings.speed_share, float(shares.max()))
        joint = f"{name} {chain.names[shares.argmax()]}"
        if steps.max() > BRANCH_JUMP:
            self._fault("branch flip", f"{joint} jumps by {steps.max():.2f} rad")
        elif shares.max() > 1:
            self._fault("joint speed", f"{joint} needs {shares.max():.0%} of its top speed")

    def _check_collisions(self, paths: dict[str, Array]) -> None:
        gap = Gap(LOOK_AHEAD)
        for joints in zip(*paths.values(), strict=True):
            self._scene.set_joints(dict(zip(paths, joints, strict=True)))
            gap = min(gap, *self._scene.gaps(self._rig.arms))
        self.findings.gap = min(self.findings.gap, gap)
        if gap.distance <= 0:
            self._fault("collision", f"{gap.parts} overlap by {-gap.distance:.3f} m")

    def _fault(self, kind: str, detail: str) -> None:
        self.findings.faults.append(Fault(kind, detail))
