"""`rl train --warm-start`, on a toy policy whose roles are the rows of its matrix."""

import json
import shutil

import numpy as np
import pytest

from rl_core.contracts.data import Weights
from rl_core.runs.training.export import export_weights
from rl_core.storage.checkpoints import (
    Checkpoint,
    checkpoint_path,
    find_checkpoint,
    read_checkpoint,
    write_checkpoint,
)

TRAIN = ("train", "toy", "--policy", "rows", "--workers", 1, "--set", "train.report_episodes=0")


def source(run, value, roles="xy", task="toy"):
    tensors = {f"{role}.row": np.full(2, value, np.float32) for role in roles}
    card = {"samples": 70, "minutes": 1.5}
    write_checkpoint(checkpoint_path(run, 7), Checkpoint(task, {}, Weights(7, tensors), card))
    return run


def rows(path):
    tensors = read_checkpoint(path).weights.tensors
    return [tensors[f"{role}.row"].tolist() for role in "xy"]


def test_a_role_replaces_that_of_the_checkpoint_and_is_on_the_card(rl_here, tmp_path):
    run = tmp_path / "run"
    base = source(tmp_path / "a", 1)
    other = source(tmp_path / "b", 2)
    rl_here(*TRAIN, "--out", run, "--steps", 1, "--checkpoint", base, "--warm-start", f"y={other}")
    assert rows(checkpoint_path(run, 0)) == [[1, 1], [2, 2]]
    record = json.loads((run / "run.json").read_text())
    assert record["warm_starts"]["y"]["path"] == str(checkpoint_path(other, 7))
    origins = export_weights(run, tmp_path / "shipped.safetensors")["warm_starts"]
    assert list(origins) == ["y"] and origins["y"]["samples"] == 70


def test_one_role_alone_resumes_exactly_with_or_without_its_source(rl_here, tmp_path):
    whole = tmp_path / "whole"
    broken = tmp_path / "broken"
    other = source(tmp_path / "b", 0.5)
    warm = ("--warm-start", f"x={other}")
    rl_here(*TRAIN, "--out", whole, "--steps", 36, *warm)
    x, y = rows(checkpoint_path(whole, 0))
    assert x == [0.5, 0.5] != y
    broken.mkdir()
    shutil.copy(whole / "run.json", broken)  # as if killed before its first checkpoint
    rl_here(*TRAIN, "--out", broken, "--resume", "--steps", 12)
    shutil.rmtree(other)
    rl_here(*TRAIN, "--out", broken, "--resume", "--steps", 36, *warm)
    assert rows(find_checkpoint(broken)) == rows(find_checkpoint(whole))
    assert list(read_checkpoint(find_checkpoint(broken)).card["warm_starts"]) == ["x"]
    refused = rl_here(*TRAIN, "--out", broken, "--resume", "--warm-start", f"x={whole}", status=2)
    assert "did not take 'x' from" in refused.stderr


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["x"], "not of the form NAME=PATH"),
        (["x=absent"], "absent does not exist"),
        (["y=xz"], "has no role 'y' to warm-start. Its roles are: x, z."),
        (["z=xz"], "The policy 'rows' has no role 'z' to warm-start. Its roles are: x, y."),
        (["x=xz", "x=foreign"], "two paths for 'x'"),
        (["x=foreign"], "is for the task 'cloth'"),
    ],
)
def test_a_bad_warm_start_is_refused(rl_here, tmp_path, monkeypatch, values, message):
    monkeypatch.chdir(tmp_path)
    source(tmp_path / "xz", 1, "xz")
    source(tmp_path / "foreign", 1, task="cloth")
    options = [f"--warm-start={value}" for value in values]
    assert message in rl_here(*TRAIN, "--out", "run", *options, status=2).stderr
    assert not (tmp_path / "run").exists()
