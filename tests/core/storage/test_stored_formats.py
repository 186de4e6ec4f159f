"""Shards and checkpoints round-trip, refuse what is not theirs, and stay readable."""

import json
import os
import shutil
from dataclasses import fields, is_dataclass, replace
from functools import cache

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from paths import VERSION_1
from safetensors.numpy import save_file
from setups import fresh_setup

from rl_bringup.cli import main
from rl_core.config.layers import file_layer, flatten
from rl_core.contracts.data import (
    Action,
    Chooser,
    Decision,
    EpisodeKey,
    Stream,
    Transition,
    Weights,
)
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.specs import ArraySpec, SpecError, TaskSpec
from rl_core.runs.folder import read_record
from rl_core.runs.reporting.scores import read_scores
from rl_core.storage import checkpoints, replay
from rl_core.storage.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from rl_core.storage.files import Format
from rl_core.storage.replay import read_shard, write_shard
from rl_core.storage.rig_files import is_base_rig, read_base_rig, read_rig

# Written by the first release. Never regenerate them: add a folder for a new format instead.
SHARD = VERSION_1 / "train/replay/00000000.h5"
CHECKPOINT = VERSION_1 / "train/checkpoints/000001.safetensors"
SPEC = TaskSpec({"image": ArraySpec("float16", (4, 4))}, {"wait": {}})

any_array = hnp.arrays(
    st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64"]),
    hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
).map(lambda array: np.where(np.isfinite(array), array, array.dtype.type(0)).T)
any_arrays = st.dictionaries(st.sampled_from(["a", "b/c", "größe", "."]), any_array, max_size=3)
observations = hnp.arrays("float16", (4, 4), elements=st.floats(-9, 9, width=16)).map(
    lambda image: {"image": image}
)
waits = st.builds(Action, st.just("wait"), st.just({}), st.text(max_size=3))
transitions = st.builds(
    Transition,
    episode=st.builds(EpisodeKey, seed=st.integers(0, 2**32 - 1)),
    observation=observations,
    next_observation=observations,
    truth=any_arrays,
    next_truth=any_arrays,
    decision=st.builds(
        Decision, waits, st.sampled_from(Chooser), st.integers(0), any_arrays, any_arrays
    ),
    executed=waits,
)


