"""An RGB-D camera that looks at a rig's arms and a mesh on an endless table at z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numba import njit

from rl_core.config.rig import Camera
from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.rendering.raster import draw_mesh
from rl_core.sim.rendering.sensor_noise import SensorNoise

_Picture = tuple[Array, Array]  # colour and depth


@dataclass(frozen=True)
class Light:
    """A distant lamp and the light of the room. It casts no shadows."""

    toward: Array = field(default_factory=lambda: np.array([0.36, -0.48, 0.8]))  # unit, world
    ambient: float = 0.45  # the brightness of a surface that is edge-on to the lamp
    tint: Array = field(default_factory=lambda: np.ones(3))  # gains of red, green and blue


@dataclass(frozen=True)
class CameraConditions:
    """What stays the same in one camera's pictures of one scene."""

    table: Array  # (h, w, 3) RGB, 0 to 255, of any size; it is stretched over the picture
    light: Light = field(default_factory=Light)
    # (4, 4), the true optical frame in the calibrated one
    pose_error: Array = field(default_factory=lambda: np.eye(4))
    noise: SensorNoise | None = None


class TableCamera:
    """Renders one camera of a rig at one pose, in one scene. Frames state the calibrated pose."""

    def __init__(
        self, name: str, camera: Camera, conditions: CameraConditions, pose: Pose | None = None
    ) -> None:
        """Draw the bare table. A camera that an arm carries needs its `pose` in the world."""
        pose = pose or camera.world_from_camera
        assert pose
        self._name = name
        self._conditions = conditions
        self.pose = pose
        self._intrinsics = intrinsics_matrix(camera)
        world_from_camera = matrix_from_pose(pose) @ conditions.pose_error
        self._camera_from_world = np.linalg.inv(world_from_camera)
        by_column, by_row, at_origin = -world_from_camera[2, :3] @ np.linalg.inv(self._intrinsics)
        # By how much each pixel's ray sinks, per metre of depth.
        descent = np.add.outer(
            (by_row * np.arange(camera.height) + at_origin).astype(np.float32),
            (by_column * np.arange(camera.width)).astype(np.float32),
        )
        depth = np.full(descent.shape, np.inf, np.float32)
        np.divide(np.float32(world_from_camera[2, 3]), descent, out=depth, where=descent > 1e-6)
        table = (conditions.table * conditions.light.tint).clip(0, 255).astype(np.uint8)
        self._table = cv2.resize(table, (camera.width, camera.height)), depth
        self._fixtures: Sequence[VisualMesh] = ()
        self._backdrop = self._table  # the table and the fixtures

    def capture(
        self, fixtures: Sequence[VisualMesh], surfaces: Sequence[VisualMesh], number: int
    ) -> CameraFrame:
        """Photograph surfaces in the world frame. `number` selects the picture's noise.

        `fixtures` are surfaces that seldom move. While they are the very same objects, they are
        not drawn again.
        """
        if list(map(id, fixtures)) != list(map(id, self._fixtures)):
            self._fixtures = tuple(fixtures)
            self._backdrop = self._drawn_over(self._table, fixtures)
        color, depth = self._drawn_over(self._backdrop, surfaces)
        if noise := self._conditions.noise:
            color, depth = noise.apply(color, depth, number)
        return CameraFrame(self._name, color, depth, self._intrinsics, self.pose)

    def _drawn_over(self, behind: _Picture, surfaces: Sequence[VisualMesh]) -> _Picture:
        light = self._conditions.light
        camera = (self._intrinsics, self._camera_from_world)
        color, depth = behind[0].copy(), behind[1].copy()
        for surface in surfaces:
            lit = _lit(surface.colors, surface.normals, light.toward, light.ambient, light.tint)
            draw_mesh(color, depth, *camera, surface.vertices, surface.triangles, lit)
        return color, depth


@njit(cache=True, fastmath=True)
def _lit(colors: Array, normals: Array, toward: Array, ambient: float, tint: Array) -> Array:
    lit = np.empty_like(colors)
    for i in range(len(colors)):
        # Both faces of cloth can show, so the light has no front or back.
        facing = normals[i, 0] * toward[0] + normals[i, 1] * toward[1] + normals[i, 2] * toward[2]
        brightness = ambient + (1 - ambient) * abs(facing)
        for channel in range(3):
            lit[i, channel] = colors[i, channel] * tint[channel] * brightness
    return lit
