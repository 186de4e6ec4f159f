"""Top-down colour, height and foreground maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.perception.surface import Surface, sample_surface
from rl_core.perception.table import UNDERSIDE, Table, color_axis, find_table

SIGMAS = 3.0  # how many standard deviations from the table foreground begins
_CLIPPED = np.float32(250)
_ONE = np.float32(1)


@dataclass(frozen=True)
class TopDownMaps:
    """Maps indexed [row, column] on a `MapGrid` of side S. Unseen cells look like bare table."""

    color: Array  # (S, S, 3) uint8, RGB
    height: Array  # (S, S) float32, metres from the table up to the cell's highest point; >= 0
    mask: Array  # (S, S) bool, foreground
    measured: Array  # (S, S) bool, whether any point fell in the cell
    area: float  # m² of foreground, counted more finely than `mask`
    table: Table


def top_down_maps(
    frames: Sequence[CameraFrame], config: PerceptionConfig, robot: Sequence[Array] | None = None
) -> TopDownMaps:
    """Fuse `frames` into maps. Equal frames give equal maps; nothing is kept between calls.

    `robot` marks each frame's pixels that show the robot, as `RobotFilter.pixels` does. They are
    left out, and what they hide is taken to be like the nearest place that is seen.
    """
    grid = config.grid
    surface = sample_surface(frames, grid, robot)
    denoised = cv2.medianBlur(surface.z, 3)
    table = find_table(surface, denoised, config)
    foreground = _foreground(surface, table.above(denoised, grid), table, config)

    color = surface.color
    above = table.above(surface.z, grid)
    _fill_unknown(
        (foreground.ravel(), above.ravel(), color.reshape(-1, 3)),
        np.flatnonzero(~surface.known),
        table.color,
        surface.hidden,
        surface.beside_hidden,
    )
    mask, height = _reduce_to_cells(foreground, above, table.above(surface.top, grid))
    return TopDownMaps(
        color=cv2.resize(color, (grid.size, grid.size), interpolation=cv2.INTER_AREA),
        height=height,
        mask=mask,
        measured=np.isfinite(surface.top),
        area=int(np.count_nonzero(foreground)) * (grid.cell / SAMPLES_PER_CELL) ** 2,
        table=table,
    )


@njit(cache=True)
def _fill_unknown(
    samples: tuple[Array, Array, Array],
    unknown: Array,
    table_color: Array,
    hidden: Array,
    beside_hidden: Array,
) -> None:
    """Make unknown samples bare table, and then hidden ones like those beside them."""
    foreground, above, color = samples
    for sample in unknown:
        above[sample] = 0
        for channel in range(3):
            color[sample, channel] = table_color[channel]
    for k in range(len(hidden)):
        sample = hidden[k]
        source = beside_hidden[k]
        foreground[sample] = foreground[source]
        above[sample] = above[source]
        for channel in range(3):
            color[sample, channel] = color[source, channel]


@njit(cache=True, fastmath={"nnan", "nsz"})
def _reduce_to_cells(foreground: Array, above: Array, top: Array) -> tuple[Array, Array]:
    """Return each cell's mask by a vote of its samples, and its height; both (S, S)."""
    step = SAMPLES_PER_CELL
    mask = np.empty(top.shape, np.bool_)
    height = np.empty_like(top)
    for row in range(len(top)):
        for column in range(len(top)):
            # The first sample breaks ties, so half-covered cells neither grow nor shrink the mask.
            votes = np.int64(foreground[step * row, step * column])
            highest = max(top[row, column], np.float32(0))
            for i in range(step):
                for j in range(step):
                    votes += foreground[step * row + i, step * column + j]
                    highest = max(highest, above[step * row + i, step * column + j])
            mask[row, column] = 2 * votes > step * step + 1
            height[row, column] = highest
    return mask, height


def _foreground(surface: Surface, above: Array, table: Table, config: PerceptionConfig) -> Array:
    """Return 1 for samples that are not table and 0 for the rest, (N, N) uint8."""
    axis = color_axis(table.color)
    # Uneven light brightens the table as well as shading it.
    shade = (1 - config.shadow_brightness) * float(table.color @ axis)
    foreground = _classify(
        above,
        surface.color,
        surface.known,
        max_height=max(config.min_height, SIGMAS * table.height_noise),
        table_color=table.color,
        axis=axis,
        max_shade=max(config.min_color_distance, shade + SIGMAS * table.brightness_spread),
        max_tint=max(config.min_color_distance, SIGMAS * table.tint_spread),
    )
    _clear_specks(foreground, config.min_patch_area / (config.grid.cell / SAMPLES_PER_CELL) ** 2)
    return foreground


def _clear_specks(foreground: Array, min_samples: float) -> None:
    """Clear the connected patches of fewer than `min_samples`, in place."""
    left, top, width, height = cv2.boundingRect(foreground)
    if width:
        box = foreground[top : top + height, left : left + width]
        _, labels, stats, _ = cv2.connectedComponentsWithStats(box, connectivity=4)
        is_small = stats[:, cv2.CC_STAT_AREA] < min_samples
        if is_small[1:].any():  # label 0 is the background
            box[is_small.take(labels.astype(np.intp))] = 0


@njit(cache=True, error_model="numpy")
def _classify(
    above: Array,
    color: Array,
    known: Array,
    max_height: float,
    table_color: Array,
    axis: Array,
    max_shade: float,
    max_tint: float,
) -> Array:
    """Mark what exceeds any of the table's limits, unless it lies beneath the table."""
    foreground = np.zeros(above.shape, np.uint8)
    # Single precision throughout, so that the loop is vectorised eight wide.
    red, green, blue = table_color.astype(np.float32)
    along_red, along_green, along_blue = axis.astype(np.float32)
    high = np.float32(max_height)
    low = np.float32(-UNDERSIDE)
    shade = np.float32(max_shade)
    tint = np.float32(max_tint**2)
    heights = above.reshape(-1)
    channels = color.reshape(-1)
    valid = known.reshape(-1)
    marks = foreground.reshape(-1)
    for i in range(len(marks)):
        r = np.float32(channels[3 * i])
        g = np.float32(channels[3 * i + 1])
        b = np.float32(channels[3 * i + 2])
        # A brightly lit table clips in its strongest channel first, which is no change of tint.
        seen = r * (r < _CLIPPED) + g * (g < _CLIPPED) + b * (b < _CLIPPED)
        expected = red * (r < _CLIPPED) + green * (g < _CLIPPED) + blue * (b < _CLIPPED) + _ONE
        gain = seen / expected
        r = (max(r, gain * red) if r >= _CLIPPED else r) - red
        g = (max(g, gain * green) if g >= _CLIPPED else g) - green
        b = (max(b, gain * blue) if b >= _CLIPPED else b) - blue
        brighter = r * along_red + g * along_green + b * along_blue
        differs = (
            (heights[i] > high)
            | (abs(brighter) > shade)
            | (r * r + g * g + b * b - brighter * brighter > tint)
        )
        marks[i] = differs & valid[i] & (heights[i] > low)
    return foreground
