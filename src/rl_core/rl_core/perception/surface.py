"""The scene as it would look from straight above, fused from any number of cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array, CameraFrame
from rl_core.perception.config import MapGrid
from rl_core.perception.projection import Projection, project

PROBES = 600  # about this many samples stand for the whole map
# A gap of up to this many samples lies between neighbouring pixels; a wider one was not seen.
MAX_PIXEL_GAP = 2
MIN_SHADOW_STEP = 0.015  # metres; beside a higher step, even a narrow gap is its shadow
_BESIDE = np.ones((7, 7), np.uint8)  # pixels


@dataclass(frozen=True)
class Surface(Projection):
    """A `Projection` whose gaps are filled in. Its `z` is meaningless where not `known`."""

    known: Array  # (N, N) bool; measured, or inferred from measurements around it
    probes: Array  # (P,), flat indices of measured samples from all over the map
    hidden: Array  # (K,), flat indices of the samples behind the robot; they are not `known`
    beside_hidden: Array  # (K,), the flat index of the nearest seen sample to each


def sample_surface(
    frames: Sequence[CameraFrame], grid: MapGrid, robot: Sequence[Array] | None = None
) -> Surface:
    """Project `frames` onto `grid`, and fill depth holes and occlusion shadows."""
    points = project(frames, grid, robot)
    side = len(points.z)
    known = points.measured.copy()
    z = points.z.ravel()
    color = points.color.reshape(-1, 3)
    seen = known.ravel()
    missing = np.flatnonzero(~seen)
    for stride in (1, side):
        _close_pixel_gaps(z, color, seen, _gaps(seen, missing, side, stride), stride)
    unseen = missing[~seen[missing]]
    sides = np.zeros(len(z), np.uint8)
    for stride in (1, side):
        _fill_from_lower_side(z, color, sides, _gaps(seen, unseen, side, stride), stride)

    # An odd stride does not fall into the same few columns of an even-sided map.
    measured = np.flatnonzero(points.measured)
    probes = measured[:: len(measured) // PROBES | 1]
    cameras = [(view, np.linalg.inv(view.matrix)) for view in points.views]
    hidden = unseen[:0]
    if robot is not None and len(probes):
        # What is hidden is taken to lie as high as most of what is seen.
        level = np.partition(z[probes], len(probes) // 2)[len(probes) // 2]
        levels = np.full(len(unseen), level, np.float32)
        behind = [
            _behind_robot(view.robot, matrix, unseen, side, levels) for view, matrix in cameras
        ]
        hidden = unseen[np.any(behind, axis=0)]
    hidden, beside_hidden = _nearest_seen(seen, hidden, side)
    # A gap that is open to one side is more likely beyond the view than a shadow within it.
    sides[hidden] = 0
    seen |= sides == 4
    inferred = missing[seen[missing]]
    for view, matrix in cameras:
        _color_depth_holes(view.color, view.depth, view.robot, matrix, z, color, inferred, side)
    return Surface(
        **vars(points), known=known, probes=probes, hidden=hidden, beside_hidden=beside_hidden
    )


def color_open_holes(surface: Surface, z: Array) -> Array:
    """Colour the unknown samples that would show in a depth hole, if they lay at heights `z`.

    `z` is (N, N) float32 in the world frame. Returns which samples were coloured, (N, N) bool.
    """
    side = len(z)
    unknown = np.flatnonzero(~surface.known)
    color = surface.color.reshape(-1, 3)
    colored = np.zeros(side * side, bool)
    for view in surface.views:
        matrix = np.linalg.inv(view.matrix)
        colored[unknown] |= _color_depth_holes(
            view.color, view.depth, view.robot, matrix, z.ravel(), color, unknown, side
        )
    return colored.reshape(side, side)


def shows_beside_robot(surface: Surface, samples: Array) -> Array:
    """Return which of the flat `samples`, (K,), a camera sees next to the robot; (K,) bool."""
    side = len(surface.z)
    heights = surface.z.ravel()[samples]
    beside = np.zeros(len(samples), bool)
    for view in surface.views if len(samples) else ():
        around = cv2.dilate(view.robot.view(np.uint8), _BESIDE).view(bool)
        beside |= _behind_robot(around, np.linalg.inv(view.matrix), samples, side, heights)
    return beside


@njit(cache=True)
def _gaps(seen: Array, missing: Array, side: int, stride: int) -> Array:
    """Return the seen samples at the ends of each gap, (K, 2), in rows or in columns.

    Indices are flat, so `stride` is 1 for rows and `side` for columns.
    """
    ends = np.empty((len(missing), 2), np.int64)
    count = 0
    for start in missing:
        if start < stride or seen[start] or not seen[start - stride]:
            continue
        if stride == 1 and start % side == 0:
            continue
        limit = start - start % side + side if stride == 1 else len(seen)
        end = start + stride
        while end < limit and not seen[end]:
            end += stride
        if end < limit:
            ends[count, 0] = start - stride
            ends[count, 1] = end
            count += 1
    return ends[:count]


@njit(inline="always")
def _copy(z: Array, color: Array, source: int, target: int) -> None:
    z[target] = z[source]
    for channel in range(3):
        color[target, channel] = color[source, channel]


@njit(cache=True)
def _close_pixel_gaps(z: Array, color: Array, seen: Array, gaps: Array, stride: int) -> None:
    """Fill narrow gaps from the nearer end, which moves no outline on average."""
    for k in range(len(gaps)):
        first = gaps[k, 0]
        last = gaps[k, 1]
        if last - first > (MAX_PIXEL_GAP + 1) * stride:
            continue
        for gap in range(first + stride, last, stride):
            source = first if gap - first <= last - gap else last
            if abs(z[first] - z[last]) > MIN_SHADOW_STEP:
                source = first if z[first] < z[last] else last
            _copy(z, color, source, gap)
            seen[gap] = True


@njit(cache=True)
def _fill_from_lower_side(z: Array, color: Array, sides: Array, gaps: Array, stride: int) -> None:
    """Continue the lower surface across gaps: the higher one casts the shadow.

    `sides` counts the directions in which a sample has something seen.
    """
    for k in range(len(gaps)):
        first = gaps[k, 0]
        last = gaps[k, 1]
        source = first if z[first] <= z[last] else last
        for gap in range(first + stride, last, stride):
            sides[gap] += 2
            if sides[gap] == 2 or z[source] < z[gap]:
                _copy(z, color, source, gap)


@njit(inline="always")
def _pixel(m: Array, sample: int, side: int, z: float) -> tuple[int, int]:
    """Return the (row, column) that shows a sample at height `z`; -1 if the camera faces away."""
    row = np.uint32(sample) // np.uint32(side)
    x, y = sample - row * side + 0.5, row + 0.5
    d = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
    if d <= 0:
        return -1, -1
    u = (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) / d
    v = (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) / d
    return int(np.floor(v + 0.5)), int(np.floor(u + 0.5))


@njit(cache=True, error_model="numpy")
def _behind_robot(robot: Array, matrix: Array, samples: Array, side: int, z: Array) -> Array:
    """Return which samples, at their heights `z`, would show in the `robot`'s pixels."""
    behind = np.zeros(len(samples), np.bool_)
    for k in range(len(samples)):
        v, u = _pixel(matrix, samples[k], side, z[k])
        behind[k] = 0 <= v < robot.shape[0] and 0 <= u < robot.shape[1] and robot[v, u]
    return behind


