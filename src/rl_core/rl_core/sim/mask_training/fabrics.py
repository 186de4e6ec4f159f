"""Random cloths as they lie flat: their outlines and their prints."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.mask_training.canvas import (
    Rng,
    Shape,
    any_color,
    as_planes,
    box,
    chance,
    depth_inside,
    field,
    log_uniform,
    polygon,
    ramp,
)


def draw_outline(rng: Rng, side: int, length: float, largest: float, is_sheet: bool) -> Array:
    """Return a towel, a garment or a rag amid (`side`, `side`) bool.

    It is `length` pixels long, or shorter if it would cover more than `largest` pixels.
    """
    shapes = (_towel, _top, _trousers, _rag)
    corners = shapes[0 if is_sheet else rng.choice(4, p=(0.42, 0.42, 0.08, 0.08))](rng)
    corners = corners - (corners.min(axis=0) + corners.max(axis=0)) / 2
    corners = corners * length / np.ptp(corners, axis=0).max()
    shrinkage = min(np.sqrt(largest / cv2.contourArea(corners.astype(np.float32))), 1)
    return polygon((side, side), side / 2 + corners * shrinkage)


def _towel(rng: Rng) -> Array:
    width = min(rng.uniform(0.45, 1.35), 1)
    return np.array([(0, 0), (width, 0), (width, 1), (0, 1)])


def _top(rng: Rng) -> Array:
    """A shirt, a sweater or a dress, by the lengths of its sleeves and the flare of its hem."""
    chest = rng.uniform(0.18, 0.4)
    hem = chest * rng.uniform(0.9, 1.5)
    collar = rng.uniform(-0.25, 0.15)  # a hood, or a neckline
    halves = []
    sleeve = log_uniform(rng, 0.1, 0.9)
    for _ in range(2):
        droop = rng.uniform(0, 1.1)
        along = np.array([np.cos(droop), np.sin(droop)])
        cuff = np.array([chest, 0.04]) + sleeve * along
        under = cuff + rng.uniform(0.12, 0.24) * np.array([-along[1], along[0]])
        neck = [(0.06, collar), (0.13, 0), (chest, 0.04)]
        halves.append(np.array([*neck, cuff, under, (chest, 0.35), (hem, 1)]))
    return np.concatenate([halves[0], halves[1][::-1] * (-1, 1)])


def _trousers(rng: Rng) -> Array:
    length = rng.uniform(0.5, 1.1)
    apart = rng.uniform(0.02, 0.2)
    half = np.array([(0.2, 0), (apart + 0.2, length), (apart, length), (0, 0.3)])
    return np.concatenate([half, half[::-1] * (-1, 1)])


def _rag(rng: Rng) -> Array:
    count = rng.integers(5, 16)
    angles = (np.arange(count) + rng.uniform(-0.4, 0.4, count)) * 2 * np.pi / count
    radii = rng.uniform(rng.uniform(0.4, 1), 1, count)
    return np.asarray(radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1))


def draw_print(rng: Rng, outline: Array, ground: Array, table: Array, pixel: float) -> Array:
    """Return a print on the colour `ground`, (3, H, W) float32. Some inks match the `table`."""
    shape = outline.shape
    color = np.empty((3, *shape), np.float32)
    color[:] = as_planes(ground)
    patterns = (_stripes, _checks, _blotches, _emblem, _patches, _hem)
    for _ in range(rng.choice(4, p=(0.35, 0.35, 0.2, 0.1))):
        inks = (any_color(rng), table, ground * rng.uniform(0.6, 1.3))
        ink = inks[rng.choice(3, p=(0.6, 0.2, 0.2))]
        where = patterns[rng.integers(len(patterns))](rng, outline, pixel)
        np.copyto(color, as_planes(ink), where=where)
    if chance(rng, 0.6):  # the weave
        color *= 1 + log_uniform(rng, 0.005, 0.08) * field(rng, shape, rng.uniform(1, 4))
    return color


def _bands(rng: Rng, shape: Shape, degrees: float, period: float, share: float) -> Array:
    phase = ramp(shape, degrees, rng.random(2) * period) / period
    return np.asarray(phase - np.floor(phase) < share)


def _stripes(rng: Rng, outline: Array, pixel: float) -> Array:
    degrees = rng.choice([0, 90, rng.uniform(0, 180)])
    period = log_uniform(rng, 0.012, 0.25) / pixel
    return _bands(rng, outline.shape, degrees, period, rng.uniform(0.1, 0.55))


def _checks(rng: Rng, outline: Array, pixel: float) -> Array:
    degrees = rng.choice([0, rng.uniform(0, 90)])
    period = log_uniform(rng, 0.015, 0.25) / pixel
    share = rng.choice([0.5, rng.uniform(0.08, 0.4)])
    warp, weft = (_bands(rng, outline.shape, degrees + turn, period, share) for turn in (0, 90))
    return np.asarray((warp ^ weft, warp | weft, warp & weft)[rng.integers(3)])


def _blotches(rng: Rng, outline: Array, pixel: float) -> Array:
    return field(rng, outline.shape, log_uniform(rng, 0.008, 0.09) / pixel) > rng.uniform(0.1, 1.2)


def _emblem(rng: Rng, outline: Array, pixel: float) -> Array:
    """A picture or lettering, well inside the outline."""
    inside = depth_inside(outline)
    marks = field(rng, outline.shape, log_uniform(rng, 0.008, 0.06) / pixel) > rng.uniform(-1, 0.5)
    return np.asarray(marks & (inside > rng.uniform(0.3, 0.75) * inside.max()))


def _patches(rng: Rng, outline: Array, pixel: float) -> Array:
    """Pockets, labels and markers."""
    left, top, width, height = cv2.boundingRect(outline.view(np.uint8))
    where = np.zeros_like(outline)
    for _ in range(rng.integers(1, 6)):
        centre = (left, top) + rng.random(2) * (width, height)
        where |= box(outline.shape, centre, rng.uniform(0.02, 0.1, 2) / pixel, 0)
    return where


def _hem(rng: Rng, outline: Array, pixel: float) -> Array:
    inside = depth_inside(outline) * pixel
    start = rng.choice([-1, rng.uniform(0.01, 0.05)])
    return np.asarray((inside > start) & (inside < max(start, 0) + log_uniform(rng, 0.006, 0.04)))
