"""Heights above the table as the camera sees it, which is bent by several millimetres."""

from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.perception.cloth.overhead import Overhead
from rl_core.perception.config import MapGrid
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.perception.table import SIGMA_PER_MEDIAN, UNDERSIDE

_BLOCKS = 16  # along each side of the map; the surface is fitted to their mean heights
_WAVES = 8  # cosines along each side
_CLEARANCE = 0.015  # metres around the cloth, into which depth cameras smear its height
_REACH = 0.25  # metres; the table farther from the cloth may be another surface, as around a mat
_MIN_BARE_AREA = 0.005  # m²; with less table in view, the plane has to do
# What is expected of a bend. Beyond the bare table, these keep the surface from swinging.
_BEND = 0.002  # metres
_BEND_LENGTH = 0.35  # metres
_BLOCK_NOISE = 0.001  # metres
_TOLERANCES = (0.008, 0.004, 0.0025)  # metres; each pass heeds less of what is off the surface
_SAME_SURFACE = 0.015  # metres beneath a cell's highest sample


def table_bend(view: Overhead, cloth: Array, grid: MapGrid) -> Array:
    """Return the table's height above its own plane, (N, N) float32 metres, under `cloth` too."""
    each_cell = np.s_[::SAMPLES_PER_CELL, ::SAMPLES_PER_CELL]
    above = view.above[each_cell]
    away = cv2.distanceTransform((~cloth[each_cell]).view(np.uint8), cv2.DIST_L2, 3)
    away = np.minimum(away, grid.size) * grid.cell
    is_bare = view.measured[each_cell] & (away > _CLEARANCE) & (np.abs(above) < UNDERSIDE)
    if np.count_nonzero(is_bare) * grid.cell**2 < _MIN_BARE_AREA:
        return np.zeros_like(view.above)
    shares = _blocks(is_bare)
    heights = _blocks(above * is_bare) / np.maximum(shares, 1e-6)
    weights = np.sqrt(shares / shares.max()) / (1 + (_blocks(away) / _REACH) ** 2)

    basis, prior = _basis(grid.cell * grid.size)
    order = heights.argsort()
    level = heights[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]]  # median
    heights -= level
    surface = np.zeros_like(heights)
    for tolerance in _TOLERANCES:
        misfit = np.abs(heights - surface)
        noise = SIGMA_PER_MEDIAN * float(np.median(misfit[shares > 0]))
        heed = weights / (1 + (misfit / max(tolerance, 2 * noise)) ** 4)
        weighted = basis * (heed / _BLOCK_NOISE**2)
        surface = np.linalg.solve(weighted @ basis.T + prior, weighted @ heights) @ basis
    coarse = (level + surface).reshape(_BLOCKS, _BLOCKS).astype(np.float32)
    return np.asarray(cv2.resize(coarse, cloth.shape))


def _blocks(values: Array) -> Array:
    """Return the means of (S, S) values over each block, (`_BLOCKS`²,) float64."""
    size = (_BLOCKS, _BLOCKS)
    means = cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray(means.ravel(), np.float64)


@lru_cache(maxsize=4)
def _basis(extent: float) -> tuple[Array, Array]:
    """Return shapes, (K, `_BLOCKS`²), for a map `extent` metres wide, and their precisions."""
    along = (np.arange(_BLOCKS) + 0.5) / _BLOCKS
    orders = np.arange(_WAVES)
    waves = np.cos(np.pi * np.outer(orders, along))
    frequencies = np.pi * np.hypot.outer(orders, orders).ravel() / extent
    variances = (1 + (_BEND_LENGTH * frequencies) ** 2) ** -2.0
    variances *= 4 * _BEND**2 / variances.sum()
    # Cosines end level at the rim, so a tilt needs shapes of its own.
    tilts = np.reshape(np.meshgrid(along - 0.5, along - 0.5), (2, -1))
    shapes = np.vstack([np.kron(waves, waves), tilts])
    return shapes, np.diag(1 / np.append(variances, [(2 * _BEND) ** 2] * 2))


@njit(cache=True)
def reduce_to_cells(cloth: Array, above: Array) -> tuple[Array, Array]:
    """Return each cell's mask and height, both (S, S), from (N, N) samples.

    The height is the mean over the cell's top surface, since its highest point is mostly noise.
    """
    step = SAMPLES_PER_CELL
    side = len(cloth) // step
    mask = np.empty((side, side), np.bool_)
    height = np.empty((side, side), np.float32)
    for row in range(side):
        for column in range(side):
            rows = range(step * row, step * (row + 1))
            columns = range(step * column, step * (column + 1))
            # The first sample breaks ties, so half-covered cells neither grow nor shrink the mask.
            votes = np.int64(cloth[step * row, step * column])
            for i in rows:
                for j in columns:
                    votes += cloth[i, j]
            is_cloth = 2 * votes > step * step + 1
            highest = -np.inf
            for i in rows:
                for j in columns:
                    if cloth[i, j] == is_cloth:
                        highest = max(highest, above[i, j])
            total = 0.0
            count = 0
            for i in rows:
                for j in columns:
                    if cloth[i, j] == is_cloth and above[i, j] >= highest - _SAME_SURFACE:
                        total += above[i, j]
                        count += 1
            mask[row, column] = is_cloth
            height[row, column] = max(total / max(count, 1), 0)
    return mask, height
