"""Furniture that a camera sees through, under or over: legs, boards, and low things. Metres."""

import math
from collections.abc import Callable

import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.navigation.assets.building import FURNITURE

# A box in its piece's frame: the middle's x and y, its length and width, its bottom and its top.
Part = tuple[float, float, float, float, float, float]
Maker = Callable[[float, float, np.random.Generator], list[Part]]  # of a length and a width


def _legs(length: float, width: float, thickness: float, top: float) -> list[Part]:
    x, y = (length - thickness) / 2, (width - thickness) / 2
    return [(a, b, thickness, thickness, 0, top) for a in (-x, x) for b in (-y, y)]


def _table(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    """A coffee table or a bench is in a base's way. It can pass under a dining table."""
    top = rng.uniform(0.3, 0.5) if rng.random() < 0.4 else rng.uniform(0.7, 0.9)
    legs = _legs(length, width, rng.uniform(0.02, 0.07), top)
    return [*legs, (0, 0, length, width, top - rng.uniform(0.02, 0.06), top)]


def _chair(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    length, width = min(length, 0.5), min(width, 0.5)
    seat = rng.uniform(0.4, 0.5)
    back = (0, width / 2 - 0.015, length, 0.03, seat, seat + rng.uniform(0.05, 0.5))
    legs = _legs(length, width, rng.uniform(0.015, 0.04), seat)
    return [*legs, (0, 0, length, width, seat - 0.04, seat), back]


def _rack(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    """Open shelves, with some boxes on them."""
    top = rng.uniform(1.0, 2.3)
    parts = _legs(length, width, rng.uniform(0.025, 0.08), top)
    for level in np.arange(rng.uniform(0.08, 0.5), top, rng.uniform(0.35, 0.8)):
        parts.append((0, 0, length, width, level - 0.03, level))
        if rng.random() < 0.5:
            x = rng.uniform(-0.3, 0.3) * length
            parts.append((x, 0, 0.3 * length, 0.8 * width, level, level + rng.uniform(0.1, 0.3)))
    return parts


def _on_feet(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    """A bed, a sofa or a sideboard."""
    gap = rng.uniform(0.08, 0.3)
    return [*_legs(length, width, 0.05, gap), (0, 0, length, width, gap, rng.uniform(0.45, 0.9))]


def _overhang(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    """A counter or a basin that hangs on its wall."""
    bottom = rng.uniform(0.25, 0.9)
    return [(0, 0, length, width, bottom, bottom + rng.uniform(0.04, 0.4))]


def _low(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    """A pallet, a step or a shoe box."""
    return [(0, 0, length, width, 0, rng.uniform(0.08, 0.25))]


def _lamp(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    pole = rng.uniform(0.02, 0.04)
    foot = (0, 0, length, length, 0, rng.uniform(0.01, 0.03))
    return [foot, (0, 0, pole, pole, 0, 1.5), (0, 0, length, length, 1.5, 1.75)]


def _rug(length: float, width: float, rng: np.random.Generator) -> list[Part]:
    return [(0, 0, 3 * length, 3 * width, 0, rng.uniform(0.005, 0.02))]


ALONG_WALLS: tuple[Maker, ...] = _table, _rack, _rack, _on_feet, _overhang
FREE: tuple[Maker, ...] = _table, _table, _rack, _low
SMALL: tuple[Maker, ...] = _chair, _chair, _low, _low, _lamp, _rug


def boxes_of(
    makers: tuple[Maker, ...], middle: Array, size: Array, yaw: float, rng: np.random.Generator
) -> Array:
    """Draw a piece of furniture with a footprint, and return its rows of `Building.boxes`."""
    parts = np.array(makers[rng.integers(len(makers))](size[0], size[1], rng))
    cos, sin = math.cos(yaw), math.sin(yaw)
    boxes = np.empty((len(parts), 8))
    boxes[:, :2] = middle + parts[:, :2] @ [[cos, sin], [-sin, cos]]
    boxes[:, 2:4] = parts[:, 2:4] / 2
    boxes[:, 4] = yaw
    boxes[:, 5:7] = parts[:, 4:]
    boxes[:, 7] = rng.integers(FURNITURE.start, FURNITURE.stop)
    return boxes
