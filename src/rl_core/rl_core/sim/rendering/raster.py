"""A z-buffer rasteriser for meshes that change every frame, which PyBullet cannot redraw."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

NEAR_PLANE = 0.02  # metres; a triangle with a nearer corner is left out
_CRACK = 1e-7  # pixels; closes the cracks that rounding opens along shared edges


def draw_mesh(
    color: Array,
    depth: Array,
    intrinsics: Array,
    camera_from_world: Array,
    vertices: Array,
    triangles: Array,
    vertex_colors: Array,
) -> None:
    """Draw both sides of a mesh wherever it is nearer than what the picture already holds.

    Args:
        color: (H, W, 3) uint8, changed in place.
        depth: (H, W) float32, metres along the optical axis, changed in place.
        intrinsics: (3, 3), pixels.
        camera_from_world: (4, 4), into the optical frame.
        vertices: (N, 3), metres, world frame.
        triangles: (T, 3) int32.
        vertex_colors: (N, 3), 0 to 255, already lit.
    """
    vertices = np.ascontiguousarray(vertices, np.float32)
    tints = np.ascontiguousarray(vertex_colors, np.float32)
    _draw(color, depth, intrinsics @ camera_from_world[:3], vertices, triangles, tints)


def covered_area(vertices: Array, triangles: Array, cell: float) -> float:
    """Return the area in m² that a mesh covers from above, counted in squares of side `cell`."""
    x, y = ((along - along.min()) / cell - 0.5 for along in vertices.T[:2].astype(np.float64))
    covered = np.zeros((int(np.ceil(y.max())) + 1, int(np.ceil(x.max())) + 1), bool)
    _cover(covered, x, y, triangles)
    return int(np.count_nonzero(covered)) * cell**2


@njit(inline="always")
def _sorted_by_row(y: Array, a: int, b: int, c: int) -> tuple[int, int, int]:
    """Order a triangle's corners by row."""
    if y[a] > y[b]:
        a, b = b, a
    if y[b] > y[c]:
        b, c = c, b
    if y[a] > y[b]:
        a, b = b, a
    return a, b, c


@njit(inline="always")
def _pixel_range(low: float, high: float, count: int) -> tuple[np.uint64, np.uint64]:
    """Return the range of the whole numbers from `low` to `high` that index `count` entries."""
    start = min(max(np.ceil(low - _CRACK), 0.0), count)
    stop = min(max(np.floor(high + _CRACK) + 1, 0.0), count)
    return np.uint64(np.int64(start)), np.uint64(np.int64(stop))


@njit(inline="always")
def _slope(run: float, rise: float) -> float:
    return run / rise if rise > _CRACK else 0.0


@njit(cache=True, fastmath=True, error_model="numpy")
def _cover(covered: Array, x: Array, y: Array, triangles: Array) -> None:
    height, width = covered.shape
    for t in range(len(triangles)):
        a, b, c = _sorted_by_row(y, triangles[t, 0], triangles[t, 1], triangles[t, 2])
        ax, ay = x[a], y[a]
        bx, by = x[b], y[b]
        cx, cy = x[c], y[c]
        long = _slope(cx - ax, cy - ay)
        upper = _slope(bx - ax, by - ay)
        lower = _slope(cx - bx, cy - by)
        top, bottom = _pixel_range(ay, cy, height)
        for row in range(top, bottom):
            one = ax + long * (row - ay)
            other = bx + (upper if row < by else lower) * (row - by)
            left, right = _pixel_range(min(one, other), max(one, other), width)
            for column in range(left, right):
                covered[row, column] = True


@njit(cache=True, fastmath={"contract", "arcp", "nsz", "nnan"}, error_model="numpy")
def _draw(
    color: Array, depth: Array, camera: Array, vertices: Array, triangles: Array, tints: Array
) -> None:
    """`camera`, (3, 4), takes a vertex to (column × depth, row × depth, depth)."""
    height, width = depth.shape
    x, y = np.empty(len(vertices)), np.empty(len(vertices))
    # Red, green, blue and 1, all over depth: these are linear across the screen.
    linear = np.zeros((len(vertices), 4))
    uu, uv, uw, u0 = camera[0]
    vu, vv, vw, v0 = camera[1]
    du, dv, dw, d0 = camera[2]
    for i in range(len(vertices)):
        u, v, w = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        distance = du * u + dv * v + dw * w + d0
        near = 1 / distance if distance >= NEAR_PLANE else 0.0
        x[i] = (uu * u + uv * v + uw * w + u0) * near
        y[i] = (vu * u + vv * v + vw * w + v0) * near
        for channel in range(3):
            linear[i, channel] = min(tints[i, channel], 255.0) * near
        linear[i, 3] = near
    for t in range(len(triangles)):
        a, b, c = _sorted_by_row(y, triangles[t, 0], triangles[t, 1], triangles[t, 2])
        ax, ay = x[a], y[a]
        bx, by = x[b], y[b]
        cx, cy = x[c], y[c]
        top, bottom = _pixel_range(ay, cy, height)
        if top >= bottom or max(ax, bx, cx) < -1 or min(ax, bx, cx) > width:
            continue
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if min(linear[a, 3], linear[b, 3], linear[c, 3]) == 0 or abs(area) < 1e-9:
            continue
        long = _slope(cx - ax, cy - ay)
        upper = _slope(bx - ax, by - ay)
        lower = _slope(cx - bx, cy - by)
        b_by_x = (cy - ay) / area
        b_by_y = (ax - cx) / area
        c_by_x = (ay - by) / area
        c_by_y = (bx - ax) / area
        ra, ga, ba, na = (linear[a, 0], linear[a, 1], linear[a, 2], linear[a, 3])
        rb, gb, bb, nb = (linear[b, 0], linear[b, 1], linear[b, 2], linear[b, 3])
        rc, gc, bc, nc = (linear[c, 0], linear[c, 1], linear[c, 2], linear[c, 3])
        for row in range(top, bottom):
            down = row - ay
            one = ax + long * down
            other = bx + (upper if row < by else lower) * (row - by)
            left, right = _pixel_range(min(one, other), max(one, other), width)
            for column in range(left, right):
                wb = b_by_x * (column - ax) + b_by_y * down
                wc = c_by_x * (column - ax) + c_by_y * down
                z = 1 / (na + wb * (nb - na) + wc * (nc - na))
                if z < depth[row, column]:
                    depth[row, column] = z
                    color[row, column, 0] = np.int32((ra + wb * (rb - ra) + wc * (rc - ra)) * z)
                    color[row, column, 1] = np.int32((ga + wb * (gb - ga) + wc * (gc - ga)) * z)
                    color[row, column, 2] = np.int32((ba + wb * (bb - ba) + wc * (bc - ba)) * z)
