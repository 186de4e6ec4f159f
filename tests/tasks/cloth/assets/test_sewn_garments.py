"""Shirts and dresses from our patterns are whole garments, and behave as cloth."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.sewing import Corner, sew
from rl_core.sim.cloth.solver import Cloth, Material
from rl_core.sim.rendering.raster import covered_area
from rl_tasks.cloth.assets.patterns import dress, shirt

SPACING = 0.02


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
    assert len(bag.rest) == 2 * 21**2
    assert bag.flat_area == pytest.approx(0.4**2)


@given(st.sampled_from([shirt, dress]), st.integers(0, 2**32 - 1))
def test_a_garment_is_one_surface_with_a_hem_a_neck_and_two_armholes(pattern, seed):
    mesh = pattern(np.random.default_rng(seed), SPACING)
    surface = trimesh.Trimesh(mesh.rest, mesh.triangles, process=False)
    assert surface.body_count == 1
    assert surface.is_winding_consistent
    assert openings(mesh) == 4
    assert surface.edges_unique_length.min() > 0.55 * SPACING
    assert surface.edges_unique_length.max() < 1.85 * SPACING


@pytest.mark.parametrize("pattern", [shirt, dress])
def test_a_garment_lies_flat_and_crumples_without_harm(pattern):
    rng = np.random.default_rng(0)
    cloth = Cloth(pattern(rng, SPACING), Material())
    cloth.follow(np.zeros((100, 2, 3)))
    assert 0.98 < coverage(cloth) < 1.02
    crumple(cloth, rng, (0, 0))
    assert coverage(cloth) < 0.7
    assert cloth.strain().max() < 0.1
    assert count_crossings(cloth.vertices, cloth.mesh.triangles) == 0
