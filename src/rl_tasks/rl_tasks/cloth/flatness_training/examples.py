"""Makes training examples: a lay as some camera and either method of perception would map it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception.tabletop import HEIGHT_DECIMALS
from rl_tasks.cloth.agent.flatness import FINEST_CELL
from rl_tasks.cloth.agent.flatness_network import BLOCKS
from rl_tasks.cloth.agent.flatness_window import Window
from rl_tasks.cloth.flatness_training.creases import billowed, creased, cushioned
from rl_tasks.cloth.flatness_training.draws import Rng, chance, field, log_uniform
from rl_tasks.cloth.flatness_training.flats import draw_flat, with_relief
from rl_tasks.cloth.flatness_training.lays import SIDE, Lay

_LIFELIKE_SHARE = 0.5
_SHEET_SHARE = 0.47  # of the drawn cloths
_IDEAL_SHARE = 0.55  # of the cameras that see the other cloths
_NEARLY_FLAT = 0.9  # a coverage
_HEAPED = 0.75  # a coverage
_USUAL_CELL = 0.01  # metres
_COARSEST_CELL = 0.025  # metres
_LEAST_CELLS = 16  # along a lay's side


class Simulated(NamedTuple):
    """The lays from `simulate_lays` and from `simulate_small_lays`."""

    varied: Sequence[Lay]
    small: Sequence[Lay]


class Example(NamedTuple):
    """The network's two inputs, and then the truths that it learns."""

    planes: Array
    figures: Array
    coverage: Array
    hidden: Array


def draw_examples(simulated: Simulated, count: int, rng: Rng) -> list[Example]:
    """Return examples, as float16, of the `simulated` lays and of drawn ones."""
    return [_draw_example(simulated, rng) for _ in range(count)]


def _draw_example(simulated: Simulated, rng: Rng) -> Example:
    is_lifelike = chance(rng, _LIFELIKE_SHARE)
    is_ideal = not is_lifelike and chance(rng, _IDEAL_SHARE)
    lay = _lifelike_lay(simulated, rng) if is_lifelike else _level_lay(simulated, rng)
    cell = _USUAL_CELL if chance(rng, 0.85) else log_uniform(rng, FINEST_CELL, _COARSEST_CELL)
    cell = min(cell, SIDE * lay.pixel / _LEAST_CELLS)
    mask, height, hidden = _sense(lay, cell, is_ideal, rng)
    window = Window.around(mask)
    planes, figures = window.inputs(height, cell)
    blocks = cv2.resize(window.cut(hidden), (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
    blocks *= planes[0].mean() * (1 / lay.coverage - 1) / max(blocks.mean(), 1e-6)
    arrays = planes, figures, np.array(lay.coverage), blocks
    return Example(*(each.astype(np.float16) for each in arrays))


def _lifelike_lay(simulated: Simulated, rng: Rng) -> Lay:
    """Draw a lay that looks like real cloth. A fold presses the air out, and a fall traps it."""
    if chance(rng, 0.55):
        is_sheet = chance(rng, _SHEET_SHARE)
        lay = draw_flat(rng, is_sheet=is_sheet, is_level=False)
        if chance(rng, 0.27):
            return lay
        is_limp = chance(rng, 0.1 if is_sheet else 0.5)  # most sheets are woven, and many tops knit
        lay = creased(lay, 0.05, rng, is_limp=is_limp)
        holds_air = not is_limp and lay.coverage < _NEARLY_FLAT and chance(rng, 0.6)
        return billowed(lay, rng) if holds_air else lay
    lay = _rescaled(simulated.small if chance(rng, 0.8) else simulated.varied, rng)
    lay = with_relief(lay, rng, 1)
    if lay.coverage > _NEARLY_FLAT:
        return creased(lay, 0.05, rng) if chance(rng, 0.3) else lay
    lay = billowed(lay, rng) if chance(rng, 0.6) else lay
    return cushioned(lay, rng) if lay.coverage < _HEAPED and chance(rng, 0.5) else lay


def _level_lay(simulated: Simulated, rng: Rng) -> Lay:
    """Draw a lay that looks like the simulator's cloth, which is level where it has no fold."""
    if chance(rng, 0.5):
        lay = draw_flat(rng, is_sheet=chance(rng, _SHEET_SHARE), is_level=True)
        return lay if chance(rng, 0.2) else creased(lay, 0.35, rng)
    lay = _rescaled(simulated.small if chance(rng, 0.15) else simulated.varied, rng)
    return creased(lay, 0.35, rng) if lay.coverage > _NEARLY_FLAT and chance(rng, 0.3) else lay


def _rescaled(lays: Sequence[Lay], rng: Rng) -> Lay:
    """Draw one of `lays`, and vary its size, its layers' thickness and its ridges' height."""
    lay = lays[int(rng.integers(len(lays)))]
    is_large = lay.pixel * SIDE > 0.75
    zoom = log_uniform(rng, 0.65, 1.2) if is_large else log_uniform(rng, 0.85, 1.45)
    layer = np.minimum(lay.height, lay.low_height)
    height = layer * log_uniform(rng, 0.65, 1.5)
    height += (lay.height - layer) * zoom**0.5 * log_uniform(rng, 0.75, 1.2)
    return replace(lay, height=height, pixel=lay.pixel * zoom)


def _sense(lay: Lay, cell: float, is_ideal: bool, rng: Rng) -> tuple[Array, Array, Array]:
    """Return the mask, the height in metres and the hidden area, on cells of `cell` metres."""
    side = round(1.1 * SIDE * lay.pixel / cell)
    source = _placement(side, cell / lay.pixel, rng)
    takes_highest = chance(rng, 0.2)  # as the method `threshold` does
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
    return np.asarray(height + noise * bias + rng.normal(0, 0.0004))