@njit(cache=True, error_model="numpy")
def _nearest_seen(seen: Array, hidden: Array, side: int) -> tuple[Array, Array]:
    """Return those of the ascending `hidden` that adjoin something seen, and the nearest such."""
    far = np.int32(2**30)
    distance = np.empty(len(seen), np.int32)
    source = np.empty(len(seen), np.int32)
    for sample in range(len(seen)):
        distance[sample] = 0 if seen[sample] else far
        source[sample] = sample
    # A chamfer transform: a step along a side costs 3, and a diagonal one 4.
    for step in (1, -1):
        for sample in hidden[::step]:
            column = np.uint32(sample) % np.uint32(side)
            least = np.int64(distance[sample])
            origin = np.int64(sample)
            for rows, columns, cost in ((0, 1, 3), (1, 0, 3), (1, 1, 4), (1, -1, 4)):
                other = sample - step * (rows * side + columns)
                inside = 0 <= other < len(seen) and 0 <= column - step * columns < side
                if inside and distance[other] + cost < least:
                    least = distance[other] + cost
                    origin = other
            distance[sample] = least
            source[sample] = source[origin]
    reached = hidden[distance[hidden] < far]
    return reached, source[reached]


@njit(cache=True, error_model="numpy")
def _color_depth_holes(
    picture: Array,
    depth: Array,
    robot: Array,
    matrix: Array,
    z: Array,
    color: Array,
    inferred: Array,
    side: int,
) -> Array:
    """Colour inferred samples from pixels without depth: black cloth often returns none.

    Returns which of them were coloured.
    """
    colored = np.zeros(len(inferred), np.bool_)
    for k, sample in enumerate(inferred):
        v, u = _pixel(matrix, sample, side, z[sample])
        inside = 0 <= v < depth.shape[0] and 0 <= u < depth.shape[1]
        if inside and not robot[v, u] and not 0 < depth[v, u] < np.inf:
            for channel in range(3):
                color[sample, channel] = picture[v, u, channel]
            colored[k] = True
    return colored
