"""Generates things of the kinds that a household has: thin, flat, round, concave and tall.

Each family returns the points (N, 3) of its convex parts, in millimetres.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh
from rl_tasks.push_grasp.assets.shapes import Shape, flat_shaded, make_shape, quartered

_WIDEST = 75  # of what the fingers must span, where they open by 80
_PRINTED_SHARE = 0.5  # of things, which have a pattern like a label's
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def _box(size: ArrayLike, middle: ArrayLike = (0, 0, 0), yaw: float = 0.0) -> Array:
    corners = _CORNERS * size + middle
    flat = (corners[:, :2] @ (1, 1j)) * np.exp(1j * yaw)
    return np.column_stack([flat.real, flat.imag, corners[:, 2]])


def _turned(profile: ArrayLike, sides: int = 20, stretch: float = 1.0) -> Array:
    """Turn a profile of (place along x, diameter) about x. `stretch` widens it along y."""
    angles = np.arange(sides) * 2 * np.pi / sides
    ring = np.column_stack([0 * angles, stretch * np.cos(angles), np.sin(angles)]) / 2
    return np.vstack([ring * diameter + (x, 0, 0) for x, diameter in np.asarray(profile)])


def _carton(rng: Generator) -> list[Array]:
    width = rng.uniform(20, _WIDEST) if rng.random() < 0.6 else rng.uniform(62, _WIDEST)
    return [_box((width * rng.uniform(1, 2.2), width, rng.uniform(8, max(0.8 * width, 20))))]


def _plate(rng: Generator) -> list[Array]:
    """A ruler, a coaster, or a key with its blade."""
    thickness, width = rng.uniform(3, 9), rng.uniform(15, 50)
    if rng.random() < 0.4:
        return [_box((rng.uniform(40, 150), width, thickness))]
    disc = _turned([(-thickness / 2, width + 8), (thickness / 2, width + 8)], 14)[:, ::-1]
    length = rng.uniform(25, 80)
    blade = _box((length, rng.uniform(7, 14), thickness), ((length + width) / 2, 0, 0))
    return [disc, blade][: rng.integers(1, 3)]


def _can(rng: Generator) -> list[Array]:
    diameter = rng.uniform(25, _WIDEST - 3)
    top = diameter * (1 if rng.random() < 0.7 else rng.uniform(0.3, 1))
    return [_turned([(0, diameter), (rng.uniform(20, 130), top)], 28)]


def _bottle(rng: Generator) -> list[Array]:
    depth, height = rng.uniform(30, 68), rng.uniform(60, 130)
    neck, shoulder = rng.uniform(14, 0.6 * depth + 4), height + rng.uniform(10, 40)
    profile = [(0, 0.85 * depth), (10, depth), (height, depth), (shoulder, neck)]
    body = _turned(profile, stretch=rng.choice([1, rng.uniform(1, (_WIDEST + 3) / depth)]))
    return [body, _turned([(shoulder - 2, neck), (shoulder + rng.uniform(10, 30), neck)], 10)]


def _fruit(rng: Generator) -> list[Array]:
    diameter = rng.uniform(18, _WIDEST - 3)
    angles = np.linspace(0.2, np.pi - 0.2, 9)
    widths = diameter * np.sin(angles) * (1 + rng.choice([0, 0.2]) * np.cos(angles))
    places = diameter / 2 * np.cos(angles) * rng.choice([1, rng.uniform(1, 1.5)])
    return [_turned(np.column_stack([places, widths]), 16)]


def _pen(rng: Generator) -> list[Array]:
    diameter, length = rng.uniform(6, 24), rng.uniform(70, 160)
    return [_turned([(0, diameter), (length - 10, diameter), (length, diameter / 2)], 12)]


def _tool(rng: Generator) -> list[Array]:
    """A handle with a shaft, and perhaps a blade or a hammer's head."""
    grip, shaft = rng.uniform(12, 38), rng.uniform(5, 10)
    length, reach = rng.uniform(60, 110), rng.uniform(30, 110)
    handle = _turned([(-length, 0.7 * grip), (10 - length, grip), (-20, grip), (0, shaft + 4)], 12)
    heads = [(40, rng.uniform(20, 60), shaft), (25, rng.uniform(50, 100), 25)]
    head = [_box(heads[rng.integers(2)], (reach, 0, 0))] if rng.random() < 0.5 else []
    return [handle, _turned([(-2, shaft), (reach, shaft)], 8), *head]


