"""Imagined pushes against PyBullet's, and the shipped weights that use them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from push_grasp_play import BLUE, CENTRE, arrangement, key, line, play, push, setup_for
from setups import shipped_setup

from rl_tasks.push_grasp.agent.lookahead import chances_to_free, find_objects
from rl_tasks.push_grasp.agent.sliding import pushed
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.targets import follow_target

GREEN = (0.2, 0.8, 0.2)
FINGERS = np.array([(0.006, -0.011), (0.006, 0), (0.006, 0.011)])


def started(folder, *lines):
    setup = setup_for(arrangement(folder, *lines), "mode=retrieve")
    environment = setup.make_environment()
    seen = environment.reset(key()).observation
    target = follow_target(setup.config, seen, {})["target"]
    return setup.config, environment, make_planes(setup.config, seen, target)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return started(tmp_path_factory.mktemp("pair"), line(color=BLUE), line(0.046))


@settings(max_examples=8)
@given(st.floats(-0.006, 0.006), st.sampled_from([0, np.pi / 2]))
def test_imagined_blocks_end_near_the_simulated_ones(pair, aside, yaw):
    config, environment, planes = pair
    environment.reset(key())
    objects = find_objects(planes, config.perception.grid)
    way = np.exp(1j * yaw)
    start, end = (
        np.array([at.real, at.imag]) for at in (np.array([-0.05, 0.05]) + 1j * aside) * way
    )
    (discs,), _ = pushed(objects, FINGERS, np.append(CENTRE + start, yaw)[None], 0.1, 0.2)
    environment.step(push(start, end))
    imagined = [ring.mean(axis=0) for ring in np.split(discs, objects.ends[1:-1])]
    simulated = [at[:2] for at in environment.world.robot.pile.positions().values()]
    assert np.linalg.norm(np.subtract(imagined, simulated), axis=1).max() < 0.02
    assert np.linalg.norm(simulated[0] - CENTRE) > 0.06


def test_only_a_push_that_takes_a_neighbour_away_frees_the_target(tmp_path):
    beside = line(0.046), line(0, 0.046, GREEN)
    config, _, planes = started(tmp_path, line(color=BLUE), *beside)
    poses = np.array([(-0.05, 0.05, 0), (-0.15, -0.15, 0)])
    poses[:, :2] += CENTRE
    frees, misses = chances_to_free(config, planes, poses)
    assert frees > 0.7 and misses < 0.2


def mean_scores(count, policy, mode):
    setup = shipped_setup("push_grasp", policy=policy, mode=mode, overrides=["max_actions=20"])
    scores = [setup.task.metrics(each) for each in play(setup, map(key, range(count)))]
    return {name: np.mean([each[name] for each in scores]) for name in ("completion", "actions")}


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_retrieves_what_grasping_alone_does_not():
    learned = mean_scores(8, "push_grasp", "retrieve")
    assert learned["completion"] >= 7 / 8 and learned["actions"] < 5
    alone = mean_scores(4, "grasp_only", "retrieve")
    assert alone["completion"] < 1 and alone["actions"] > learned["actions"]


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_clears_packings():
    scores = mean_scores(3, "push_grasp", "clear")
    assert scores["completion"] == 1 and scores["actions"] < 15
