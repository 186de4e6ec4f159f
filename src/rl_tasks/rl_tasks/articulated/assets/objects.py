"""An articulated object, whether it was generated or read from a file.

All of it is given in one frame, with every joint at zero. The object stands on z = 0 and faces -x.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh


@dataclass(frozen=True)
class Joint:
    """A hinge or a slide that carries a part. Its values are radians or metres."""

    parent: int  # the number of a part
    slides: bool
    pivot: Array  # (3,) metres
    axis: Array  # (3,) unit vector
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class ArticulatedObject:
    """Parts in depth-first order, and joints. Part 0 is fixed, and joint k carries part k + 1."""

    name: str
    parts: Sequence[VisualMesh]
    joints: Sequence[Joint]

    @property
    def limits(self) -> Array:
        """The joints' lower and upper limits, (2, J)."""
        return np.array([(joint.lower, joint.upper) for joint in self.joints]).T

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner, (2, 3)."""
        vertices = np.concatenate([part.vertices for part in self.parts])
        return np.array([vertices.min(axis=0), vertices.max(axis=0)], float)

    def parts_on(self, joint: int) -> list[int]:
        """Return the numbers of all parts that a joint moves."""
        moved = [joint + 1]
        for number, each in enumerate(self.joints):
            if each.parent in moved:
                moved.append(number + 1)
        return moved

    def carried_by(self, joint: int) -> Array:
        """Return the vertices, (N, 3), of all parts that a joint moves."""
        return np.concatenate([self.parts[number].vertices for number in self.parts_on(joint)])

    def poses(self, states: Array) -> Array:
        """Return what moves each part, (N, J + 1, 4, 4), from all joints at zero to (N, J)."""
        twists = self._twists
        values = states[..., None, None]
        slides = np.array([joint.slides for joint in self.joints])[:, None, None]
        steps = np.eye(4) + np.where(slides, values, np.sin(values)) * twists
        steps += (1 - np.cos(values)) * (twists @ twists)
        poses = np.insert(steps, 0, np.eye(4), axis=1)
        for number, joint in enumerate(self.joints):
            if joint.parent:
                poses[:, number + 1] = poses[:, joint.parent] @ steps[:, number]
        return np.asarray(poses)

    @cached_property
    def _twists(self) -> Array:
        """Each joint's motion as the derivative of its transform, (J, 4, 4)."""
        twists = np.zeros((len(self.joints), 4, 4))
        for twist, joint in zip(twists, self.joints, strict=True):
            if joint.slides:
                twist[:3, 3] = joint.axis
            else:
                x, y, z = joint.axis
                twist[:3, :3] = (0, -z, y), (z, 0, -x), (-y, x, 0)
                twist[:3, 3] = -twist[:3, :3] @ joint.pivot
        return twists

    def moved(self, transform: Array, scale: float = 1.0) -> "ArticulatedObject":
        """Return it scaled about the origin, and then moved by a rigid transform (4, 4)."""
        turn = transform[:3, :3]
        shift = transform[:3, 3]
        parts = [replace(p, vertices=p.vertices * np.float32(scale)) for p in self.parts]
        joints = [
            replace(
                joint,
                pivot=turn @ (scale * joint.pivot) + shift,
                axis=turn @ joint.axis,
                lower=joint.lower * (scale if joint.slides else 1),
                upper=joint.upper * (scale if joint.slides else 1),
            )
            for joint in self.joints
        ]
        return ArticulatedObject(self.name, [part.moved(transform) for part in parts], joints)
