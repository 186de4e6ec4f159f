"""The shapes and fittings of varied objects: glass, thin handles, knobs, latches and racks."""

from functools import cache

import numpy as np
import trimesh
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh, faceted
from rl_core.geometry.poses import rigid_transform
from rl_core.geometry.tools import WHITE, Part
from rl_core.sim.rendering.randomisation import draw_color
from rl_tasks.articulated.assets.object_builder import ObjectBuilder, Span, X, Y, around, inset

_PAINTS = ((0.0, 1.0), (0.0, 0.9), (0.08, 1.0))  # spans of hue, saturation and value
_GREYS = ((0.0, 1.0), (0.0, 0.12), (0.04, 1.0))
_GLASS = ((0.45, 0.65), (0.1, 0.5), (0.08, 0.9))
_SEGMENTS = 16


@cache
def _turned(profile: tuple[Span, ...], axis: int, angle: float | None = None) -> VisualMesh:
    """Return the surface that points (radius, height) sweep about an axis, within a unit cube."""
    mesh = trimesh.creation.revolve(np.array(profile) / 2, angle, sections=_SEGMENTS)
    return faceted(Part(np.roll(mesh.vertices, axis + 1, axis=1), np.array(mesh.faces), WHITE))


class VariedBuilder(ObjectBuilder):
    """Draws from wider ranges, and fits parts with things that a cup must tell from their faces."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.wall = self.spread(0.004, 0.035)
        self.glass = draw_color(_GLASS, rng)
        self._handle = self.one_of("none", "knob", "bar", "rod", "rod", "recess", "lever", "plate")
        self._glazed = self.chance(0.35)

    def spread(self, low: float, high: float) -> float:
        """Draw a number, as often small as large."""
        return float(np.exp(self.draw(np.log(low), np.log(high))))

    def count(self, low: int, high: int) -> int:
        """Draw a whole number, both ends included."""
        return int(self.rng.integers(low, high + 1))

    def color(self) -> Array:
        return draw_color(_GREYS if self.chance(0.55) else _PAINTS, self.rng)

    def tube(self, x: Span, y: Span, z: Span, axis: int, color: Array | None = None) -> None:
        """Add a hollow cylinder."""
        bore = round(self.draw(0.75, 0.95), 1)
        profile = (bore, -1), (1, -1), (1, 1), (bore, 1), (bore, -1)
        self._add(_turned(profile, axis), x, y, z, color)

    def dome(self, x: Span, y: Span, z: Span, color: Array | None = None) -> None:
        """Add a round cap that bulges upward."""
        profile = (0, -1), (1, -1), (0.93, -0.2), (0.72, 0.45), (0.4, 0.85), (0, 1)
        self._add(_turned(profile, 2), x, y, z, color)

    def arc(self, x: Span, y: Span, z: Span, color: Array) -> None:
        """Add two upright, curved walls that face each other."""
        wall = _turned(((0.97, -1), (1, -1), (1, 1), (0.97, 1), (0.97, -1)), 2, np.pi / 2)
        for angle in np.pi * np.array([0.25, 1.25]):
            self._add(
                wall.moved(rigid_transform(euler2mat(0, 0, angle), np.zeros(3))), x, y, z, color
            )

    def rounded(self, x: Span, y: Span, z: Span, color: Array | None = None) -> None:
        """Add a box whose upright edges are round."""
        size = self.draw(0.1, 0.5) * min(x[1] - x[0], y[1] - y[0])
        self.block(inset(x, size / 2), y, z, color)
        self.block(x, inset(y, size / 2), z, color)
        for along in ((x[0], x[0] + size), (x[1] - size, x[1])):
            for across in ((y[0], y[0] + size), (y[1] - size, y[1])):
                self.block(along, across, z, color, axis=2)

    def within(self, span: Span, low: float, high: float) -> Span:
        """Draw a part of a span, whose share of it is from `low` to `high`."""
        length = self.draw(low, high) * (span[1] - span[0])
        start = self.draw(span[0], span[1] - length)
        return start, start + length

    def handle(self, x: float, y: float, z: float, length: float, *, upright: bool) -> None:
        thick = self.draw(0.004, 0.012)
        width, height = (thick, length) if upright else (length, thick)
        spans = around(y, width), around(z, height)
        if self._handle == "rod":
            out = x - self.draw(0.012, 0.035)
            self.block((out - thick, out), *spans, self.trim, axis=1 + upright)
            for end in inset(spans[upright], thick):
                post = (spans[0], around(end, thick)) if upright else (around(end, thick), spans[1])
                self.block((out, x), *post, self.trim)
        elif self._handle == "recess":
            rim = inset(spans[0], -0.012), inset(spans[1], -0.012)
            self.frame((x - 0.005, x), *rim, 0.004, self.trim)
            self.block((x - 0.001, x), *rim, 0.3 * self.facing)
        elif self._handle == "lever":
            with self.carried():
                self.hinge((x, y, z), X, self.draw(0.6, 1.6))
                self.block((x - 0.02, x), around(y, 0.02), around(z, 0.02), self.trim, axis=0)
                arm = z - self.draw(0.03, 0.09), z
                self.block((x - 0.025, x - 0.015), around(y, 1.5 * thick), arm, self.trim)
        else:
            super().handle(x, y, z, length, upright=upright)

    def face(self, y: Span, z: Span, thick: float, decorated: float) -> None:
        seam = self.spread(0.0005, 0.004)
        y, z = inset(y, seam), inset(z, seam)
        shorter = min(y[1] - y[0], z[1] - z[0])
        if self._glazed or self.chance(0.15):
            self.frame((-thick, 0), y, z, self.draw(0.06, 0.22) * shorter, self.facing)
            pane = self.glass if self._glazed else self.facing
            self.block(around(-self.draw(0.2, 0.8) * thick, 0.002), y, z, pane)
        else:
            self.block((-thick, 0), y, z, self.facing)
            self.marks(-thick, y, z)
        if decorated > 0.25 and self.chance(0.35):  # a door's liner, or its bins
            deep = self.spread(0.004, 0.04)
            for row in self.cuts(inset(z, 0.12 * shorter), count := self.count(1, 3)):
                tall = row if count == 1 else self.within(row, 0.2, 0.4)
                self.block((0, deep), inset(y, 0.12 * shorter), tall, self.color())

    def marks(self, x: float, y: Span, z: Span) -> None:
        """Perhaps add labels, ribs or a raised panel to a face that looks along -x."""
        front = x - self.spread(0.0005, 0.008), x
        color = self.color() if self.chance(0.6) else self.paint
        kind = self.one_of("none", "none", "label", "label", "ribs", "panel")
        if kind == "label":
            self.block(front, self.within(y, 0.1, 0.5), self.within(z, 0.05, 0.3), color)
        elif kind == "ribs":
            across = self.within(y, 0.4, 0.9)
            for row in self.cuts(self.within(z, 0.15, 0.7), self.count(2, 5)):
                self.block(front, across, (row[0], sum(row) / 2), color)
        elif kind == "panel":
            margin = self.draw(0.08, 0.25) * min(y[1] - y[0], z[1] - z[0])
            self.block(front, inset(y, margin), inset(z, margin), color)

    def controls(self, x: float, y: Span, z: Span) -> None:
        """Add a row of knobs and buttons to a face that looks along -x. One of them may move."""
        upright = z[1] - z[0] > y[1] - y[0]
        size = min(self.draw(0.015, 0.04), 0.8 * min(y[1] - y[0], z[1] - z[0]))
        self.marks(x, y, z)
        for number, cell in enumerate(self.cuts(z if upright else y, self.count(1, 4))):
            at = (sum(y) / 2, sum(cell) / 2) if upright else (sum(cell) / 2, sum(z) / 2)
            turns = self.chance(0.6)
            if not number and self.chance(0.4):
                if turns:
                    self.hinge((x, *at), X, 1.5, -1.5)
                else:
                    self.slide(X, 0.004)
            spans = around(at[0], size), around(at[1], size)
            proud = x - (0.015 if turns else 0.005), x
            self.block(proud, *spans, self.trim, 0 if turns else None)
            self.fixed()

    def hinged(self, x: float, y: Span, z: Span, side: str) -> None:
        """Add a door whose back is at `x`, with a range from a crack to far past square."""
        thick = self.spread(0.005, 0.04)
        upper = self.draw(0.7, 1.65) if side in ("top", "bottom") else self.draw(1.0, 2.4)
        with self.shifted(x):
            self.door(y, z, side, thick, upper=upper)

    def rack(self, x: Span, y: Span, z: float) -> None:
        """Add a shelf, a tray or a rack of wires, which may slide out against a door."""
        if self.chance(0.4):
            self.slide(-X, self.draw(0.5, 0.8) * (x[1] - x[0]))
        color = self.color()
        kind = self.one_of("shelf", "shelf", "tray", "wires")
        if kind == "wires":
            for wire in np.linspace(*inset(y, 0.002), 6):
                self.block(x, around(wire, 0.004), around(z, 0.004), color)
            self.block((x[0], x[0] + 0.004), y, around(z, 0.004), color)
        else:
            self.block(x, y, around(z, 0.005), color)
        if kind == "tray":
            for along in ((x[0], x[0] + 0.005), (x[1] - 0.005, x[1])):
                self.block(along, y, (z, z + 0.035), color)
        self.fixed()

    def latches(self, x: float, y: Span, z: float) -> None:
        """Add clasps that hang from a height on the front, and swing up."""
        size = self.draw(0.02, 0.05)
        long = min(self.draw(0.025, 0.07), z)
        for column in self.cuts(y, self.count(1, 2)):
            with self.carried():
                if self.chance(0.6):
                    self.hinge((x - 0.004, 0, z), Y, self.draw(0.8, 1.6))
                self.block((x - 0.008, x), around(sum(column) / 2, size), (z - long, z), self.trim)

    def stand(self, x: Span, y: Span) -> float:
        """Add legs, a plinth, a post or nothing, and return the height that a body stands at."""
        kind = self.one_of("none", "none", "none", "feet", "legs", "plinth", "plinth", "post")
        if kind == "none":
            return 0.0
        height = self.draw(0.1, 0.45) if kind in ("legs", "post") else self.draw(0.01, 0.06)
        if kind == "plinth":
            margin = self.draw(-0.03, 0.02)
            self.block(inset(x, margin), inset(y, margin), (0, height), self.color())
        elif kind == "post":
            for size, top in ((self.draw(0.03, 0.07), height), (self.draw(0.12, 0.25), 0.02)):
                self.block(around(sum(x) / 2, size), around(0, size), (0, top), self.trim)
        else:
            self.legs(x, y, height)
        return height
