"""The policy's choices, the learner's labels, and that both learn and resume."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rl_core.contracts.data import Chooser, EpisodeKey, Query, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.protocols import SceneFiles
from rl_core.learning.tensors import to_device
from rl_core.runs.loop import play_episodes
from rl_core.runs.setup import resolve
from rl_tasks.cloth import augment
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.features import blow_inputs, grasp_inputs
from rl_tasks.cloth.grasps import candidate_grasps
from rl_tasks.cloth.learner import derive_samples
from rl_tasks.cloth.rules import aim_of, refusal

CONFIG = ClothConfig()
GRID = CONFIG.perception.grid


def play(setup, count, split="normal_rect"):
    episodes = []
    keys = [EpisodeKey(Stream.VALIDATION, split, 0, index) for index in range(count)]
    environments, policy = [setup.make_environment()], setup.make_policy()
    spec = setup.task.spec
    play_episodes(
        environments, policy, keys, spec=spec, run="t", explore=False, on_episode=episodes.append
    )
    return episodes


def seeing(corners):
    """The observation of a flat polygon of cloth."""
    mask = np.zeros((GRID.size, GRID.size), np.uint8)
    if len(corners):
        cv2.fillPoly(mask, [GRID.to_cells(corners)[:, ::-1].round().astype(np.int32)], 1)
    return {
        "mask": mask > 0,
        "height": mask * np.float32(0.01),
        "area": np.float32(mask.sum() * GRID.cell**2),
        "holding": np.zeros(2, bool),
        "moves": np.int32(0),
    }


@pytest.fixture(scope="module")
def episodes():
    return play(resolve("cloth", policy="random", overrides=["rounds=2"]), 3)


@pytest.fixture(scope="module")
def untrained():
    return resolve("cloth", shipped=False)


polygons = st.lists(st.tuples(st.floats(-0.7, 0.7), st.floats(-0.6, 0.8)), max_size=6)


@given(polygons, st.integers(0, 2**63 - 1), st.booleans())
def test_whatever_it_sees_the_policy_asks_only_for_what_the_rig_can_do(
    untrained, corners, seed, explore
):
    seen = seeing(corners)
    (decision,) = untrained.make_policy().act([Query(seen, {}, seed, explore)])
    assert refusal(CONFIG, decision.action, 0) is None
    for point in decision.action.parameters.values():
        assert seen["mask"][tuple(GRID.to_cells(point).round().astype(int))]
    assert explore or decision.chooser is Chooser.POLICY


def test_corner_to_corner_grasps_are_among_the_candidates():
    corners = np.array([(-0.3, -0.2), (0.28, -0.27), (0.33, 0.2), (-0.25, 0.27)])
    pairs = candidate_grasps(seeing(corners), CONFIG)[..., :2]
    for wanted in (corners[[0, 1]], corners[[3, 2]]):
        assert np.abs(pairs - wanted).max(axis=(1, 2)).min() <= 0.02


def test_mirroring_a_sample_equals_seeing_the_mirrored_scene(monkeypatch):
    seen = seeing(np.array([(-0.3, -0.2), (0.2, -0.1), (0.1, 0.3)]))
    mirrored = seen | {name: seen[name][:, ::-1].copy() for name in ("mask", "height")}
    pair = np.array([[(-0.295, -0.195, 0), (0.195, -0.105, 0)]])
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_draw", lambda like, rng: (-torch.ones(1), torch.ones(1)))
    batch = to_device(grasp_inputs(seen, pair, GRID) | {"label": np.zeros(1)}, "cpu")
    flipped = augment.augment_grasps(batch, np.random.default_rng(0))
    for name, wanted in grasp_inputs(mirrored, pair[:, ::-1] * (-1, 1, 1), GRID).items():
        np.testing.assert_allclose(flipped[name], wanted, atol=1e-5 if name == "pose" else 9)


def test_mirroring_a_blow_sample_equals_seeing_the_mirrored_scene(monkeypatch):
    seen = seeing(np.array([(-0.3, -0.3), (0.3, -0.3), (0.4, 0.3)]))
    seen["grippers"] = np.array([(-0.3, -0.3, 0.12), (0.3, -0.3, 0.12)])
    mirrored = seen | {name: seen[name][:, ::-1].copy() for name in ("mask", "height")}
    aims = np.array([(0.05, 0.3)])
    monkeypatch.setattr(augment, "_JITTER", 0)
    monkeypatch.setattr(augment, "_draw", lambda like, rng: (-torch.ones(1), torch.ones(1)))
    batch = to_device(blow_inputs(seen, aims, CONFIG) | {"label": np.zeros(1)}, "cpu")
    flipped = augment.augment_blows(batch, np.random.default_rng(0))
    for name, wanted in blow_inputs(mirrored, -aims, CONFIG).items():
        np.testing.assert_allclose(flipped[name], wanted, atol=9 if name == "view" else 1e-5)


def test_the_policy_comes_to_value_blows_as_they_turned_out(episodes):
    setup = resolve("cloth", shipped=False, overrides=["dextairity.blow_learning.reuse=1000"])
    learner, policy = setup.make_learner(0), setup.make_policy()
    predicted, labels = [], []
    for episode in episodes:
        learner.add(episode)
        labels += [s["label"] for role, s in derive_samples(episode, CONFIG) if role == "blow"]
    learner.update()
    policy.load(learner.weights())
    for step in (step for episode in episodes for step in episode if step.stage == "blow"):
        aims = np.array([aim_of(CONFIG, step.executed)])
        query = Query(step.observation, {}, 0, explore=False)
        predicted.append(policy.choose("blow", aims, query, None).values[0])
    assert np.abs(np.subtract(predicted, labels)).mean() < np.std(labels) / 3


def test_a_network_in_the_wrong_role_is_refused():
    setup = resolve("cloth", shipped=False, overrides=["dextairity.grasp_network.name=blow"])
    with pytest.raises(InputError, match="grasp_network, whose"):
        setup.make_policy()


def test_a_grasp_is_labelled_by_the_coverage_seen_after_placing(episodes):
    episode = episodes[0]
    samples = list(derive_samples(episode, CONFIG))
    assert [role for role, _ in samples] == ["grasp", "blow", "blow", "blow", "blow"] * 2
    flat, placed = episode[0].truth["flat_area"], episode[5].next_observation["area"]
    assert samples[0][1]["label"] == pytest.approx(placed / flat)
    before, after = episode[1].observation["area"], episode[1].next_observation["area"]
    assert samples[1][1]["label"] == pytest.approx(((after + placed) / 2 - before) / flat, abs=1e-6)


def test_an_interrupted_episode_gives_its_finished_rounds_only(episodes):
    episode = episodes[0]
    assert len(list(derive_samples(episode[:9], CONFIG))) == 5
    assert [role for role, _ in derive_samples(episode[9:], CONFIG)] == ["blow", "blow"]


def test_the_policy_comes_to_value_grasps_as_they_turned_out(episodes):
    setup = resolve("cloth", shipped=False, overrides=["dextairity.grasp_learning.reuse=1500"])
    learner, policy = setup.make_learner(0), setup.make_policy()
    for episode in episodes:
        learner.add(episode)
    learner.update()
    policy.load(learner.weights())
    predicted, seen = [], []
    for episode in episodes:
        for step, place in ((episode[0], episode[5]), (episode[6], episode[11])):
            pair = np.stack([step.executed.parameters[arm] for arm in ("left", "right")])
            query = Query(step.observation, {}, 0, explore=False)
            predicted.append(policy.choose("grasp", pair[None], query, None).values[0])
            seen.append(place.next_truth["coverage"])
    assert np.abs(np.subtract(predicted, seen)).mean() < np.std(seen) / 3


def test_a_restored_learner_goes_on_bit_for_bit(untrained, episodes):
    unbroken, resumed = untrained.make_learner(1), untrained.make_learner(1)
    for learner in (unbroken, resumed):
        learner.add(episodes[0])
    unbroken.update()
    resumed.restore(unbroken.state())
    for learner in (unbroken, resumed):
        learner.add(episodes[1])
        learner.update()
    assert resumed.weights().version == unbroken.weights().version == 2
    for name, array in unbroken.state().items():
        assert resumed.state()[name].tobytes() == array.tobytes(), name


def test_a_batch_that_is_not_finite_never_reaches_the_weights(untrained, episodes):
    learner = untrained.make_learner(0)
    nan = {"flat_area": np.array(np.nan)}
    learner.add([replace(step, next_truth=nan) for step in episodes[0]])
    with pytest.raises(RobotLearningError, match="diverged"):
        learner.update()
    assert all(np.isfinite(array).all() for array in learner.state().values())


def test_weights_of_another_width_are_refused(untrained):
    narrow = resolve("cloth", shipped=False, overrides=["dextairity.blow_network.width=8"])
    with pytest.raises(InputError, match="do not fit the blow network"):
        untrained.make_policy().load(narrow.make_learner(0).weights())


def test_the_shipped_policy_unfolds_large_cloths():
    setup = resolve("cloth")
    scores = [setup.task.metrics(episode) for episode in play(setup, 8, "large_rect")]
    assert np.mean([score["coverage"] for score in scores]) >= 0.85


def test_the_shipped_policy_unfolds_a_garment_that_others_made(shared_data):
    setup = replace(resolve("cloth"), files=SceneFiles(shared_data / "garments" / "tshirt_0.obj"))
    scores = [setup.task.metrics(episode) for episode in play(setup, 3)]
    assert np.mean([score["coverage"] - score["initial_coverage"] for score in scores]) > 0.2