def plain(value):
    """Return something that is equal only for values that are equal bit for bit."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes())
    return value


@cache
def toy_spec():
    return fresh_setup("toy").task.spec


def read_toy_shard(path, task="toy"):
    return read_shard(path, task, toy_spec())


@given(st.lists(transitions, max_size=4))
def test_shards_round_trip(tmp_path_factory, episode):
    path = tmp_path_factory.mktemp("shard") / "0.h5"
    write_shard(path, "task", SPEC, episode)
    assert plain(read_shard(path, "task", SPEC)) == plain(episode)


@given(any_arrays, any_arrays, st.none() | any_arrays)
def test_checkpoints_round_trip(tmp_path_factory, weights, state, previous):
    path = tmp_path_factory.mktemp("checkpoint") / "0.safetensors"
    earlier = None if previous is None else Weights(0, previous)
    saved = Checkpoint("task", {"a": [1e-3]}, Weights(1, weights), {"n": None}, state, earlier)
    write_checkpoint(path, saved)
    assert plain(read_checkpoint(path, "task")) == plain(saved)


def test_float16_spares_what_it_would_ruin(tmp_path):
    values = {"layer": [0.1, 0.2], "rate": 1e-9, "variance": [1e6, 1.0]}
    tensors = {name: np.array(value, np.float32) for name, value in values.items()}
    write_checkpoint(tmp_path / "w", Checkpoint("t", {}, Weights(1, tensors)), float16=True)
    tensors["layer"] = tensors["layer"].astype(np.float16).astype(np.float32)
    assert plain(read_checkpoint(tmp_path / "w").weights.tensors) == plain(tensors)


def test_a_shared_observation_is_stored_once_and_a_shard_is_never_replaced(tmp_path):
    spec = toy_spec()
    copies = [
        replace(t, observation={name: array.copy() for name, array in t.observation.items()})
        for t in read_toy_shard(SHARD)
    ]
    write_shard(tmp_path / "0.h5", "toy", spec, copies)
    with h5py.File(tmp_path / "0.h5") as file:
        assert [len(stack) for stack in file["stacks"].values() if stack.ndim == 4] == [4]
    with pytest.raises(RobotLearningError, match="never overwritten"):
        write_shard(tmp_path / "0.h5", "toy", spec, copies)


def test_nan_is_never_written(tmp_path):
    nan = {"x": np.array([np.nan])}
    episode = [replace(read_toy_shard(SHARD)[0], truth=nan)]
    with pytest.raises(SpecError):
        write_shard(tmp_path / "0.h5", "toy", toy_spec(), episode)
    with pytest.raises(SpecError):
        write_checkpoint(tmp_path / "w", Checkpoint("toy", {}, Weights(0, {}), learner_state=nan))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "read"),
    [(SHARD, read_toy_shard), (CHECKPOINT, lambda path: read_checkpoint(path).weights.tensors)],
)
def test_damage_is_refused_or_harmless(tmp_path, source, read):
    content = source.read_bytes()
    intact = plain(read(source))
    path = tmp_path / "file"
    for length in (0, 7, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"\bdamaged"):
            read(path)
    refused = 0
    for place in np.random.default_rng(0).integers(len(content), size=100):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            assert plain(read(path)) == intact
        except InputError:
            refused += 1
    assert refused > 20


def test_foreign_newer_and_wrong_task_files_are_named_as_such(tmp_path, monkeypatch):
    save_file({"x": np.zeros(2)}, tmp_path / "foreign.safetensors")
    h5py.File(tmp_path / "foreign.h5", "w").close()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT", Format(checkpoints.FORMAT.name, version=99))
        patch.setattr(replay, "FORMAT", Format(replay.FORMAT.name, version=99))
        write_checkpoint(tmp_path / "new.safetensors", Checkpoint("toy", {}, Weights(0, {})))
        write_shard(tmp_path / "new.h5", "toy", SPEC, [])
    for read, source in ((read_checkpoint, CHECKPOINT), (read_toy_shard, SHARD)):
        with pytest.raises(InputError, match=r"is not a \w+ file of ros2"):
            read(tmp_path / f"foreign{source.suffix}", "toy")
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            read(tmp_path / f"new{source.suffix}", "toy")
        with pytest.raises(InputError, match="for the task 'toy', not 'cloth'"):
            read(source, "cloth")
    with pytest.raises(InputError, match="does not fit"):
        read_shard(SHARD, "toy", SPEC)


def test_version_1_files_open():
    episode = read_toy_shard(SHARD)
    assert [(t.step, t.truncated) for t in episode] == [(0, False), (1, False), (2, True)]
    assert episode[0].episode == EpisodeKey(Stream.TRAIN, "near", 0, 0)
    assert episode[0].observation["seen"].tolist() == [0.625, 0.375]
    saved = read_checkpoint(CHECKPOINT)
    exported = read_checkpoint(VERSION_1 / "toy.safetensors")
    for weights in (saved.weights, exported.weights):
        np.testing.assert_allclose(
            weights.tensors["matrix"], [[0.0492, 0.0307], [0.1051, 0.0597]], atol=1e-3
        )
    assert read_record(VERSION_1 / "train").task == "toy"
    assert [round(score.metrics["error"], 3) for score in read_scores(VERSION_1 / "eval")] == [
        0.77,
        0.817,
    ]


def test_a_launch_folder_stands_for_that_of_its_learner(tmp_path):
    learner = shutil.copytree(VERSION_1 / "train", tmp_path / "learner")
    assert checkpoints.find_checkpoint(tmp_path) == checkpoints.checkpoint_path(learner, 1)
    assert replay.list_shards(tmp_path) == [replay.shard_path(learner, 0)]


@pytest.fixture
def rl(monkeypatch, capfd):
    """Run a command in this process, and return what it printed."""
    monkeypatch.setattr(os, "environ", dict(os.environ))  # commands set thread limits

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capfd.readouterr().out

    return run


def test_a_version_1_run_resumes_and_exports(rl, tmp_path):
    run = shutil.copytree(VERSION_1 / "train", tmp_path / "run")
    weights = tmp_path / "weights"
    rl("export", run, "--out", weights, "--eval", VERSION_1 / "eval")
    assert read_checkpoint(weights).card["score"]["episodes"] == 2
    rl("train", "toy", "--out", run, "--resume", "--steps", 9, "--workers", 1)
    assert read_checkpoint(checkpoints.find_checkpoint(run)).card["samples"] == 9


def test_a_version_1_bag_is_read_whole_and_trains(rl, tmp_path):
    found = json.loads(rl("bag", "info", VERSION_1 / "bag", "--json"))
    assert (found["episodes"], found["transitions"]) == (2, 6)
    rl("train", "toy", "--policy", "linear", "--bag", VERSION_1 / "bag", "--out", tmp_path / "run")
    assert read_checkpoint(checkpoints.find_checkpoint(tmp_path / "run")).card["samples"] >= 3


@pytest.mark.parametrize(
    "path", sorted((VERSION_1 / "configs").iterdir()), ids=lambda path: path.stem
)
def test_a_version_1_config_keeps_every_value(path):
    config = fresh_setup(path.stem, config=path).config.model_dump(mode="json")
    stored = flatten(file_layer(path).values)
    if stiffness := stored.pop("scene.bend_stiffness", None):
        stored["scene.bending_rigidity"] = pytest.approx([4e-4 * each for each in stiffness])
    assert stored.items() <= flatten(config).items()


@pytest.mark.parametrize("name", ["three_ur5e", "mobile_base"])
def test_a_version_1_rig_keeps_every_value(name):
    path = VERSION_1 / "rigs" / f"{name}.yaml"
    rig = (read_base_rig if is_base_rig(path) else read_rig)(path).model_dump(mode="json")
    assert flatten(file_layer(path).values).items() <= flatten(rig).items()
