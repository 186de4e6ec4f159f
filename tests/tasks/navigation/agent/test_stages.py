"""Each switch sends gradients where it says, and nowhere else."""

from itertools import chain, combinations, product

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.learning.tensors import under
from rl_core.runs.loop import LocalEnvironment, RunningEpisode
from rl_tasks.navigation.agent import auxiliary_trainer
from rl_tasks.navigation.agent.learned_policy import LearnedPolicy
from rl_tasks.navigation.agent.learner import NavigationLearner
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.stages import RECIPES, TrainingStage
from rl_tasks.navigation.task import NavigationTask

SMALL = {
    "policy": "splitnet",
    **NavigationConfig.former_defaults,
    "view": {"width": 32, "height": 16},
    "network": {"channels": 4, "features": 16, "memory": 16},
    "ppo": {"environments": 2, "rollout_steps": 8, "minibatches": 1, "epochs": 1},
}
PARTS = ("encoder", "decoder", "motion", "policy")
LOSSES = ("visual", "motion", "policy")
ROLES = (*PARTS, "projection")


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def sensible():
    for losses, frozen, end_to_end in product(subsets(LOSSES), subsets(PARTS), (False, True)):
        try:
            yield TrainingStage(losses=losses, frozen=frozen, end_to_end=end_to_end)
        except ValidationError:
            continue


def collect(config, weights):
    task = NavigationTask(config)
    policy = LearnedPolicy(config, "cpu")
    policy.load(weights)
    worlds = [task.make_world(SceneFiles()) for _ in range(config.ppo.environments)]
    episodes = [
        RunningEpisode.begin(
            LocalEnvironment(world, task.make_perceiver()),
            EpisodeKey(Stream.TRAIN, "train", 0, index),
            task.spec,
        )
        for index, world in enumerate(worlds)
    ]
    for _ in range(config.ppo.rollout_steps):
        decisions = policy.act([episode.query(explore=True) for episode in episodes])
        for episode, decision in zip(episodes, decisions, strict=True):
            episode.advance(decision, task.spec, "")
    return list(zip(*(episode.transitions for episode in episodes), strict=True))


@pytest.fixture(scope="module")
def played():
    config = NavigationConfig(**SMALL)
    weights = NavigationLearner(config, 0, "cpu").weights()
    return weights, collect(config, weights)


def learned(played, stage):
    learner = NavigationLearner(NavigationConfig(**SMALL, stages=(stage,)), 0, "cpu")
    learner.warm_start(played[0])
    assert [learner.add_steps(row) for row in played[1]][-1]
    return learner


def changed(before, after):
    moved = [
        k for k, array in before.tensors.items() if not np.array_equal(array, after.tensors[k])
    ]
    return {name.partition(".")[0] for name in moved}


def name_of(stage):
    return f"{'+'.join(stage.losses)}-{'+'.join(stage.frozen)}-{stage.end_to_end}"


@pytest.mark.parametrize("stage", list(sensible()), ids=name_of)
def test_exactly_the_parts_that_are_not_frozen_change(stage, played):
    expected = set(PARTS) - set(stage.frozen)
    expected |= {"projection"} if expected & {"motion", "policy"} else set()
    assert changed(played[0], learned(played, stage).weights()) == expected


@pytest.mark.parametrize("method", ["cloning", "ppo"])
@pytest.mark.parametrize("end_to_end", [False, True])
def test_the_policy_loss_reaches_the_encoder_only_end_to_end(
    method, end_to_end, played, monkeypatch
):
    monkeypatch.setattr(auxiliary_trainer, "_RATE", 0)
    stage = TrainingStage(losses=LOSSES, frozen=(), method=method, end_to_end=end_to_end)
    expected = {"policy", "projection"} | ({"encoder"} if end_to_end else set())
    assert changed(played[0], learned(played, stage).weights()) == expected


def test_each_other_loss_reaches_its_own_heads_and_the_encoder(played):
    learner = learned(played, TrainingStage(losses=LOSSES, frozen=()))
    losses = learner._auxiliary.losses([*chain(*played[1])])
    roles = learner._policy.roles
    assert len(losses) == 5
    for name, loss in losses.items():
        reached = set()
        for role, part in roles.items():
            slopes = torch.autograd.grad(loss, [*part.parameters()], None, True, allow_unused=True)
            reached |= {role for slope in slopes if slope is not None and slope.any()}
        heads = {"decoder"} if name in ("rgb", "depth", "normals") else {"motion", "projection"}
        assert reached == {"encoder", *heads}


def test_a_frozen_encoder_is_not_run_again_and_its_cache_gives_the_same_probabilities(played):
    learner = NavigationLearner(NavigationConfig(**SMALL, stages=(TrainingStage(),)), 0, "cpu")
    learner.warm_start(played[0])
    sizes = []
    learner._policy.roles["encoder"].register_forward_hook(lambda *call: sizes.append(len(call[2])))
    for row in played[1]:
        learner.add_steps(row)
    assert sizes == [2]  # the observations that follow the rollout
    assert learner.update()["kl"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"stages": [{"losses": ["visual"], "frozen": ["encoder", "motion", "policy"]}]},
            "not frozen",
        ),
        ({"stages": [{"frozen": ["encoder", "motion"]}]}, "decoder learns only from the visual"),
        ({"stages": [{"frozen": PARTS}]}, "nothing to train"),
        ({"stages": [{"losses": ["motion", "policy"]}]}, "motion loss has nothing to train"),
        ({"stages": [{"frozen": ["decoder", "motion"]}]}, "no loss reaches the encoder"),
        ({"stages": [{"end_to_end": True}]}, "end_to_end needs"),
        ({"stages": [{"method": "cloning"}], "mode": "flee"}, "no expert"),
        ({"recipe": "new_appearance", "policy": "blind"}, "blind has only a policy"),
    ],
)
def test_senseless_switches_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        NavigationConfig(**settings)


def test_freezing_what_was_never_trained_is_refused(played):
    learner = NavigationLearner(NavigationConfig(**SMALL, recipe="new_task"), 0, "cpu")
    with pytest.raises(InputError, match="freezes the encoder, which has never been trained"):
        [learner.add_steps(row) for row in played[1]]


@pytest.mark.parametrize(
    ("recipe", "roles"),
    [
        ("new_appearance", {"encoder"}),
        ("pictures_only", {"encoder"}),
        ("new_task", {"projection", "policy"}),
    ],
)
def test_a_transfer_trains_only_its_side(recipe, roles, played):
    assert changed(played[0], learned(played, *RECIPES[recipe]).weights()) == roles


def test_blind_has_no_perception_and_as_many_steps():
    config = NavigationConfig(**SMALL | {"policy": "blind"})
    weights = NavigationLearner(config, 0, "cpu").weights()
    assert [role for role in ROLES if under(role, weights.tensors)] == ["policy"]
    assert sum(stage.share for stage in config.planned_stages) == pytest.approx(1)
    assert "features" not in collect(config, weights)[0][0].decision.extras
