"""The learner's labels and augmentation, warm starts, and that the networks learn."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from cloth_play import CONFIG, GRID, SQUARE, fresh, play, seeing
from setups import fresh_setup, shipped_setup

from rl_core.contracts.data import Chooser, EpisodeKey, Query, Stream, Weights
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.protocols import SceneFiles
from rl_core.learning.tensors import prefixed, to_device, under
from rl_tasks.cloth.agent import augment
from rl_tasks.cloth.agent.features import blow_inputs, grasp_inputs, move_inputs
from rl_tasks.cloth.agent.labels import worth
from rl_tasks.cloth.agent.samples import derive_samples
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.rules import aim_of
from rl_tasks.cloth.variants import VARIANTS

torch.set_num_threads(1)  # as in `rl`; more would only wait for each other

DEXTAIRITY = VARIANTS["dextairity"]


def same(one, other):
    return one.keys() == other.keys() and all((one[key] == other[key]).all() for key in one)


def only(role, weights):
    return Weights(0, prefixed(role, under(role, weights.tensors)))


@pytest.fixture(scope="module")
def episodes():
    return play(shipped_setup("cloth", policy="random", overrides=["rounds=2"]), 3)


@pytest.fixture(scope="module")
def untrained():
    return fresh_setup("cloth")


def test_mirroring_a_sample_equals_seeing_the_mirrored_scene(monkeypatch):
    seen = seeing(np.array([(-0.3, -0.2), (0.2, -0.1), (0.1, 0.3)]))
    mirrored = seen | {name: seen[name][:, ::-1].copy() for name in ("mask", "height")}
    pair = np.array([[(-0.295, -0.195, 0), (0.195, -0.105, 0)]])
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_THICKNESS", (1, 1))
    monkeypatch.setattr(augment, "_draw", lambda *_: (-torch.ones(1), torch.ones(1)))
    batch = to_device(grasp_inputs(seen, pair, GRID) | {"label": np.zeros(1)}, "cpu")
    flipped = augment.augment_grasps(batch, np.random.default_rng(0))
    for name, wanted in grasp_inputs(mirrored, pair[:, ::-1] * (-1, 1, 1), GRID).items():
        np.testing.assert_allclose(flipped[name], wanted, atol=1e-5 if name == "pose" else 9)


def test_mirroring_a_blow_sample_equals_seeing_the_mirrored_scene(monkeypatch):
    seen = seeing(np.array([(-0.3, -0.3), (0.3, -0.3), (0.4, 0.3)]))
    mirrored = seen | {name: seen[name][:, ::-1].copy() for name in ("mask", "height")}
    aims = np.array([(0.05, 0.3)])
    previous = np.array([-0.02, 0.1])
    config = ClothConfig(agent={"previous_blow": True})
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_draw", lambda *_: (-torch.ones(1), torch.ones(1)))
    batch = to_device(blow_inputs(seen, aims, config, previous) | {"label": np.zeros(1)}, "cpu")
    flipped = augment.augment_blows(batch, np.random.default_rng(0))
    for name, wanted in blow_inputs(mirrored, -aims, config, -previous).items():
        np.testing.assert_allclose(flipped[name], wanted, atol=9 if name == "view" else 1e-5)


@pytest.mark.parametrize("mirror", [True, False])
def test_only_a_symmetric_workcell_learns_from_mirror_images(episodes, monkeypatch, mirror):
    signs = []
    warp = augment._warp

    def noting_signs(images, down, across, rng):
        signs.extend(across.sign().tolist())
        return warp(images, down, across, rng)

    monkeypatch.setattr(augment, "_warp", noting_signs)
    learner = fresh_setup("cloth", overrides=[f"agent.mirror={mirror}"]).make_learner(0)
    for episode in episodes:
        learner.add(episode)
    learner.update()
    assert set(signs) == ({-1, 1} if mirror else {1})


def test_a_larger_cloth_looks_the_same_but_for_the_size_that_zooming_changes(monkeypatch):
    small, large = (
        grasp_inputs(seeing(SQUARE * zoom), SQUARE[None, :2] * zoom, GRID) for zoom in (0.6, 0.8)
    )
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_THICKNESS", (1, 1))
    monkeypatch.setattr(augment, "_draw", lambda *_: (torch.ones(1), torch.tensor([4 / 3])))
    batch = to_device(small | {"label": np.zeros(1)}, "cpu")
    zoomed = augment.augment_grasps(batch, np.random.default_rng(0))
    assert np.abs(zoomed["overview"][0, 0].numpy() - large["overview"][0, 0]).mean() < 8
    np.testing.assert_allclose(zoomed["pose"][0, :3], large["pose"][0, :3], rtol=0.05)


def test_thickening_a_sample_equals_seeing_a_thicker_cloth(monkeypatch):
    thin = seeing(SQUARE)
    thick = thin | {"height": 2 * thin["height"]}
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_THICKNESS", (2, 2))
    monkeypatch.setattr(augment, "_draw", lambda *_: (torch.ones(1), torch.ones(1)))
    batch = to_device(grasp_inputs(thin, SQUARE[None, :2], GRID) | {"label": np.zeros(1)}, "cpu")
    thickened = augment.augment_grasps(batch, np.random.default_rng(0))
    for name, wanted in grasp_inputs(thick, SQUARE[None, :2], GRID).items():
        np.testing.assert_allclose(thickened[name], wanted, atol=3)


def test_a_move_and_its_mirror_image_look_the_same():
    seen = seeing(np.array([(-0.3, -0.2), (0.2, -0.1), (0.1, 0.3)]))
    inputs = move_inputs(seen, np.array([[(0.19, -0.09, 0), (0.4, -0.09, 0)]]), GRID)
    assert inputs["overview"][0, 0, :, :12].any() and not inputs["overview"][0, 0, :, 14:].any()
    mirrored = seen | {name: seen[name][:, ::-1].copy() for name in ("mask", "height")}
    flipped = move_inputs(mirrored, np.array([[(-0.19, -0.09, 0), (-0.4, -0.09, 0)]]), GRID)
    for name, wanted in inputs.items():
        np.testing.assert_allclose(flipped[name], wanted, atol=1e-5 if name == "pose" else 9)


@pytest.mark.parametrize(("role", "other"), [("grasp", "blow"), ("blow", "grasp")])
def test_one_network_is_warm_started_and_the_other_still_explores(untrained, role, other):
    source = fresh("dextairity_fixed" if role == "grasp" else "dextairity_random_grasp")
    given = source.make_learner(5).weights()
    learner = untrained.make_learner(0)
    before = learner.weights().tensors
    assert not same(under(role, before), under(role, given.tensors))
    learner.warm_start(only(role, given))
    after = learner.weights().tensors
    assert same(under(role, after), under(role, given.tensors))
    assert same(under(other, after), under(other, before))

    policy = untrained.make_policy()
    policy.load(learner.weights())
    seen = {"grasp": seeing(SQUARE), "blow": seeing(SQUARE, 1, (True, True))}
    seen["grasp"]["height"] *= 6  # a heap, since a flat cloth is left alone

    def explored(role):
        decisions = policy.act([Query(seen[role], {}, seed, True) for seed in range(10)])
        return sum(decision.chooser is Chooser.EXPLORATION for decision in decisions)

    assert explored(role) <= 3 and explored(other) == 10


def test_a_warm_start_ignores_a_spare_network_but_needs_one_that_fits(untrained):
    both = untrained.make_learner(5).weights()
    learner = fresh("flingbot_plus").make_learner(0)
    with pytest.raises(InputError, match="no grasp network, and flingbot_plus"):
        learner.warm_start(only("blow", both))
    learner.warm_start(both)
    assert same(under("grasp", learner.weights().tensors), under("grasp", both.tensors))


def test_postponed_blows_neither_learn_nor_turn_greedy_until_their_round(episodes):
    setup = fresh("dextairity", "agent.postpone_blow_rounds=3", "agent.exploration_rounds=4")
    learner = setup.make_learner(0)
    first = learner.weights().tensors
    for episode, waiting in zip(episodes, (True, False), strict=False):  # two rounds each
        learner.add(episode)
        learner.update()
        now = learner.weights().tensors
        assert same(under("blow", now), under("blow", first)) == waiting
        assert (now["blow_exploration"] == 1) == waiting
        assert not same(under("grasp", now), under("grasp", first))
        assert now["grasp_exploration"] < now["blow_exploration"]


@pytest.mark.learning
@pytest.mark.ci
def test_the_policy_comes_to_value_blows_as_they_turned_out(episodes):
    setup = fresh_setup("cloth", overrides=["agent.blow_learning.reuse=1000"])
    learner = setup.make_learner(0)
    policy = setup.make_policy()
    predicted = []
    labels = []
    for episode in episodes:
        learner.add(episode)
        labels += [
            s["label"] for role, s in derive_samples(episode, CONFIG, DEXTAIRITY) if role == "blow"
        ]
    learner.update()
    policy.load(learner.weights())
    for step in (step for episode in episodes for step in episode if step.stage == "blow"):
        aims = np.array([aim_of(CONFIG, step.executed)])
        query = Query(step.observation, {}, 0, explore=False)
        predicted.append(policy.predict("blow", aims, query)[0])
    assert np.abs(np.subtract(predicted, labels)).mean() < np.std(labels) / 3


def test_a_network_in_the_wrong_role_is_refused():
    setup = fresh_setup("cloth", overrides=["agent.grasp_network.name=blow"])
    with pytest.raises(InputError, match="grasp_network, whose"):
        setup.make_policy()


def test_a_grasp_is_labelled_by_the_coverage_seen_after_placing(episodes):
    episode = episodes[0]
    samples = list(derive_samples(episode, CONFIG, DEXTAIRITY))
    assert [role for role, _ in samples] == ["grasp", "blow", "blow", "blow", "blow"] * 2
    flat = episode[0].truth["flat_area"]
    placed = episode[5].next_observation["area"]
    coverage = min(placed / flat, 1)
    assert samples[0][1]["label"] == pytest.approx(
        [(coverage + coverage**6) / 2, episode[0].observation["area"] / flat]
    )
    before = episode[1].observation["area"]
    after = episode[1].next_observation["area"]
    assert samples[1][1]["label"] == pytest.approx(((after + placed) / 2 - before) / flat, abs=1e-6)


def test_an_interrupted_episode_gives_its_finished_rounds_only(episodes):
    episode = episodes[0]
    assert len(list(derive_samples(episode[:9], CONFIG, DEXTAIRITY))) == 5
    assert [role for role, _ in derive_samples(episode[9:], CONFIG, DEXTAIRITY)] == ["blow", "blow"]


@pytest.mark.learning
@pytest.mark.ci
def test_the_policy_comes_to_value_grasps_as_they_turned_out(episodes):
    setup = fresh_setup("cloth", overrides=["agent.grasp_learning.reuse=1500"])
    learner = setup.make_learner(0)
    policy = setup.make_policy()
    for episode in episodes:
        learner.add(episode)
    learner.update()
    policy.load(learner.weights())
    predicted = []
    seen = []
    for episode in episodes:
        for step, place in ((episode[0], episode[5]), (episode[6], episode[11])):
            pair = np.stack([step.executed.parameters[arm] for arm in ("left", "right")])
            query = Query(step.observation, {}, 0, explore=False)
            predicted.append(policy.predict("grasp", pair[None], query)[0])
            seen.append((worth(place.next_truth["coverage"]), step.truth["coverage"]))
    assert np.abs(np.subtract(predicted, seen)).mean() < np.std(seen) / 3


def test_a_batch_that_is_not_finite_stops_the_learning(untrained, episodes):
    learner = untrained.make_learner(0)
    nan = {"flat_area": np.array(np.nan)}
    learner.add([replace(step, next_truth=nan) for step in episodes[0]])
    with pytest.raises(RobotLearningError, match="diverged"):
        learner.update()


def test_weights_of_another_width_are_refused(untrained):
    narrow = fresh_setup("cloth", overrides=["agent.blow_network.width=8"])
    with pytest.raises(InputError, match="do not fit the blow network"):
        untrained.make_policy().load(narrow.make_learner(0).weights())


@pytest.mark.learning
@pytest.mark.ci
def test_the_shipped_policy_unfolds_large_cloths():
    setup = shipped_setup("cloth")
    scores = [setup.task.metrics(episode) for episode in play(setup, 8, "large_rect")]
    assert np.mean([score["coverage"] for score in scores]) >= 0.85


@pytest.mark.learning
def test_the_shipped_policy_unfolds_a_garment_that_others_made(shared_data):
    setup = replace(
        shipped_setup("cloth"), files=SceneFiles(shared_data / "garments" / "tshirt_0.obj")
    )
    scores = [setup.task.metrics(episode) for episode in play(setup, 4)]
    assert np.mean([score["coverage"] for score in scores]) > 0.72


@pytest.mark.parametrize(("goal", "primitive"), [("0.96", "place"), ("null", "lift")])
def test_the_shipped_policy_leaves_a_flat_cloth_alone_unless_told_not_to(goal, primitive):
    setup = shipped_setup("cloth", overrides=[f"agent.flat_enough={goal}"])
    world = setup.task.make_world(SceneFiles())
    perceiver = setup.task.make_perceiver()
    feedback = world.reset(EpisodeKey(Stream.VALIDATION, "large_rect", 0, 0)).feedback

    def choice():
        query = Query(perceiver.observe(world.capture(), feedback), {}, 0, explore=False)
        return setup.make_policy().act([query])[0].action.primitive

    assert choice() == "lift"
    world.cloth.put(world.cloth.mesh.rest + np.array([0, 0, world.cloth.material.thickness / 2]))
    assert choice() == primitive
