"""Small runs of the five tasks, and a cloth bag, as release 77ca4ff wrote them.

Each run's run.json has the command that made it.
"""

import json
import shutil

import numpy as np
import pytest
from paths import VERSION_1
from tabletop_scenes import Sheet, view

from rl_bringup.cli import main
from rl_core.api import PerceptionConfig, read_replay, resolve, top_down_maps
from rl_core.runs import resolution
from rl_core.runs.folder import read_record
from rl_core.runs.training.bag_reading import first_run
from rl_core.storage.bags.bag import Bag
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint

# The transitions that each run has learned from, and whether it keeps them as replay.
RUNS = {
    "cloth": (3, True),
    "push_grasp": (2, True),
    "articulated": (5, True),
    "navigation": (8, False),
    "pixels": (8, False),
}


def rl(*words):
    assert main([str(word) for word in words]) == 0


@pytest.mark.parametrize("task", RUNS)
def test_its_weights_state_and_replay_are_read_whole(task):
    run = VERSION_1 / "runs" / task
    samples, has_replay = RUNS[task]
    setup = resolve(task, checkpoint=run)
    episodes = list(read_replay(run, task, setup.task.spec))
    assert sum(map(len, episodes)) == (samples if has_replay else 0)

    stored = read_checkpoint(find_checkpoint(run))
    learner = setup.kind.make_learner(setup.config, 0, "cpu")
    for episode in episodes:
        learner.add(episode)
    state = {
        name: value for name, value in stored.learner_state.items() if not name.startswith("lane")
    }
    learner.restore(state)
    np.testing.assert_equal(dict(learner.state()), state)
    np.testing.assert_equal(dict(learner.weights().tensors), dict(stored.weights.tensors))
    setup.make_policy()  # it refuses weights that do not fit


@pytest.mark.process
@pytest.mark.ci
@pytest.mark.parametrize("task", RUNS)
def test_it_resumes_exports_and_plays(task, tmp_path):
    run = shutil.copytree(VERSION_1 / "runs" / task, tmp_path / "run")
    before = read_checkpoint(find_checkpoint(run))
    rl("train", task, "--resume", "--out", run, "--steps", RUNS[task][0] + 1, "--workers", 1)
    after = read_checkpoint(find_checkpoint(run))
    assert after.card["iteration"] == 2 and after.card["samples"] > before.card["samples"]
    assert after.weights.tensors.keys() == before.weights.tensors.keys()

    weights = tmp_path / "weights.safetensors"
    rl("export", VERSION_1 / "runs" / task, "--out", weights)
    rl("eval", task, "--checkpoint", weights, "--episodes", 1, "--out", tmp_path / "eval")
    assert json.loads((tmp_path / "eval" / "summary.json").read_text())["complete"]


@pytest.mark.parametrize("source", ["checkpoint", "saved", "recorded"])
def test_cloth_keeps_the_perception_and_the_noise_that_it_was_trained_with(source):
    run = VERSION_1 / "runs" / "cloth"
    stored = {
        "checkpoint": run,
        "saved": read_record(run).config_layer(),
        "recorded": first_run(Bag(VERSION_1 / "cloth_bag"))[1],
    }
    fresh = resolution.WeightsSource.FRESH
    request = resolution.SetupRequest("cloth", weights=fresh, **{source: stored[source]})
    setup = resolution.resolve(request)
    frame = view([Sheet()], depth_noise=0.002)
    seen = setup.task.make_perceiver().observe([frame], {})
    then = top_down_maps([frame], PerceptionConfig(method="threshold"))
    np.testing.assert_equal(seen["mask"], then.mask)
    np.testing.assert_equal(seen["height"], then.height.round(3) * then.mask)
    sensors = setup.config.randomisation.sensors
    assert (sensors.depth_noise, sensors.depth_step) == (0.003, 0.001)
    assert sensors.depth_mottle == sensors.depth_warp == 0


def test_only_cloth_that_is_shipped_or_asked_to_uses_the_network():
    run = VERSION_1 / "runs" / "cloth"
    asked = resolution.SetupRequest(
        "cloth", checkpoint=run, overrides=["perception.method=network"]
    )
    assert resolution.resolve(asked).config.perception.method == "network"
    assert resolve("cloth").config.perception.method == "network"
    assert resolve("push_grasp").config.perception.method == "threshold"


def test_the_cloth_bag_is_read_whole(capsys):
    rl("bag", "info", VERSION_1 / "cloth_bag", "--json")
    found = json.loads(capsys.readouterr().out)
    assert (found["episodes"], found["transitions"], found["transitions_with_frames"]) == (1, 3, 3)


@pytest.mark.learning
@pytest.mark.ci
def test_the_cloth_bag_trains(tmp_path):
    settings = "agent.grasp_network.width=2", "agent.blow_network.width=2"
    rl("train", "cloth", "--bag", VERSION_1 / "cloth_bag", "--out", tmp_path, "--set", *settings)
    assert read_checkpoint(find_checkpoint(tmp_path)).card["samples"] == 3
