"""A level RGB-D camera in a Gazebo world or a scan. Intel's Embree traces its rays."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_tasks.navigation.assets.mesh_worlds import MeshWorld
from rl_tasks.navigation.assets.textures import PLAIN, SIDE

_SKY = 205, 215, 228
_SUN = 0.3, 0.5, 0.81  # toward the light
_AMBIENT = 0.5
_SUNLIGHT = 0.3
_HEADLIGHT = 0.25  # from the camera, so that two faces at an edge seldom look alike


@lru_cache(1)
def _embree_scene(world: MeshWorld) -> Any:
    try:
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene
    except ImportError as error:
        raise InputError(
            "Worlds and scans are drawn by the package embreex, which is not installed. It is "
            "made for x86-64. On another machine, give an occupancy map as the scene."
        ) from error
    scene = EmbreeScene(robust=True)
    TriangleMesh(scene, world.triangles)
    return scene


def render_world(
    world: MeshWorld, pose: Array, height: float, intrinsics: Array
) -> tuple[Array, Array]:
    """Return what `camera.render` does. Where there is nothing, the depth is infinite."""
    rows, columns = round(2 * intrinsics[1, 2] + 1), round(2 * intrinsics[0, 2] + 1)
    focal = intrinsics[0, 0]
    ahead = (1 + 1j * (intrinsics[0, 2] - np.arange(columns)) / focal) * np.exp(1j * pose[2])
    rays = np.empty((rows, columns, 3), np.float32)  # a metre long along the axis
    rays[..., 0] = ahead.real
    rays[..., 1] = ahead.imag
    rays[..., 2] = (intrinsics[1, 2] - np.arange(rows))[:, None] / focal
    rays = rays.reshape(-1, 3)
    eyes = np.tile(np.array([pose[0], pose[1], height], np.float32), (len(rays), 1))
    hits = _embree_scene(world).run(eyes, rays, output=1)
    found = hits["primID"], hits["u"], hits["v"], hits["Ng"], hits["tfar"]
    color = _shade(*found, rays, focal, *world.surfaces)
    depth = np.where(hits["primID"] < 0, np.float32(np.inf), hits["tfar"])
    return color.reshape(rows, columns, 3), depth.reshape(rows, columns)


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    hit: Array,
    second: Array,
    third: Array,
    normals: Array,
    depths: Array,
    rays: Array,
    focal: float,
    colors: Array,
    textures: Array,
    uv: Array,
    mipmaps: Array,
) -> Array:
    """`second` and `third` weigh a triangle's corners, and a normal is twice its area long."""
    pixels = np.empty((len(hit), 3), np.uint8)
    for n in range(len(hit)):
        k = hit[n]
        if k < 0:
            pixels[n, 0], pixels[n, 1], pixels[n, 2] = _SKY
            continue
        x, y, z = normals[n, 0], normals[n, 1], normals[n, 2]
        area = math.sqrt(x * x + y * y + z * z) + 1e-20
        reach = math.sqrt(rays[n, 0] ** 2 + rays[n, 1] ** 2 + rays[n, 2] ** 2)
        facing = abs(x * rays[n, 0] + y * rays[n, 1] + z * rays[n, 2]) / area / reach
        sunlit = abs(x * _SUN[0] + y * _SUN[1] + z * _SUN[2]) / area
        light = _AMBIENT + _SUNLIGHT * sunlit + _HEADLIGHT * facing
        if textures[k] == PLAIN:
            for channel in range(3):
                pixels[n, channel] = min(light * colors[k, channel], 255)
            continue
        u1, v1 = uv[k, 1, 0] - uv[k, 0, 0], uv[k, 1, 1] - uv[k, 0, 1]
        u2, v2 = uv[k, 2, 0] - uv[k, 0, 0], uv[k, 2, 1] - uv[k, 0, 1]
        covered = depths[n] / focal * math.sqrt(abs(u1 * v2 - u2 * v1) / area / (facing + 0.02))
        side = SIDE  # of the copy in which a texel is about as large as the pixel
        while side > 1 and side * covered > 1.5:
            side //= 2
        column = math.floor(side * (uv[k, 0, 0] + second[n] * u1 + third[n] * u2)) & (side - 1)
        row = math.floor(side * (uv[k, 0, 1] + second[n] * v1 + third[n] * v2)) & (side - 1)
        for channel in range(3):
            pixels[n, channel] = min(light * mipmaps[textures[k], side + row, column, channel], 255)
    return pixels
