"""The kernels that find contacts, against plain NumPy."""

import numpy as np
import pytest
from numba import njit

from rl_core.sim.cloth import simd
from rl_core.sim.cloth.contacts import make_contacts, make_pairs, measure
from rl_core.sim.cloth.nearby import find_pairs, fit_boxes, make_pair_table, make_parts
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


@njit
def broad_phase(own, others, now, later, margin, pairs):
    fit_boxes(own, now, later, margin)
    fit_boxes(others, now, later, margin)
    return find_pairs(own, others, pairs)


def scattered(rng, count, corners):
    """Return small parts, (count, corners, 3), all over a cube."""
    return rng.uniform(0, 0.15, (count, 1, 3)) + rng.uniform(-0.01, 0.01, (count, corners, 3))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("corners", [(1, 3), (2, 3), (2, 2)])
def test_the_broad_phase_misses_no_pair_that_brute_force_finds(corners, seed):
    rng = np.random.default_rng(seed)
    is_one_kind = corners[0] == corners[1]
    parts = [scattered(rng, rng.integers(100, 300), each) for each in corners]
    now = np.concatenate([each.reshape(-1, 3) for each in parts])
    members = np.split(np.arange(len(now)), [parts[0].size // 3])
    members = [each.reshape(-1, size) for each, size in zip(members, corners, strict=True)]
    members[1] = members[0] if is_one_kind else members[1]
    later = now + rng.normal(0, 0.1, 3) + 0.2 * now[:, ::-1] + rng.normal(0, 0.002, now.shape)
    # All parts are far apart in the cloth, and their patches lie together in space.
    places = 1000 * as_points(now)
    own, others = (make_parts(each, places) for each in members)
    margin = np.float32(0.002)
    arguments = own, others, as_points(now), as_points(later), margin
    pairs = make_pair_table(sum(corners), 300**2)
    count = broad_phase(*arguments, pairs)
    listed = [frozenset(pair) for pair in pairs[[0, corners[0]], :count].T.tolist()]

    wanted = set()
    for share in np.linspace(0, 1, 5):
        first, second = ((now + share * (later - now))[each] for each in members)
        gaps = np.maximum(
            first.min(axis=1)[:, None] - second.max(axis=1),
            second.min(axis=1) - first.max(axis=1)[:, None],
        )
        near = np.argwhere(gaps.max(axis=2) < 1.99 * margin)
        wanted |= {frozenset((members[0][a, 0], members[1][b, 0])) for a, b in near}
    wanted = {pair for pair in wanted if len(pair) == 2}
    assert len(wanted) > 20 and wanted <= set(listed)
    assert len(set(listed)) == count < len(members[0]) * len(members[1]) / 10
    assert all(len(pair) == 2 for pair in listed)

    small = make_pair_table(sum(corners), 0)
    kept = broad_phase(*arguments, small)
    assert 0 < kept < count and (small[:, :kept] == pairs[:, :kept]).all()


@njit
def narrow_phase(pairs, points, contacts):
    measure(pairs, points, contacts)


@pytest.mark.parametrize("are_edges", [True, False])
def test_the_nearest_points_are_those_that_brute_force_finds(are_edges):
    count = 200
    corners = np.random.default_rng(0).uniform(0, 0.03, (count, 4, 3))
    corners[0, 2:] = corners[0, :2] + 0.005  # parallel edges
    pairs = make_pairs(count, 1, are_edges=are_edges)
    pairs.ends[:, :count] = np.arange(4 * count).reshape(count, 4).T
    pairs.used[0] = count
    pairs.lengths[:] = 1
    contacts = make_contacts(count)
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
