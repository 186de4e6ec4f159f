"""Imagined pushes against PyBullet's, and the shipped weights that use them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from push_grasp_play import BLUE, CENTRE, arrangement, key, line, play, push, setup_for
from setups import shipped_setup

from rl_tasks.push_grasp.agent.imagined_table import ImaginedTable
from rl_tasks.push_grasp.agent.lookahead import PushSearch
from rl_tasks.push_grasp.agent.segments import as_seen, find_segments
from rl_tasks.push_grasp.agent.sliding import pushed
from rl_tasks.push_grasp.agent.views import make_planes
from rl_tasks.push_grasp.targets import follow_target

GREEN = (0.2, 0.8, 0.2)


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
    segments = find_segments(planes, config.perception.grid)
    way = np.exp(1j * yaw)
    start, end = (
        np.array([at.real, at.imag]) for at in (np.array([-0.05, 0.05]) + 1j * aside) * way
    )
    pose, lengths = np.append(CENTRE + start, yaw), np.array([0.05, 0.1])
    planar = pushed(segments, as_seen(segments), config.fingers, pose[None], lengths)[0]
    solid = ImaginedTable(config, segments).pushed(pose, lengths)
    environment.step(push(start, end))
    simulated = [at[:2] for at in environment.world.robot.pile.positions().values()]
    for imagined in (planar, solid):
        assert np.linalg.norm(imagined[-1, :, :2] - simulated, axis=1).max() < 0.02
    assert np.linalg.norm(simulated[0] - CENTRE) > 0.06


@pytest.mark.parametrize("simulated", [0, 8])
def test_only_a_push_that_takes_a_neighbour_away_frees_the_target(simulated, tmp_path):
    beside = line(0.046), line(0, 0.046, GREEN)
    config, _, planes = started(tmp_path, line(color=BLUE), *beside)
    poses = np.array([(-0.05, 0.05, 0), (-0.15, -0.15, 0)])
    poses[:, :2] += CENTRE
    (frees, misses), lengths = PushSearch(config, planes).chances(poses, simulated)
    assert frees > 0.6 and misses < 0.3 and 0.05 < lengths[0] < 0.18


def test_a_thin_or_printed_neighbour_is_a_thing_of_its_own(pair):
    config, _, planes = pair
    planes = planes.copy()
    planes[..., :3] = 0
    planes[60:70, 60:70, :3] = 45, 0, 255
    planes[55:75, 70:85, :3] = 30, 255, 0
    planes[30:32, 40:75, :3] = 8, 0, 0
    target, box, pen = find_segments(planes, config.perception.grid)
    assert len(target.cells) < 115 and len(box.cells) > 285 and len(pen.cells) == 70


def mean_scores(count, policy, mode, split="packed"):
    setup = shipped_setup("push_grasp", policy=policy, mode=mode, overrides=["max_actions=20"])
    keys = [key(index, split) for index in range(count)]
    scores = [setup.task.metrics(each) for each in play(setup, keys)]
    return {name: np.mean([each[name] for each in scores]) for name in ("completion", "actions")}


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_retrieves_what_grasping_alone_does_not():
    learned = mean_scores(8, "push_grasp", "retrieve")
    assert learned["completion"] >= 7 / 8 and learned["actions"] < 3.5
    alone = mean_scores(4, "grasp_only", "retrieve")
    assert alone["completion"] < 1 and alone["actions"] > learned["actions"]


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_clears_packings():
    scores = mean_scores(3, "push_grasp", "clear")
    assert scores["completion"] == 1 and scores["actions"] < 15


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_clears_household_things():
    scores = mean_scores(5, "push_grasp", "clear", "household")
    assert scores["completion"] >= 0.8 and scores["actions"] < 8
