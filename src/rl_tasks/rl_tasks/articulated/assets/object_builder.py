"""Builds objects from boxes and cylinders, with random doors, drawers, lids, handles and paint.

Lengths are metres. An object's front is at x = 0, and it reaches back along +x.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh, faceted, joined
from rl_core.geometry.poses import rigid_transform
from rl_core.geometry.tools import WHITE, Part
from rl_core.sim.rendering.randomisation import draw_color
from rl_tasks.articulated.assets.objects import ArticulatedObject, Joint

Span = tuple[float, float]
X, Y, Z = np.eye(3)

_PAINTS = ((0.0, 1.0), (0.0, 0.75), (0.2, 1.0))  # spans of hue, saturation and value
_SEAM = 0.003


@cache
def _unit(axis: int | None) -> VisualMesh:
    """Return a cube, or a cylinder along an axis, from -0.5 to 0.5."""
    mesh = trimesh.creation.box() if axis is None else trimesh.creation.cylinder(0.5, 1, 20)
    vertices = np.roll(mesh.vertices, 0 if axis is None else axis + 1, axis=1)
    return faceted(Part(vertices, np.array(mesh.faces), WHITE))


def around(middle: float, length: float) -> Span:
    """Return the span of a length around a middle."""
    return middle - length / 2, middle + length / 2


def inset(span: Span, margin: float) -> Span:
    """Return a span that is shorter by a margin at each end."""
    return span[0] + margin, span[1] - margin


class ObjectBuilder:
    """Builds one object. Shapes go onto the newest part, or onto the fixed one after `fixed`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._shapes = [list[VisualMesh]()]
        self._joints: list[Joint] = []
        self._part = 0
        self._carrier = 0  # the part that a new joint is on
        self.pose = np.eye(4)  # of the finished object
        self.paint = self.color()
        self.trim = self.color()
        self.facing = self.paint if self.chance(0.4) else self.color()  # of doors and lids
        self.wall = self.draw(0.012, 0.025)
        self._handle = self.one_of("none", "knob", "bar", "bar", "plate")

    def draw(self, low: float, high: float) -> float:
        """Draw a number, uniformly."""
        return float(self.rng.uniform(low, high))

    def chance(self, share: float) -> bool:
        """Return True with this probability."""
        return self.draw(0, 1) < share

    def one_of(self, *names: str) -> str:
        """Draw one of the names."""
        return names[self.rng.integers(len(names))]

    def color(self) -> Array:
        """Draw a colour, (3,) RGB."""
        return draw_color(_PAINTS, self.rng)

    def cuts(self, span: Span, count: int) -> list[Span]:
        """Cut a span into pieces of about equal length."""
        ends = np.interp(np.arange(count + 1.0), (0, count), span)
        ends[1:-1] += self.rng.uniform(-0.15, 0.15, count - 1) * (span[1] - span[0]) / count
        return list(zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True))

    def block(
        self, x: Span, y: Span, z: Span, color: Array | None = None, axis: int | None = None
    ) -> None:
        """Add a box or, along an `axis`, the cylinder that fills it."""
        self._add(_unit(axis), x, y, z, color)

    def _add(self, unit: VisualMesh, x: Span, y: Span, z: Span, color: Array | None) -> None:
        spans = np.array([x, y, z], np.float32)
        vertices = unit.vertices * np.abs(spans[:, 1] - spans[:, 0]) + spans.mean(axis=1)
        colors = np.full_like(unit.colors, self.paint if color is None else color)
        self._shapes[self._part].append(VisualMesh(vertices, unit.normals, colors, unit.triangles))

    def fixed(self) -> None:
        """Go back to the part that does not move."""
        self._part = 0

    @property
    def has_joints(self) -> bool:
        """Whether any part moves yet."""
        return bool(self._joints)

    @contextmanager
    def carried(self) -> Iterator[None]:
        """Put a part that is begun meanwhile on the present one, and then go back to that."""
        carrier = self._carrier
        part = self._carrier = self._part
        yield
        self._carrier = carrier
        self._part = part

    @contextmanager
    def moved(self, transform: Array) -> Iterator[None]:
        """Move all that is added meanwhile by a rigid transform (4, 4)."""
        counts = [len(shapes) for shapes in self._shapes]
        yield
        for part, shapes in enumerate(self._shapes):
            first = counts[part] if part < len(counts) else 0
            shapes[first:] = [shape.moved(transform) for shape in shapes[first:]]
        turn = transform[:3, :3]
        self._joints[len(counts) - 1 :] = [
            replace(joint, pivot=transform[:3] @ (*joint.pivot, 1), axis=turn @ joint.axis)
            for joint in self._joints[len(counts) - 1 :]
        ]

    def shifted(self, x: float) -> AbstractContextManager[None]:
        """Set back all that is added meanwhile."""
        return self.moved(rigid_transform(np.eye(3), (x, 0, 0)))

    def hinge(self, pivot: Sequence[float], axis: Array, upper: float, lower: float = 0) -> None:
        """Begin a part that turns."""
        at = np.array(pivot, float)
        self._begin(Joint(self._carrier, False, at, axis, lower, upper))

    def slide(self, axis: Array, travel: float) -> None:
        """Begin a part that slides."""
        self._begin(Joint(self._carrier, True, np.zeros(3), axis, 0.0, travel))

    def _begin(self, joint: Joint) -> None:
        self._joints.append(joint)
        self._shapes.append([])
        self._part = len(self._joints)

    def finished(self, name: str) -> ArticulatedObject:
        """Return what was built."""
        parts = [joined(shapes) for shapes in self._shapes]
        return ArticulatedObject(name, parts, self._joints).moved(self.pose)

    def shell(self, x: Span, y: Span, z: Span, opening: str, color: Array | None = None) -> None:
        """Add a hollow box that is open at the `front` or the `top`."""
        wall = self.wall
        self.block((x[1] - wall, x[1]), y, z, color)
        self.block(x, (y[0], y[0] + wall), z, color)
        self.block(x, (y[1] - wall, y[1]), z, color)
        self.block(x, y, (z[0], z[0] + wall), color)
        if opening == "front":
            self.block(x, y, (z[1] - wall, z[1]), color)
        else:
            self.block((x[0], x[0] + wall), y, z, color)

    def frame(self, x: Span, y: Span, z: Span, width: float, color: Array | None = None) -> None:
        """Add four bars around an upright opening."""
        for side in ((y[0], y[0] + width), (y[1] - width, y[1])):
            self.block(x, side, z, color)
        for level in ((z[0], z[0] + width), (z[1] - width, z[1])):
            self.block(x, y, level, color)

    def legs(self, x: Span, y: Span, height: float) -> None:
        """Add a leg in each corner."""
        side = self.draw(0.018, 0.04)
        axis = 2 if self.chance(0.5) else None
        if not height:  # only after the draws, on which later ones depend
            return
        for left in (x[0], x[1] - side):
            for near in (y[0], y[1] - side):
                self.block((left, left + side), (near, near + side), (0, height), self.trim, axis)

    def handle(self, x: float, y: float, z: float, length: float, *, upright: bool) -> None:
        """Add this object's kind of handle to a face that looks along -x."""
        thick = self.draw(0.012, 0.025)
        width, height = (thick, length) if upright else (length, thick)
        spans = around(y, width), around(z, height)
        if self._handle == "knob":
            size = 1.6 * thick
            self.block((x - 0.025, x), around(y, size), around(z, size), self.trim, axis=0)
        elif self._handle == "plate":
            self.block((x - 0.005, x), *spans, self.trim)
        elif self._handle == "bar":
            self.block((x - 0.02 - thick, x - 0.02), *spans, self.trim)
            for end in inset(spans[upright], thick):
                post = (spans[0], around(end, thick)) if upright else (around(end, thick), spans[1])
                self.block((x - 0.02, x), *post, self.trim)

    def face(self, y: Span, z: Span, thick: float, decorated: float) -> None:
        """Add the front of a door or a drawer, which has a panel by the chance `decorated`."""
        y, z = inset(y, _SEAM), inset(z, _SEAM)
        self.block((-thick, 0), y, z, self.facing)
        if self.chance(decorated):
            margin = self.draw(0.12, 0.25) * min(y[1] - y[0], z[1] - z[0])
            self.block((-thick - 0.002, -thick), inset(y, margin), inset(z, margin), self.color())

    def door(
        self,
        y: Span,
        z: Span,
        side: str,
        thick: float = 0,
        decorated: float = 0.3,
        upper: float = 0,
    ) -> None:
        """Add a door over an opening, hinged at its `left`, `right`, `top` or `bottom`."""
        thick = thick or self.wall
        upright = side in ("left", "right")
        span = y if upright else z
        near, far = span[::-1] if side in ("left", "top") else span
        pivot = (-thick, near, 0) if upright else (-thick, 0, near)
        axis = {"left": -Z, "right": Z, "top": Y, "bottom": -Y}[side]
        self.hinge(pivot, axis, upper or self.draw(1.3, 1.55 if side == "bottom" else 1.9))
        self.face(y, z, thick, decorated)
        across = z if upright else y
        from_hinge = near + self.draw(0.8, 0.88) * (far - near)
        along_hinge = sum(across) / 2 + self.draw(-0.02, 0.02)
        length = self.draw(0.3, 0.6) * (across[1] - across[0])
        sideways, height = (from_hinge, along_hinge) if upright else (along_hinge, from_hinge)
        self.handle(-thick, sideways, height, length, upright=upright)
        self.fixed()

    def drawer(self, y: Span, z: Span, depth: float) -> None:
        """Add a drawer in an opening."""
        self.slide(-X, self.draw(0.65, 0.85) * depth)
        self.face(y, z, self.wall, decorated=0.2)
        inner_y = inset(y, self.wall + _SEAM)
        self.shell((0, depth - self.wall), inner_y, inset(z, self.wall), "top", self.color())
        length = self.draw(0.25, 0.6) * (y[1] - y[0])
        self.handle(-self.wall, sum(y) / 2, sum(z) / 2, length, upright=False)
        self.fixed()

    def lid(
        self, x: Span, y: Span, z: Span, side: str, upper: float, axis: int | None = None
    ) -> None:
        """Begin a level lid that is hinged at its `back`, `left` or `right`."""
        self.lid_hinge(x, y, z[0], side, upper)
        self.block(x, y, z, self.facing, axis)

    def lid_hinge(self, x: Span, y: Span, z: float, side: str, upper: float) -> None:
        """Begin a lid, without its shape."""
        pivot, turn = {
            "back": ((x[1], 0, z), Y),
            "left": ((0, y[1], z), -X),
            "right": ((0, y[0], z), X),
        }[side]
        self.hinge(pivot, turn, upper)