def _bent(rng: Generator) -> list[Array]:
    """A tube along an arc, from a banana to a horseshoe."""
    diameter, turn = rng.uniform(10, 40), rng.uniform(0.7, 3.6)
    radius = max(rng.uniform(100, 210) / turn, diameter)
    taper = rng.uniform(0, 0.6)
    sections = []
    for along in np.linspace(-1, 1, 7):
        _, out, up = _turned([(0, diameter * (1 - taper * along**4))], 10).T
        flat = (radius + out) * np.exp(0.5j * turn * along)
        sections.append(np.column_stack([flat.real, flat.imag, up]))
    return [np.vstack(pair) for pair in pairwise(sections)]


def _bracket(rng: Generator) -> list[Array]:
    """Bars that meet at angles, as in a clamp, a pair of pliers or a toy."""
    height = rng.uniform(6, 40)
    bars = []
    for yaw in np.cumsum(rng.uniform(0.4, 2.0, rng.integers(2, 5))):
        length = rng.uniform(30, 95)
        size = length, rng.uniform(8, 26), height * rng.choice([1, rng.uniform(0.4, 1)])
        bars.append(_box(size, (length * rng.uniform(0.2, 0.5), 0, 0), yaw))
    return bars


def _cup(rng: Generator) -> list[Array]:
    rim, height = rng.uniform(45, 100), rng.uniform(25, _WIDEST - 3)
    foot = min(rim * rng.uniform(0.6, 1), _WIDEST - 10)
    outer, inner = ([(0, foot - wall), (height, rim - wall)] for wall in (0, 7))
    rings = np.vstack([_turned(outer, 12), _turned(inner, 12)]).reshape(4, 12, 3)
    walls = [rings[:, [k - 1, k]].reshape(-1, 3) for k in range(12)]
    handle = [_box((0.6 * height, 30, 10), (height / 2, rim / 2 + 8, 0))] * rng.integers(2)
    return [_turned([(0, foot), (4, foot)], 12), *walls, *handle]


def _lump(rng: Generator) -> list[Array]:
    """One to three stones that have grown together."""
    sizes = rng.uniform(18, 60, (rng.integers(1, 4), 3))
    points = rng.normal(size=(len(sizes), 16, 3))
    points *= sizes[:, None] / 2 / np.linalg.norm(points, axis=2, keepdims=True)
    places = np.cumsum(0.5 * sizes[:, 0])
    return [each + np.array([x, 0, 0]) for each, x in zip(points, places, strict=True)]


FAMILIES: dict[str, Callable[[Generator], list[Array]]] = {
    each.__name__[1:]: each
    for each in (_carton, _plate, _can, _bottle, _fruit, _pen, _tool, _bent, _bracket, _cup, _lump)
}


def draw_thing(rng: Generator, family: str | None = None) -> Shape:
    """Return a new thing, in colours of its own."""
    parts = FAMILIES[family or str(rng.choice(list(FAMILIES)))](rng)
    shape, _ = make_shape([part / 1000 for part in parts])
    return replace(shape, surface=_painted(shape.surface, rng))


def _painted(surface: VisualMesh, rng: Generator) -> VisualMesh:
    """Give each triangle the colour of the nearest of a few spots, or of many."""
    triangles = surface.vertices[surface.triangles]
    printed = rng.random() < _PRINTED_SHARE
    while printed and len(triangles) < 600:
        triangles = quartered(triangles)
    middles = triangles.mean(axis=1)
    spots = rng.choice(middles, rng.integers(8, 80) if printed else rng.integers(1, 3))
    colors = rng.choice(rng.uniform(10, 255, (3, 3)), len(spots))
    nearest = ((spots**2).sum(axis=1) - 2 * middles @ spots.T).argmin(axis=1)
    return flat_shaded(triangles, colors[nearest])
