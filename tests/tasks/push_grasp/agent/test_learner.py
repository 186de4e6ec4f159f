"""Masks, networks, labels and the learner."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from push_grasp_play import BLUE, CENTRE, arrangement, grasp, key, line, play, setup_for

from rl_core.contracts.data import Decision, Query, Stream
from rl_tasks.push_grasp.agent.candidates import TurnedScene, action_at, fingers_collide, pose_of
from rl_tasks.push_grasp.agent.labels import PushResult, push_label
from rl_tasks.push_grasp.agent.networks import build_networks, masked_values
from rl_tasks.push_grasp.agent.samples import derive_samples
from rl_tasks.push_grasp.agent.views import crop, make_planes
from rl_tasks.push_grasp.changes import has_changed, spread
from rl_tasks.push_grasp.config import LabelConfig
from rl_tasks.push_grasp.primitives import refusal
from rl_tasks.push_grasp.targets import follow_target

torch.set_num_threads(1)  # as in `rl`; more would only wait for each other

SMALL = [
    "agent.grasp_network.width=4",
    "agent.push_network.width=4",
    "agent.pretraining_batches=2",
    "agent.push_learning.reuse=2",
    "agent.push_learning.batch_size=8",
    "agent.hindsight_targets=1",
    "max_actions=3",
    "mode=mixed",
]


def scene_of(setup, episode=None):
    seen = setup.make_environment().reset(episode or key()).observation
    planes = make_planes(setup.config, seen, follow_target(setup.config, seen, {})["target"])
    return TurnedScene(setup.config, planes, bool(seen["retrieving"])), seen


@pytest.mark.parametrize("index", range(3))
def test_every_candidate_is_one_that_the_rig_serves_and_no_finger_collides(index):
    setup = setup_for()
    config = setup.config
    scene, _ = scene_of(setup, key(index, "random"))
    untouched = scene.planes.copy()
    for listed in (scene.grasps, scene.pushes):
        assert len(listed) > 20
        for pose in listed.poses[:: len(listed) // 20]:
            action = action_at(config, scene.planes, listed.primitive, pose)
            assert not refusal(config, action)
            assert np.exp(1j * pose_of(action)) == pytest.approx(np.exp(1j * pose))
            if listed.primitive == "grasp":
                assert not fingers_collide(
                    config, scene.planes, action.parameters["position"], pose[2]
                )
    assert np.array_equal(scene.planes, untouched)


def test_a_bar_is_grasped_across_and_a_packed_target_not_at_all(tmp_path):
    scene, _ = scene_of(setup_for(arrangement(tmp_path, line(name="bar.urdf", yaw=np.pi / 8))))
    middle = np.linalg.norm(scene.grasps.poses[:, :2] - CENTRE, axis=1) < 0.006
    turns = set(np.round(scene.grasps.poses[middle, 2] * 8 / np.pi))
    assert 5 in turns and not turns & {0, 1, 2}
    scene, _ = scene_of(setup_for(None, "mode=retrieve"))
    assert not len(scene.grasps) and len(scene.pushes) and len(scene.unmasked_grasps)


def test_a_target_is_not_grasped_with_another_block_in_the_jaws(tmp_path):
    lines = line(color=BLUE), line(0, 0.034, name="thin.urdf")
    (tmp_path / "thin.urdf").write_text(
        arrangement(tmp_path, *lines)
        .with_name("cube.urdf")
        .read_text()
        .replace("0.045 0.045 0.045", "0.045 0.018 0.045")
    )
    for mode, across_both in (("clear", True), ("retrieve", False)):
        scene, _ = scene_of(setup_for(tmp_path / "scene.txt", f"mode={mode}"))
        square = np.isclose(scene.grasps.poses[:, 2], np.pi / 2) & (scene.grasps.weights > 0.8)
        assert square.any() == across_both and len(scene.grasps)


def test_a_map_has_the_values_that_its_crops_are_trained_on():
    role = "push"
    setup = setup_for()
    scene, _ = scene_of(setup, key(0, "random"))
    network = build_networks(setup.config, [role], 0)[role]
    with torch.no_grad():
        network.head[-1].bias += 5
    listed = scene.pushes
    values = masked_values(setup.config, network, scene, listed)
    rows = np.arange(0, len(listed), len(listed) // 12)
    crops = np.stack(
        [
            crop(scene.planes, setup.config.perception.grid, role, pose)
            for pose in listed.poses[rows]
        ]
    )
    ways = listed.details[rows, 1]
    crops = np.where(ways[:, None, None, None], crops[..., ::-1, ::-1], crops)
    alone = network(torch.from_numpy(crops).float())[range(len(rows)), ways, 0, 0].detach().numpy()
    assert values[rows] == pytest.approx(
        alone * listed.weights[rows], abs=0.02 * float(np.ptp(values))
    )


@pytest.mark.parametrize(
    ("rule", "result", "label"),
    [
        ("standard", PushResult(True, 0, 0.4, 0.8, 0), 0.6),
        ("standard", PushResult(True, 0, 0.8, 0.85, 0), 0.425),
        ("standard", PushResult(True, 0.002, 0.8, 0.85, 0), 0.8),
        ("standard", PushResult(True, -0.001, 0.4, 0.8, 0), 0),
        ("standard", PushResult(False, 0.002, 0.4, 0.8, 0), 0),
        ("goal", PushResult(True, 0, 0, 0.9, 0), 0.05 + 0.45),
        ("goal", PushResult(True, 0.002, 0, 0, 0.4), 0.025 + 0.2),
        ("goal", PushResult(False, 0, 0, 0.9, 0.4), 0),
    ],
)
def test_the_two_label_rules(rule, result, label):
    assert push_label(LabelConfig(), rule, result) == pytest.approx(label)


@given(st.sampled_from(["standard", "goal"]), st.floats(-0.0003, 0.01), *[st.floats(0, 1)] * 3)
def test_without_rewards_a_push_keeps_its_future_value(rule, area, before, after, pushing):
    result = PushResult(True, area, before, after, pushing)
    assert push_label(LabelConfig(push_rewards=False), rule, result) == 0.5 * max(after, pushing)
    assert 0 <= push_label(LabelConfig(), rule, result) <= 1


def test_parting_blocks_is_a_change_and_a_spread_but_noise_is_neither(tmp_path):
    seen = []
    for index, y in ((0, 0.031), (1, 0.031), (0, 0.12)):
        setup = setup_for(
            arrangement(tmp_path, line(name="bar.urdf"), line(0, y, name="bar.urdf")),
            "randomisation.episodes=all",
        )
        seen.append(scene_of(setup, key(index))[1])
    config = setup.config
    first, again, apart = seen
    assert not has_changed(config, first["height"], again["height"])
    assert has_changed(config, first["height"], apart["height"])
    assert spread(config, first["mask"], apart["mask"]) > config.agent.labels.spread_area


def test_a_success_teaches_that_the_colliding_headings_fail(tmp_path):
    class Across:
        def act(self, queries):
            return [Decision(grasp(yaw=np.pi / 2))]

    setup = setup_for(arrangement(tmp_path, line(name="bar.urdf")))
    (episode,) = play(setup, [key()], Across())
    (_, held), (_, colliding) = derive_samples(setup.config, episode)
    assert [(each["label"], each["weight"]) for each in (held, colliding)] == [(1, 2), (0, 1)]
    heights = colliding["crop"][0]
    assert heights[15:20, [5, 6, 28, 29]].max() > 10 and held["crop"][0][15:20, 28:].max() == 0


def test_a_push_also_teaches_how_to_free_other_blocks():
    setup = setup_for(None, "mode=retrieve", "max_actions=1")
    counts = []
    for episode in play(setup, [key(index) for index in range(4)]):
        samples = [sample for _, sample in derive_samples(setup.config, episode)]
        targets = np.array([sample["before"][..., 2] > 0 for sample in samples])
        assert np.array_equal(targets[0], episode[0].decision.state["target"])
        assert targets.sum(axis=0).max() == 1 and targets.any(axis=(1, 2)).all()
        counts.append(len(samples))
    assert 1 < max(counts) <= 3


def test_a_policy_stops_at_an_empty_table_and_without_its_target(tmp_path):
    setup = setup_for(arrangement(tmp_path, line()), policy="push_grasp")
    _, seen = scene_of(setup)
    bare = {**seen, "mask": seen["mask"] & False, "height": seen["height"] * 0}
    for observation in (bare, {**seen, "retrieving": np.array(True)}):
        (decision,) = setup.make_policy().act([Query(observation, {}, 0, False)])
        assert decision.action.primitive == "stop"


@pytest.mark.parametrize("learning", [True, False])
def test_learning_in_a_test_escapes_a_repeated_failure_and_is_then_forgotten(learning):
    setup = setup_for(None, f"agent.learn_in_test={learning}", policy="grasp_only")
    policy = setup.make_policy()
    query = Query(scene_of(setup, key(0, "random"))[1], {}, 0, False)
    policy.load(setup.make_learner(0).weights())
    (first,) = policy.act([query])
    (second,) = policy.act([replace(query, state=first.state)])
    assert np.array_equal(pose_of(first.action), pose_of(second.action)) != learning
    assert policy.act([query])[0].extras["value"] == first.extras["value"]


def test_a_learner_resumes_exactly():
    setup = setup_for(None, *SMALL, policy="push_grasp")
    episodes = play(setup, [key(index, "mixed", Stream.TRAIN) for index in range(6)], explore=True)
    whole = setup.make_learner(0)
    resumed = setup.make_learner(0)
    for part in (episodes[:2], episodes[2:4]):
        for episode in part:
            whole.add(episode)
            resumed.add(episode)
        whole.update()
    resumed.restore(whole.state())
    for learner in (whole, resumed):
        learner.add(episodes[4])
        learner.add(episodes[5])
        assert learner.update()["push/loss"] > 0
    for episode in episodes:
        whole.hold_out(episode)
    assert whole.held_out_losses().keys() == {"grasp/loss", "push/loss"}
    assert all(
        np.array_equal(array, resumed.state()[name]) for name, array in whole.state().items()
    )


def test_a_state_of_other_samples_is_resumed_with_new_labels():
    setup = setup_for(None, *SMALL, "mode=retrieve", policy="push_grasp")
    episodes = play(setup, [key(index, "packed", Stream.TRAIN) for index in range(3)], explore=True)
    stored = setup_for(None, *SMALL, "agent.hindsight_targets=0", policy="push_grasp")
    stored, resumed = stored.make_learner(0), setup.make_learner(0)
    for episode in episodes:
        stored.add(episode)
        resumed.add(episode)
    stored.update()
    resumed.restore(stored.state())
    assert len(resumed.state()["push.label"]) > len(stored.state()["push.label"])
    np.testing.assert_equal(dict(resumed.weights().tensors), dict(stored.weights().tensors))
    resumed.update()
    assert resumed.state()["labelled"] == len(resumed.state()["push.label"])


@pytest.mark.learning
@pytest.mark.ci
def test_pretraining_teaches_which_grasps_are_free():
    setup = setup_for(None, "agent.grasp_learning.reuse=0.01", policy="grasp_only")
    learner = setup.make_learner(0)
    network = build_networks(setup.config, ["grasp"], 0)["grasp"]
    for episode in play(setup_for(None, "max_actions=2"), [key(k, "random") for k in range(1, 9)]):
        learner.add(episode)
    learner.update()
    tensors = learner.weights().tensors
    network.load_state_dict(
        {name: torch.from_numpy(tensors[f"grasp.{name}"]) for name in network.state_dict()}
    )
    scene, _ = scene_of(setup, key(0, "random"))
    free, any_at_all = (
        masked_values(setup.config, network, scene, each) / each.weights
        for each in (scene.grasps, scene.unmasked_grasps)
    )
    assert free.mean() > any_at_all.mean() + 0.2


@pytest.mark.parametrize(("source", "explores_less"), [("grasp_only", False), ("push_grasp", True)])
def test_a_warm_start_skips_pretraining_and_with_both_networks_exploration(source, explores_less):
    setup = setup_for(None, *SMALL, policy="push_grasp")
    learner = setup.make_learner(0)
    before = learner.weights().tensors["exploration"]
    learner.warm_start(setup_for(None, *SMALL, policy=source).make_learner(1).weights())
    assert (learner.weights().tensors["exploration"] < before) == explores_less
    assert not learner.state()["untrained_grasp"]
    assert learner.state()["untrained_push"] == (source == "grasp_only")
