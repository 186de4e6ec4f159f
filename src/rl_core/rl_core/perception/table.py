"""Finds the table in a view from above: its plane, its colour, and how much both vary."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.config import MapGrid, PerceptionConfig
from rl_core.perception.surface import Surface

MAX_SLOPE = 0.1  # a calibration error of about 6°
PLANE_TOLERANCE = 0.003  # metres
# Anything this close beneath a plane shows that the plane is a cloth; what is deeper is the floor.
UNDERSIDE = 0.04  # metres
MAX_LIFT = 0.6  # metres; a surface this far beneath the largest one is the floor
MIN_SHARE_BENEATH = 0.25  # how much table must show around a lifted cloth, against its area
SIGMA_PER_MEDIAN = 1.4826  # of a normal distribution's absolute deviations

_COLOR_BINS = 4  # per 8-bit step, in the histograms that medians are read from

# Which probes span each trial plane, as quantiles. Fixed, so that equal views give equal tables.
_TRIALS = np.random.default_rng(0).random((64, 3))
_LEVEL_TRIALS = 16


@dataclass(frozen=True)
class Table:
    """The estimated plane and colour of the table. Noise and spreads are standard deviations."""

    plane: Array  # (3,); z = plane · (x, y, 1), metres, world frame
    height_noise: float  # metres
    color: Array  # (3,) RGB, 0 to 255
    brightness_spread: float  # along `color`
    tint_spread: float  # across `color`

    def above(self, z: Array, grid: MapGrid) -> Array:
        """Return how far world heights `z`, (N, N) float32 across all of `grid`, lie above it."""
        pitch = grid.cell * grid.size / len(z)
        by_x, by_y, height = self.plane.tolist()
        first = by_x * (grid.origin[0] + pitch / 2) + by_y * (grid.origin[1] + pitch / 2) + height
        steps = np.arange(len(z))
        row_starts = (first + by_y * pitch * steps).astype(np.float32)
        along_row = (by_x * pitch * steps).astype(np.float32)
        return np.asarray(z - np.add.outer(row_starts, along_row))


@njit(cache=True)
def color_axis(color: Array) -> Array:
    """Return the unit vector, (3,), along which light and shade move a colour."""
    lifted = color + 8.0  # near black, a colour's direction is only noise
    return np.asarray(lifted / np.sqrt(np.sum(lifted * lifted)))


def find_table(surface: Surface, z: Array, config: PerceptionConfig) -> Table:
    """Estimate what `config` leaves open. `z`, (N, N), is the surface's height after denoising."""
    probes = surface.probes
    if len(probes) == 0:
        raise InputError(
            "No camera sees anything inside the map. Check the depth images and their unit, "
            "the cameras' poses, and the map's origin and size."
        )
    grid = config.grid
    pitch = grid.cell * grid.size / len(z)
    rows, columns = np.divmod(probes, len(z))
    x = grid.origin[0] + (columns + 0.5) * pitch
    y = grid.origin[1] + (rows + 0.5) * pitch
    points = np.array([x, y, z.ravel()[probes]])
    height = np.nan if config.table_height is None else config.table_height
    plane, noise, weights = _find_plane(points, height, config.min_height)
    colors = surface.color.reshape(-1, 3).take(probes, axis=0).astype(np.float64)
    if config.table_color is None:
        color = np.array([_median(channel, weights) for channel in colors.T.copy()])
    else:
        color = np.array(config.table_color, np.float64)
    brightness_spread, tint_spread = _spreads(colors, color, weights)
    return Table(plane, noise, color, brightness_spread, tint_spread)


