"""Marks whatever stands above the table or differs from it in colour, sample by sample."""

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.perception.surface import Surface
from rl_core.perception.table import UNDERSIDE, Table, color_axis

SIGMAS = 3.0  # how many standard deviations from the table foreground begins
_PATCH_SIGMAS = 1.5  # the same for a whole patch, over which much of the noise cancels
_BESIDE = 4  # samples of table around a patch, with which it is compared
_CLIPPED = np.float32(250)
_ONE = np.float32(1)


def find_foreground(
    surface: Surface, above: Array, table: Table, config: PerceptionConfig
) -> Array:
    """Return 1 for samples that are not table and 0 for the rest, (N, N) uint8."""
    axis = color_axis(table.color)
    # Uneven light brightens the table as well as shading it.
    shade = (1 - config.shadow_brightness) * float(table.color @ axis)
    high = max(config.min_height, SIGMAS * table.height_noise)
    foreground = _classify(
        above,
        surface.color,
        surface.known,
        max_height=high,
        table_color=table.color,
        axis=axis,
        max_shade=max(config.min_color_distance, shade + SIGMAS * table.brightness_spread),
        max_tint=max(config.min_color_distance, SIGMAS * table.tint_spread),
    )
    if config.min_mean_height:
        least = max(config.min_mean_height, _PATCH_SIGMAS * table.height_noise)
        _clear_marks(foreground, np.where(surface.known, above, np.nan), high, least)
    _clear_specks(foreground, config.min_patch_area / (config.grid.cell / SAMPLES_PER_CELL) ** 2)
    return foreground


def _clear_marks(foreground: Array, above: Array, high: float, least: float) -> None:
    """Clear, in place, the patches under `high` that are not `least` above the table beside them.

    `above` is NaN where it is not known.
    """
    bare = (foreground == 0) & np.isfinite(above)
    low = (foreground > 0) & (above <= high)
    # A line of one sample is the coloured fringe of something higher.
    broad = cv2.morphologyEx(low.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    foreground[low] = 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(broad, connectivity=4)
    for label, (left, top, width, height, _) in enumerate(stats[1:], start=1):
        rows = slice(max(top - _BESIDE, 0), top + height + _BESIDE)
        box = rows, slice(max(left - _BESIDE, 0), left + width + _BESIDE)
        patch = labels[box] == label
        beside = above[box][bare[box]]
        if len(beside) and above[box][patch].mean() - beside.mean() >= least:
            foreground[box] |= cv2.dilate(patch.astype(np.uint8), np.ones((3, 3))) * low[box]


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
