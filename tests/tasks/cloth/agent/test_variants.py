"""Each policy's round, as it is chosen, played, scored and learned from."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cloth_play import CONFIG, SQUARE, fresh, play, seeing
from hypothesis import given, settings
from hypothesis import strategies as st
from setups import shipped_setup

from rl_core.contracts.data import Action, Chooser, EpisodeKey, Query, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.resolution import WeightsSource
from rl_core.sim.cloth.solver import Cloth
from rl_core.storage.checkpoints import Checkpoint, write_checkpoint
from rl_tasks.cloth.agent.labels import MOVE_GAIN_SCALE
from rl_tasks.cloth.agent.samples import derive_samples
from rl_tasks.cloth.primitives import aim, move_with, points_of
from rl_tasks.cloth.rules import aim_of, refusal
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.variants import VARIANTS

# The primitives of a round before its `place`, and the samples that it gives.
ROUNDS = {
    "dextairity": (["lift", *["blow"] * 4], ["grasp", *["blow"] * 4]),
    "dextairity_random_grasp": (["lift", *["blow"] * 4], ["blow"] * 4),
    "dextairity_fixed": (["lift", "blow"], ["grasp"]),
    "flingbot": (["lift", "fling"], ["grasp"]),
    "flingbot_plus": (["lift", "fling"], ["grasp"]),
    "pick_and_place": (["pick_and_place"], ["grasp"]),
}
every_variant = pytest.mark.parametrize("name", VARIANTS)
polygons = st.lists(st.tuples(st.floats(-0.7, 0.7), st.floats(-0.6, 0.8)), max_size=6)
HELD = (True, True)


@cache
def policy_of(name, *overrides):
    return fresh(name, *overrides).make_policy()


@cache
def round_of(name):
    return play(fresh(name, "rounds=1"), 1, explore=True)[0]


def heap(corners):
    seen = seeing(corners)
    return seen | {"height": 6 * seen["height"]}


def decide(policy, seen, state=None, seed=0, explore=False):
    return policy.act([Query(seen, state or {}, seed, explore)])[0]


@every_variant
@settings(max_examples=20)
@given(polygons, st.integers(0, 2**63 - 1), st.booleans())
def test_whatever_it_sees_a_policy_asks_only_for_what_the_rig_can_do(name, corners, seed, explore):
    decision = decide(policy_of(name), heap(corners), seed=seed, explore=explore)
    assert refusal(CONFIG, decision.action, 0) is None
    assert explore or decision.chooser is Chooser.POLICY


@every_variant
def test_without_cloth_or_after_a_miss_the_round_ends(name):
    for seen in (seeing([]), seeing(SQUARE, 1, (True, False))):
        assert decide(policy_of(name), seen).action.primitive == "place"


@pytest.mark.parametrize("name", ["flingbot_plus", "flingbot", "pick_and_place"])
def test_the_greedy_grasp_is_the_best_that_was_scored(name):
    decision = decide(policy_of(name), heap(SQUARE))
    candidates = decision.extras["grasp_candidates"]
    values = decision.extras["grasp_values"]
    best = candidates[values.argmax()]
    np.testing.assert_allclose(points_of(decision.action)[:, :2], best, atol=1e-6)
    assert name == "flingbot_plus" or len(values) > CONFIG.actions.scaled_draws


@every_variant
def test_a_round_is_played_scored_drawn_and_learned_from(name):
    episode = round_of(name)
    setup = fresh(name, "rounds=1")
    primitives, roles = ROUNDS[name]
    assert [step.executed.primitive for step in episode] == [*primitives, "place"]
    assert setup.task.metrics(episode)["grasp_success"] == 1
    assert len(setup.task.report(episode)[0].panels) == len(primitives) + 2
    assert [role for role, _ in derive_samples(episode, CONFIG, VARIANTS[name])] == roles
    learner = setup.make_learner(0)
    policy = setup.make_policy()
    learner.add(episode)
    learner.update()
    policy.load(learner.weights())
    assert {key.split(".")[0] for key in learner.weights().tensors if "." in key} == set(roles)
    assert decide(policy, episode[0].observation).weights_version == 1


@every_variant
def test_a_restored_learner_goes_on_bit_for_bit(name):
    setup = fresh(name, "agent.exploration_rounds=4")
    episode = round_of(name)
    unbroken = setup.make_learner(1)
    resumed = setup.make_learner(1)
    unbroken.warm_start(setup.make_learner(2).weights())
    for learner in (unbroken, resumed):
        learner.add(episode)
    unbroken.update()
    resumed.restore(unbroken.state())
    for learner in (unbroken, resumed):
        learner.add(episode)
        learner.update()
    assert resumed.weights().version == unbroken.weights().version == 2
    for arrays in (lambda it: it.state(), lambda it: it.weights().tensors):
        again = arrays(resumed)
        assert all(again[key].tobytes() == a.tobytes() for key, a in arrays(unbroken).items())


@every_variant
def test_the_default_training_length_follows_the_policy(name, tmp_path):
    config = fresh("dextairity").config.model_dump(mode="json")
    weights = fresh("dextairity").make_learner(0).weights()
    write_checkpoint(tmp_path / "w", Checkpoint("cloth", config, weights))
    for setup in (fresh(name), shipped_setup("cloth", policy=name, checkpoint=tmp_path / "w")):
        assert setup.config.train.steps == 8000 * (len(ROUNDS[name][0]) + 1)
    assert fresh(name, "train.steps=36000").config.train.steps == 36_000
    with pytest.raises(InputError, match="steps should be a number"):
        fresh(name, "train.steps=true")


@every_variant
def test_shipped_weights_are_those_of_their_own_policy(name):
    shipped = shipped_setup("cloth", policy=name).checkpoint
    other = "flingbot" if name != "flingbot" else "flingbot_plus"
    with pytest.raises(InputError, match=f"trained as '{name}'"):
        shipped_setup("cloth", policy=other, checkpoint=shipped, weights=WeightsSource.AS_SHIPPED)


def test_a_diverged_cloth_costs_only_its_episode(monkeypatch):
    worker = RolloutWorker(shipped_setup("cloth", policy="random"), lambda line: None)
    monkeypatch.setattr(Cloth, "vertices", property(lambda cloth: cloth.mesh.rest + 20))
    assert "diverged" in worker.measure(EpisodeKey(Stream.TEST, "normal_rect", 0, 0))


def test_the_fixed_blow_is_straight():
    assert aim_of(CONFIG, round_of("dextairity_fixed")[1].executed) == pytest.approx((0, 0))


def test_rounds_with_another_follow_up_teach_nothing():
    for played, learning in (
        ("flingbot_plus", "dextairity"),
        ("pick_and_place", "flingbot"),
        ("dextairity", "dextairity_fixed"),
        ("dextairity_fixed", "dextairity"),
    ):
        assert not list(derive_samples(round_of(played), CONFIG, VARIANTS[learning]))


def test_a_move_is_labelled_by_its_gain():
    move, place = episode = round_of("pick_and_place")
    ((_, sample),) = derive_samples(episode, CONFIG, VARIANTS["pick_and_place"])
    gain = (place.next_observation["area"] - move.observation["area"]) / move.truth["flat_area"]
    assert gain != 0 and sample["label"][0] == pytest.approx(MOVE_GAIN_SCALE * gain)


@pytest.mark.parametrize("arm", [0, 1])
def test_one_arm_leaves_the_picked_point_at_the_drop(arm):
    world = ClothWorld(CONFIG)
    world.reset(EpisodeKey(Stream.VALIDATION, "normal_rect", 0, 0))
    side = 2 * arm - 1
    vertices = world.cloth.vertices.astype(np.float64)
    particle = (side * vertices[:, 0]).argmax()
    pick = np.append(vertices[particle, :2], max(vertices[particle, 2], 0.005))
    drop = np.array([side * 0.38, 0.1, 0.02])
    feedback = world.execute(move_with(arm, np.array([pick, drop]))).feedback
    assert list(feedback["holding"]) == [arm == 0, arm == 1]
    np.testing.assert_allclose(feedback["grippers"][arm], drop, atol=1e-6)
    other = CONFIG.rig.arms[("right", "left")[arm]]
    np.testing.assert_allclose(feedback["grippers"][1 - arm], other.park, atol=1e-6)
    for action in (Action("fling"), aim(CONFIG, 0, 0)):
        with pytest.raises(RobotLearningError, match="only `place` can follow"):
            world.execute(action)
    np.testing.assert_allclose(world.cloth.vertices[particle], drop, atol=0.005)
    assert not world.execute(Action("place")).feedback["holding"].any()
    # A stiff heap rolls over once it is let go.
    assert np.linalg.norm(world.cloth.vertices[particle, :2] - drop[:2]) < 0.1


@pytest.mark.parametrize(
    ("arm", "drop", "moves", "reason"),
    [
        (0, (0.3, 0, 0.02), 0, "out of reach of the left arm"),
        (1, (-0.3, 0, 0.02), 0, "out of reach of the right arm"),
        (2, (0.1, 0, 0.02), 0, "`arm` must be"),
        (-1, (0.1, 0, 0.02), 0, "`arm` must be"),
        (0, (0.1, 0, -0.01), 0, "above the table"),
        (0, (0.1, 0, 0.02), 1, "has not ended"),
    ],
)
def test_a_move_that_the_rig_cannot_make_is_refused(arm, drop, moves, reason):
    assert reason in refusal(CONFIG, move_with(arm, np.array([(0, 0, 0.02), drop])), moves)


def test_grasp_success_counts_the_rounds_that_were_played():
    move, place = round_of("pick_and_place")
    missed = replace(move, next_observation={**move.next_observation, "holding": np.zeros(2, bool)})
    task = fresh("pick_and_place").task
    assert task.metrics([move, place, missed, place])["grasp_success"] == 0.5
    assert task.progress([move, place]).endswith("%")
    assert task.progress([missed, place]).endswith("(a gripper missed)")


def test_the_previous_blow_is_carried_by_the_state_and_found_again_by_the_learner():
    settings = "rounds=1", "agent.previous_blow=true", "agent.blow_learning.reuse=16"
    setup = fresh("dextairity_random_grasp", *settings)
    (episode,) = play(setup, 1)
    variant = VARIANTS["dextairity_random_grasp"]
    aims = np.array([aim_of(CONFIG, step.executed) for step in episode[1:5]])
    assert aims[0] == pytest.approx((0, 0)) and aims[1:].all()
    carried = [step.decision.state["previous_blow"] for step in episode[1:5]]
    np.testing.assert_allclose(carried, aims, atol=1e-9)
    samples = [sample for _, sample in derive_samples(episode, setup.config, variant)]
    assert [list(s["previous"]) for s in samples] == [[0, 0]] + [
        list(s["aim"]) for s in samples[:3]
    ]
    assert len(list(derive_samples(episode[3:], setup.config, variant))) == 1
    assert not any(s["previous"].any() for _, s in derive_samples(episode, CONFIG, variant))

    learner = setup.make_learner(0)
    policy = setup.make_policy()
    learner.add(episode)
    learner.update()
    policy.load(learner.weights())
    states = ({"previous_blow": np.array([0, yaw])} for yaw in (-0.5, 0.5))
    one, other = (decide(policy, seeing(SQUARE, 2, HELD), state).extras for state in states)
    assert (one["blow_values"] != other["blow_values"]).any()


def test_by_default_the_first_blow_is_aimed_and_none_is_remembered():
    decision = decide(policy_of("dextairity"), seeing(SQUARE, 1, HELD))
    assert "blow_values" in decision.extras and not decision.state
