"""An RGB-D camera that looks at a mesh on an endless table at z = 0."""

import numpy as np

from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.rig import Camera
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.geometry.poses import matrix_from_pose
from rl_core.sim.raster import draw_mesh, vertex_normals

_TOWARD_LIGHT = np.array([0.36, -0.48, 0.8], np.float32)
_AMBIENT = 0.45


class TableCamera:
    """One fixed camera of a rig."""

    def __init__(self, name: str, camera: Camera) -> None:
        """Work out once how far away the table is in each pixel."""
        self._name = name
        self._pose = camera.world_from_camera
        self._intrinsics = intrinsics_matrix(camera)
        world_from_camera = matrix_from_pose(self._pose)
        self._camera_from_world = np.linalg.inv(world_from_camera)
        rows, columns = np.mgrid[: camera.height, : camera.width]
        rays = np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(self._intrinsics).T
        descent = -rays @ world_from_camera[2, :3]
        depth = np.full(descent.shape, np.inf, np.float32)
        self._table_depth = np.divide(world_from_camera[2, 3], descent, depth, where=descent > 1e-6)

    def capture(
        self, vertices: Array, triangles: Array, mesh_color: Array, table_color: Array
    ) -> CameraFrame:
        """Photograph vertices (N, 3), in metres in the world frame. Colours are (3,), 0 to 255."""
        depth = self._table_depth.copy()
        color = np.tile(table_color.astype(np.uint8), (*depth.shape, 1))
        # Both faces of cloth can show, so the light has no front or back.
        facing = np.abs(vertex_normals(vertices, triangles) @ _TOWARD_LIGHT)
        lit = (_AMBIENT + (1 - _AMBIENT) * facing)[:, None] * mesh_color
        draw_mesh(color, depth, self._intrinsics, self._camera_from_world, vertices, triangles, lit)
        return CameraFrame(self._name, color, depth, self._intrinsics, self._pose)
