"""The map that `depth` and `planner` keep, and the plans on it."""

import numpy as np
import pytest
from floor_maps import two_rooms, write_map
from setups import fresh_setup, shipped_setup
from toy_envs import play

from rl_core.contracts.errors import InputError
from rl_tasks.navigation.agent.obstacle_map import POINTS, add_bump, blank_map, points_of, with_scan
from rl_tasks.navigation.agent.path_costs import WORST, heading_costs
from rl_tasks.navigation.agent.senses import DISCOUNT, LAST_CHOICE, TRAIL, fresh_floor, sense_all
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.scan import BINS

TURNS = np.radians(np.arange(-180, 181, 15))
NOWHERE = np.empty((0, 2), np.float32)


def at(x=0.0, y=0.0, heading=0.0):
    return np.array([x, y, heading], np.float32)


def scan(obstacle=0.0, clear=6.0, hidden=0.5):
    return np.repeat(np.array([[obstacle], [obstacle or clear], [hidden]], np.float32), BINS, 1)


def best_turn(points, goal):
    costs = heading_costs(points, NOWHERE, at(), np.array(goal, np.float32), TURNS, 0.18, 0.25)
    return round(np.degrees(TURNS[costs.argmin()])), costs


def test_a_point_is_erased_only_by_a_view_that_would_have_shown_it():
    seen = with_scan(blank_map(), scan(1.0), at())
    count = len(points_of(seen))
    assert np.hypot(*points_of(seen).T) == pytest.approx(1, abs=0.01)
    assert len(points_of(with_scan(seen, scan(1.0), at()))) == count

    def ahead_after(pose):
        return np.count_nonzero(np.abs(points_of(with_scan(seen, scan(), pose))[:, 1]) < 0.15)

    assert ahead_after(at()) == 0
    assert ahead_after(at(0.7)) == ahead_after(at(-3)) == ahead_after(at(heading=3)) > 3


def test_a_full_map_forgets_its_oldest_points():
    obstacles = blank_map()
    for x in range(0, 300, 4):
        obstacles = with_scan(obstacles, scan(3.0), at(x))
    add_bump(obstacles, at(299), 0.18)
    points = points_of(obstacles)
    assert POINTS - BINS < len(points) <= POINTS and points[0, 0] > 50
    assert points[-1] == pytest.approx([299.18, 0])


def test_the_plan_leads_to_the_door_and_never_into_a_wall():
    along = np.arange(-6, 6, 0.04)
    wall = np.column_stack([np.full(len(along), 0.2), along])[np.abs(along + 2) > 0.4]
    turn, costs = best_turn(wall, (3, 0))
    assert -110 < turn < -80 and costs[len(TURNS) // 2] == WORST
    assert best_turn(np.empty((0, 2)), (300, 300))[0] == 45


def test_fresh_floor_is_off_the_trail_and_within_the_free_run():
    state = {}
    for x in (0, 1):
        seen = {"odometry": at(x), "goal": np.zeros(2, np.float32)}
        _, (trail,) = sense_all([seen], [state], NavigationConfig(mode="explore"))
        trail[LAST_CHOICE] = 0
        state = {TRAIL: trail}
    turns, runs = np.radians([0, 90, 180]), np.array([1.0, 0.4, 1.0])
    assert fresh_floor(trail, at(1), turns, runs, 0.3) == pytest.approx([DISCOUNT**2, 0, 0])


@pytest.mark.parametrize("policy", ["planner", "depth"])
def test_it_finds_the_way_round_a_wall(policy, tmp_path):
    ends = ["start=[2, 1, 0]", "goal=[4, 1]"]
    scene = write_map(tmp_path, two_rooms())
    setup = shipped_setup("navigation", policy=policy, scene=scene, overrides=ends)
    scores = setup.task.metrics(*play(setup, 1))
    assert scores["spl"] > 0.7 and scores["geodesic"] > 4 and scores["bumps"] == 0


@pytest.mark.parametrize(
    ("setting", "cause"), [("mode=flee", "needs a goal"), ("scan=false", "scan")]
)
def test_the_planner_names_what_it_lacks(setting, cause):
    with pytest.raises(InputError, match=cause):
        shipped_setup("navigation", policy="planner", overrides=[setting]).make_policy()


@pytest.mark.parametrize(
    ("setting", "policy"),
    [
        ("recipe=new_task", "depth"),
        ("recipe=new_appearance", "splitnet"),
        ("stages=[{losses: [visual], frozen: [motion, policy]}]", "splitnet"),
    ],
)
def test_training_the_encoder_chooses_the_policy_that_has_one(setting, policy):
    assert fresh_setup("navigation", overrides=[setting]).config.policy == policy
