"""Top-down colour, height and foreground maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.surface import SAMPLES_PER_CELL, Surface, sample_surface
from rl_core.perception.table import UNDERSIDE, Table, color_axis, find_table

SIGMAS = 3.0  # how many standard deviations from the table foreground begins


@dataclass(frozen=True)
class TopDownMaps:
    """Maps indexed [row, column] on a `MapGrid` of side S. Unseen cells look like bare table."""

    color: Array  # (S, S, 3) uint8, RGB
    height: Array  # (S, S) float32, metres from the table up to the cell's highest point; >= 0
    mask: Array  # (S, S) bool, foreground
    measured: Array  # (S, S) bool, whether any point fell in the cell
    area: float  # m² of foreground, counted more finely than `mask`
    table: Table


def top_down_maps(frames: Sequence[CameraFrame], config: PerceptionConfig) -> TopDownMaps:
    """Fuse `frames` into maps. Equal frames give equal maps; nothing is kept between calls."""
    grid = config.grid
    surface = sample_surface(frames, grid)
    denoised = cv2.medianBlur(surface.z, 3)
    table = find_table(surface, denoised, config)
    table_z = table.heights(grid, SAMPLES_PER_CELL)
    foreground = _foreground(surface, denoised - table_z, table, config)

    color = surface.color.copy()
    if not surface.known.all():
        color[~surface.known] = table.color
    sampled_height = np.maximum.reduce(_cell_samples((surface.z - table_z) * surface.known))
    samples = _cell_samples(foreground)
    # The first sample breaks ties, so that half-covered cells neither grow nor shrink the mask.
    mask = 2 * (sum(samples) + samples[0]) > len(samples) + 1
    return TopDownMaps(
        color=cv2.resize(color, (grid.size, grid.size), interpolation=cv2.INTER_AREA),
        height=np.maximum(np.maximum(surface.top - table.heights(grid), sampled_height), 0),
        mask=mask,
        measured=np.isfinite(surface.top),
        area=int(np.count_nonzero(foreground)) * (grid.cell / SAMPLES_PER_CELL) ** 2,
        table=table,
    )


def _cell_samples(samples: Array) -> list[Array]:
    """Split (N, N) samples into one (S, S) array for each position within a cell."""
    step = SAMPLES_PER_CELL
    return [samples[row::step, column::step] for row in range(step) for column in range(step)]


def _foreground(surface: Surface, above: Array, table: Table, config: PerceptionConfig) -> Array:
    """Return 1 for samples that are not table and 0 for the rest, (N, N) uint8."""
    axis = color_axis(table.color)
    brightness = max(config.min_color_distance, SIGMAS * table.brightness_spread)
    shade = (1 - config.shadow_brightness) * float(table.color @ axis)
    foreground = _classify(
        above,
        surface.color,
        surface.known,
        max(config.min_height, SIGMAS * table.height_noise),
        table.color,
        axis,
        max(brightness, shade + SIGMAS * table.brightness_spread),
        brightness,
        max(config.min_color_distance, SIGMAS * table.tint_spread),
    )
    return _without_specks(
        foreground, config.min_patch_area / (config.grid.cell / SAMPLES_PER_CELL) ** 2
    )


def _without_specks(foreground: Array, min_samples: float) -> Array:
    """Clear the connected patches of fewer than `min_samples`, in place."""
    count, labels = cv2.connectedComponents(foreground, connectivity=4)
    where = np.flatnonzero(foreground.view(bool))
    patch = labels.ravel()[where].astype(np.intp)
    foreground.ravel()[where] = (np.bincount(patch, minlength=count) >= min_samples)[patch]
    return foreground


@njit(cache=True)
def _classify(
    above: Array,
    color: Array,
    known: Array,
    max_height: float,
    table_color: Array,
    axis: Array,
    max_darker: float,
    max_brighter: float,
    max_tint: float,
) -> Array:
    """Mark what exceeds any of the table's limits, unless it lies beneath the table."""
    foreground = np.zeros(above.shape, np.uint8)
    (red, green, blue), (along_red, along_green, along_blue) = table_color, axis
    for row in range(len(above)):
        for column in range(len(above)):
            r = color[row, column, 0] - red
            g = color[row, column, 1] - green
            b = color[row, column, 2] - blue
            brighter = r * along_red + g * along_green + b * along_blue
            differs = (
                (above[row, column] > max_height)
                | (brighter > max_brighter)
                | (brighter < -max_darker)
                | (r * r + g * g + b * b - brighter * brighter > max_tint * max_tint)
            )
            foreground[row, column] = (
                differs & known[row, column] & (above[row, column] > -UNDERSIDE)
            )
    return foreground
