"""The kernels that find contacts, against plain NumPy."""

import numpy as np
import pytest
from numba import njit
from scipy.spatial import Delaunay

from rl_core.sim.cloth import simd
from rl_core.sim.cloth.contacts import make_contacts, measure
from rl_core.sim.cloth.fans import make_fans
from rl_core.sim.cloth.mesh import edges_of, rectangle
from rl_core.sim.cloth.nearby import find_pairs, in_patches
from rl_core.sim.cloth.pairs import make_corners, make_pairs, relist
from rl_core.sim.cloth.points import gather, load_points, point, set_point, store_points
from rl_core.sim.cloth.simd import WIDTH

# Kernels can be called only from compiled code, and compiling takes many seconds.
pytestmark = [pytest.mark.learning, pytest.mark.ci]


def as_points(xyz):
    points = simd.zeros(len(xyz), 4)
    points[:, :3] = xyz
    return points


@njit
def round_trip(rows, points, table, loaded, gathered):
    store_points(points, 1, simd.load3(rows, 0))
    simd.store3(loaded, 0, load_points(points, 1))
    simd.store3(gathered, 0, gather(points, table, 1, 2))
    set_point(points, 0, 2 * point(points, 3))


def test_points_come_back_as_they_were_stored():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3, WIDTH)).astype(np.float32)
    points = np.full((WIDTH + 2, 4), 7, np.float32)
    table = rng.integers(1, WIDTH + 1, (2, WIDTH + 2)).astype(np.uint32)
    loaded, gathered = np.zeros((2, 3, WIDTH), np.float32)
    round_trip(rows, points, table, loaded, gathered)
    assert (points[1:-1] == as_points(rows.T)).all() and (points[-1] == 7).all()
    assert (loaded == rows).all()
    assert (gathered == rows[:, table[1, 2:] - 1]).all()
    assert (points[0] == 2 * points[3]).all()


@pytest.mark.parametrize("seed", range(5))
def test_fans_own_every_part_of_any_mesh_once(seed):
    rest = np.random.default_rng(seed).uniform(0, 1, (60, 3))
    triangles = Delaunay(rest[:, :2]).simplices
    parts = [(0,), (0, 1), (0, 2), (0, 3), (0, 1, 2), (0, 2, 3)]
    owned = [
        sorted(corners[list(part)])
        for corners, bits in zip(*make_fans(rest, triangles), strict=True)
        for bit, part in enumerate(parts)
        if bits >> bit & 1
    ]
    wanted = [[vertex] for vertex in range(60)] + edges_of(triangles).tolist()
    assert sorted(owned) == sorted(wanted + np.sort(triangles).tolist())


def test_a_grid_has_one_fan_for_each_vertex():
    mesh = rectangle(0.3, 0.2, 0.025)
    assert len(make_fans(mesh.rest, mesh.triangles)[0]) == len(mesh.rest)


@njit
def list_pairs(fans, lists, points, corners, margin):
    find_pairs(fans, points[0], points[1], lists[0].thickness + margin)
    relist(lists, fans, points[0], points[1], corners, margin)


def sampled_gaps(corners, are_edges):
    """Return upper bounds on the gaps of pairs, (K, 4, 3)."""
    s, t = np.indices((7, 7)).reshape(2, -1) / 6
    weights = np.column_stack([1 - s, s, t - 1, -t])
    if not are_edges:
        weights = np.column_stack([np.ones_like(s), s + t - 1, -s, -t])[s + t <= 1.001]
    return np.linalg.norm(weights @ corners, axis=2).min(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_lists_miss_no_pair_that_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    sheet = rectangle(0.12, 0.12, 0.025)
    size = len(sheet.rest)
    triangles = np.concatenate([sheet.triangles, sheet.triangles + size])
    rest = np.concatenate([sheet.rest, sheet.rest + np.array([0, 0, 1])])
    now = np.tile(sheet.rest, (2, 1)) + rng.normal(0, 0.004, rest.shape)
    now[size:] += rng.normal(0, 0.01, 3)
    later = now + rng.normal(0, 0.1, 3) + 0.2 * now[:, ::-1] + rng.normal(0, 0.002, now.shape)
    later[size:] += rng.normal(0, 0.01, 3)
    fans = in_patches(*make_fans(rest, triangles), as_points(rest), 10_000)
    lists = tuple(make_pairs(10_000, len(rest), 0.002, are_edges=kind) for kind in (False, True))
    points = tuple(map(as_points, (now, later)))
    list_pairs(fans, lists, points, make_corners(), np.float32(0.001))

    edges = edges_of(triangles)
    kinds = (np.arange(len(rest))[:, None], triangles), (edges, edges)
    for pairs, (firsts, seconds) in zip(lists, kinds, strict=True):
        a, b = np.nonzero((firsts[:, :1] < size) != (seconds[:, 0] < size))
        ends = np.column_stack([firsts[a], seconds[b]])
        way = [now + share * (later - now) for share in (0, 0.5, 1)]
        gaps = np.min([sampled_gaps(each[ends], pairs.are_edges) for each in way], axis=0)
        wanted = set(map(frozenset, ends[gaps < 0.003].tolist()))
        listed = [frozenset(pair) for pair in pairs.ends[:, : pairs.used[0]].T.tolist()]
        between_sheets = [pair for pair in listed if min(pair) < size <= max(pair)]
        assert len(wanted) > 5 and wanted <= set(listed)
        assert len(set(between_sheets)) == len(between_sheets) < len(ends) / 5


@njit
def narrow_phase(pairs, points, contacts):
    measure(pairs, points, contacts)


@pytest.mark.parametrize("are_edges", [True, False])
def test_the_nearest_points_are_those_that_brute_force_finds(are_edges):
    count = 200
    corners = np.random.default_rng(0).uniform(0, 0.03, (count, 4, 3))
    corners[0, 2:] = corners[0, :2] + 0.005  # parallel edges
    pairs = make_pairs(count, 4 * count, 1, are_edges=are_edges)
    pairs.ends[:, :count] = np.arange(4 * count).reshape(count, 4).T
    pairs.used[0] = count
    pairs.lengths[:] = 1
    contacts = make_contacts(count, floor=0)
    narrow_phase(pairs, as_points(corners.reshape(-1, 3)), contacts)

    s, t = np.indices((101, 101)).reshape(2, -1) / 100
    weights = np.column_stack([1 - s, s, t - 1, -t])
    if not are_edges:
        weights = np.column_stack([np.ones_like(s), s + t - 1, -s, -t])[s + t <= 1.001]
    least = np.linalg.norm(weights @ corners, axis=2).min(axis=1)
    spans = contacts.spans[:, :3]
    assert contacts.used[0] == count
    assert (contacts.weights[:, None] @ corners)[:, 0] == pytest.approx(spans, abs=1e-6)
    assert np.linalg.norm(spans, axis=1) == pytest.approx(least, abs=2e-4)
