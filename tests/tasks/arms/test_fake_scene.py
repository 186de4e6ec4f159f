"""What the fake drivers and the robot bridge ask of each arm task."""

from unittest.mock import Mock

import numpy as np
import pytest
from setups import fresh_setup

from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.moves import parked
from rl_tasks.cloth.real_world import SPREAD


def task_named(name):
    return fresh_setup(name, policy="random").task


@pytest.mark.parametrize(
    ("name", "chore", "known"),
    [
        ("cloth", SPREAD, {"coverage": 1}),
        ("push_grasp", "arrange", {"lifted": 0, "complete": 0}),
        ("articulated", "show", {"error": 0}),
    ],
)
def test_a_scene_is_bare_until_its_first_chore_and_then_follows_the_tools(name, chore, known):
    task = task_named(name)
    rig = task.config.rig
    camera = next(iter(rig.cameras))
    still = {arm: pose.toward(pose, np.zeros((12, 1))) for arm, pose in parked(rig).items()}
    scene = task.make_stand_in(SceneFiles())
    pictures = []
    scene.watch(lambda picture, seconds: pictures.append(picture))
    scene.follow(still)
    assert not (scene.sight(camera)[1] or scene.switch("left", True) or scene.force("left").any())

    scene.do_chore(chore, EpisodeKey(Stream.VALIDATION, task.eval_split, 0, 0))
    assert scene.sight(camera)[1] and not pictures
    truth = scene.truth()
    assert {key: float(truth[key]) for key in known} == pytest.approx(known, abs=0.02)
    scene.follow(still)
    assert len(pictures) == 1
    assert not (scene.switch("left", True) or scene.force("left").any())


@pytest.mark.parametrize(
    ("name", "rejected", "closing"),
    [("cloth", "lift", "place"), ("push_grasp", "push", "stop"), ("articulated", "drag", "stop")],
)
def test_a_rejected_action_gives_way_to_the_closing_one(name, rejected, closing):
    world = task_named(name).make_real_world(Mock())
    assert world.instead(Action(rejected)).primitive == closing
    assert world.instead(Action(closing)) is None
