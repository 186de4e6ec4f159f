"""Finds the table in a view from above: its plane, its colour, and how much both vary."""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.perception.config import MapGrid, PerceptionConfig
from rl_core.perception.surface import Surface

PROBES = 600  # about this many samples stand for the whole map
MAX_SLOPE = 0.1  # a calibration error of about 6°
PLANE_TOLERANCE = 0.003  # metres
# Anything this close beneath a plane shows that the plane is a cloth; what is deeper is the floor.
UNDERSIDE = 0.04  # metres
MAX_LIFT = 0.6  # metres; a surface this far beneath the largest one is the floor
MIN_SHARE_BENEATH = 0.25  # how much table must show around a lifted cloth, against its area
SIGMA_PER_MEDIAN = 1.4826  # of a normal distribution's absolute deviations

# Which probes span each trial plane, as quantiles. Fixed, so that equal views give equal tables.
_TRIALS = np.random.default_rng(0).random((64, 3))


@dataclass(frozen=True)
class Table:
    """The surface that things lie on. Noise and spreads are standard deviations."""

    plane: Array  # (3,); z = plane · (x, y, 1), metres, world frame
    height_noise: float  # metres
    color: Array  # (3,) RGB, 0 to 255
    brightness_spread: float  # along `color`
    tint_spread: float  # across `color`

    def heights(self, grid: MapGrid, samples_per_cell: int = 1) -> Array:
        """Return the table's world z over `grid`, (N, N) float32."""
        steps = (np.arange(grid.size * samples_per_cell) + 0.5) * grid.cell / samples_per_cell
        along_x = self.plane[0] * (grid.origin[0] + steps) + self.plane[2]
        along_y = self.plane[1] * (grid.origin[1] + steps)
        return np.asarray(along_x.astype(np.float32) + along_y.astype(np.float32)[:, None])


def color_axis(color: Array) -> Array:
    """Return the unit vector, (3,), along which light and shade move a colour."""
    lifted = color + 8.0  # near black, a colour's direction is only noise
    return np.asarray(lifted / np.linalg.norm(lifted))


def find_table(surface: Surface, z: Array, config: PerceptionConfig) -> Table:
    """Estimate what `config` leaves open. `z`, (N, N), is the surface's height after denoising."""
    rows, columns = _probes(surface.measured)
    grid, heights = config.grid, z[rows, columns].astype(np.float64)
    pitch = grid.cell * grid.size / len(z)
    x, y = grid.origin[0] + (columns + 0.5) * pitch, grid.origin[1] + (rows + 0.5) * pitch
    places = np.stack([x, y, np.ones_like(x)], axis=-1)
    if config.table_height is None:
        plane = _rough_plane(places[::2], heights[::2])
    else:
        plane = np.array([0.0, 0.0, config.table_height])
    distance = np.abs(heights - places @ plane)
    near = distance <= max(UNDERSIDE, distance.min())
    rows, columns, places, heights = rows[near], columns[near], places[near], heights[near]
    # The rim outvotes the middle, which a spread cloth may fill.
    weights = 0.05 + np.maximum(_outward(rows), _outward(columns)) ** 12
    if config.table_height is None:
        # Less so for the plane: height tells cloth from table, and a bin's rim is all wall.
        plane = _exact_plane(places, heights, weights + 0.35)
    above = heights - places @ plane
    noise = _noise(above)
    level = np.abs(above) < max(config.min_height, 3 * noise)
    if not level.any():  # a given height that nothing lies at
        level = above == above.min()
    colors, weights = surface.color[rows[level], columns[level]].astype(np.float64), weights[level]
    if config.table_color is None:
        color = np.array([_median(channel, weights) for channel in colors.T])
    else:
        color = np.array(config.table_color, np.float64)
    return Table(plane, noise, color, *_spreads(colors - color, color_axis(color), weights))


