"""Whole graphs, through `rl launch`."""

from functools import partial

import numpy as np
import pytest
import torch
from paths import REPOSITORY
from PIL import Image
from ros_harness import slow_config, summary_of
from setups import shipped_setup

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.loop import play_episodes
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.messages import read_transition, read_weights
from rl_core.storage.messages.encodings import image_view
from rl_nodes.messages import topics

NOISY = REPOSITORY / "config" / "cloth_noisy.yaml"


def facts(transition):
    """Everything that was seen, chosen and done, as bytes."""
    groups = (
        transition.decision.action.parameters,
        transition.executed.parameters,
        transition.decision.state,
        transition.next_observation,
        transition.next_truth,
    )
    arrays = [{name: value.tobytes() for name, value in group.items()} for group in groups]
    return transition.episode, transition.step, transition.stage, transition.last, arrays


def play_here(setup, seed, episodes):
    torch.set_num_threads(1)  # as in every node
    played = []
    play_episodes(
        [setup.make_environment()],
        setup.make_policy(),
        [EpisodeKey(Stream.TEST, setup.split(None), seed, index) for index in range(episodes)],
        spec=setup.task.spec,
        run="here",
        explore=False,
        on_episode=played.extend,
    )
    return played


@pytest.mark.parametrize(
    "task", ["toy", pytest.param("cloth", marks=[pytest.mark.process, pytest.mark.ci])]
)
def test_a_seed_gives_the_same_actions_in_one_process_and_through_the_graph(
    task, start, probe, toy_run, tmp_path
):
    checkpoint, episodes = (toy_run, 3) if task == "toy" else (None, 1)
    config = NOISY if task == "cloth" else None
    heard = probe.collect(topics.TRANSITIONS)
    settings = probe.collect(topics.SETTINGS)
    words = [f"episodes:={episodes}", "seed:=7", "out:=graph", f"checkpoint:={checkpoint or ''}"]
    graph = start("rl", "launch", f"{task}_sim", *words, f"config:={config or ''}")
    # Discovery can take longer than the toy's whole run, which a listener would then never hear.
    # DDS announces subscriptions in order, so a node that serves the second knows the first.
    graph.node("episode_runner")
    with graph.holding("policy"):
        probe.spin_until(lambda: "episode_runner" in {each.name for each in settings})
    probe.spin_until(lambda: graph.process.poll() is not None)
    graph.succeed()
    expected = play_here(shipped_setup(task, checkpoint=checkpoint, config=config), 7, episodes)
    probe.spin_until(lambda: len(heard) >= len(expected))
    assert [facts(read_transition(each, task)) for each in heard] == list(map(facts, expected))

    options = ["--episodes", str(episodes), "--seed", "7", "--out", "alone"]
    options += ["--checkpoint", checkpoint] if checkpoint else ["--config", config]
    start("rl", "eval", task, *options).succeed()
    assert summary_of(tmp_path / "graph") == summary_of(tmp_path / "alone")
    assert f"Report: {tmp_path / 'graph' / 'report.html'}" in graph.stdout
    assert Image.open(tmp_path / "graph" / "animation.webp").n_frames > 1
    assert not graph.living()


@pytest.mark.process
@pytest.mark.ci
def test_topics_tie_a_transition_to_its_observations_and_config(start, probe, tmp_path):
    heard = probe.collect(topics.TRANSITIONS)
    seen = probe.collect(topics.OBSERVATION)
    start("rl", "launch", "toy_sim", "policy:=random", "episodes:=99999", slow_config(tmp_path))

    def matched():
        """The topic keeps only the newest observation, so a busy probe misses some."""
        known = {message.command_id for message in seen}
        return [t for t in heard if {t.command_id, t.next_command_id} <= known]

    probe.spin_until(lambda: len(matched()) >= 6)
    (config,) = probe.spin_until(partial(list, probe.collect(topics.RUN_CONFIG)))  # joins late
    (written,) = tmp_path.glob("runs/*/config.yaml")
    assert (config.task, config.run, config.yaml) == ("toy", heard[0].run, written.read_text())
    observations = {message.command_id: message.arrays for message in seen}
    for transition in matched():
        assert observations[transition.command_id] == transition.observation
        assert observations[transition.next_command_id] == transition.next_observation


@pytest.mark.process
@pytest.mark.ci
def test_the_policy_acts_with_what_the_learner_learns(start, probe, tmp_path):
    heard = probe.collect(topics.TRANSITIONS)
    published = probe.collect(topics.WEIGHTS)
    words = ["learn:=true", "shipped_weights:=false", "episodes:=40", "out:=run"]
    graph = start("rl", "launch", "toy_sim", *words, slow_config(tmp_path))
    probe.spin_until(lambda: graph.process.poll() is not None)
    graph.succeed()
    probe.spin_until(lambda: len(heard) == 120)
    transitions = [read_transition(message, "toy") for message in heard]
    versions = [transition.decision.weights_version for transition in transitions]
    assert versions == sorted(versions) and versions[0] == 0 and versions[-1] > 0
    assert {transition.episode.stream for transition in transitions} == {Stream.TRAIN}
    assert {read_weights(message, "toy", "linear").version for message in published} - {0}

    saved = read_checkpoint(find_checkpoint(tmp_path / "run" / "learner"), "toy")
    assert (saved.card["samples"], saved.weights.version) == (120, 40)
    np.testing.assert_allclose(saved.weights.tensors["matrix"], np.eye(2), atol=0.3)


@pytest.mark.process
def test_nodes_report_their_health_and_show_maps_and_clouds(start, probe, tmp_path):
    reports = probe.collect(topics.DIAGNOSTICS)
    maps = probe.collect(topics.MAPS["color"])
    clouds = probe.collect(topics.POINTS)
    start("rl", "launch", "toy_sim", "policy:=random", "episodes:=99999", slow_config(tmp_path))
    names = {"/sim_bridge", "/perception", "/policy", "/episode_runner"}
    probe.spin_until(lambda: maps and clouds and {r.status[0].name for r in reports} == names)
    assert image_view(maps[0]).shape == (16, 16, 3)
    assert (clouds[0].header.frame_id, clouds[0].width) == ("world", 256)


@pytest.mark.process
def test_two_graphs_at_once_keep_apart(start, tmp_path):
    first = start(
        "rl", "launch", "toy_sim", "policy:=random", "episodes:=99999", "namespace:=/rig2"
    )
    second = start("rl", "launch", "toy_sim", "policy:=random", "episodes:=99999")
    first.wait_for_output("ended")
    second.wait_for_output("ended")
    refused = start("rl", "launch", "toy_sim", "policy:=random", "namespace:=rig2")
    assert refused.wait() == 2
    assert "Another graph is running in /rig2" in refused.stderr
    third = start("rl", "launch", "toy_sim", "policy:=random", "out:=third").succeed()
    assert "/rig3" in third.stderr
    start("rl", "eval", "toy", "--policy", "random", "--episodes", "3", "--out", "alone").succeed()
    assert summary_of(tmp_path / "third") == summary_of(tmp_path / "alone")


@pytest.mark.parametrize("name", ["007", """it's "a" $(touch x) #1: {b} \\n 布:=😀"""])
@pytest.mark.process
def test_values_stay_text(name, start, tmp_path):
    start("rl", "launch", "toy_sim", "policy:=random", "episodes:=1", f"out:={name}").succeed()
    assert summary_of(tmp_path / name)["complete"]
    assert not (tmp_path / "x").exists()
