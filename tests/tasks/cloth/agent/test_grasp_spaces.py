"""Whatever the cloth looks like, each grasp space holds only what its rules allow."""

import numpy as np
import pytest
from cloth_play import CONFIG, GRID, SQUARE, on_cloth, seeing
from hypothesis import given
from hypothesis import strategies as st

from rl_core.geometry.kinematics import within_reach
from rl_tasks.cloth.agent.round_policy import SPACES
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.grasps import edge_grasps, farthest_grasp
from rl_tasks.cloth.rules import can_grasp

LEFT, RIGHT = CONFIG.rig.arms["left"], CONFIG.rig.arms["right"]
MIDDLE = np.array([0, 0.08])
polygons = st.lists(st.tuples(st.floats(-0.7, 0.7), st.floats(-0.6, 0.8)), max_size=6)
seeds = st.integers(0, 2**63 - 1)


def both_passes(name, seen, seed, config=CONFIG):
    space = SPACES[name]
    rng = np.random.default_rng(seed)
    first = space.candidates(seen, config, rng)
    return (
        np.concatenate([first, space.near(seen, config, first[:4], rng)]) if len(first) else first
    )


def lengths(pairs):
    return np.linalg.norm(pairs[:, 1, :2] - pairs[:, 0, :2], axis=1)


def check_lattice(pairs, degrees, named):
    """Check the zooms, angles, view and pixels; `named` are the points that pixels stand for."""
    zooms = 0.36 / lengths(pairs)
    x, y = (pairs[:, 1, :2] - pairs[:, 0, :2]).T
    pixels = (named - MIDDLE) * zooms[:, None] * 64 / 1.44
    for whole in (zooms * 4, np.degrees(np.arctan2(y, x)) / degrees, pixels - 0.5):
        np.testing.assert_allclose(whole, whole.round(), atol=1e-6)
    assert ((zooms > 0.99) & (zooms < 2.76)).all()
    assert (np.abs(pairs[..., :2] - MIDDLE) <= np.minimum(0.72 / zooms, 0.64)[:, None, None]).all()


@given(polygons)
def test_edge_grasps_lie_on_the_outline_and_within_reach(corners):
    seen = seeing(corners)
    pairs = edge_grasps(seen, CONFIG)
    assert can_grasp(CONFIG.rig, pairs).all() and on_cloth(seen, pairs).all()
    padded = np.pad(seen["mask"], 1)
    for row, column in GRID.to_cells(pairs).round().astype(int).reshape(-1, 2):
        assert not padded[row : row + 3, column : column + 3].all()


def test_corner_to_corner_grasps_are_among_the_edge_grasps():
    corners = np.array([(-0.3, -0.2), (0.28, -0.27), (0.33, 0.2), (-0.25, 0.27)])
    pairs = edge_grasps(seeing(corners), CONFIG)[..., :2]
    for wanted in (corners[[0, 1]], corners[[3, 2]]):
        assert np.abs(pairs - wanted).max(axis=(1, 2)).min() <= 0.02


def test_depth_holes_and_spikes_do_not_move_a_grasp_up_or_down():
    seen = seeing(SQUARE)
    seen["height"] *= 5
    seen["height"][::3, ::3] = 0
    seen["height"][1::3, 1::3] *= 3
    np.testing.assert_allclose(edge_grasps(seen, CONFIG)[..., 2], 0.05, atol=1e-6)


@given(polygons, seeds)
def test_a_random_grasp_is_one_valid_pair_on_the_cloth(corners, seed):
    seen = seeing(corners)
    pairs = farthest_grasp(seen, CONFIG, np.random.default_rng(seed))
    assert len(pairs) <= 1 and can_grasp(CONFIG.rig, pairs).all() and on_cloth(seen, pairs).all()


@given(seeds)
def test_a_random_grasp_is_far_wider_than_the_mean_pair(seed):
    (width,) = lengths(farthest_grasp(seeing(SQUARE), CONFIG, np.random.default_rng(seed)))
    assert width > 0.38  # two random points of this square are 0.26 m apart on average


@given(polygons, seeds)
def test_scaled_pairs_are_both_on_the_cloth_or_both_off_it(corners, seed):
    seen = seeing(corners)
    pairs = both_passes("scaled_pair", seen, seed)
    check_lattice(pairs, 22.5, pairs[..., :2].mean(axis=1))
    left, right = on_cloth(seen, pairs).T
    assert (left == right).all() and can_grasp(CONFIG.rig, pairs).all()


@given(polygons, seeds)
def test_scaled_moves_go_from_cloth_to_table_within_one_arms_reach(corners, seed):
    seen = seeing(corners)
    moves = both_passes("scaled_move", seen, seed)
    check_lattice(moves, 45, moves[:, 0, :2])
    assert (on_cloth(seen, moves) == (True, False)).all()
    assert (within_reach(LEFT, moves).all(axis=1) | within_reach(RIGHT, moves).all(axis=1)).all()


@pytest.mark.parametrize("name", ["scaled_pair", "scaled_move"])
def test_a_sample_has_distinct_members_of_every_zoom_and_angle(name):
    seen = seeing(SQUARE * 0.7)
    pairs = SPACES[name].candidates(seen, CONFIG, np.random.default_rng(0))
    assert len(np.unique(pairs.round(6), axis=0)) == CONFIG.actions.scaled_draws
    x, y = (pairs[:, 1, :2] - pairs[:, 0, :2]).T
    turn = 180 if name == "scaled_pair" else 360
    assert len(set(np.degrees(np.arctan2(y, x)).round(3) % turn)) == 8
    assert len(set(lengths(pairs).round(4))) == 8
    assert (~on_cloth(seen, pairs).any(axis=1)).any() == (name == "scaled_pair")


@pytest.mark.parametrize("name", ["scaled_pair", "scaled_move"])
def test_a_second_pass_stays_near_the_best(name):
    seen = seeing(SQUARE)
    space = SPACES[name]
    rng = np.random.default_rng(0)
    best = space.candidates(seen, CONFIG, rng)[:1]
    nearby = space.near(seen, CONFIG, best, rng)
    assert len(nearby) > 20
    assert np.linalg.norm(nearby[:, :, None] - best[0], axis=-1).min(axis=(1, 2)).max() < 0.08


def test_scaled_pairs_keep_the_rigs_distance_between_grippers():
    rig = CONFIG.rig.model_copy(update={"min_gripper_distance": 0.25})
    pairs = both_passes("scaled_pair", seeing(SQUARE), 0, ClothConfig(rig=rig))
    assert set(lengths(pairs).round(3)) == {0.36, 0.288}
