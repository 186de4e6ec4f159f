"""The task's reports, videos and progress lines, and its scene for fake drivers."""

import numpy as np
import pytest
from floor_maps import two_rooms, write_map
from setups import shipped_setup
from toy_envs import play

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.driving import drive
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.perceiver import view_intrinsics
from rl_tasks.navigation.task import NavigationTask
from rl_tasks.navigation.tracker import episode_stats

KEY = EpisodeKey(Stream.TEST, "unseen", 0, 0)


@pytest.mark.parametrize(("policy", "panels"), [("splitnet", 6), ("depth", 4), ("random", 4)])
def test_a_short_episode_is_drawn_with_what_the_policy_predicts(policy, panels):
    setup = shipped_setup("navigation", policy=policy, overrides=["max_steps=3"])
    (episode,) = play(setup, 1)
    assert [len(row.panels) for row in setup.task.report(episode)] == [1, panels, panels, panels]
    shapes = []
    setup.task.film(episode, lambda picture, seconds: shapes.append(picture.shape))
    assert shapes == [(400 if policy == "splitnet" else 350, 480, 3)] * 3
    assert "gave up" in setup.task.progress(episode)


def test_a_fake_scene_counts_contacts_and_scores_by_the_goal_that_was_sent(tmp_path):
    task = NavigationTask(NavigationConfig(start=(2, 1, 0), goal=(1, 1)))
    scene = task.make_stand_in(SceneFiles(write_map(tmp_path, two_rooms(door=False))))
    assert scene.lay(KEY) == pytest.approx([1, 1])
    with pytest.raises(InputError, match="no path is wide enough"):
        scene.aim(np.array([4.0, 1.0]))
    scene.aim(goal := np.array([2.0, 3.0]))
    tracker = task.make_journey()
    tracker.begin(scene.pose, goal)
    driven = scene.move(0, 2)
    assert driven == pytest.approx(1 - 0.8 * 0.18, abs=0.01)
    _, depth = scene.photograph((0, 0, 0.35), view_intrinsics(task.config.view))
    assert depth[20, 32] == pytest.approx(1 - driven)
    truth = scene.truth()
    outcome = tracker.with_truth(tracker.advance(scene.pose, goal, drive(0, driven)), truth)
    assert outcome.truth["contacts"] == 1
    assert episode_stats(outcome.truth)["first_distance"] == pytest.approx(2, abs=0.15)
