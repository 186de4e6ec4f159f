"""A mesh in the 3D view. viser moves vertices cheaply only in a mesh of one colour."""

from typing import Any

import numpy as np
import viser
from scipy.spatial.distance import cdist

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh

NO_SHADOWS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}

_MOST_COLORS = 24
_SAME_COLOR = 24  # of 255, in each channel


def by_color(mesh: VisualMesh) -> list[tuple[Array, Array, Array]]:
    """Split a mesh into parts of one colour: each (3,), its vertices' indices, and triangles."""
    if not len(mesh.triangles):
        return []
    colors = mesh.colors[mesh.triangles[:, 0]]
    keys = colors // _SAME_COLOR @ [1, 16, 256]
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    palette = colors[first[np.argsort(-counts)[:_MOST_COLORS]]]
    nearest = cdist(colors, palette).argmin(axis=1)
    parts = []
    for number in np.unique(nearest):
        used, triangles = np.unique(mesh.triangles[nearest == number], return_inverse=True)
        parts.append((palette[number], used, triangles.reshape(-1, 3)))
    return parts


class ColoredMesh:
    """The parts of one mesh, below a node of the scene: its `frame`."""

    def __init__(self, scene: viser.SceneApi, name: str) -> None:
        self.frame = scene.add_frame(name, show_axes=False)
        self._scene = scene
        self._mesh: VisualMesh | None = None  # from which the parts were split
        self._parts: list[tuple[Array, viser.MeshHandle]] = []

    def _differs_only_in_place(self, mesh: VisualMesh) -> bool:
        last = self._mesh
        has_its_shape = last is not None and np.array_equal(mesh.triangles, last.triangles)
        return bool(last and has_its_shape and np.array_equal(mesh.colors, last.colors))

    def show(self, mesh: VisualMesh | None) -> None:
        """Show this in place of the last."""
        if mesh and self._differs_only_in_place(mesh):
            for used, handle in self._parts:
                handle.vertices = mesh.vertices[used]
            return
        self._mesh = mesh
        parts = by_color(mesh) if mesh else []
        for _, handle in self._parts[len(parts) :]:
            handle.remove()
        self._parts = []
        for number, (color, used, triangles) in enumerate(parts):
            assert mesh
            handle = self._scene.add_mesh_simple(
                f"{self.frame.name}/{number}",
                mesh.vertices[used],
                triangles,
                color=color.clip(0, 255).astype(np.uint8),
                side="double",
                **NO_SHADOWS,
            )
            self._parts.append((used, handle))
