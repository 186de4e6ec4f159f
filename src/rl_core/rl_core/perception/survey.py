"""A first look at a camera's whole view, to find the table and where things lie on it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel
from rl_core.perception.cloud import has_depth
from rl_core.perception.config import MIN_GRID_SIZE, MapGrid, PerceptionConfig
from rl_core.perception.fit import STRAY_PERCENT
from rl_core.perception.maps import TopDownMaps, top_down_maps
from rl_core.perception.table_check import TableFault, check_distance

_PROBES_PER_SIDE = 100
_FARTHEST = 1.5  # metres from the middle of the view; beyond lies the room
_MOST_CELLS = 256  # along a side
_MOST_PIXELS = 2048  # along a side of an enlarged picture
_CUT_OFF_WEIGHT = 0.2  # a patch that runs out of the view is more likely an arm or furniture
_NEAR_TABLE = 0.02  # metres
_LEAST_MEASURED = 0.01  # of the pixels; a small cloth on a table that returns no depth has more
_MOST_SLANT = 10  # degrees; a steeper table is not found, and its higher half counts as things
_NORMALS_PER_SIDE = 50
_AROUND = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Survey:
    """The maps of a whole view, in the frame of the camera's pose."""

    grid: MapGrid
    maps: TopDownMaps
    table_share: float  # of the points that are seen, those at the table's height
    slant: float  # degrees, of the table's surface

    def middle_of_things(self, span: float) -> Array | None:
        """Return the middle, (2,), of the main patch and the others that fit in `span` metres."""
        mask = self.maps.mask.astype(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        if count == 1:
            return None
        weights = stats[:, cv2.CC_STAT_AREA].astype(float)
        weights[np.unique(labels[self._rim()])] *= _CUT_OFF_WEIGHT
        main, *others = 1 + np.argsort(-weights[1:], kind="stable")
        lows = stats[:, :2]  # column and row
        highs = lows + stats[:, 2:4]
        low = lows[main]
        high = highs[main]
        for patch in others:
            wider_low = np.minimum(low, lows[patch])
            wider_high = np.maximum(high, highs[patch])
            if (wider_high - wider_low).max() * self.grid.cell <= span:
                low = wider_low
                high = wider_high
        return np.asarray(self.grid.origin + (low + high) / 2 * self.grid.cell)

    def _rim(self) -> Array:
        """Return the cells along the edge of the view, (S, S) bool."""
        view = np.zeros(self.maps.mask.shape, np.uint8)
        hull = cv2.convexHull(cv2.findNonZero(self.maps.measured.astype(np.uint8)))
        cv2.fillConvexPoly(view, hull, 1)
        return np.asarray(cv2.erode(view, _AROUND, borderValue=0) == 0)


def height_of(plane: Array, points: Array) -> Array:
    """Return the z, (...), of a `Table.plane` under points (..., 2 or 3)."""
    return np.asarray(points[..., :2] @ plane[:2] + plane[2])


def survey_view(frame: CameraFrame, config: PerceptionConfig) -> Survey:
    """Map all that `frame` shows, with cells no finer than those of `config`."""
    points = probe_points(frame)
    fault = check_distance(frame)
    middle = np.median(points[:, :2], axis=0)
    bounds = np.percentile(points[:, :2], [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
    low, high = bounds.clip(middle - _FARTHEST, middle + _FARTHEST)
    side = float((high - low).max())
    cell = max(config.grid.cell, side / _MOST_CELLS)
    size = int(np.clip(np.ceil(side / cell), MIN_GRID_SIZE, _MOST_CELLS))
    grid = MapGrid(origin=((low + high - cell * size) / 2).round(3).tolist(), cell=cell, size=size)
    maps = top_down_maps([frame], config.model_copy(update={"grid": grid}))
    slant = _slant(frame, maps.table.plane)
    _check_pose(frame, float(height_of(maps.table.plane, middle)), slant, fault)
    above = points[:, 2] - height_of(maps.table.plane, points)
    return Survey(grid, maps, float((np.abs(above) < _NEAR_TABLE).mean()), slant)


def _check_pose(
    frame: CameraFrame, table_height: float, slant: float, fault: TableFault | None
) -> None:
    remedy = (
        "Give the camera-to-world matrix, not its inverse, in a world whose z points up. For a "
        "camera that looks straight down from 1 m, it is [1 0 0 0; 0 -1 0 0; 0 0 -1 1]."
    )
    if fault and fault.pose:
        remedy = fault.message
    if frame.world_from_camera.position[2] <= table_height:
        raise InputError(f"By its pose, the camera is not above the table. {remedy}")
    if slant > _MOST_SLANT:
        raise InputError(
            f"No level table is seen: by the camera's pose, what it shows slants by {slant:.1f}°, "
            f"and the limit is {_MOST_SLANT}°. {remedy}"
        )


def _slant(frame: CameraFrame, plane: Array) -> float:
    """Return the degrees by which the surface slants where it meets the table's `plane`.

    The plane cannot tell: it is nearly level even if it only cuts through a slanted table.
    """
    step = max(frame.depth.shape) // _NORMALS_PER_SIDE + 1
    rows, columns = np.indices(frame.depth.shape)[:, ::step, ::step]
    measured = has_depth(frame.depth[rows, columns])
    points = np.full((*measured.shape, 3), np.nan)
    points[measured] = points_at(frame, rows[measured], columns[measured])
    corners = points[:-1, :-1]
    normals = np.cross(points[1:, :-1] - corners, points[:-1, 1:] - corners)
    near = np.abs(corners[..., 2] - height_of(plane, corners)) < _NEAR_TABLE
    normals = normals[near & np.isfinite(normals[..., 0])]
    if not len(normals):
        return 0.0
    # Edges would spoil a plain mean, and a median would follow the steps of coarse depth.
    x, y, z = normals.clip(*np.percentile(normals, [10, 90], axis=0)).mean(axis=0)
    return float(np.degrees(np.arctan2(np.hypot(x, y), z)))


def probe_points(frame: CameraFrame, least_share: float = _LEAST_MEASURED) -> Array:
    """Return world points, (N, 3), of some thousand pixels from all over the picture."""
    measured = np.flatnonzero(has_depth(frame.depth))
    if len(measured) <= least_share * frame.depth.size:
        raise InputError(
            f"Only {len(measured)} of the {frame.depth.size} pixels have a depth. Check that the "
            "table is within the camera's range, and take another picture."
        )
    # An odd stride does not fall into the same few columns.
    chosen = measured[:: len(measured) // _PROBES_PER_SIDE**2 | 1]
    return points_at(frame, *np.unravel_index(chosen, frame.depth.shape))


def points_at(frame: CameraFrame, rows: Array, columns: Array) -> Array:
    """Return the world points, (N, 3), of pixels that have a depth."""
    depth = frame.depth[rows, columns].astype(np.float64)
    matrix = world_from_pixel(frame)
    scaled = np.column_stack([columns * depth, rows * depth, depth])
    return np.asarray(scaled @ matrix[:3, :3].T + matrix[:3, 3])


def enlarged(frame: CameraFrame, cell: float) -> CameraFrame:
    """Repeat a coarse picture's pixels until each is finer than a `cell`, or maps have holes."""
    distance = np.linalg.norm(probe_points(frame) - frame.world_from_camera.position, axis=1)
    pixel = float(np.median(distance)) / frame.intrinsics.diagonal()[:2].min()
    factor = min(int(np.ceil(pixel / cell)), _MOST_PIXELS // max(frame.depth.shape))
    if factor <= 1:
        return frame
    shift = (factor - 1) / 2
    return replace(
        frame,
        color=frame.color.repeat(factor, axis=0).repeat(factor, axis=1),
        depth=frame.depth.repeat(factor, axis=0).repeat(factor, axis=1),
        intrinsics=np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]]) @ frame.intrinsics,
    )
