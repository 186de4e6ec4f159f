"""Splits the map into things along its seams of colour. That is all that a look-ahead knows."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from rl_core.contracts.data import Array
from rl_core.perception import MapGrid
from rl_tasks.push_grasp.agent.views import HEIGHT, REACH, SEAMS, TARGET

_SEAM = 60  # of 255
_LEAST_CELLS = 3  # of one plain colour
_FARTHEST = 10  # cells from such a patch, up to which its thing may go
_MOST_SEGMENTS = 24  # the nearest to the target, since a pattern falls into very many
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Segment:
    """A thing as it is seen from above. Points are (N, 2) metres from its `middle`."""

    middle: Array  # (2,) world frame
    cells: Array  # the centres of all that it covers
    outline: Array  # those along its border
    ring: Array  # every second of those one cell farther in
    height: float  # metres


def placed(points: Array, state: Array) -> Array:
    """Return a segment's points (N, 2) in the world, where its state is (x, y, turn)."""
    cos, sin = np.cos(state[2]), np.sin(state[2])
    return np.asarray(points @ [[cos, sin], [-sin, cos]] + state[:2])


def as_seen(segments: Sequence[Segment]) -> Array:
    """Return the states, (B, 3), of segments that have not moved."""
    return np.array([(*each.middle, 0) for each in segments])


def find_segments(planes: Array, grid: MapGrid) -> list[Segment]:
    """Return the things on planes that have a target. The target is the first."""
    occupied = planes[..., HEIGHT] > 0
    target = planes[..., TARGET] > 0
    inside = cv2.erode((occupied & ~target).astype(np.uint8), _AROUND) > 0
    plain = (inside & (planes[..., SEAMS] < _SEAM)).astype(np.uint8)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(plain, connectivity=4)
    large = stats[:, cv2.CC_STAT_AREA].take(patches.astype(int)) >= _LEAST_CELLS
    seeds = np.where(plain & large, patches + 1, 0)
    core = cv2.erode(target.astype(np.uint8), _AROUND) > 0
    seeds[core if core.any() else target] = 1
    rim = cv2.dilate(target.astype(np.uint8), _AROUND) > 0
    own = target | (occupied & rim & (seeds[_nearest(seeds)[1]] == 1))
    seeds[own] = 0
    away, nearest = _nearest(seeds)
    clumps, _ = ndimage.label(occupied & ~own, _AROUND)
    owners = seeds[nearest] * ((clumps[nearest] == clumps) & (away <= _FARTHEST))
    # What is thin or printed all over has no plain patch. Each clump of that is one thing.
    rest, _ = ndimage.label(occupied & ~own & (owners == 0), _AROUND)
    owners = np.select([own, rest > 0], [1, rest + seeds.max() + 1], owners) * occupied
    found = [_segment(planes, grid, owners == number) for number in np.unique(owners[occupied])]
    return sorted(found, key=lambda each: np.hypot(*each.middle - found[0].middle))[:_MOST_SEGMENTS]


def _nearest(seeds: Array) -> tuple[Array, tuple[Array, ...]]:
    """Return each cell's distance to the nearest seed, and that seed's row and column."""
    away, places = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    return away, tuple(places)


def _segment(planes: Array, grid: MapGrid, covered: Array) -> Segment:
    whole = covered.astype(np.uint8)
    inner = cv2.erode(whole, _AROUND)
    borders = []
    for mask in (whole, inner if inner.any() else whole):
        lines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        borders.append(grid.to_world(max(lines, key=len)[:, 0, ::-1]))
    cells = grid.to_world(np.argwhere(covered))
    middle = cells.mean(axis=0)
    height = float(np.median(planes[..., HEIGHT][covered])) / 1000
    return Segment(middle, cells - middle, borders[0] - middle, borders[1][::2] - middle, height)


def drawn(planes: Array, grid: MapGrid, segments: Sequence[Segment], states: Array) -> Array:
    """Return planes like `planes` that show only some segments, in their states (B, 3)."""
    picture = np.zeros((grid.size, grid.size, REACH), np.uint8)
    for number, (segment, state) in enumerate(zip(segments, states, strict=True)):
        corners = grid.to_cells(placed(segment.outline, state))[:, ::-1].round().astype(np.int32)
        cv2.fillPoly(picture, [corners], (1000 * segment.height, 0, 255 * (number == 0)))
    return np.dstack([picture, planes[..., REACH]])
