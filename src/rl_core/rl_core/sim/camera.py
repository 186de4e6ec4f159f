"""An RGB-D camera that looks at a rig's arms and a mesh on an endless table at z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.rig import Camera
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.geometry.meshes import Surface
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.raster import draw_mesh
from rl_core.sim.sensor_noise import SensorNoise


@dataclass(frozen=True)
class Light:
    """A distant lamp and the light of the room. It casts no shadows."""

    toward: Array = field(default_factory=lambda: np.array([0.36, -0.48, 0.8]))  # unit, world
    ambient: float = 0.45  # the brightness of a surface that is edge-on to the lamp
    tint: Array = field(default_factory=lambda: np.ones(3))  # gains of red, green and blue


@dataclass(frozen=True)
class Conditions:
    """What stays the same in one camera's pictures of one scene."""

    table: Array  # (h, w, 3) RGB, 0 to 255, of any size; it is stretched over the picture
    light: Light = field(default_factory=Light)
    # (4, 4), the true optical frame in the calibrated one
    pose_error: Array = field(default_factory=lambda: np.eye(4))
    noise: SensorNoise | None = None


class TableCamera:
    """One fixed camera of a rig, in one scene. Its frames state the calibrated pose."""

    def __init__(self, name: str, camera: Camera, conditions: Conditions) -> None:
        """Draw the bare table."""
        self._name = name
        self._conditions = conditions
        self._pose = camera.world_from_camera
        self._intrinsics = intrinsics_matrix(camera)
        world_from_camera = matrix_from_pose(self._pose) @ conditions.pose_error
        self._camera_from_world = np.linalg.inv(world_from_camera)
        by_column, by_row, at_origin = -world_from_camera[2, :3] @ np.linalg.inv(self._intrinsics)
        descent = np.add.outer(
            (by_row * np.arange(camera.height) + at_origin).astype(np.float32),
            (by_column * np.arange(camera.width)).astype(np.float32),
        )
        depth = np.full(descent.shape, np.inf, np.float32)
        np.divide(np.float32(world_from_camera[2, 3]), descent, depth, where=descent > 1e-6)
        table = (conditions.table * conditions.light.tint).clip(0, 255).astype(np.uint8)
        self._table = cv2.resize(table, (camera.width, camera.height)), depth
        # Each of the last picture's surfaces, with the colour and depth up to and including it.
        self._layers: list[tuple[Surface, tuple[Array, Array]]] = []

    def capture(self, surfaces: Sequence[Surface], rng: np.random.Generator) -> CameraFrame:
        """Photograph surfaces in the world frame.

        Give first those that move least: leading ones that are the very objects of the last call
        are not drawn again.
        """
        picture = self._table
        for index, surface in enumerate(surfaces):
            if index >= len(self._layers) or self._layers[index][0] is not surface:
                self._layers[index:] = [(surface, self._drawn(surface, *picture))]
            picture = self._layers[index][1]
        color, depth = picture
        noise = self._conditions.noise
        color, depth = noise.apply(color, depth, rng) if noise else (color.copy(), depth.copy())
        return CameraFrame(self._name, color, depth, self._intrinsics, self._pose)

    def _drawn(self, surface: Surface, color: Array, depth: Array) -> tuple[Array, Array]:
        light, picture = self._conditions.light, (color.copy(), depth.copy())
        # Both faces of cloth can show, so the light has no front or back.
        facing = np.abs(surface.normals @ light.toward.astype(np.float32))
        brightness = light.ambient + (1 - light.ambient) * facing
        lit = (light.tint.astype(np.float32)[:, None] * brightness).T * surface.colors
        camera = self._intrinsics, self._camera_from_world
        draw_mesh(*picture, *camera, surface.vertices, surface.triangles, lit)
        return picture