@njit(cache=True)
def _find_plane(points: Array, height: float, min_height: float) -> tuple[Array, float, Array]:
    """Return the plane, its noise, and how much each of `points`, (3, P), says about its colour.

    `height` is that of a level table, or NaN to fit one.
    """
    plane = np.array([0.0, 0.0, height])
    if np.isnan(height):
        plane = _rough_plane(points[:, ::2].copy())
    distance = np.abs(_height_above(points, plane))
    near = np.flatnonzero(distance <= max(UNDERSIDE, distance.min()))
    close = np.ascontiguousarray(points[:, near])
    # The rim outvotes the middle, which a spread cloth may fill.
    weights = 0.05 + np.maximum(_outward(close[0]), _outward(close[1])) ** 12
    if np.isnan(height):
        # Less so for the plane: height tells cloth from table, and a bin's rim is all wall.
        plane = _exact_plane(close, weights + 0.35)
    above = _height_above(close, plane)
    noise = _noise(above)
    level = np.abs(above) < max(min_height, 3 * noise)
    if not level.any():  # a given height that nothing lies at
        level = above == above.min()
    color_weights = np.zeros(points.shape[1])
    for k in range(len(near)):
        color_weights[near[k]] = weights[k] * level[k]
    return plane, noise, color_weights


@njit(cache=True)
def _height_above(points: Array, plane: Array) -> Array:
    return np.asarray(points[2] - plane[0] * points[0] - plane[1] * points[1] - plane[2])


@njit(cache=True)
def _outward(positions: Array) -> Array:
    """Return 0 in the middle of the positions' range and 1 at its ends."""
    low, high = positions.min(), positions.max()
    return np.asarray(np.abs(2 * positions - low - high) / max(high - low, 1e-6))


