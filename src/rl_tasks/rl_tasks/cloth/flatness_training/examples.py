"""Makes training examples: a lay as some camera and either method of perception would map it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception.tabletop import HEIGHT_DECIMALS
from rl_tasks.cloth.agent.flatness import FINEST_CELL, Window
from rl_tasks.cloth.agent.flatness_network import BLOCKS
from rl_tasks.cloth.flatness_training.creases import creased
from rl_tasks.cloth.flatness_training.draws import Rng, chance, field, log_uniform
from rl_tasks.cloth.flatness_training.flats import draw_flat, with_relief
from rl_tasks.cloth.flatness_training.lays import SIDE, Lay

_SIMULATED_SHARE = 0.42
_FLAT_SHARE = 0.25  # of the drawn cloths
_IDEAL_SHARE = 0.3  # of the cameras
_USUAL_CELL = 0.01  # metres
_COARSEST_CELL = 0.025  # metres
_LEAST_CELLS = 16  # along a lay's side


class Example(NamedTuple):
    """The network's two inputs, and then what its two outputs should be."""

    planes: Array
    sizes: Array
    coverage: Array
    hidden: Array


def draw_examples(simulated: Sequence[Lay], count: int, rng: Rng) -> list[Example]:
    """Return examples, as float16, of the `simulated` lays and of drawn ones."""
    return [_example_of(_draw_lay(simulated, rng), rng) for _ in range(count)]


def _example_of(lay: Lay, rng: Rng) -> Example:
    cell = _USUAL_CELL if chance(rng, 0.85) else log_uniform(rng, FINEST_CELL, _COARSEST_CELL)
    cell = min(cell, SIDE * lay.pixel / _LEAST_CELLS)
    mask, height, hidden = sense(lay, cell, rng)
    window = Window.around(mask)
    planes, sizes = window.inputs(height, cell)
    blocks = cv2.resize(window.cut(hidden), (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
    blocks *= planes[0].mean() * (1 / lay.coverage - 1) / max(blocks.mean(), 1e-6)
    arrays = planes, sizes, np.array(lay.coverage), blocks
    return Example(*(each.astype(np.float16) for each in arrays))


def _draw_lay(simulated: Sequence[Lay], rng: Rng) -> Lay:
    if not chance(rng, _SIMULATED_SHARE):
        lay = draw_flat(rng)
        return lay if chance(rng, _FLAT_SHARE) else creased(lay, rng)
    lay = simulated[int(rng.integers(len(simulated)))]
    zoom = log_uniform(rng, 0.55 if lay.pixel > 0.006 else 0.8, 1.25)
    # Layers are thicker or thinner, and ridges lower or higher, each for reasons of their own.
    layer = float(np.quantile(lay.height[lay.cover > 0], 0.1))
    base = np.minimum(lay.height, layer)
    height = base * log_uniform(rng, 0.6, 1.4)
    height += (lay.height - base) * zoom**0.7 * log_uniform(rng, 0.7, 1.25)
    lay = replace(lay, height=height, pixel=lay.pixel * zoom)
    if chance(rng, 0.2):
        lay = with_relief(lay, rng, 1)
    return creased(lay, rng) if lay.coverage > 0.9 and chance(rng, 0.25) else lay


def sense(lay: Lay, cell: float, rng: Rng) -> tuple[Array, Array, Array]:
    """Return the mask, the height in metres and the hidden area, on cells of `cell` metres."""
    side = round(1.1 * SIDE * lay.pixel / cell)
    source = _placement(side, cell / lay.pixel, rng)
    is_ideal = chance(rng, _IDEAL_SHARE)
    takes_highest = chance(rng, 0.25)  # as the method `threshold` does
    blur = 0.35 * cell + (0 if is_ideal else 0.008 * rng.random() ** 2)
    height = lay.height
    if takes_highest:
        reach = max(round(cell / lay.pixel), 1)
        height = cv2.dilate(height, np.ones((reach, reach), np.uint8)) * lay.cover
    pictures = np.dstack([lay.cover, lay.hidden, height])
    pictures = cv2.GaussianBlur(pictures, (0, 0), blur / lay.pixel)
    cover, hidden, height = cv2.split(cv2.remap(pictures, *source, cv2.INTER_LINEAR))
    if is_ideal or chance(rng, 0.5):  # otherwise the camera mixes the rim with the table
        height = height / np.maximum(cover, 0.1)
    mask = cover > 0.5
    if not is_ideal:
        mask = _ragged(cover, rng)
        height = _noisy(height, cell, takes_highest, rng)
    return mask, height.clip(0).round(HEIGHT_DECIMALS) * mask, hidden


def _placement(side: int, pixels: float, rng: Rng) -> tuple[Array, Array]:
    """Return the lay's column and row at each cell: turned, stretched and a little warped."""
    angle = rng.uniform(0, 2 * np.pi)
    if chance(rng, 0.3):  # a cloth that lies along the grid has an outline with no steps
        angle = rng.normal(0, 0.03)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = pixels * (np.eye(2) + rng.normal(0, 1, (2, 2)) * (0.015 + 0.05 * np.eye(2))) @ turn
    rows, columns = np.indices((side, side), np.float32) - side / 2
    warp = 2 * rng.random() ** 2  # pixels
    source = [
        by_column * columns + by_row * rows + SIDE / 2 + warp * field(rng, side, side / 3)
        for by_column, by_row in matrix.tolist()
    ]
    return source[0], source[1]


def _ragged(cover: Array, rng: Rng) -> Array:
    """Return a mask whose outline is a little off, and which may have holes."""
    side = len(cover)
    error = field(rng, side, rng.uniform(1, 6)) * 0.2 * rng.random() + rng.uniform(-0.15, 0.15)
    mask = cover > (0.5 + error).clip(0.05, 0.95)
    if chance(rng, 0.06):
        mask &= field(rng, side, rng.uniform(1, 5)) < rng.uniform(1.5, 2.5)
    return np.asarray(mask if mask.any() else cover >= cover.max())


def _noisy(height: Array, cell: float, takes_highest: bool, rng: Rng) -> Array:
    side = len(height)
    noise = log_uniform(rng, 0.0003, 0.003) if chance(rng, 0.96) else rng.uniform(0.003, 0.008)
    shares = rng.dirichlet((2, 2, 2, 2)) ** 0.5
    if chance(rng, 0.15):  # depth is not quite registered to colour
        height = np.roll(height, rng.integers(-1, 2, 2), (0, 1))
    for metres, share in zip((0.01, 0.025, 0.07, 0.35), shares.tolist(), strict=True):
        height = height + field(rng, side, max(metres / cell, 1)) * (noise * share)
    bias = rng.uniform(0, 2) if takes_highest else rng.normal(0, 0.4)
    return np.asarray(height + noise * bias)
