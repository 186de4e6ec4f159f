"""The task's environments, and learning in them."""

from dataclasses import replace

import numpy as np
import pytest
from paths import REPOSITORY
from setups import fresh_setup, shipped_setup
from toy_envs import mean, play, same, setup_for, train

from rl_core.contracts.errors import InputError
from rl_core.learning.tensors import under

METHODS = ["a2c", "ppo", "acktr"]


@pytest.mark.ci
@pytest.mark.learning
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("env", ["Cue-v0", "CueBox-v0", "CueSwitches-v0"])
def test_each_method_learns_each_kind_of_action(method, env, tmp_path):
    setup = setup_for(env, policy=method)
    episodes = play(setup, 40, train(setup, 1200, tmp_path), explore=True)
    assert mean(setup, episodes) >= 0.85


@pytest.mark.ci
@pytest.mark.learning
@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_from_pictures(method, tmp_path):
    setup = setup_for("Dot-v0", "network.frames=1", f"{method}.discount=0", policy=method)
    assert mean(setup, play(setup, 10, train(setup, 2000, tmp_path))) >= 3.8


@pytest.mark.ci
@pytest.mark.learning
@pytest.mark.parametrize(("method", "memory"), [("ppo", 0), *((each, 16) for each in METHODS)])
def test_only_a_recurrent_policy_remembers_a_cue(method, memory, tmp_path):
    setup = setup_for("CueLate-v0", f"network.memory={memory}", policy=method)
    score = mean(setup, play(setup, 40, train(setup, 4000, tmp_path)))
    assert score == 1 if memory else score < 0.7


def test_a_time_limit_is_bootstrapped_and_an_end_is_not():
    for env, limit, bootstraps in (("CueLate-v0", 2, True), ("Cue-v0", 9, False)):
        settings = "a2c={environments: 1, rollout_steps: 1, discount: 0.5}", "scale_rewards=false"
        setup = setup_for(env, *settings, f"max_steps={limit}", policy="a2c")
        learner = setup.make_learner(0)
        weights = learner.weights()
        weights.tensors["body.value.weight"][:] = 0
        weights.tensors["body.value.bias"][:] = 4
        learner.warm_start(weights)
        last = play(setup, 1, weights, explore=True)[0][-1]
        learner.add_steps([last])
        target = last.next_truth["reward"] + 0.5 * 4 * bootstraps
        assert last.truncated == bootstraps
        assert learner.update()["value_loss"] == pytest.approx((4 - target) ** 2)


@pytest.mark.parametrize(
    ("method", "env", "settings"),
    [
        ("a2c", "Pendulum-v1", ["network.memory=8"]),
        ("ppo", "reach", ["attention.form=mask", "ppo={environments: 2, epochs: 1}"]),
        ("acktr", "CartPole-v1", ["acktr.decompose_every=3", "acktr.decay_steps=1000"]),
    ],
)
def test_a_resume_in_the_middle_of_episodes_changes_no_bit(method, env, settings, tmp_path):
    setup = setup_for(env, *settings, policy=method)
    size = setup.config.learning.rollout_size
    whole = train(setup, 4 * size, tmp_path / "whole")
    half = train(setup, 2 * size, tmp_path / "cut")
    resumed = train(setup, 4 * size, tmp_path / "cut", resume=True)
    assert same(whole.tensors, resumed.tensors) and not same(whole.tensors, half.tensors)


def test_steps_of_other_weights_never_enter_an_update():
    setup = setup_for("CartPole-v1", "a2c={environments: 2, rollout_steps: 20}", policy="a2c")
    learner = setup.make_learner(1)
    first = learner.weights()
    own = play(setup, 5, first, explore=True)
    greedy = play(setup, 5, first)
    foreign = play(setup, 5, setup.make_learner(2).weights(), explore=True)
    for episodes, version in ((foreign, 0), (greedy, 0), (own, 1), (own, 1)):
        for episode in episodes:
            learner.add(episode)
        figures = learner.update()
        assert learner.weights().version == version
    assert figures["stale_steps"] == sum(map(len, foreign + greedy + own))


def test_a_live_learner_keeps_its_unfinished_rollout_over_a_restart():
    setup = setup_for("Dot-v0", "a2c={environments: 2, rollout_steps: 4}", policy="a2c")
    first = setup.make_learner(1)
    second = setup.make_learner(1)
    episodes = []
    for number in range(3):
        first.add(episode := play(setup, 3, first.weights(), explore=True)[number])
        first.update()
        episodes.append(episode)
    for episode in episodes:
        second.add(episode)
    second.restore(first.state())
    for learner in (first, second):
        learner.add(play(setup, 1, learner.weights(), explore=True)[0])
        assert "stale_steps" not in learner.update() and learner.weights().version == 2
    assert same(first.weights().tensors, second.weights().tensors)


