"""Where attention looks, and what each of its options does."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy_envs import play, same, setup_for, train

from rl_core.contracts.errors import InputError
from rl_core.learning.tensors import under
from rl_tasks.pixels.agent.attention import peaks
from rl_tasks.pixels.agent.attention_trainer import AttentionTrainer
from rl_tasks.pixels.agent.learned_policy import LearnedPolicy
from rl_tasks.pixels.report import over_pixels


@pytest.mark.ci
@pytest.mark.learning
def test_a_mask_finds_what_moves_from_pictures_alone():
    setup = setup_for("Dot-v0", "attention={form: mask, reuse: 20, learning_rate: 0.003}")
    learner = setup.make_learner(0)
    first = learner.weights().tensors
    for episode in play(setup_for("Dot-v0", policy="random"), 60):
        learner.add(episode)
    assert learner.update().keys() == {"attention_loss", "stale_steps"}
    assert same(under("body", first), under("body", learner.weights().tensors))
    steps = [step for episode in play(setup, 5, learner.weights()) for step in episode]
    maps = np.array([over_pixels(step.decision.extras["attended"], 60) for step in steps])
    dots = np.array([step.observation["seen"][0] == 255 for step in steps])
    assert maps[dots].mean() > 2 * maps[~dots].mean()


@given(st.integers(0, 6), st.integers(0, 6))
def test_a_peak_is_found_by_row_and_column_and_only_once(row, column):
    attended = torch.zeros(1, 1, 7, 7)
    attended[0, 0, row, column] = 1
    (places,), (heights,) = peaks(attended, 3)
    assert places[0].tolist() == pytest.approx([row / 3 - 1, column / 3 - 1], abs=1e-6)
    assert heights[0] > 0.5 and not heights[1:].any()


def test_a_pair_is_two_pictures_of_one_episode():
    setup = setup_for("Dot-v0", "attention={form: mask, capacity: 10, batch_size: 200}")
    attention = LearnedPolicy(setup.config, "cpu").attention
    rng = np.random.default_rng(0)
    learning = AttentionTrainer(attention, setup.config.attention, (1, 60, 60), "cpu")
    steps = [step for episode in play(setup, 3) for step in episode]
    learning.add(steps[:1])
    assert learning.draw_pairs(rng) == ([], [])
    learning.add(steps[1:])
    kept = [*steps[10:], *steps[2:10]]
    sources, targets = learning.draw_pairs(rng)
    assert all(
        a != b and kept[a].episode == kept[b].episode for a, b in zip(sources, targets, strict=True)
    )
    assert set(sources) == set(range(10))


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    runs = {form: tmp_path_factory.mktemp(form) for form in ("mask", "keypoints")}
    for form, run in runs.items():
        train(setup_for("Dot-v0", f"attention.form={form}"), 1, run)
    return runs


@pytest.mark.parametrize("method", ["a2c", "ppo", "acktr"])
@pytest.mark.parametrize(
    ("form", "options", "changed"),
    [
        ("mask", "reuse: 0.5", {"features", "mapper", "decoder"}),
        ("keypoints", "reuse: 0.5, fusion: residual", {"features", "mapper", "decoder"}),
        ("mask", "reuse: 0.5, frozen: map", {"features", "decoder"}),
        ("mask", "frozen: all, policy_gradients: true, shared_features: true", set()),
        # With no reuse, only the policy's gradients can change anything.
        ("mask", "reuse: 0, shared_features: true", set()),
        ("keypoints", "reuse: 0, policy_gradients: true", {"mapper"}),
        ("mask", "reuse: 0, policy_gradients: true, shared_features: true", {"features", "mapper"}),
        ("mask", "reuse: 0, policy_gradients: true, fusion: none", set()),
        ("mask", "reuse: 0, policy_gradients: true, fusion: none, objects: 2", {"mapper"}),
    ],
)
def test_gradients_go_where_the_options_say(method, form, options, changed, pretrained, tmp_path):
    attention = f"attention={{form: {form}, batch_size: 4, capacity: 16, {options}}}"
    settings = attention, f"{method}={{environments: 2, rollout_steps: 4}}", "ppo.epochs=1"
    setup = setup_for(
        "Dot-v0", *settings, policy=method, warm_starts={"attention": pretrained[form]}
    )
    before = setup.make_learner(0).weights().tensors
    after = train(setup, 1, tmp_path).tensors
    moved = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {name.split(".")[1] for name in moved if name.startswith("attention")} == changed
    assert "body.encoder.linear.weight" in moved


def test_each_fusion_and_the_objects_reach_the_policy():
    values = set()
    for options in (
        "fusion: multiply",
        "fusion: residual",
        "fusion: none",
        "fusion: none, objects: 2",
    ):
        setup = setup_for("Dot-v0", f"attention={{form: mask, {options}}}")
        weights = setup.make_learner(0).weights()
        judged = []
        for shift in (0, 2):
            weights.tensors["attention.mapper.9.bias"] += shift
            judged.append(float(play(setup, 1, weights)[0][0].decision.extras["value"]))
        assert (judged[0] == judged[1]) == (options == "fusion: none")
        values.add(judged[0])
    assert len(values) == 4


def test_freezing_an_attention_that_never_learned_is_refused(tmp_path):
    setup = setup_for("Dot-v0", "attention={form: mask, frozen: all}")
    train(setup, 0, tmp_path)
    with pytest.raises(InputError, match="--warm-start attention"):
        train(setup, 1, tmp_path, resume=True)


@pytest.mark.parametrize("side", [44, 60, 76, 84])
def test_a_keypoint_lights_a_cell_wherever_it_is(side):
    setup = setup_for("Dot-v0", "attention.form=keypoints", f"network.side={side}")
    assert play(setup, 1)[0][0].decision.extras["attended"].max() > 0.13


def test_a_video_shows_the_map_and_the_keypoints():
    setup = setup_for("Dot-v0", "attention={form: keypoints, objects: 2}")
    pictures = []
    setup.task.film(
        play(setup, 1)[0], lambda picture, seconds: pictures.append(picture.astype(int))
    )
    assert len(pictures) == 4
    assert (pictures[0][..., 1] - pictures[0][..., 0]).max() > 50 and (pictures[0] == 255).all(
        2
    ).any()
