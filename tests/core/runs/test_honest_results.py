"""Results say what happened: no leaked scenes, no empty success, and no formula in a CSV."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from paths import VERSION_1
from setups import shipped_setup

from rl_core.contracts.data import Action, Chooser, Decision, EpisodeKey, Stream
from rl_core.contracts.errors import RobotLearningError
from rl_core.runs.reporting.decision_logger import DecisionLogger
from rl_core.runs.reporting.episode_logger import EpisodeLogger
from rl_core.runs.reporting.report import EpisodeResult
from rl_core.runs.reporting.scores import Score, read_scores
from rl_core.storage.replay import read_shard, shard_path, write_shard

TRAINED = VERSION_1 / "train"


@pytest.fixture
def setup():
    return shipped_setup("toy", policy="random")


@pytest.fixture
def episode(setup):
    return read_shard(shard_path(TRAINED, 0), "toy", setup.task.spec)


def summary(run):
    return json.loads((run / "summary.json").read_text())


def run_that_learned(folder, setup, episode, **truth):
    """A run that was trained from a bag of one episode with a test key."""
    run = shutil.copytree(TRAINED, folder / "earlier")
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"bags": ["gone"]}))
    shard_path(run, 0).unlink()
    key = EpisodeKey(Stream.TEST, "far", 0, 0)
    marks = {name: np.array(value) for name, value in truth.items()}
    played = [replace(step, episode=key, truth={**step.truth, **marks}) for step in episode]
    write_shard(shard_path(run, 0), "toy", setup.task.spec, played)
    return run


@pytest.mark.parametrize(
    "words",
    [
        "train toy --steps 3 --workers 1 --replay {}",
        "train toy --steps 3 --workers 1 --checkpoint {}",
        "eval toy --episodes 1 --workers 1 --checkpoint {}",
        "table toy --episodes 1 --workers 1 --policies linear --checkpoint linear={}",
        "export {}",
    ],
)
def test_a_run_that_holds_test_scenes_leaks_them_nowhere(words, rl_here, setup, episode, tmp_path):
    run = run_that_learned(tmp_path, setup, episode)
    done = rl_here(*words.format(run).split(), "--out", tmp_path / "out", status=2)
    assert "test scenes" in done.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("truth", "status"),
    [
        ({"physical": True}, 0),
        ({"review": 0}, 0),
        ({"review": 0, "physical": False}, 2),
        ({"tally": 0}, 0),
        ({"tally": 0, "pose": 0}, 2),
    ],
)
def test_a_real_robots_episodes_are_no_test_scenes(
    truth, status, rl_here, setup, episode, tmp_path
):
    run = run_that_learned(tmp_path, setup, episode, **truth)
    rl_here("export", run, "--out", tmp_path / "weights.safetensors", status=status)


def test_a_recording_of_unknown_drivers_is_not_scored_on_its_seed(
    rl_here, setup, episode, tmp_path
):
    run = run_that_learned(tmp_path, setup, episode, review=0)
    words = "eval", "toy", "--episodes", 1, "--workers", 1, "--checkpoint", run
    rl_here(*words, "--out", tmp_path / "same", status=2)
    rl_here(*words, "--seed", 1, "--out", tmp_path / "other")


def test_weights_are_not_exported_under_another_formats_name(rl_here, tmp_path):
    done = rl_here("export", TRAINED, "--out", tmp_path / "x.onnx", status=2)
    assert "End it in .safetensors" in done.stderr and not list(tmp_path.iterdir())


def test_training_that_got_no_sample_has_failed(rl_here, tmp_path):
    rl_here("train", "toy", "--minutes", 0.001, "--workers", 1, "--out", tmp_path, status=1)
    assert summary(tmp_path)["status"] == "failed" and "--minutes" in summary(tmp_path)["cause"]


def test_a_halted_runs_report_gives_the_cause(setup, tmp_path):
    cause = "The left arm feels 90 N."
    with pytest.raises(RobotLearningError), EpisodeLogger(tmp_path, setup, 1):
        raise RobotLearningError(cause)
    assert cause in (tmp_path / "report.html").read_text() and summary(tmp_path)["cause"] == cause


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "\ta", " =a", "'=a"])
def test_no_name_reaches_a_csv_as_a_formula(name, setup, episode, tmp_path):
    score = Score(EpisodeKey(Stream.TEST, name, 0, 0), "scene", 1, {name: -0.5})
    EpisodeLogger(tmp_path, setup, 1).add_result(EpisodeResult(score))
    log = DecisionLogger(tmp_path, setup, tmp_path, pictures=False)
    log.add(0, {}, episode[0].decision, replace(episode[0], run=name))
    scores, decisions = (
        next(csv.DictReader((tmp_path / file).read_text().splitlines()))
        for file in ("episodes.csv", "decisions.csv")
    )
    assert scores["split"] == decisions["run"] == f"'{name}" and scores[f"'{name}"] == "-0.5"
    assert read_scores(tmp_path) == [score]


def test_a_replay_compares_only_choices(setup, episode, tmp_path):
    place = Decision(Action("place"))
    left_flat = replace(place, extras={"values": np.ones(2)})
    pointed, other = (step.decision for step in episode[:2])
    log = DecisionLogger(tmp_path, setup, tmp_path, pictures=False)
    for now, then, executed in [
        (place, place, place),  # the end of a round
        (left_flat, replace(pointed, chooser=Chooser.OPERATOR), place),  # after a refusal
        (left_flat, left_flat, place),
        (pointed, pointed, other),  # the robot did it a little otherwise
        (place, pointed, pointed),
        (other, pointed, pointed),
    ]:
        log.add(0, {}, now, replace(episode[0], decision=then, executed=executed.action))
    rows = csv.DictReader((tmp_path / "decisions.csv").read_text().splitlines())
    assert [row["same"] for row in rows] == ["", "", "1", "1", "0", "0"]
    log.save([])
    assert summary(tmp_path)["same_as_recorded"] == 0.5
