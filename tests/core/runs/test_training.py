"""`rl train`, run as users run it."""

import json
import os
import signal

import numpy as np
import psutil
import pytest
from command_fixtures import LocalWorker
from setups import fresh_setup, shipped_setup
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rl_core.contracts.data import Stream
from rl_core.runs.evaluation.evaluate import evaluate
from rl_core.runs.resolution import SetupRequest
from rl_core.runs.training.train import train
from rl_core.runs.training.trainer import Budget, TrainOptions
from rl_core.storage.checkpoints import checkpoint_path, find_checkpoint, read_checkpoint
from rl_core.storage.replay import read_replay, shard_path

# Slow enough to be caught halfway. The wait changes no result.
SLOW = ("--set", "world.step_seconds=0.01")
ENDLESS = ("--steps", 10**9, *SLOW)


def learned(run):
    """Every bit that a run's newest checkpoint holds."""
    saved = read_checkpoint(find_checkpoint(run))
    groups = (saved.weights.tensors, saved.previous_weights.tensors, saved.learner_state)
    return [{name: array.tobytes() for name, array in group.items()} for group in groups]


def summary(run):
    return json.loads((run / "summary.json").read_text())


def episodes(run):
    return list(read_replay(run, "toy", fresh_setup("toy").task.spec))


@pytest.fixture(scope="module")
def unbroken(rl_here, tmp_path_factory):
    run = tmp_path_factory.mktemp("train") / "unbroken"
    rl_here("train", "toy", "--out", run, "--seed", 3, "--workers", 1)
    return run


def test_training_learns_and_records_its_cost(unbroken):
    matrix = read_checkpoint(find_checkpoint(unbroken)).weights.tensors["matrix"]
    np.testing.assert_allclose(matrix, np.eye(2), atol=0.02)
    result = summary(unbroken)
    assert (result["status"], result["samples"], result["iteration"]) == ("finished", 240, 20)
    assert result["minutes"] > 0 and result["peak_memory_gb"] > 0.05
    assert result["metrics"]["error"]["mean"] < 0.02
    assert "Episode 0" in (unbroken / "report.html").read_text(encoding="utf-8")


def test_only_the_last_validation_has_a_video(unbroken):
    assert len(list(unbroken.glob("validation/*/report.html"))) == 4
    assert [path.parent.name for path in unbroken.glob("validation/*/*.webp")] == ["000020"]
    assert (unbroken / "animation.webp").exists()


def test_replay_holds_only_training_scenes_collected_two_updates_behind(unbroken):
    stored = episodes(unbroken)
    assert len(stored) >= 80  # workers may have been ahead of the learner when it finished
    assert [episode[0].episode.index for episode in stored[:80]] == list(range(80))
    assert {episode[0].episode.stream for episode in stored} == {Stream.TRAIN}
    versions = [episode[0].decision.weights_version for episode in stored[:80]]
    assert versions == [max(index // 4 - 1, 0) for index in range(80)]


def test_tensorboard_reads_the_curves(unbroken):
    events = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    errors = events.Scalars("train/error")
    assert [point.step for point in errors] == list(range(12, 241, 12))
    assert errors[-1].value < errors[0].value
    assert len(events.Scalars("learner/loss")) == 20
    assert [point.step for point in events.Scalars("validation/error")] == [60, 120, 180, 240]


def test_the_resolved_config_can_be_given_back(unbroken):
    again = fresh_setup("toy", config=unbroken / "config.yaml")
    assert again.config == shipped_setup("toy", checkpoint=unbroken).config


def test_stopping_and_changing_the_workers_changes_no_bit(rl_here, unbroken, tmp_path):
    rl_here("train", "toy", "--out", tmp_path, "--seed", 3, "--workers", 3, "--steps", 80)
    assert summary(tmp_path)["samples"] == 84
    assert learned(tmp_path) != learned(unbroken)
    keep = ("--set", "train.keep_checkpoints=2")
    more = ("--resume", "--workers", 2, "--steps", 240, *keep)
    rl_here("train", "toy", "--out", tmp_path, *more, worker_processes=True)
    assert learned(tmp_path) == learned(unbroken)
    assert sorted(path.stem for path in tmp_path.glob("checkpoints/*")) == ["000015", "000020"]


@pytest.mark.process
@pytest.mark.ci
def test_sigkill_at_any_stage_resumes_exactly(rl, rl_here, unbroken, tmp_path):
    stages = [tmp_path / "run.json", shard_path(tmp_path, 9), checkpoint_path(tmp_path, 10)]
    command = ("train", "toy", "--out", tmp_path, "--seed", 3, "--workers", 2, "--resume", *SLOW)
    for stage in stages:
        process = rl.start(*command)
        rl.wait_for(process, stage)
        process.kill()
        assert "Traceback" not in rl.finish(process, -signal.SIGKILL).stderr
    rl_here(*command)
    assert learned(tmp_path) == learned(unbroken)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.process
@pytest.mark.ci
def test_a_signal_saves_and_says_so(rl, rl_here, unbroken, tmp_path, number):
    process = rl.start("train", "toy", "--out", tmp_path, "--seed", 3, "--workers", 1, *ENDLESS)
    rl.wait_for(process, shard_path(tmp_path, 13))
    os.killpg(process.pid, number)
    assert "Traceback" not in rl.finish(process, 128 + number).stderr
    result = summary(tmp_path)
    assert result["status"] == "interrupted" and result["iteration"] >= 2
    assert find_checkpoint(tmp_path) == checkpoint_path(tmp_path, result["iteration"])
    rl_here("train", "toy", "--out", tmp_path, "--resume", "--steps", 240)
    assert learned(tmp_path) == learned(unbroken)


@pytest.mark.process
@pytest.mark.ci
def test_a_folder_in_use_is_refused_and_a_dead_worker_ends_the_run(rl, rl_here, tmp_path):
    process = rl.start("train", "toy", "--out", tmp_path, "--workers", 2, *ENDLESS)
    rl.wait_for(process, shard_path(tmp_path, 13))
    assert "Another run" in rl_here("train", "toy", "--out", tmp_path, "--resume", status=2).stderr
    psutil.Process(process.pid).children()[0].kill()
    assert "killed by signal 9" in rl.finish(process, 1).stderr
    result = summary(tmp_path)
    assert result["status"] == "failed" and result["iteration"] >= 1
    assert find_checkpoint(tmp_path) == checkpoint_path(tmp_path, result["iteration"])


def test_minutes_end_a_run_that_steps_would_not(rl_here, tmp_path):
    # A busy machine may not get through the first iteration in this time.
    rl_here("train", "toy", "--out", tmp_path, "--workers", 1, *ENDLESS, "--steps", 1)
    rl_here(
        "train", "toy", "--out", tmp_path, "--minutes", 0.08, "--workers", 1, "--resume", *ENDLESS
    )
    assert summary(tmp_path)["status"] == "finished"


def test_nan_cuts_an_episode_short_and_training_goes_on(rl_here, tmp_path):
    done = rl_here(
        "train", "toy", "--out", tmp_path, "--steps", 20, "--set", "world.nan_episodes=[1]"
    )
    assert "Episode 1 was cut short at step 1" in done.stderr
    assert "Validation episode 1 was left out" in done.stderr
    assert [len(episode) for episode in episodes(tmp_path)[:3]] == [3, 1, 3]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("world.nan_episodes=[0,1,2,3]", "Every episode"), ("learner.rate=1e30", "diverged")],
)
def test_divergence_fails_and_leaves_finite_weights(rl_here, tmp_path, setting, message):
    assert message in rl_here("train", "toy", "--out", tmp_path, "--set", setting, status=1).stderr
    assert summary(tmp_path)["status"] == "failed"
    assert np.isfinite(read_checkpoint(find_checkpoint(tmp_path)).weights.tensors["matrix"]).all()


