"""The arm tasks under Gymnasium."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from paths import VERSION_1

from rl_core.api import Action, InputError, evaluate
from rl_core.runs.reporting.scores import read_scores
from rl_tasks.arms.env import MAX_REFUSALS

IDS = {"cloth": "Cloth-v0", "push_grasp": "PushGrasp-v0", "articulated": "Articulated-v0"}
FAR_CORNERS = np.array([1, -1, 1, 1, 1, 0, 0], np.float32)
CROSSED = np.array([1, 1, 1, -1, 1, 0, 0], np.float32)
PLACE = -FAR_CORNERS
ONE_ROUND = {"rounds": 1, "actions.blows": 1}


def make(task, **options):
    return gymnasium.make(f"rl_tasks:{IDS[task]}", **options).unwrapped


def play(env, choose, **reset):
    """Return an episode's rewards and infos."""
    env.reset(**reset)
    rewards = []
    infos = [{}]
    while "metrics" not in infos[-1]:
        action = choose()
        assert env.action_space.contains(action)
        observation, reward, terminated, truncated, info = env.step(action)
        assert env.observation_space.contains(observation)
        assert (terminated or truncated) == ("metrics" in info)
        rewards.append(reward)
        infos.append(info)
    return rewards, infos[1:]


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture(scope="module")
def cloth():
    return make("cloth", overrides=ONE_ROUND, render_mode="rgb_array")


@pytest.mark.learning
@pytest.mark.parametrize("task", IDS)
def test_both_checkers_pass_without_a_warning(task):
    peer = pytest.importorskip("stable_baselines3.common.env_checker")
    env = make(task, render_mode="rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env)
        peer.check_env(env, skip_render_check=False)


@pytest.mark.learning
@pytest.mark.parametrize(
    ("split", "episodes"), [pytest.param("large_rect", 1, marks=pytest.mark.ci), ("shirt", 3)]
)
def test_the_shipped_cloth_policy_scores_exactly_as_in_rl_eval(split, episodes, tmp_path):
    evaluate("cloth", split=split, episodes=episodes, seed=3, workers=1, out=tmp_path)
    env = make("cloth", stream="test", split=split)
    for index, score in enumerate(read_scores(tmp_path)):
        rewards, infos = play(env, env.policy_action, seed=None if index else 3)
        assert infos[-1]["metrics"] == score.metrics
        gain = score.metrics["coverage"] - score.metrics["initial_coverage"]
        assert sum(rewards) == pytest.approx(gain)


@pytest.mark.learning
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("cloth", {"policy": "flingbot", "overrides": {"rounds": 2}}),
        ("cloth", {"policy": "pick_and_place", "overrides": {"rounds": 2}}),
        ("push_grasp", {"mode": "clear"}),
        ("push_grasp", {"mode": "retrieve"}),
        ("articulated", {"mode": "goal"}),
        ("articulated", {"mode": "explore"}),
    ],
)
def test_the_box_holds_what_the_shipped_policies_choose(task, options):
    env = make(task, stream="validation", **options)

    def choose():
        numbers = env.policy_action()
        meant = env._asked.action
        made = env.to_action(numbers)
        assert made.primitive == meant.primitive
        for name, value in meant.parameters.items():
            assert made.parameters[name] == pytest.approx(value, abs=1e-3)
        return numbers

    rewards, infos = play(env, choose, seed=0)
    metrics = infos[-1]["metrics"]
    assert not any(info["refused"] for info in infos)
    if task == "push_grasp":
        assert metrics["completion"] and sum(rewards) == (10 if "all_lifted" in metrics else 1)
    elif options.get("mode") == "goal":
        assert metrics["success"] and sum(rewards) == pytest.approx(1 - metrics["error"], abs=1e-5)
    elif task == "articulated":
        assert sum(rewards) == metrics["states_found"] > 0


@pytest.mark.learning
def test_the_box_holds_the_grasps_of_a_small_gripper_with_one_moving_finger():
    small = {"scale": 0.8, "rig.arms.left.fingers.one_sided": True, "scene.dropped_blocks": [3, 3]}
    env = make("push_grasp", overrides=small | {"primitives.grasp_depth": 0.015})
    env.reset(seed=0)
    for _ in range(3):
        numbers = env.policy_action()
        made = env.to_action(numbers)
        for name, value in env._asked.action.parameters.items():
            assert made.parameters[name] == pytest.approx(value, abs=1e-6)
        if "metrics" in env.step(numbers)[-1]:
            break


def test_a_round_ends_by_itself_and_earns_its_gain(cloth):
    rewards, infos = play(cloth, lambda: FAR_CORNERS, seed=0)
    assert [info["primitive"] for info in infos] == ["lift", "blow", "place"]
    metrics = infos[-1]["metrics"]
    assert rewards == [0, 0, metrics["coverage"] - metrics["initial_coverage"]]
    with pytest.raises(InputError, match="episode is over"):
        cloth.step(PLACE)


