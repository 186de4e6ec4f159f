"""A level RGB-D camera in a building. One ray for each column finds all of its pixels."""

import math

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_tasks.navigation.assets.building import CEILING, CELL, WALL, Building
from rl_tasks.navigation.assets.styles import PATTERNS, TEXELS, WALLS

_PATTERN_MEANS = PATTERNS.mean((1, 2))
_LIGHT_OF_X = 0.72  # on faces that look along x; level ones have 1
_LIGHT_OF_Y = 0.9  # on faces that look along y


def render(
    building: Building, appearance: Array, pose: Array, height: float, intrinsics: Array
) -> tuple[Array, Array]:
    """Return (H, W, 3) uint8 RGB and (H, W) float32 metres along the axis.

    `pose` is x, y and heading in the building. The axis passes through the picture's middle.
    """
    shape = round(2 * intrinsics[1, 2] + 1), round(2 * intrinsics[0, 2] + 1)
    color = np.empty((*shape, 3), np.uint8)
    depth = np.empty(shape, np.float32)
    focal = intrinsics[0, 0]
    _cast(color, depth, building.heights, building.kinds, appearance, pose, height, focal)
    _draw_boxes(color, depth, building.boxes, appearance, pose, height, focal)
    return color, depth


@njit(inline="always")
def _paint(pixel: Array, surface: Array, u: float, v: float, light: float, size: float) -> None:
    """A pattern fades to its mean where a pixel, of `size` metres, covers many of its texels."""
    pattern = int(surface[4])
    scale = surface[5]
    texel = PATTERNS[pattern, int(u * scale) & (TEXELS - 1), int(v * scale) & (TEXELS - 1)]
    mean = _PATTERN_MEANS[pattern]
    texel = mean + (texel - mean) / (1 + 0.15 * (size * scale) ** 2)
    gain = light * (1 + texel * (surface[3] - 1))
    for channel in range(3):
        pixel[channel] = int(min(surface[channel] * gain, 255.0))


@njit(cache=True, fastmath=True, error_model="numpy")
def _cast(
    color: Array,
    depth: Array,
    heights: Array,
    kinds: Array,
    appearance: Array,
    pose: Array,
    eye: float,
    focal: float,
) -> None:
    """Walk each ray through the grid, and fill its column from the bottom up."""
    rows, columns = depth.shape
    x, y, heading = pose
    for column in range(columns):
        left = ((columns - 1) / 2 - column) / focal
        dx = math.cos(heading) - left * math.sin(heading) + 1e-9
        dy = math.sin(heading) + left * math.cos(heading) + 1e-9
        i, j = int(x / CELL), int(y / CELL)
        next_x = ((i + (dx > 0)) * CELL - x) / dx
        next_y = ((j + (dy > 0)) * CELL - y) / dy
        by_x = abs(CELL / dx)
        by_y = abs(CELL / dy)
        near = 0.0
        across_x = True
        room = kinds[i, j]
        row = rows - 1
        rise = -row / 2 / focal
        while row >= 0:
            top = heights[i, j]
            kind = kinds[i, j]
            far = min(next_x, next_y)
            room = kind if top == 0 else room
            while row >= 0 and (kind == WALL or eye + rise * (far if rise < 0 else near) <= top):
                pixel = color[row, column]
                z = eye + rise * near
                if z > CEILING or (z > top and kind != WALL):  # the ceiling, a top, or the floor
                    at = ((CEILING if rise > 0 else top) - eye) / rise
                    surface = appearance[WALLS if rise > 0 else kind]
                    size = at / focal
                    _paint(pixel, surface, x + at * dx, y + at * dy, 1.0, size * (1 + at) / 2)
                else:
                    at = near
                    surface = appearance[WALLS + room if kind == WALL else kind]
                    along = y + at * dy if across_x else x + at * dx
                    light = _LIGHT_OF_X if across_x else _LIGHT_OF_Y
                    _paint(pixel, surface, along, z, light, at / focal)
                depth[row, column] = at
                row = row - 1
                rise = rise + 1 / focal
            near = far
            across_x = next_x < next_y
            if across_x:
                i = i + (1 if dx > 0 else -1)
                next_x = next_x + by_x
            else:
                j = j + (1 if dy > 0 else -1)
                next_y = next_y + by_y


@njit(inline="always")
def _between(place: float, way: float, half: float) -> tuple[float, float]:
    """Return where a ray enters and leaves the span from `-half` to `half`."""
    first, second = (-half - place) / way, (half - place) / way
    return min(first, second), max(first, second)


@njit(cache=True, fastmath=True, error_model="numpy")
def _draw_boxes(
    color: Array,
    depth: Array,
    boxes: Array,
    appearance: Array,
    pose: Array,
    eye: float,
    focal: float,
) -> None:
    """Draw each box where it is nearer than what is there, a column at a time."""
    rows, columns = depth.shape
    horizon = (rows - 1) / 2
    for box in boxes:
        half_x, half_y, yaw, bottom, top = box[2:7]
        surface = appearance[int(box[7])]
        dx, dy = pose[0] - box[0], pose[1] - box[1]
        x = math.cos(yaw) * dx + math.sin(yaw) * dy  # the camera, in the box's frame
        y = math.cos(yaw) * dy - math.sin(yaw) * dx
        cos, sin = math.cos(pose[2] - yaw), math.sin(pose[2] - yaw)
        if x * cos + y * sin > half_x + half_y:  # it is behind
            continue
        for column in range(columns):
            left = ((columns - 1) / 2 - column) / focal
            way_x, way_y = cos - left * sin + 1e-9, sin + left * cos + 1e-9
            enters_x, leaves_x = _between(x, way_x, half_x)
            enters_y, leaves_y = _between(y, way_y, half_y)
            near, far = max(enters_x, enters_y, 0.01), min(leaves_x, leaves_y)
            if near >= far:
                continue
            highest = horizon - focal * (top - eye) / (near if top > eye else far)
            lowest = horizon - focal * (bottom - eye) / (far if bottom > eye else near)
            for row in range(max(math.ceil(highest), 0), min(math.floor(lowest) + 1, rows)):
                rise = (horizon - row) / focal
                z = eye + rise * near
                is_side = bottom <= z <= top
                at = near if is_side else ((top if z > top else bottom) - eye) / rise
                if at < depth[row, column]:
                    depth[row, column] = at
                    u, v = x + at * way_x, y + at * way_y
                    if is_side:
                        light = _LIGHT_OF_X if enters_x > enters_y else _LIGHT_OF_Y
                        _paint(color[row, column], surface, u + v, z, light, at / focal)
                    else:
                        _paint(color[row, column], surface, u, v, 1.0, at / focal)
