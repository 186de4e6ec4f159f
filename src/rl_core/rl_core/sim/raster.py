"""A z-buffer rasteriser for meshes that change every frame, which PyBullet cannot redraw."""

import numpy as np
from numba import njit

from rl_core.contracts.data import Array

NEAR_PLANE = 0.02  # metres; a triangle with a nearer corner is left out


def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """Return area-weighted unit normals, (N, 3), of vertices (N, 3) and triangles (T, 3)."""
    return np.asarray(_vertex_normals(np.ascontiguousarray(vertices, np.float32), triangles))


@njit(cache=True)
def _vertex_normals(vertices: Array, triangles: Array) -> Array:
    normals = np.zeros_like(vertices)
    for a, b, c in triangles:
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j]) - (
                vertices[b, j] - vertices[a, j]
            ) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += cross
            normals[b, axis] += cross
            normals[c, axis] += cross
    for normal in normals:
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + np.float32(1e-20)
    return normals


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
    points = vertices @ camera_from_world[:3, :3].T + camera_from_world[:3, 3]
    screen = points @ intrinsics.T
    screen[:, :2] /= np.maximum(screen[:, 2:], NEAR_PLANE)
    _fill(color, depth, screen, triangles, np.ascontiguousarray(vertex_colors, np.float32))


def covered_area(vertices: Array, triangles: Array, cell: float) -> float:
    """Return the area in m² that a mesh covers from above, counted in squares of side `cell`."""
    screen = np.ones((len(vertices), 3))
    screen[:, :2] = (vertices[:, :2] - vertices[:, :2].min(axis=0)) / cell - 0.5
    width, height = np.ceil(screen[:, :2].max(axis=0)).astype(int) + 1
    depth = np.full((height, width), np.inf, np.float32)
    color = np.empty((height, width, 3), np.uint8)
    _fill(color, depth, screen, triangles, np.zeros((len(vertices), 3), np.float32))
    return float(np.isfinite(depth).sum() * cell**2)


@njit(cache=True, fastmath={"contract", "arcp"})
def _fill(color: Array, depth: Array, screen: Array, triangles: Array, tints: Array) -> None:
    """Fill triangles whose corners are `screen` rows of (column, row, depth)."""
    height, width = depth.shape
    for a, b, c in triangles:
        ax, ay, az = screen[a, 0], screen[a, 1], screen[a, 2]
        bx, by, bz = screen[b, 0], screen[b, 1], screen[b, 2]
        cx, cy, cz = screen[c, 0], screen[c, 1], screen[c, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if min(az, bz, cz) < NEAR_PLANE or abs(area) < 1e-12:
            continue
        top, bottom = int(np.ceil(min(ay, by, cy))), int(np.floor(max(ay, by, cy)))
        left, right = int(np.ceil(min(ax, bx, cx))), int(np.floor(max(ax, bx, cx)))
        for y in range(max(top, 0), min(bottom + 1, height)):
            for x in range(max(left, 0), min(right + 1, width)):
                wa = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                wb = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                wc = 1.0 - wa - wb
                # The tolerance closes the cracks that rounding opens along shared edges.
                if min(wa, wb, wc) < -1e-9:
                    continue
                wa, wb, wc = wa / az, wb / bz, wc / cz
                z = 1.0 / (wa + wb + wc)
                if z < depth[y, x]:
                    depth[y, x] = z
                    for channel in range(3):
                        tint = wa * tints[a, channel] + wb * tints[b, channel]
                        color[y, x, channel] = min((tint + wc * tints[c, channel]) * z, 255.0)
