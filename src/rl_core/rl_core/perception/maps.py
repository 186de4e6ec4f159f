"""Top-down colour, height and foreground maps."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.cloth.heights import reduce_to_cells, table_bend
from rl_core.perception.cloth.overhead import look_down
from rl_core.perception.cloth.regions import find_cloth
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.perception.surface import sample_surface
from rl_core.perception.table import Table, find_table
from rl_core.perception.threshold import find_foreground


@dataclass(frozen=True)
class TopDownMaps:
    """Maps indexed [row, column] on a `MapGrid` of side S. Unseen cells look like bare table."""

    color: Array  # (S, S, 3) uint8, RGB
    # (S, S) float32, metres above the table, >= 0: of the cell's highest point with the method
    # `threshold`, and the mean of its top surface with `network`
    height: Array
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
    make_maps = _network_maps if config.method == "network" else _threshold_maps
    return make_maps(frames, config, robot)


def _network_maps(
    frames: Sequence[CameraFrame], config: PerceptionConfig, robot: Sequence[Array] | None
) -> TopDownMaps:
    grid = config.grid
    view = look_down(frames, config, robot)
    cloth = find_cloth(view, config)
    above = (view.above - table_bend(view, cloth, grid)) * view.has_height
    mask, height = reduce_to_cells(cloth, above)
    size = (grid.size, grid.size)
    measured = cv2.resize(view.measured * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return TopDownMaps(
        color=cv2.resize(view.color, size, interpolation=cv2.INTER_AREA),
        height=height,
        mask=mask,
        measured=measured > 0,
        area=int(np.count_nonzero(cloth)) * (grid.cell / SAMPLES_PER_CELL) ** 2,
        table=view.table,
    )


def _threshold_maps(
    frames: Sequence[CameraFrame], config: PerceptionConfig, robot: Sequence[Array] | None
) -> TopDownMaps:
    grid = config.grid
    surface = sample_surface(frames, grid, robot)
    denoised = cv2.medianBlur(surface.z, 3)
    table = find_table(surface, denoised, config)
    foreground = find_foreground(surface, table.above(denoised, grid), table, config)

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
