"""The viewer's camera, and what lies behind everything in its picture: room, table, shadows."""

from collections.abc import Sequence
from itertools import pairwise, product

import cv2
import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array
from rl_core.geometry.cameras import pinhole_matrix
from rl_core.geometry.kinematics import UP
from rl_core.geometry.meshes import VisualMesh
from rl_core.geometry.poses import rigid_transform
from rl_core.sim.rendering.raster import draw_mesh

FOCAL_LENGTH = 1.3  # picture widths
LIGHT = np.array([-0.55, 0.2, 0.811])  # unit vector toward the lamp
ROOM_TOP = (30, 35, 46)
ROOM_BOTTOM = (58, 66, 82)
TABLE_MARGIN = 0.2  # metres around the outermost base
TABLE_THICKNESS = 0.05
SHADOW_SCALE = 0.5  # shadows are soft, so they are drawn at this share of the picture's size
_TILES = 16  # along each side of the table
_QUAD = np.array([[0, 1, 2], [0, 2, 3]], np.int32)

Shot = tuple[Array, Array]  # where the camera is, and what it looks at; metres, world frame
WHOLE_WORKCELL: Shot = np.array([0.9, 2.2, 1.42]), np.array([0.06, -0.08, 0.31])


class Backdrop:
    """Draws the room and a table that carries all of a rig's arms, from a fixed camera."""

    def __init__(self, rig: Rig, width: int, height: int, shot: Shot = WHOLE_WORKCELL) -> None:
        self.size = (width, height)
        eye, target = shot
        self.toward_eye = (eye - target) / np.linalg.norm(eye - target)
        right = np.cross(UP, self.toward_eye)
        right /= np.linalg.norm(right)
        rotation = np.array([right, np.cross(right, self.toward_eye), -self.toward_eye])
        self.camera_from_world = rigid_transform(rotation, -rotation @ eye)

        bases = np.array([arm.base[:2] for arm in rig.arms.values()])
        corners = np.vstack([bases, (-0.65, -0.65), (0.65, 0.65)])
        self._table_shade, self._table_share = self._table(
            corners.min(axis=0) - TABLE_MARGIN, corners.max(axis=0) + TABLE_MARGIN
        )
        room = np.linspace(ROOM_TOP, ROOM_BOTTOM, height)[:, None]
        self._room = room * (1 - self._table_share[..., None])
        self._painted: tuple[tuple[float, ...], Array] = ((), self._room)

    def intrinsics(self, scale: float) -> Array:
        """Return the (3, 3) camera matrix of a picture `scale` times the size."""
        width, height = scale * np.array(self.size)
        return pinhole_matrix(FOCAL_LENGTH * width, width, height)

    def project(self, points: Array) -> Array:
        """Return the pixels (..., 2) of world points (..., 3) in front of the camera."""
        in_camera = points @ self.camera_from_world[:3, :3].T + self.camera_from_world[:3, 3]
        screen = in_camera @ self.intrinsics(scale=1).T
        return np.asarray(screen[..., :2] / screen[..., 2:])

    def background(self, table_color: Array, casters: Sequence[VisualMesh]) -> Array:
        """Return room and table, (H, W, 3) uint8, with the shadows of `casters`."""
        if self._painted[0] != tuple(table_color):
            table = self._table_shade[..., None] * np.asarray(table_color)
            self._painted = tuple(table_color), (self._room + table).clip(0, 255).astype(np.uint8)
        shadow = cv2.resize(self._shadow(casters), self.size) * self._table_share
        light = (255 - shadow).astype(np.uint8)
        return cv2.multiply(self._painted[1], cv2.merge([light] * 3), scale=1 / 255)

    def _shadow(self, casters: Sequence[VisualMesh]) -> Array:
        """Return how much light the table loses, (h, w) uint8: most under what lies nearest."""
        flatten = np.eye(4)
        flatten[:3, 2] -= LIGHT / LIGHT[2]
        camera = self.intrinsics(SHADOW_SCALE), self.camera_from_world @ flatten
        color, depth = self._canvas(SHADOW_SCALE)
        darkest = color[..., 0].copy()
        for mesh in casters:
            darkness = np.repeat(45 + 75 / (1 + 8 * np.abs(mesh.vertices[:, 2:])), 3, axis=1)
            depth.fill(np.inf)
            draw_mesh(color, depth, *camera, mesh.vertices, mesh.triangles, darkness)
            np.maximum(darkest, color[..., 0], out=darkest)
        return cv2.GaussianBlur(darkest, (0, 0), 1.3)

    def _table(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the table's brightness and its share of each pixel, both (H, W) float32."""
        scale = 3
        color, depth = self._canvas(scale)
        camera = self.intrinsics(scale), self.camera_from_world
        top = np.array([(*low, 0), (high[0], low[1], 0), (*high, 0), (low[0], high[1], 0)])
        drop = TABLE_THICKNESS * UP
        # In tiles, since a triangle that reaches behind the camera is not drawn.
        xs, ys = (pairwise(edges) for edges in np.linspace(low, high, _TILES + 1).T)
        faces = [
            (np.array([(x, y, 0), (far_x, y, 0), (far_x, far_y, 0), (x, far_y, 0)]), 255)
            for (x, far_x), (y, far_y) in product(xs, ys)
        ]
        for a, b, shade in zip(top, np.roll(top, -1, axis=0), (170, 130, 170, 130), strict=True):
            faces.append((np.array([a, b, b - drop, a - drop]), shade))
        for corners, shade in faces:
            draw_mesh(color, depth, *camera, corners, _QUAD, np.full((4, 3), shade))
        brightness, share = (
            cv2.resize(layer.astype(np.float32), self.size, interpolation=cv2.INTER_AREA)
            for layer in (color[..., 0] / 255, np.isfinite(depth))
        )
        x, y = np.meshgrid(*(np.linspace(-1, 1, length) for length in self.size))
        spotlight = 0.68 + 0.36 * np.exp(-(x**2) - 1.3 * (y - 0.35) ** 2)
        return brightness * spotlight.astype(np.float32), share

    def _canvas(self, scale: float) -> tuple[Array, Array]:
        shape = round(self.size[1] * scale), round(self.size[0] * scale)
        return np.zeros((*shape, 3), np.uint8), np.full(shape, np.inf, np.float32)