@njit(cache=True)
def _trial_planes(points: Array, weights: Array) -> Array:
    """Return RANSAC's candidates, (K, 3): nearly level planes through probes."""
    x, y, z = points[0], points[1], points[2]
    planes = np.zeros((_LEVEL_TRIALS + len(_TRIALS), 3))
    count = _LEVEL_TRIALS
    heights = np.sort(z[:: len(z) // (4 * _LEVEL_TRIALS) | 1].copy())
    for k in range(_LEVEL_TRIALS):
        planes[k, 2] = heights[k * len(heights) // _LEVEL_TRIALS]
    cumulative = np.cumsum(weights)
    for a, b, c in np.searchsorted(cumulative, _TRIALS * cumulative[-1]):
        ux, uy, uz = x[b] - x[a], y[b] - y[a], z[b] - z[a]
        vx, vy, vz = x[c] - x[a], y[c] - y[a], z[c] - z[a]
        area = ux * vy - uy * vx
        if abs(area) > 1e-9:
            by_x = (uz * vy - uy * vz) / area
            by_y = (ux * vz - uz * vx) / area
            if np.hypot(by_x, by_y) < MAX_SLOPE:
                planes[count, 0] = by_x
                planes[count, 1] = by_y
                planes[count, 2] = z[a] - by_x * x[a] - by_y * y[a]
                count += 1
    return planes[:count]


@njit(cache=True, fastmath=True)
def _support(points: Array, weights: Array, planes: Array, tolerance: float, veto: float) -> Array:
    """Weigh the points on each plane, less `veto` times those just beneath it."""
    x, y, z = points[0], points[1], points[2]
    votes = np.empty(len(planes))
    for k in range(len(planes)):
        by_x = planes[k, 0]
        by_y = planes[k, 1]
        height = planes[k, 2]
        total = 0.0
        for i in range(len(z)):
            above = z[i] - by_x * x[i] - by_y * y[i] - height
            vote = 1.0 if above >= -tolerance else -veto
            total += weights[i] * (vote if (above <= tolerance) & (above > -UNDERSIDE) else 0.0)
        votes[k] = total
    return votes


@njit(cache=True)
def _rough_plane(points: Array) -> Array:
    """Return the plane of the largest surface or, if that is a lifted cloth, of the one below."""
    alike = np.ones(points.shape[1])
    planes = _trial_planes(points, alike)
    support = _support(points, alike, planes, UNDERSIDE / 2, 0.0)
    largest = support.argmax()
    above = _height_above(points, planes[largest])
    beneath = alike * ((above < -UNDERSIDE) & (above > -MAX_LIFT))
    lower = _support(points, beneath, planes, UNDERSIDE / 2, 0.0)
    lifted = lower.max() > MIN_SHARE_BENEATH * support[largest]
    return np.asarray(planes[lower.argmax() if lifted else largest])


@njit(cache=True)
def _exact_plane(points: Array, weights: Array) -> Array:
    """Return the plane with the most on it and the least just beneath it."""
    planes = _trial_planes(points, weights)
    plane = planes[_support(points, weights, planes, PLANE_TOLERANCE, 2.0).argmax()]
    for _ in range(3):
        above = _height_above(points, plane)
        near = np.abs(above) <= max(PLANE_TOLERANCE, 2.5 * _noise(above))
        plane = plane + _least_squares(points[0], points[1], above, weights * near)
    return np.asarray(plane)


@njit(cache=True, fastmath=True)
def _least_squares(x: Array, y: Array, z: Array, weights: Array) -> Array:
    """Return the plane that fits weighted points best."""
    total = weights.sum() + 1e-12
    mean_x = (weights * x).sum() / total
    mean_y = (weights * y).sum() / total
    # The ridge leaves the plane level where the probes, all in a line, cannot tilt it.
    xx = 1e-9
    xy = 0.0
    yy = 1e-9
    xz = 0.0
    yz = 0.0
    for i in range(len(z)):
        u = x[i] - mean_x
        v = y[i] - mean_y
        w = weights[i]
        xx += w * u * u
        xy += w * u * v
        yy += w * v * v
        xz += w * u * z[i]
        yz += w * v * z[i]
    determinant = max(xx * yy - xy * xy, 1e-18)
    by_x = (xz * yy - yz * xy) / determinant
    by_y = (yz * xx - xz * xy) / determinant
    mean_z = (weights * z).sum() / total
    return np.array([by_x, by_y, mean_z - by_x * mean_x - by_y * mean_y])


@njit(cache=True)
def _noise(above: Array) -> float:
    """Estimate depth noise from beneath the table's plane, where no object can add to it."""
    beneath = above[(above < PLANE_TOLERANCE / 10) & (above > -UNDERSIDE)]
    return SIGMA_PER_MEDIAN * abs(float(np.median(beneath))) if len(beneath) else 0.0


@njit(cache=True)
def _spreads(colors: Array, color: Array, weights: Array) -> tuple[float, float]:
    """Return how far `colors`, (P, 3), stray from the table's `color`: along it and across it."""
    axis = color_axis(color)
    along = np.empty(len(colors))
    distance = np.empty(len(colors))
    for i in range(len(colors)):
        r, g, b = colors[i, 0] - color[0], colors[i, 1] - color[1], colors[i, 2] - color[2]
        along[i] = abs(r * axis[0] + g * axis[1] + b * axis[2])
        distance[i] = np.sqrt(r * r + g * g + b * b)
    across = np.sqrt(np.maximum(distance**2 - along**2, 0))
    # Thin cloth is among these colours. It is left out, or it would widen its own threshold.
    weights = weights * (distance <= min(4 * _median(distance, weights) + 1, 80))
    return SIGMA_PER_MEDIAN * _median(along, weights), SIGMA_PER_MEDIAN * _median(across, weights)


@njit(cache=True)
def _median(values: Array, weights: Array) -> float:
    """Return the weighted median of colours or their distances, 0 to 442; 0 without weight."""
    histogram = np.zeros(443 * _COLOR_BINS)
    for i in range(len(values)):
        histogram[int(values[i] * _COLOR_BINS + 0.5)] += weights[i]
    left = weights.sum() / 2
    for index in range(len(histogram)):
        left -= histogram[index]
        if left <= 0:
            break
    return index / _COLOR_BINS
