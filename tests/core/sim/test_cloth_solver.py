"""The solver, on both of its paths, against what real cloth does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.spatial.distance import pdist, squareform

from rl_core.sim.cloth.air import GRAVITY, Jet
from rl_core.sim.cloth.contacts import LONG, make_contacts, refresh_long_list
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.links import LinkKind, build_links
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.simd import WIDTH
from rl_core.sim.cloth.solver import PERIOD, Cloth, Material
from rl_core.sim.rendering.raster import covered_area

IDLE = np.zeros((2, 3))


@pytest.fixture(params=["grid", "general"])
def mesh(request):
    sheet = rectangle(0.6, 0.5, 0.02)
    return sheet if request.param == "grid" else replace(sheet, grid=None)


def heap(mesh, seed):
    cloth = Cloth(mesh, Material())
    crumple(cloth, np.random.default_rng(seed), (0, 0))
    return cloth


def run(cloth, seconds, start=IDLE, end=None, jet=None):
    for grippers in np.linspace(start, start if end is None else end, round(seconds / PERIOD)):
        cloth.step(grippers, jet)


def coverage(cloth):
    return covered_area(cloth.vertices, cloth.mesh.triangles, 0.004) / cloth.mesh.flat_area


@pytest.mark.parametrize("seed", range(4))
def test_a_heap_is_untangled_keeps_its_size_and_stays_put(mesh, seed):
    cloth = heap(mesh, seed)
    assert count_crossings(cloth.vertices, mesh.triangles) == 0
    assert cloth.vertices[:, 2].min() >= cloth.thickness / 2 - 1e-6
    assert cloth.strain().max() < 0.1

    before = cloth.vertices
    covered = coverage(cloth)
    run(cloth, 3)
    assert covered < 0.6
    assert np.linalg.norm(cloth.vertices - before, axis=1).mean() < 0.003
    assert coverage(cloth) == pytest.approx(covered, abs=0.01)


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
        corners = cloth.vertices[[0, rectangle(0.6, 0.5, 0.02).grid[1] - 1]]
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
        assert not cloth.holding(0)
    cloth.grip(0, corner, 0.025)
    run(cloth, 1, np.tile(corner, (2, 1)), np.tile(corner + np.array([0, 0, 0.3]), (2, 1)))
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


@njit
def near_pairs(contacts, position):
    refresh_long_list(contacts, position)
    return contacts.pairs[:2, : contacts.counts[LONG]].T


@given(st.integers(0, 2**32 - 1), st.floats(0.1, 0.3), st.integers(16, 200))
def test_the_contact_list_misses_no_pair_that_brute_force_finds(seed, spread, count):
    rng = np.random.default_rng(seed)
    position, rest = (rng.uniform(0, side, (3, count)).astype(np.float32) for side in (spread, 50))
    contacts = make_contacts(rest, np.arange(count), np.array([[0, 1]]), 0.018)
    for _ in range(3):
        pairs = near_pairs(contacts, position).tolist()
        listed = {tuple(sorted(pair)) for pair in pairs}
        assert len(listed) == len(pairs)
        assert all(a != b for a, b in listed)
        touching = np.argwhere(np.triu(squareform(pdist(position.T)) < 0.018, 1))
        assert {tuple(pair) for pair in touching.tolist()} - {(0, 1)} <= listed
        assert (0, 1) not in listed
        position += rng.normal(0, 0.0015, position.shape).astype(np.float32)


@given(st.floats(0.2, 0.9), st.floats(0.2, 0.9), st.floats(0, np.pi))
def test_covered_area_is_the_area_seen_from_above(width, length, angle):
    sheet = rectangle(width, length, 0.02)
    cos, sin = np.cos(angle), np.sin(angle)
    turned = sheet.rest @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    assert covered_area(turned, sheet.triangles, 0.002) == pytest.approx(width * length, rel=0.015)
    folded = np.abs(sheet.rest) * (1, 0, 0) + sheet.rest * (0, 1, 0)
    expected = (folded[:, 0].max() - folded[:, 0].min()) * length
    assert covered_area(folded, sheet.triangles, 0.002) == pytest.approx(expected, rel=0.02)
