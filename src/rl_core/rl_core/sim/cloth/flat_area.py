"""Measures the area that a cloth covers, and the area that it would cover if it lay flat."""

from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.solver import Cloth
from rl_core.sim.rendering.raster import covered_area

CELL = 0.004  # metres; areas are counted in squares of this side

_SETTLE_SECONDS = 2.0  # at most


@dataclass(frozen=True)
class FlatLay:
    """What a cloth covers when it has settled on the table from its rest shape, in m²."""

    area: float
    single: float  # the part of `area` that is one layer thick

    @classmethod
    def measure(cls, mesh: ClothMesh, material: Material) -> "FlatLay":
        """Lay a cloth down. No formula tells how seams, straps and curved panels come to lie."""
        if mesh.grid is not None:
            return cls(mesh.flat_area, mesh.flat_area)
        cloth = Cloth(mesh, material)
        cloth.settle(_SETTLE_SECONDS)
        area, single = _areas(cloth.vertices, mesh.triangles)
        return cls(max(area, CELL**2), single)  # a ribbon may lie between the squares' centres

    def areas(self, mesh: ClothMesh, vertices: Array) -> tuple[float, float]:
        """Return what the cloth covers at `vertices`, (N, 3) metres, and would with no fold, in m².

        A jacket that has fallen open covers more than it did when it was laid down shut: two layers
        that come to lie side by side cover twice as much. So its flat area grows by half of what
        has become one layer thick, and whatever lies under two layers still counts against it.
        """
        if mesh.grid is not None:
            return covered_area(vertices, mesh.triangles, CELL), self.area
        area, single = _areas(vertices, mesh.triangles)
        return area, self.area + max(single - self.single, 0) / 2


def _areas(vertices: Array, triangles: Array) -> tuple[float, float]:
    """Return the m² that a mesh covers, and those in which it has only one layer."""
    corners = vertices[triangles]
    faces_up = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] > 0
    area = covered_area(vertices, triangles, CELL)
    # Cloth that is doubled over shows both of its faces to the sky.
    faces = sum(covered_area(vertices, triangles[side], CELL) for side in (faces_up, ~faces_up))
    doubled = faces - area
    return area, area - doubled
