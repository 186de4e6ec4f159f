"""The solver, on both of its paths, against what real cloth does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform
from trimesh.triangles import closest_point

from rl_core.sim.cloth.air import GRAVITY, Jet
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.fabric_tests import cantilever_rigidity, drape_coefficient
from rl_core.sim.cloth.links import LinkKind, build_links
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.simd import WIDTH
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.rendering.raster import covered_area

SLOW = [pytest.mark.learning, pytest.mark.ci]
NO_TOOLS = np.zeros((0, 3))
UP = np.array([0, 0, 1.0])
# Air that blows away from a cloth keeps it simulated, though it lies still.
DISTANT_JET = Jet(np.array([0, 5.0, 1]), np.array([0, 1.0, 0]), 1, 0.05)
FABRICS = [
    Material(0.03, bending_rigidity=1.2e-6),
    Material(0.2, bending_rigidity=11e-6),
    Material(0.49, bending_rigidity=70e-6),
]


@pytest.fixture(params=["grid", "general"])
def mesh(request):
    sheet = rectangle(0.6, 0.5, 0.025)
    return sheet if request.param == "grid" else replace(sheet, grid=None)


def heap(mesh, seed):
    cloth = Cloth(mesh, Material())
    crumple(cloth, np.random.default_rng(seed), (0, 0))
    return cloth


def run(cloth, seconds, start=NO_TOOLS, end=None, jet=None):
    tips = np.linspace(start, start if end is None else end, round(seconds / PERIOD))
    cloth.follow(tips, jet=jet)


def coverage(cloth):
    return covered_area(cloth.vertices, cloth.mesh.triangles, 0.004) / cloth.mesh.flat_area


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=SLOW) for n in (1, 2, 3))])
def test_a_heap_is_untangled_keeps_its_size_and_stays_put(mesh, seed):
    cloth = heap(mesh, seed)
    assert count_crossings(cloth.vertices, mesh.triangles) == 0
    assert cloth.vertices[:, 2].min() >= cloth.material.thickness / 2 - 1e-6
    assert cloth.strain().max() < 0.1

    before = cloth.vertices
    covered = coverage(cloth)
    run(cloth, 3, jet=DISTANT_JET)
    assert covered < 0.6
    assert np.linalg.norm(cloth.vertices - before, axis=1).mean() < 0.003
    assert coverage(cloth) == pytest.approx(covered, abs=0.01)


@pytest.mark.parametrize("seed", range(2))
def test_every_vertex_of_a_heap_is_listed_with_each_triangle_that_it_touches(seed):
    """The broad phase skips cloth that it takes for smooth."""
    cloth = heap(rectangle(0.5, 0.4, 0.025), seed)
    run(cloth, PERIOD)
    vertices = cloth.vertices.astype(float)
    triangles = cloth.mesh.triangles
    vertex, triangle = np.nonzero(cdist(vertices, vertices[triangles].mean(axis=1)) < 0.03)
    nearest = closest_point(vertices[triangles[triangle]], vertices[vertex])
    touches = np.linalg.norm(nearest - vertices[vertex], axis=1) < 1.1 * cloth.material.thickness
    touches &= (triangles[triangle] != vertex[:, None]).all(axis=1)
    wanted = cloth._links.particle_of_vertex[
        np.column_stack([vertex, triangles[triangle]])[touches]
    ]
    pairs = cloth._state.layers.vertex_pairs
    listed = set(map(frozenset, pairs.ends[:, : pairs.used[0]].T.tolist()))
    assert len(wanted) > 20 and set(map(frozenset, wanted.tolist())) <= listed


def test_crossings_are_seen_where_there_are_some():
    sheet = rectangle(0.2, 0.2, 0.02)
    upright = sheet.rest[:, [0, 2, 1]] + (0.003, 0.005, 0.002)
    triangles = np.concatenate([sheet.triangles, sheet.triangles + len(upright)])
    assert count_crossings(np.concatenate([sheet.rest, upright]), triangles) > 20
    assert count_crossings(np.concatenate([sheet.rest, upright + 0.2]), triangles) == 0


def test_a_seed_repeats_exactly(mesh):
    first = heap(mesh, 7).vertices
    assert first.tobytes() == heap(mesh, 7).vertices.tobytes()
    assert not np.allclose(first, heap(mesh, 8).vertices, atol=0.01)


def test_a_level_sheet_falls_at_its_terminal_speed(mesh):
    cloth = Cloth(mesh, Material(areal_density=0.2))
    cloth.put(mesh.rest + np.array([0, 0, 2.5]))
    run(cloth, 0.6)
    height = cloth.vertices[:, 2].mean()
    run(cloth, 0.1)
    speed = (height - cloth.vertices[:, 2].mean()) / 0.1
    # Weight against a flat plate's drag; the solver's damping takes a little more.
    assert speed == pytest.approx(np.sqrt(2 * 0.2 * GRAVITY / (1.2 * 1.2)), rel=0.15)


def test_a_sliding_sheet_stops_sooner_on_a_rougher_table(mesh):
    def slide(friction):
        cloth = Cloth(mesh, Material(table_friction=friction))
        corners = cloth.vertices[[0, rectangle(0.6, 0.5, 0.025).grid[1] - 1]]
        for gripper, corner in enumerate(corners):
            cloth.grip(gripper, corner, 0.01)
        run(cloth, 0.5, corners, corners - (0, 0.4, 0))
        before = cloth.vertices[:, 1].mean()
        cloth.release(0)
        cloth.release(1)
        run(cloth, 1.5)
        return before - cloth.vertices[:, 1].mean()

    assert slide(0.6) == pytest.approx(0.8**2 / (2 * 0.6 * GRAVITY), rel=0.3)
    assert slide(0.2) > 2 * slide(0.6)


def test_a_gripper_takes_only_cloth_that_is_there(mesh):
    cloth = Cloth(mesh, Material())
    corner = cloth.vertices[0]
    for miss in ((0, 0, 0.03), (-0.03, 0, 0)):
        cloth.grip(0, corner + miss, 0.025)
        assert cloth.layers_held(0) == 0
    cloth.grip(0, corner, 0.025)
    run(cloth, 1, [corner], [corner + 0.3 * UP])
    assert cloth.vertices[0, 2] == pytest.approx(corner[2] + 0.3, abs=0.005)


def test_the_jet_moves_cloth_ahead_of_it_and_none_behind(mesh):
    def moved(direction):
        cloth = heap(mesh, 0)
        before = cloth.vertices[:, 1].mean()
        run(cloth, 0.5, jet=Jet(np.array([0, -0.45, 0.06]), np.array(direction), 35, 0.05))
        return cloth.vertices[:, 1].mean() - before

    assert moved((0, 1, 0)) > 0.1
    assert abs(moved((0, -1, 0))) < 0.003


@given(st.floats(0.05, 0.4), st.floats(0.05, 0.4))
def test_grid_groups_hold_each_link_of_the_grid_once(width, length):
    sheet = rectangle(width, length, 0.02)
    links = build_links(sheet)
    squared = np.round(squareform(pdist(np.argwhere(np.ones(sheet.grid)))) ** 2)
    vertex_of_particle = np.full(links.particles, -1)
    vertex_of_particle[links.particle_of_vertex] = np.arange(len(sheet.rest))
    ends = vertex_of_particle[links.groups[:, None] + np.arange(WIDTH)[:, None]]
    for kind, wanted in ((LinkKind.STRETCH, 1), (LinkKind.SHEAR, 2), (LinkKind.BEND, 4)):
        own = slice(*links.first_group[kind : kind + 2])
        found = np.sort(ends[own][links.group_lengths[own] > 0], axis=1)
        assert sorted(found.tolist()) == np.argwhere(np.triu(squared == wanted)).tolist()


@pytest.mark.parametrize("spacing", [0.025, 0.0125])
@pytest.mark.parametrize("fabric", FABRICS, ids=["low", "middle", "high"])
def test_the_cantilever_test_returns_the_rigidity(fabric, spacing):
    assert cantilever_rigidity(fabric, spacing) == pytest.approx(fabric.bending_rigidity, rel=0.25)


def test_a_stiffer_disc_casts_a_larger_shadow():
    limp, middle, stiff = (
        drape_coefficient(Material(bending_rigidity=rigidity), 0.025)
        for rigidity in (1e-6, 2e-5, 2e-4)
    )
    assert 0 < limp < middle - 0.1 < stiff - 0.2 < 0.8


def lifted_and_blown(cloth, steps_per_call):
    corners = cloth.vertices[[0, 20]]
    for gripper, corner in enumerate(corners):
        cloth.grip(gripper, corner, 0.01)
    jet = Jet(np.array([0, -0.45, 0.06]), np.array([0, 1.0, 0]), 35, 0.05)
    tips = np.linspace(corners, corners + 0.1 * UP, 30)
    for first in range(0, len(tips), steps_per_call):
        cloth.follow(tips[first : first + steps_per_call], jet=jet)
    return cloth.vertices.tobytes(), cloth.tension()


def test_neither_the_past_nor_the_split_into_calls_changes_a_move(mesh):
    used = heap(mesh, 0)
    start = used.vertices
    fresh = Cloth(mesh, Material())
    fresh.put(start)
    expected = lifted_and_blown(fresh, 30)
    run(used, 0.1)
    for steps_per_call in (1, 7):
        used.put(start)
        assert used.tension() == 0
        assert lifted_and_blown(used, steps_per_call) == expected


@pytest.mark.parametrize("scale", [np.nan, np.inf, 1e30, 1e-3, 0])
def test_a_cloth_that_has_diverged_or_collapsed_spoils_nothing(mesh, scale):
    """Kernels check no index, and a cloth that has shrunk to a point fills every list."""
    cloth = Cloth(mesh, Material())
    flat = cloth.vertices
    cloth.put(np.random.default_rng(0).uniform(0.1, 1, flat.shape) * scale)
    run(cloth, 0.03)
    cloth.put(flat)
    assert lifted_and_blown(cloth, 30) == lifted_and_blown(Cloth(mesh, Material()), 30)


@given(st.floats(0.2, 0.9), st.floats(0.2, 0.9), st.floats(0, np.pi))
def test_covered_area_is_the_area_seen_from_above(width, length, angle):
    sheet = rectangle(width, length, 0.02)
    cos, sin = np.cos(angle), np.sin(angle)
    turned = sheet.rest @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    assert covered_area(turned, sheet.triangles, 0.002) == pytest.approx(width * length, rel=0.015)
    folded = np.abs(sheet.rest) * (1, 0, 0) + sheet.rest * (0, 1, 0)
    expected = (folded[:, 0].max() - folded[:, 0].min()) * length
    assert covered_area(folded, sheet.triangles, 0.002) == pytest.approx(expected, rel=0.02)