def _probes(measured: Array) -> tuple[Array, Array]:
    """Return the rows and columns of measured samples from all over the map."""
    indices = np.flatnonzero(measured)
    if len(indices) == 0:
        raise InputError(
            "No camera sees anything inside the map. Check the depth images and their unit, "
            "the cameras' poses, and the map's origin and size."
        )
    # An odd stride does not fall into the same few columns of an even-sided map.
    rows, columns = np.divmod(indices[:: len(indices) // PROBES | 1], len(measured))
    return rows, columns


def _outward(positions: Array) -> Array:
    """Return 0 in the middle of the positions' range and 1 at its ends."""
    low, high = positions.min(), positions.max()
    return np.asarray(np.abs(2 * positions - low - high) / max(high - low, 1))


def _trial_planes(places: Array, heights: Array, weights: Array) -> tuple[Array, Array]:
    """Return nearly level planes through probes, (K, 3), and each probe's height above each."""
    corners = np.searchsorted(np.cumsum(weights), _TRIALS * weights.sum())
    corners = corners[np.abs(np.linalg.det(places[corners])) > 1e-9]
    tilted = np.linalg.solve(places[corners], heights[corners, None])[..., 0]
    level = np.zeros((16, 3))
    level[:, 2] = np.sort(heights)[np.arange(16) * len(heights) // 16]
    planes = np.concatenate([level, tilted[np.hypot(tilted[:, 0], tilted[:, 1]) < MAX_SLOPE]])
    return planes, heights.astype(np.float32) - (planes @ places.T).astype(np.float32)


def _rough_plane(places: Array, heights: Array) -> Array:
    """Return the plane of the largest surface or, if that is a lifted cloth, of the one below."""
    planes, above = _trial_planes(places, heights, np.ones(len(heights)))
    on = np.abs(above) < UNDERSIDE / 2
    support = on.sum(axis=1)
    largest = support.argmax()
    lower = (on & (above[largest] < -UNDERSIDE) & (above[largest] > -MAX_LIFT)).sum(axis=1)
    lifted = lower.max() > MIN_SHARE_BENEATH * support[largest]
    return np.asarray(planes[lower.argmax() if lifted else largest])


def _exact_plane(places: Array, heights: Array, weights: Array) -> Array:
    """Return the plane with the most on it and the least just beneath it."""
    planes, above = _trial_planes(places, heights, weights)
    on, beneath = np.abs(above) <= PLANE_TOLERANCE, above < -PLANE_TOLERANCE
    votes = on.astype(np.float32) - 2 * (beneath & (above > -UNDERSIDE)).astype(np.float32)
    plane = planes[np.argmax(votes @ weights.astype(np.float32))]
    for _ in range(3):
        above = heights - places @ plane
        near = np.abs(above) <= max(PLANE_TOLERANCE, 2.5 * _noise(above))
        weighted = places.T * (weights * near)
        # The ridge leaves the plane as it is where the probes, all in a line, cannot tilt it.
        plane = plane + np.linalg.solve(weighted @ places + 1e-9 * np.eye(3), weighted @ above)
    return np.asarray(plane)


def _noise(above: Array) -> float:
    """Estimate depth noise from beneath the table's plane, where no object can add to it."""
    beneath = np.sort(-above[(above < PLANE_TOLERANCE / 10) & (above > -UNDERSIDE)])
    return SIGMA_PER_MEDIAN * abs(float(beneath[len(beneath) // 2])) if len(beneath) else 0.0


def _spreads(offsets: Array, axis: Array, weights: Array) -> tuple[float, float]:
    """Return how far the table's colours, as offsets (P, 3), stray along and across `axis`."""
    along = offsets @ axis
    across = np.linalg.norm(offsets - along[:, None] * axis, axis=1)
    # Thin cloth is among these colours. It is left out, or it would widen its own threshold.
    distance = np.hypot(along, across)
    weights = weights * (distance <= min(4 * _median(distance, weights) + 1, 80))
    if not weights.any():
        return 0.0, 0.0
    return (
        SIGMA_PER_MEDIAN * _median(np.abs(along), weights),
        SIGMA_PER_MEDIAN * _median(across, weights),
    )


def _median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2)]])
