"""`rl train --bag`, and the labels beside a bag."""

import json
import shutil

import numpy as np
import pytest
from bag_forms import changed, facts, read, records_of, write_mcap
from command_fixtures import run_here
from ros_harness import record, summary_of
from setups import fresh_setup, shipped_setup

from rl_core.contracts.errors import InputError
from rl_core.runs.reporting.scalars import read_scalars
from rl_core.runs.reporting.scores import paired_differences, read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.replay import read_replay, read_shard
from rl_tasks.cloth.agent.samples import derive_samples
from rl_tasks.cloth.task import ClothTask
from rl_tasks.cloth.variants import VARIANTS

pytestmark = pytest.mark.usefixtures("domain")


@pytest.fixture
def bag(toy_recording, tmp_path):
    return shutil.copytree(toy_recording / "bag", tmp_path / "bag")


def train(task, out, *arguments, status=0):
    """Return the newest checkpoint, or the message of a run that is to fail."""
    done = run_here("train", task, "--out", out, *arguments, status=status)
    return done.stderr if status else read_checkpoint(find_checkpoint(out))


@pytest.mark.process
@pytest.mark.ci
def test_the_whole_chain_learns_as_well_from_a_bag_as_online(rl_here, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = record(tmp_path, "toy_sim", "policy:=random", "explore:=true", "episodes:=80")
    train("toy", tmp_path / "offline", "--bag", recording)
    train("toy", tmp_path / "online", "--steps", 240, "--workers", 1)
    scores = {}
    for name in ("offline", "online", "random"):
        which = ["--policy", name] if name == "random" else ["--checkpoint", name]
        rl_here("eval", "toy", *which, "--episodes", 30, "--out", f"{name}-eval")
        scores[name] = read_scores(tmp_path / f"{name}-eval")
    gain = paired_differences(scores["random"], scores["offline"])["error"]
    assert gain["mean"] > gain["ci95"] + 0.5
    assert abs(paired_differences(scores["online"], scores["offline"])["error"]["mean"]) < 0.05
    losses = list(read_scalars(tmp_path / "offline")["held_out/loss"].values())
    assert losses[-1] < losses[0] / 100
    assert summary_of(tmp_path / "offline")["held_out"]["loss"] == pytest.approx(losses[-1])


@pytest.mark.process
@pytest.mark.ci
def test_live_and_offline_conversion_give_identical_samples(cloth_recording):
    setup = shipped_setup("cloth", checkpoint=cloth_recording)
    live = list(read_replay(cloth_recording, "cloth", setup.task.spec))
    offline, counts = read(cloth_recording, task="cloth")
    assert counts.with_frames == counts.transitions == sum(map(len, live))
    assert facts(offline) == facts(live)

    def samples(episodes):
        variant = VARIANTS["dextairity"]
        found = [each for one in episodes for each in derive_samples(one, setup.config, variant)]
        return [(role, {k: v.tobytes() for k, v in sample.items()}) for role, sample in found]

    assert samples(offline) == samples(live) and len(samples(live)) >= 10


@pytest.mark.process
@pytest.mark.ci
def test_cloth_trains_from_a_bag_with_no_world(cloth_recording, tmp_path, monkeypatch):
    monkeypatch.delattr(ClothTask, "make_world")
    saved = train("cloth", tmp_path / "run", "--bag", cloth_recording)
    assert saved.config["rounds"] == 2  # from the bag
    assert saved.config["agent"]["grasp_learning"]["reuse"] == 256
    assert saved.card["episodes"] == 1 and set(saved.card["held_out"]) == {
        "grasp/loss",
        "blow/loss",
    }


@pytest.mark.process
@pytest.mark.ci
def test_a_bag_that_teaches_a_policy_nothing_fails(cloth_recording, tmp_path):
    told = train("cloth", tmp_path, "--bag", cloth_recording, "--policy", "flingbot", status=1)
    assert "Nothing was learned" in told and "Held out 1 episodes" in told


@pytest.mark.process
@pytest.mark.ci
def test_a_bag_is_perceived_again_on_another_grid(cloth_recording, tmp_path):
    coarse = ["perception.grid.size=64", "perception.grid.cell=0.02"]
    (fine, _), (again, _) = (read(cloth_recording, task="cloth", overrides=o) for o in ([], coarse))
    assert again[0][0].observation["mask"].shape == (64, 64)
    # In the middle of a round the arms hide much of the cloth, and what they hide is guessed.
    on_table = [[s for s in each[0] if s.observation["moves"] == 0] for each in (fine, again)]
    areas = [[float(step.observation["area"]) for step in steps] for steps in on_table]
    assert len(areas[0]) == 2
    np.testing.assert_allclose(*areas, rtol=0.15)

    blind = [r for r in records_of(cloth_recording) if "camera" not in r.channel.topic]
    moved = ["perception.grid.origin=[-0.6, -0.56]"]
    episodes, counts = read(write_mcap(tmp_path / "a.mcap", blind), task="cloth", overrides=moved)
    (reason,) = counts.dropped
    assert not episodes and "no raw frames, and was observed with perception.grid.origin" in reason


def test_a_usable_copy_replaces_one_that_was_dropped(toy_recording, tmp_path):
    def spoil(message):
        message.next_truth = []

    records = records_of(toy_recording)
    bare = [changed(r, spoil) if r.channel.topic == "/transitions" else r for r in records]
    episodes, _ = read(write_mcap(tmp_path / "a.mcap", bare), toy_recording)
    assert facts(episodes) == facts(read(toy_recording)[0])


@pytest.mark.process
def test_the_bag_brings_the_world_and_a_checkpoint_what_its_weights_need(cloth_recording, tmp_path):
    wide = [
        "--set",
        "agent.blow_network.width=8",
        "rounds=4",
        "--policy",
        "dextairity_random_grasp",
    ]
    train("cloth", tmp_path / "first", "--bag", cloth_recording, *wide)
    config = train(
        "cloth", tmp_path / "next", "--bag", cloth_recording, "--checkpoint", tmp_path / "first"
    ).config
    assert config["policy"] == "dextairity_random_grasp" and config["rounds"] == 2
    assert config["agent"]["blow_network"]["width"] == 8


def test_held_out_episodes_are_whole_and_never_learned(bag, tmp_path):
    run = tmp_path / "run"
    spec = fresh_setup("toy").task.spec
    saved = train("toy", run, "--bag", bag, bag, "--set", "train.held_out_share=0.25")
    held = [read_shard(path, "toy", spec) for path in (run / "replay" / "held_out").iterdir()]
    learned = list(read_replay(run, "toy", spec))
    assert [len(episode) for episode in held] == [3] * 3 and saved.card["samples"] == 27
    assert sorted(facts(held + learned)) == sorted(facts(read(bag)[0]))


def test_simulated_replay_is_mixed_in_up_to_its_share(bag, tmp_path):
    toy_run = tmp_path / "simulated"
    train("toy", toy_run, "--steps", 60, "--workers", 1)
    run = tmp_path / "run"
    train("toy", run, "--bag", bag, "--replay", toy_run, "--checkpoint", toy_run)
    runs = [each[0].run for each in read_replay(run, "toy", fresh_setup("toy").task.spec)]
    assert sorted(map(runs.count, set(runs))) == [11, 11] and len(set(runs[:11])) == 2
    assert json.loads((run / "replay" / "import.json").read_text())["replay_episodes"] == 11


def test_replay_brings_back_no_episode_of_the_bags(bag, tmp_path):
    train("toy", tmp_path / "first", "--bag", bag)
    (bag / "labels.yaml").write_text("exclude: 0-5")
    train("toy", tmp_path / "run", "--bag", bag, "--replay", tmp_path / "first")
    learned = read_replay(tmp_path / "run", "toy", fresh_setup("toy").task.spec)
    numbers = [episode[0].episode.index for episode in learned]
    assert len(numbers) == len(set(numbers)) == 5 and min(numbers) > 5


def test_a_resumed_run_equals_an_unbroken_one(bag, tmp_path):
    whole = train("toy", tmp_path / "whole", "--bag", bag)
    assert train("toy", tmp_path / "run", "--bag", bag, "--steps", 12).card["samples"] == 12
    resumed = train("toy", tmp_path / "run", "--resume")
    assert resumed.weights.tensors["matrix"].tobytes() == whole.weights.tensors["matrix"].tobytes()
    (tmp_path / "bag.labels.yaml").write_text("exclude: 1")
    told = train("toy", tmp_path / "run", "--resume", status=2)
    assert "has labels = none" in told


@pytest.mark.process
def test_test_scenes_in_a_bag_are_never_learned_from(start, bag, tmp_path):
    tested = record(tmp_path, "toy_sim", "policy:=random", "episodes:=2")
    told = train("toy", tmp_path / "alone", "--bag", tested, status=2)
    assert "explore:=true" in told
    train("toy", tmp_path / "mixed", "--bag", tested, bag)
    learned = read_replay(tmp_path / "mixed", "toy", fresh_setup("toy").task.spec)
    assert [episode[0].episode.stream.value for episode in learned] == ["train"] * 11
    words = [f"bag:={tested}", "learn:=true", "shipped_weights:=false", "out:=live"]
    assert start("rl", "launch", "replay", *words).wait() == 2
    assert not list((tmp_path / "live").rglob("*.h5"))


def test_a_bag_of_another_task_is_refused(bag, tmp_path):
    told = train("cloth", tmp_path / "run", "--bag", bag, status=2)
    assert "is for the task 'toy', not 'cloth'" in told


@pytest.mark.parametrize("name", ["bag.labels.yaml", "bag/labels.yaml", "bag/labels.yml"])
def test_labels_exclude_and_relabel(name, bag, toy_recording, tmp_path):
    (run,) = read(bag)[1].runs
    (tmp_path / name).write_text(
        f"exclude: [0, 2-4, {run[:6]}/11]\n"
        "relabel:\n"
        "  - {truth: {error: 9}}\n"
        "  - {episode: 5, step: 1, truth: {dot: [0.5, -1]}}\n",
        "utf-8-sig",
    )
    episodes, counts = read(toy_recording, bag)  # the copy without labels must not win
    assert [episode[0].episode.index for episode in episodes] == [1, 5, 6, 7, 8, 9, 10]
    assert {float(t.next_truth["error"]) for episode in episodes for t in episode} == {9}
    first, second, third = episodes[1]
    assert second.next_truth["dot"].tolist() == third.truth["dot"].tolist() == [0.5, -1]
    assert first.next_truth["dot"].tolist() != [0.5, -1]
    assert sum(count for why, count in counts.dropped.items() if "excluded" in why) == 15


@pytest.mark.parametrize("name", ["run.labels.yaml", "run/labels.yaml", "run/bag.labels.yaml"])
@pytest.mark.parametrize("given", ["run", "run/bag", "run/bag/bag_0.mcap"])
def test_labels_apply_however_the_bag_is_named(name, given, toy_recording, tmp_path):
    shutil.copytree(toy_recording, tmp_path / "run")
    (tmp_path / name).write_text("exclude: 3")
    _, counts = read(tmp_path / given)
    assert counts.episodes == 11 and counts.notes == [f"Applied {tmp_path / name}."]


def test_one_part_of_a_bag_need_not_hold_what_its_labels_name(toy_recording, tmp_path):
    records = records_of(toy_recording)
    first = write_mcap(tmp_path / "a_0.mcap", records[: len(records) // 2])
    write_mcap(tmp_path / "a_1.mcap", records[len(records) // 2 :])
    (tmp_path / "labels.yaml").write_text("exclude: [0, 11]")
    episodes, counts = read(first)
    assert episodes[0][0].episode.index == 1 and "one part of a split bag" in counts.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exclude: [12]", "has no episode 12"),
        ("exclude: [true]", "names no episode"),
        ("exlude: [1]", "unknown key 'exlude'"),
        ("exclude: 0-11", "nothing to learn from"),
        ("relabel: [{truth: {eror: 1}}]", "Did you mean 'error'"),
        ("relabel: [{episode: , truth: {error: 1}}]", "episode: it is empty"),
        ("relabel: [{episode: 1, step: , truth: {error: 1}}]", "step: it is empty"),
        ("relabel: [{truth: {dot: 1}}]", "of shape (2,)"),
        ("relabel: [{truth: {error: .nan}}]", "finite"),
        ("relabel: [{episode: 1, step: 3, truth: {error: 1}}]", "with a step 3"),
    ],
)
def test_bad_labels_are_refused_and_leave_no_run(text, cause, bag, tmp_path):
    (tmp_path / "bag.labels.yaml").write_text(text)
    told = train("toy", tmp_path / "run", "--bag", bag, status=2)
    assert cause in told and not (tmp_path / "run").exists()


@pytest.mark.process
def test_a_number_that_fits_two_runs_is_ambiguous(toy_recording, tmp_path):
    other = record(tmp_path, "toy_sim", "policy:=random", "episodes:=1")
    both = write_mcap(tmp_path / "both.mcap", records_of(toy_recording) + records_of(other))
    (tmp_path / "both.labels.yaml").write_text("exclude: [0]")
    with pytest.raises(InputError, match="2 runs have an episode 0"):
        read(both)


def test_a_resume_needs_the_bag_only_until_it_has_been_read(bag, tmp_path):
    (tmp_path / "killed" / ".import.partial").mkdir(parents=True)
    told = train("toy", tmp_path / "killed", "--resume", status=2)
    assert "Give --bag again" in told
    whole = train(
        "toy", tmp_path / "whole", "--bag", bag, "--set", "train.episodes_per_iteration=2"
    )
    train(
        "toy",
        tmp_path / "run",
        "--bag",
        bag,
        "--set",
        "train.episodes_per_iteration=2",
        "--steps",
        6,
    )
    shutil.rmtree(bag)
    resumed = train("toy", tmp_path / "run", "--resume")
    assert resumed.card["samples"] == whole.card["samples"] > 6


@pytest.mark.process
def test_the_benchmark_compares_as_many_samples_and_memory_stays_flat(start):
    done = start("rl", "bench", "bag", "--episodes", "1", "--json").succeed()
    figures = json.loads(done.stdout)
    small, large = figures["conversion"].values()
    assert large["samples"] > 5 * small["samples"]
    small, large = (each["peak_memory_gb"] for each in figures["rl_train"].values())
    assert large < small + 0.15
