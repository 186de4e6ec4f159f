"""Simulated fabrics in the standard tests, and their heaps against those of real cloth."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.fabric_tests import cantilever_rigidity, drape_coefficient
from rl_core.sim.cloth.flat_area import CELL
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.solver import Cloth
from rl_core.sim.rendering.raster import covered_area, draw_mesh
from rl_tasks.cloth.assets.patterns import shirt
from rl_tasks.cloth.config import SceneConfig
from rl_tasks.cloth.sim.scenes import draw_material

EPISODES = 20  # cloths of each kind

# The ends and the middle of published measurements.
FABRICS = {
    "low": Material(areal_density=0.03, thickness=0.001, bending_rigidity=1.2e-6),
    "middle": Material(areal_density=0.2, thickness=0.003, bending_rigidity=11e-6),
    "high": Material(areal_density=0.49, thickness=0.006, bending_rigidity=70e-6),
}
_FINE_SPACING = 0.01  # metres
_SMALL_SIDES = (0.25, 0.4)  # metres
_SMALL_COVERAGES = (0.45, 0.59)  # around the 0.52 of the real heaps
_FLAP = 0.18  # metres of a shirt, from its hem, that are folded over
_FOLD_RADIUS = 0.015  # metres, before the fold is let go
_CAMERA_HEIGHT = 1.0  # metres
_PIXELS = 400  # a side, and the focal length

# Millimetres, from other labs' depth pictures.
_REAL_HEIGHTS = {
    "small_heap": {"median": 23, "p95": 45},
    "shirt_heap": {"median": 42, "p95": 57},
    "one_fold": {"least": 7, "most": 13},
}


def measure(episodes: int) -> dict[str, Any]:
    """Test three fabrics at two spacings, and measure `episodes` cloths of each kind."""
    scene = SceneConfig()
    fabrics = {
        name: {
            f"{spacing:g}": _tests(fabric, spacing) for spacing in (scene.spacing, _FINE_SPACING)
        }
        for name, fabric in FABRICS.items()
    }
    kinds = {"small_heap": _small_heaps, "shirt_heap": _shirt_heaps, "one_fold": _folds}
    heights = {}
    for name, draw in kinds.items():
        cloths = islice(draw(scene, np.random.default_rng(0)), episodes)
        means = np.mean([(*np.percentile(seen, (50, 95)), share) for seen, share in cloths], axis=0)
        figures = dict(zip(("median", "p95", "coverage"), means * (1000, 1000, 1), strict=True))
        heights[name] = {**figures, "real": _REAL_HEIGHTS[name]}
    return {"fabrics": fabrics, "heights_mm": heights}


def _tests(fabric: Material, spacing: float) -> dict[str, float]:
    measured = cantilever_rigidity(fabric, spacing)
    return {
        "set_rigidity": fabric.bending_rigidity,
        "measured_rigidity": measured,
        "measured_over_set": measured / fabric.bending_rigidity,
        "drape_coefficient": drape_coefficient(fabric, spacing),
    }


def _small_heaps(scene: SceneConfig, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
    """Yield the heights and coverage of dropped cloths that cover as much as the real ones did."""
    while True:
        width, length = rng.uniform(*_SMALL_SIDES, 2)
        cloth = Cloth(rectangle(width, length, scene.spacing), draw_material(scene, rng))
        crumple(cloth, rng, (0, 0))
        if _SMALL_COVERAGES[0] <= _coverage(cloth) <= _SMALL_COVERAGES[1]:
            yield _seen_heights(cloth, cloth.mesh.triangles), _coverage(cloth)


def _shirt_heaps(scene: SceneConfig, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
    while True:
        cloth = Cloth(shirt(rng, scene.spacing), Material())
        crumple(cloth, rng, (0, 0))
        yield _seen_heights(cloth, cloth.mesh.triangles), _coverage(cloth)


def _folds(scene: SceneConfig, rng: np.random.Generator) -> Iterator[tuple[Array, float]]:
    """Yield the heights of the flap, and the coverage, of shirts whose hem is folded over."""
    while True:
        cloth = Cloth(shirt(rng, scene.spacing), Material())
        x, y, z = cloth.vertices.T
        crease = y.min() + _FLAP
        beyond = np.maximum(crease - y, 0)
        # The flap goes half way round a roller, and then straight on.
        angle = np.minimum(beyond / _FOLD_RADIUS, np.pi)
        axis_height = z.mean() + _FOLD_RADIUS
        radius = axis_height - z
        y = np.maximum(y, crease) - radius * np.sin(angle) + beyond - _FOLD_RADIUS * angle
        cloth.put(np.column_stack([x, y, axis_height - radius * np.cos(angle)]))
        cloth.settle(2.0)
        flap = cloth.mesh.triangles[(beyond[cloth.mesh.triangles] > 0).all(axis=1)]
        yield _seen_heights(cloth, flap), _coverage(cloth)


def _coverage(cloth: Cloth) -> float:
    return covered_area(cloth.vertices, cloth.mesh.triangles, CELL) / cloth.mesh.flat_area


def _seen_heights(cloth: Cloth, triangles: Array) -> Array:
    """Return the heights in metres, (K,), of the pixels of `triangles` in a view from above."""
    top = cloth.vertices + np.array([0, 0, cloth.material.thickness / 2])
    middle = _PIXELS / 2
    intrinsics = np.array([[_PIXELS, 0, middle], [0, _PIXELS, middle], [0, 0, 1]])
    camera_from_world = np.diag([1.0, -1, -1, 1])
    camera_from_world[2, 3] = _CAMERA_HEIGHT
    color = np.zeros((_PIXELS, _PIXELS, 3), np.uint8)
    depth = np.full((_PIXELS, _PIXELS), np.inf, np.float32)
    draw_mesh(color, depth, intrinsics, camera_from_world, top, triangles, np.zeros_like(top))
    return np.asarray(_CAMERA_HEIGHT - depth[np.isfinite(depth)])
