"""The joint angles and surfaces of a rig's arms, given where their tools are."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array
from rl_core.control.moves import ToolPose
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import VisualMesh, arm_pieces, joined

_JOINT_NOISE = 1e-4  # radians


@dataclass(frozen=True)
class PosedArm:
    """An arm at one instant."""

    joints: Array  # (J,) radians
    surface: VisualMesh  # links, tool and pedestal, world frame


class ArmPoser:
    """Poses one arm. A pose that it had lately gives the same object again, at no cost."""

    def __init__(self, arm: Arm) -> None:
        self._kinematics = Kinematics(arm)
        self._pieces = {closed: arm_pieces(arm, closed) for closed in (False, True)}
        self._last: dict[bool, PosedArm] = {}
        self._remembered = lru_cache(maxsize=8)(self._solve)

    def posed(self, tool: ToolPose, closed: bool) -> PosedArm:
        """Return the arm with its tool at `tool`, or stretched toward it if it is out of reach."""
        return self._remembered((*tool.position.tolist(), *tool.direction.tolist()), closed)

    def _solve(self, pose: tuple[float, ...], closed: bool) -> PosedArm:
        (joints,) = self._kinematics.solve(np.array([pose[:3]]), np.array([pose[3:]]))
        return self._at(joints, closed)

    def near(self, joints: Array, closed: bool) -> PosedArm:
        """Return the arm with these joints (J,), or the last one if they differ only by noise."""
        last = self._last.get(closed)
        if last is None or np.abs(last.joints - joints).max() > _JOINT_NOISE:
            self._last[closed] = self._at(joints, closed)
        return self._last[closed]

    def _at(self, joints: Array, closed: bool) -> PosedArm:
        frames = self._kinematics.frames(joints)
        moved = [piece.moved(frames[link]) for link, piece in self._pieces[closed]]
        return PosedArm(joints, joined(moved))
