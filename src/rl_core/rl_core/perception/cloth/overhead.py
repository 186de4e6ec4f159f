"""The whole scene from above, with the table's plane and colour: what cloth is looked for in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.config import MapGrid, PerceptionConfig
from rl_core.perception.surface import Surface, color_open_holes, sample_surface, shows_beside_robot
from rl_core.perception.table import UNDERSIDE, Table, find_table

_MIN_TABLE_SHARE = 0.15  # of the measured samples, for a table that stands above a larger surface
_LOWEST_TABLE = 0.65  # metres above the floor
# Metres above the table. Held cloth is that high at an arm, and is followed down to the second.
_HELD_HEIGHT = 0.06
_TRAILING_HEIGHT = 0.015
_RIM = 6  # the outer sixth of the view, on each side
_COLOR_PROBES = 40  # along each side of the map


@dataclass(frozen=True)
class Overhead:
    """Samples on a grid of side N. Behind the robot they are like the nearest that is seen."""

    color: Array  # (N, N, 3) uint8, RGB; the table's where not `seen`
    above: Array  # (N, N) float32, metres above the table's plane, denoised; 0 without a height
    measured: Array  # (N, N) bool; a point fell here
    has_height: Array  # (N, N) bool; measured, or inferred from measurements around it
    seen: Array  # (N, N) bool; it has a colour, with or without depth
    held: Array  # (N, N) bool; it hangs from the robot
    table: Table


def look_down(
    frames: Sequence[CameraFrame], config: PerceptionConfig, robot: Sequence[Array] | None = None
) -> Overhead:
    """Fuse `frames`, without the pixels that `robot` marks, (H, W) bool for each frame."""
    grid = config.grid
    surface = sample_surface(frames, grid, robot)
    table = _find_top(surface, config)
    above = cv2.medianBlur(table.above(surface.z, grid) * surface.known, 3)
    # A dark table returns no depth, and yet its colour shows where the cloth ends.
    level = -table.above(np.zeros_like(above), grid)
    seen = surface.known | color_open_holes(surface, level)
    color = surface.color
    if config.table_color is None:
        table = replace(table, color=_table_color(color, seen & (np.abs(above) < UNDERSIDE), table))
    color[~seen] = table.color
    for samples in (color.reshape(-1, 3), above.ravel(), surface.known.ravel(), seen.ravel()):
        samples[surface.hidden] = samples[surface.beside_hidden]
    held = np.zeros_like(seen) if robot is None else _held(surface, above, seen)
    return Overhead(color, above, surface.measured, surface.known, seen, held, table)


def _held(surface: Surface, above: Array, seen: Array) -> Array:
    """Return what is raised and adjoins an arm, unless it keeps to the rim as clutter does."""
    raised = above > _TRAILING_HEIGHT
    samples = np.flatnonzero((above > _HELD_HEIGHT) & surface.measured)
    by_robot = samples[shows_beside_robot(surface, samples)]
    if len(by_robot) == 0:
        return np.zeros_like(raised)
    count, labels = cv2.connectedComponents(raised.view(np.uint8))
    is_held = np.bincount(labels.ravel()[by_robot], minlength=count) > 0
    left, top, width, height = cv2.boundingRect(seen.view(np.uint8))
    inside = labels[top : top + height, left : left + width]
    middle = inside[height // _RIM : height - height // _RIM, width // _RIM : width - width // _RIM]
    is_held &= np.bincount(middle.ravel(), minlength=count) > 0
    return np.asarray(is_held.take(labels.astype(np.intp)))


def _find_top(surface: Surface, config: PerceptionConfig) -> Table:
    """Return the table, even where more of the floor or of a lower bench shows."""
    grid = config.grid
    lowest = find_table(surface, surface.z, config)
    above = lowest.above(surface.z, grid).ravel()[surface.probes]
    higher = surface.probes[above > UNDERSIDE]
    enough = _MIN_TABLE_SHARE * len(surface.probes)
    if config.table_height is not None or len(higher) < enough:
        return lowest
    upper = find_table(replace(surface, probes=higher), surface.z, config)
    on_it = np.abs(upper.above(surface.z, grid).ravel()[higher]) < UNDERSIDE / 2
    # No cloth is held level so high up, and a rig's table is at z = 0.
    is_too_high = _middle_height(upper, grid) - _middle_height(lowest, grid) > _LOWEST_TABLE
    is_at_zero = abs(_middle_height(upper, grid)) < UNDERSIDE / 2
    return upper if on_it.sum() >= enough and (is_too_high or is_at_zero) else lowest


def _middle_height(table: Table, grid: MapGrid) -> float:
    x, y = np.add(grid.origin, grid.size * grid.cell / 2)
    return float(table.plane @ (x, y, 1))


def _table_color(color: Array, level: Array, table: Table) -> Array:
    """Return the median RGB, (3,), of the `level` samples, among which the rim weighs most."""
    stride = max(len(level) // _COLOR_PROBES, 1)
    probes = level[::stride, ::stride]
    positions = np.argwhere(probes)
    if len(positions) == 0:
        return table.color
    low = positions.min(axis=0)
    high = positions.max(axis=0)
    outward = np.abs(2 * positions - low - high) / np.maximum(high - low, 1)
    weights = 0.05 + outward.max(axis=1) ** 6
    colors = color[::stride, ::stride][probes]
    totals = [np.bincount(channel, weights).cumsum() for channel in colors.T]
    return np.array([np.searchsorted(total, total[-1] / 2) for total in totals], np.float64)
