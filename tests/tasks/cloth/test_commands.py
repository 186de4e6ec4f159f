"""What the toy task lacks: a rig, a map grid, shipped weights and rounds."""

import json
from dataclasses import replace

import numpy as np
import pytest
from paths import REPOSITORY
from setups import fresh_setup, shipped_setup

from rl_core.contracts.data import EpisodeKey, Stream, Weights
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import SpecError
from rl_core.runs.folder import RunFolder
from rl_core.runs.loop import play_episodes
from rl_core.runs.training.off_policy import OffPolicyTrainer
from rl_core.runs.training.trainer import Budget, TrainOptions
from rl_core.storage.checkpoints import Checkpoint, write_checkpoint
from rl_core.storage.replay import shard_path, write_shard
from rl_tasks.cloth import policies

EXAMPLE = REPOSITORY / "config" / "cloth_heavy.yaml"


def cloth(*overrides, **options):
    return fresh_setup("cloth", overrides=overrides, **options)


def save(setup, path):
    config = setup.config.model_dump(mode="json")
    write_checkpoint(path, Checkpoint("cloth", config, Weights(0, {})))
    return path


@pytest.fixture(scope="module")
def one_round():
    setup = cloth("rounds=1", "actions.blows=1", policy="random")
    played = []
    play_episodes(
        [setup.make_environment()],
        setup.make_policy(),
        [EpisodeKey(Stream.TRAIN, "normal_rect", 0, 0)],
        spec=setup.task.spec,
        run="test",
        explore=False,
        on_episode=played.extend,
    )
    return played


def test_shipped_weights_leave_the_rig_and_the_scene_to_the_defaults(tmp_path, monkeypatch):
    own = ("agent.blow_network.width=8", "perception.min_height=0.01")
    file = save(cloth(*own, "rig.max_speed=0.99", "scene.jet_speed=1"), tmp_path / "w")
    monkeypatch.setattr(policies, "DEXTAIRITY", replace(policies.DEXTAIRITY, shipped_weights=file))
    assert shipped_setup("cloth").config == cloth(*own).config


def test_a_renamed_camera_stays_renamed(tmp_path):
    camera = json.dumps(cloth().config.rig.cameras["overhead"].model_dump(mode="json"))
    added = [f"rig.cameras.{name}={camera}" for name in ("wrist", "realsense")]
    setup = cloth("rig.cameras.overhead=null", *added)
    with RunFolder(tmp_path / "run", setup, "train", 0) as folder:
        saved = folder.begin().config_layer()
    file = folder.path / "config.yaml"
    checkpoint = save(setup, tmp_path / "w")
    for again in (
        cloth(config=file),
        cloth(saved=saved),
        cloth(checkpoint=checkpoint),
        cloth(checkpoint=checkpoint, config=file),
    ):
        assert again.config == setup.config
        assert list(again.config.rig.cameras) == ["wrist", "realsense"]


@pytest.mark.parametrize("key", ["train", "rig", "rig.cameras", "agent.blow_network"])
def test_an_empty_section_changes_nothing(key):
    assert cloth(f"{key}=null").config == cloth().config


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("rig.cameras.overhed", "no rig.cameras.overhed to remove. Choose from: overhead"),
        ("rig.cameras.overhead", "needs a camera"),
    ],
)
def test_a_wrong_removal_is_refused(key, message):
    with pytest.raises(InputError, match=message):
        cloth(f"{key}=null")


def test_the_example_overrides_load():
    config = cloth(config=EXAMPLE).config
    default = cloth().config
    assert config.rounds < default.rounds
    assert config.scene.areal_density > default.scene.areal_density


@pytest.mark.process
@pytest.mark.ci
def test_replay_from_another_grid_is_refused(tmp_path, one_round):
    source = cloth()
    out = tmp_path / "new"
    with RunFolder(tmp_path / "old", source, "train", 0) as folder:
        folder.begin()
    write_shard(shard_path(folder.path, 0), "cloth", source.task.spec, one_round)
    options = TrainOptions(out, budget=Budget(steps=0), replay=folder.path, workers=1)
    with pytest.raises(InputError, match=r"perception\.grid\.cell = 0\.01, not 0\.02"):
        OffPolicyTrainer(cloth("perception.grid.cell=0.02"), options).run()
    assert not out.exists()
    other_world = cloth("scene.jet_speed=20", "train.report_episodes=0")
    with pytest.raises(RobotLearningError, match="Nothing was learned"):  # it is given no steps
        OffPolicyTrainer(other_world, options).run()
    assert shard_path(out, 0).exists()


@pytest.mark.parametrize("name", ["flat_area", "coverage"])
def test_learning_needs_the_truth_that_the_world_gives(one_round, name):
    spec = cloth().task.spec
    place = one_round[-1]
    spec.check_learnable(one_round[0])
    truth = {key: value for key, value in place.next_truth.items() if key != name}
    with pytest.raises(SpecError, match=name):
        spec.check_learnable(replace(place, next_truth=truth))


def test_assets_are_refused(tmp_path):
    with pytest.raises(InputError, match="no assets"):
        cloth(assets=tmp_path).make_environment()


def test_progress_says_why_a_round_did_nothing(one_round):
    progress = cloth().task.progress
    lift, *rest = one_round

    def holding(*held):
        seen = {**lift.next_observation, "holding": np.array(held)}
        return [replace(lift, next_observation=seen), *rest]

    lone_place = replace(rest[-1], observation=lift.observation)
    assert progress([lone_place]).endswith("% (no valid grasp)")
    assert progress(holding(True, False)).endswith("% (a gripper missed)")
    assert progress([*holding(False, False), *holding(True, True)]).endswith("%")
