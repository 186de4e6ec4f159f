"""Garments from our patterns are whole, behave as cloth, and keep training apart from tests."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.sewing import Corner, sew
from rl_core.sim.cloth.solver import Cloth
from rl_core.sim.rendering.raster import covered_area
from rl_tasks.cloth.assets import patterns
from rl_tasks.cloth.config import SceneConfig
from rl_tasks.cloth.splits import SPLITS

SPACING = SceneConfig().spacing
TRAINING_SPACING = SceneConfig().training_spacing
# A top has a hem, a neck and two armholes.
OPENINGS = dict.fromkeys(["shirt", "dress", "sweater", "vest", "baby_top", "tunic"], 4)
OPENINGS |= {"skirt": 2, "trousers": 3}


def openings(mesh):
    edges = np.sort(trimesh.geometry.faces_to_edges(mesh.triangles), axis=1)
    rim = edges[trimesh.grouping.group_rows(edges, require_count=1)]
    graph = coo_array((np.ones(len(rim)), rim.T), (len(mesh.rest),) * 2)
    return len(np.unique(connected_components(graph, directed=False)[1][rim]))


def coverage(cloth):
    return covered_area(cloth.vertices, cloth.mesh.triangles, 0.004) / cloth.mesh.flat_area


def test_a_square_sewn_on_three_sides_is_a_bag():
    outline = [Corner(0, 0, True), Corner(0.4, 0, True), Corner(0.4, 0.4, False)]
    bag = sew([*outline, Corner(0, 0.4, True)], SPACING)
    assert openings(bag) == 1
    assert len(bag.rest) == 2 * 17**2 - (3 * 17 - 2)  # front and back share the seams
    assert bag.flat_area == pytest.approx(0.4**2)


@pytest.mark.parametrize("name", OPENINGS)
@settings(max_examples=15)
@given(st.sampled_from([SPACING, TRAINING_SPACING]), st.integers(0, 2**32 - 1))
def test_a_garment_is_one_surface_with_its_openings(name, spacing, seed):
    mesh = getattr(patterns, name)(np.random.default_rng(seed), spacing)
    surface = trimesh.Trimesh(mesh.rest, mesh.triangles, process=False)
    assert surface.body_count == 1
    assert surface.referenced_vertices.all()
    assert surface.is_winding_consistent
    assert openings(mesh) == OPENINGS[name]
    assert surface.edges_unique_length.min() > 0.3 * spacing
    assert surface.edges_unique_length.max() < 2.1 * spacing


@pytest.mark.parametrize("name", OPENINGS)
@pytest.mark.learning
@pytest.mark.ci
def test_a_garment_lies_flat_and_crumples_without_harm(name):
    rng = np.random.default_rng(0)
    spacing = SPACING if name in SPLITS else TRAINING_SPACING
    cloth = Cloth(getattr(patterns, name)(rng, spacing), Material())
    cloth.settle(1)
    assert 0.98 < coverage(cloth) < 1.02
    flat = cloth.vertices
    crossings = []
    for _ in range(3):
        cloth.put(flat)
        crumple(cloth, rng, (0, 0))
        assert coverage(cloth) < 0.7
        assert cloth.strain().max() < 0.1
        crossings.append(count_crossings(cloth.vertices, cloth.mesh.triangles))
    # About one heap in thirty is left with a small crossing at a seam.
    assert np.median(crossings) == 0 and max(crossings) < 40


def kind_of(shape):
    """Return the test split whose description fits a rectangle's mesh or an outline, if any."""
    if not isinstance(shape, list):
        shorter, longer = sorted(np.ptp(shape.rest[:, :2], axis=0))
        if shorter >= 0.4 and 0.7 <= longer <= 0.75:
            return "large_rect"
        return "xlarge_rect" if shorter >= 0.8 and longer <= 0.95 else None
    half = np.array([(corner.x, corner.y) for corner in shape[: len(shape) // 2]])
    length = half[:, 1].max()
    if half[2, 1] == 0.58 * length:  # a waist
        return "dress"
    if len(half) != 8:
        return None
    sleeve = np.linalg.norm(half[4] - half[5]) / length
    is_shirt = 0.5 <= length <= 0.7 and 0.33 <= half[2, 0] / length <= 0.39 and 0.2 <= sleeve <= 0.3
    return "shirt" if is_shirt else None


@pytest.mark.parametrize("split", ["large_rect", "xlarge_rect", "shirt", "dress", "varied"])
def test_training_draws_no_shape_of_a_test_split(split, monkeypatch):
    monkeypatch.setattr(patterns, "sew", lambda outline, _: outline)
    rng = np.random.default_rng(0)
    kinds = {kind_of(SPLITS[split](rng, 0.1)) for _ in range(500)}
    assert kinds == {None if split == "varied" else split}