def test_steps_that_lag_behind_do_not_move_the_weights_through_the_attention():
    settings = "a2c={environments: 1, rollout_steps: 4}", "attention={form: mask, reuse: 8}"
    setup = setup_for("Dot-v0", *settings, policy="a2c")
    learner = setup.make_learner(1)
    for episode in play(setup, 3, learner.weights(), explore=True):
        learner.add(episode)
        learner.update()
        assert learner.weights().version == 1


@pytest.mark.filterwarnings("ignore:.*latest versioned")
@pytest.mark.parametrize("name", ["ALE/Pong", "ale_py:ALE/Pong-v5", "PongNoFrameskip-v4"])
def test_an_atari_game_is_known_by_any_of_its_ids(name):
    assert setup_for(name).task.spec.observation["seen"].shape == (1, 60, 60)


def test_all_but_the_head_transfers_to_other_actions(tmp_path):
    trained = train(setup_for("Cue-v0"), 256, tmp_path)
    assert trained.tensors["body.encoder.normaliser.count"] == 256
    with pytest.raises(InputError, match="do not fit the head"):
        setup_for("CueOfThree-v0", checkpoint=tmp_path).make_learner(0)
    setup = setup_for("CueOfThree-v0", warm_starts={"body": tmp_path})
    weights = setup.make_learner(0).weights()
    assert same(under("body", weights.tensors), under("body", trained.tensors))
    assert weights.tensors["head.linear.bias"].tolist() == [0, 0, 0]
    assert len(play(setup_for("CueOfThree-v0"), 3, weights, explore=True)) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["env=CartPol-v1"], "cannot make the env 'CartPol-v1'.*CartPole"),
        (["env=absent:Env-v0"], "cannot make the env"),
        (["env=CueMany-v0"], "Wrap it"),
        (["attention.form=mask"], "shows no pictures"),
        (["attention.objects=3"], "need an attention.form"),
        (["network.side=80"], "multiple of 8"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        setup_for("Cue-v0", *settings).make_policy()


def test_an_atari_game_is_scored_whole_and_raw_but_learned_by_lives_and_signs():
    setup = shipped_setup("pixels", policy="random", overrides=["env=ALE/SpaceInvaders-v5"])
    (game,) = play(setup, 1)
    rewards = [float(step.next_truth["reward"]) for step in game]
    assert game[0].observation["seen"].shape == (1, 84, 84) and set(rewards) == {0, 1}
    assert sum(step.next_truth["life_lost"] for step in game) == 3
    assert setup.task.metrics(game)["return"] >= 5 * sum(rewards)
    (again,) = play(replace(setup), 1)
    assert np.array_equal(game[-1].next_observation["seen"], again[-1].next_observation["seen"])


def test_the_ball_keeps_rolling_inside_the_fence():
    setup = shipped_setup("pixels", policy="random", overrides=["reach.max_steps=150"])
    world = setup.make_environment().world
    for episode in play(setup, 3):
        world.reset(episode[0].episode)
        places = []
        for step in episode:
            world.execute(step.executed)
            places.append(world._ball_position)
        speeds = np.linalg.norm(np.diff(places, axis=0), axis=1) / 0.1
        assert np.abs(places).max() < 0.23
        assert np.median(speeds[-10:]) == pytest.approx(0.1, abs=0.02)
        assert 0.02 < episode[0].truth["moving"].mean() < 0.25


@pytest.mark.ci
@pytest.mark.learning
def test_chance_seldom_reaches_the_ball():
    setup = shipped_setup("pixels", policy="random")
    assert mean(setup, play(setup, 20), "success") < 0.35


@pytest.mark.ci
@pytest.mark.learning
def test_the_shipped_policy_reaches_the_ball():
    setup = shipped_setup("pixels")
    assert mean(setup, play(setup, 30), "success") >= 0.8


@pytest.mark.parametrize("name", ["cartpole", "atari"])
def test_the_example_configs_play(name):
    file = REPOSITORY / "config" / f"pixels_{name}.yaml"
    setup = fresh_setup("pixels", config=file, overrides=["max_steps=5"])
    assert [len(episode) for episode in play(setup, 2)] == [5, 5]