def test_another_runs_replay_gives_the_same_weights_without_collecting(rl_here, unbroken, tmp_path):
    crash = "world.crash_episodes=[2,40,79]"
    rl_here("train", "toy", "--out", tmp_path, "--seed", 3, "--replay", unbroken, "--set", crash)
    assert learned(tmp_path) == learned(unbroken)
    assert shard_path(tmp_path, 79).read_bytes() == shard_path(unbroken, 79).read_bytes()


def test_a_worker_that_fails_in_validation_loses_no_update(rl_here, unbroken, tmp_path):
    """The replay leaves nothing to collect, so only validation meets the crash."""
    settings = ["world.crash_episodes=[1]", "train.checkpoint_every=11", "world.step_seconds=0.002"]
    command = ("train", "toy", "--out", tmp_path, "--seed", 3, "--replay", unbroken)
    assert "the toy world broke" in rl_here(*command, "--set", *settings, status=1).stderr
    assert find_checkpoint(tmp_path) == checkpoint_path(tmp_path, summary(tmp_path)["iteration"])


def test_a_checkpoint_warm_starts_a_new_run(rl_here, unbroken, tmp_path):
    rl_here("train", "toy", "--out", tmp_path, "--checkpoint", unbroken, "--steps", 1)
    first = read_checkpoint(checkpoint_path(tmp_path, 0)).weights.tensors["matrix"]
    assert first.tobytes() == learned(unbroken)[0]["matrix"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--resume"),
        (("--resume", "--seed", 4), "seed = 3, not 4"),
        (("--resume", "--set", "learner.rate=0.5"), "learner.rate = 0.2, not 0.5"),
    ],
)
def test_an_existing_run_is_refused_untouched(rl_here, unbroken, arguments, message):
    def contents():
        return {path: path.read_bytes() for path in unbroken.rglob("*") if path.is_file()}

    before = contents()
    assert message in rl_here("train", "toy", "--out", unbroken, *arguments, status=2).stderr
    assert contents() == before


def test_python_trains_and_evaluates_as_the_commands_do(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr("rl_core.runs.collection.worker_pool._Process", LocalWorker)
    monkeypatch.chdir(tmp_path)
    begun = train(SetupRequest("toy"), TrainOptions(seed=3, budget=Budget(iterations=2)))
    assert begun.summary == summary(begun.folder) and begun.summary["iteration"] == 2
    run, result, status = train(SetupRequest("toy"), TrainOptions(begun.folder, resume=True))
    assert (status, result["samples"]) == (0, 240) and learned(run) == learned(unbroken)
    scored = evaluate(shipped_setup("toy", checkpoint=run), episodes=2)
    assert scored.summary == summary(scored.folder) and scored.summary["complete"]