def test_an_action_that_cannot_be_made_does_nothing_and_says_so(cloth):
    start, _ = cloth.reset(seed=0)
    picture = cloth.render()
    for _ in range(MAX_REFUSALS - 1):
        observation, reward, terminated, truncated, info = cloth.step(CROSSED)
        assert info["refused"] and "crossed" in info["reason"]
        assert same(observation, start) and not (reward or terminated or truncated)
    assert picture.shape == (320, 480, 3) and np.array_equal(cloth.render(), picture)
    *_, terminated, truncated, info = cloth.step(CROSSED)
    assert truncated and not terminated
    assert info["metrics"]["coverage"] == pytest.approx(info["metrics"]["initial_coverage"], 0.05)


def test_a_seed_names_a_series_of_scenes():
    env = make("articulated", mode="explore")
    first, second = env.reset(seed=5)[0], env.reset()[0]
    assert not same(first, second)
    again, info = env.reset(seed=np.int64(5), options={"index": 1})
    assert same(again, second) and info == {"seed": 5, "index": 1}
    assert not same(make("articulated", mode="explore", stream="test").reset(seed=5)[0], first)


@pytest.mark.parametrize("mode", ["goal", "explore"])
def test_the_mode_holds_for_training_scenes(mode):
    env = make("articulated", mode=mode)
    assert {bool(env.reset(seed=seed)[0]["state"][0]) for seed in range(4)} == {mode == "goal"}


@pytest.mark.parametrize("task", IDS)
def test_random_actions_end_an_episode(task):
    short = {"cloth": ONE_ROUND, "push_grasp": {"max_actions": 4, "scene.dropped_blocks": [2, 2]}}
    env = make(task, overrides=short.get(task, {"max_drags": 2}))
    env.action_space.seed(1)
    _, infos = play(env, env.action_space.sample, seed=1)
    assert all(bool(info["reason"]) == info["refused"] != bool(info["primitive"]) for info in infos)


def test_a_saved_set_of_starts_is_played_round_and_round():
    env = make("cloth", scene=str(VERSION_1 / "starts.h5"))
    count = len(env._setup.saved_starts.starts)
    assert env.reset(seed=0, options={"index": count})[1]["index"] == 0
    with pytest.raises(InputError, match="kept out of train"):
        make("cloth", scene=VERSION_1 / "starts.h5", stream="train")


def test_a_mesh_of_your_own_is_the_cloth(tmp_path):
    mesh = tmp_path / "scarf.obj"
    mesh.write_text("v 0 0 0\nv 0.7 0 0\nv 0.7 0.2 0\nv 0 0.2 0\nf 1 2 3\nf 1 3 4\n")
    env = make("cloth", scene=mesh)
    env.reset(seed=0)
    assert env._episode.now.outcome.truth["flat_area"] == pytest.approx(0.14, rel=0.1)


@pytest.mark.parametrize("kind", ["sync", pytest.param("async", marks=pytest.mark.process)])
def test_it_works_in_a_vector_environment(cloth, kind):
    alone, _ = cloth.reset(seed=8)
    envs = gymnasium.make_vec("rl_tasks:Cloth-v0", 2, kind, overrides=ONE_ROUND)
    try:
        observations, _ = envs.reset(seed=7)
        assert same(alone, {name: each[1] for name, each in observations.items()})
        assert envs.action_space.contains(np.stack(envs.call("policy_action")))
        *_, terminated, _, infos = envs.step(np.stack([PLACE, CROSSED]))
        assert terminated.tolist() == [True, False] and infos["refused"].tolist() == [False, True]
        assert envs.step(np.stack([PLACE, CROSSED]))[-1]["index"][0] == 1
    finally:
        envs.close()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("cloth", {"split": "shirts"}, "Did you mean 'shirt'"),
        ("cloth", {"splits": "shirt"}, "Did you mean 'split'"),
        ("cloth", {"stream": "eval"}, "'train', 'validation' or 'test'"),
        ("cloth", {"scene": "absent.obj"}, "does not exist"),
        ("cloth", {"rig": "absent"}, "no rig file"),
        ("push_grasp", {"mode": "fetch"}, "'clear', 'retrieve'"),
        ("articulated", {"split": "unseen_categories"}, 'stream="test"'),
    ],
)
def test_bad_options_are_named(task, options, message):
    with pytest.raises(InputError, match=message):
        make(task, **options).reset()


def test_bad_calls_are_named(cloth):
    with pytest.raises(InputError, match="Call `reset` first"):
        make("cloth").step(PLACE)
    with pytest.raises(InputError, match="Choose from: index"):
        cloth.reset(options={"episode": 1})
    with pytest.raises(InputError, match="`options` is 3"):
        cloth.reset(options=3)
    with pytest.raises(InputError, match="0 or more"):
        cloth.reset(seed=-1)
    cloth.reset(seed=0)
    for action in (PLACE[:6], PLACE * np.nan, Action("place")):
        with pytest.raises(InputError, match="7 finite numbers"):
            cloth.step(action)
    point = [0.1, 0, 0.01]
    for wrong in ({}, point, {"left": point, "right": "x"}, {"left": point, "right": [np.nan] * 3}):
        with pytest.raises(InputError, match="'left'"):
            cloth.from_action(Action("lift", wrong))
    with pytest.raises(InputError, match="Choose from: world"):
        cloth.from_action(Action("lift", {"left": point, "right": point}, frame="camera"))
