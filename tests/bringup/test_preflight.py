"""Bad input to `rl launch` gets one message, and starts nothing."""

import pytest
from bag_forms import MAPPING, camera_only, records_of, write_mcap


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("epsiodes:=3", "Did you mean 'episodes'?"),
        ("episodes=3", "Write name:=value"),
        ("episodes:=many", "is not a whole number"),
        ("episodes:=0", "out of range"),
        ("seed:=" + "9" * 400, "seed:="),
        ("timeout:=nan", "out of range"),
        ("learn:=maybe", "Give true or false"),
        ("learn:=true", "does not learn"),
        ("shipped_weights:=false", "Add learn:=true"),
        ("gui:=perhaps", "Give true or false"),
        ("console_host:=", "host is empty"),
        ("console_port:=70000", "out of range"),
        ("namespace:=2nd rig", "is not a ROS name"),
        ("discovery:=everywhere", "Choose from: localhost, subnet"),
        ("log_level:=loud", "Choose from: debug, error"),
        ("params_file:=absent.yaml", "Cannot read absent.yaml"),
        ("split:=nearr", "Did you mean 'near'?"),
        ("policy:=best", "Choose from: linear, random"),
        ("config:=notes.txt", "wrold"),
        ("checkpoint:=notes.txt", "notes.txt"),
        ("scene:=notes.txt", "is not a toy scene"),
        ("scene:=absent.dot", "does not exist"),
        ("out:=.", "already holds other files"),
        ("out:=two\nlines", "cannot pass"),
    ],
)
def test_a_simulated_graph(word, cause, refusal, tmp_path):
    (tmp_path / "notes.txt").write_text("wrold: {steps: 2}\n")
    assert cause in refusal("toy_sim", "policy:=random", "out:=run", word)


def test_an_unknown_graph_lists_the_known(refusal):
    assert "cloth_sim" in refusal("cloth")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Give rig:=FILE"),
        (["rig:=four_ur5e"], "two_franka, two_ur5e"),
        (["rig:=franka", "drivers:=fake"], "Choose from: real, sim"),
        (["rig:=franka", "speed:=4"], "needs drivers:=sim"),
        (["rig:=franka", "approve:=never"], "Give true or false"),
        (["rig:=franka", "policy:=flingbot"], "the rig has no right arm"),
        (["rig:=franka", "config:=faster.yaml"], "The config changes `rig`"),
    ],
)
def test_a_graph_on_arms(words, cause, refusal, tmp_path):
    (tmp_path / "faster.yaml").write_text("rig: {max_speed: 3}\n")
    assert cause in refusal("cloth_real", "out:=run", *words)


@pytest.mark.parametrize(
    ("graph", "rig", "cause"),
    [
        ("navigation_real", "franka", "has no `base`"),
        ("cloth_real", "mobile_base", "needs one with arms"),
    ],
)
def test_the_other_kind_of_rig(graph, rig, cause, refusal):
    assert cause in refusal(graph, f"rig:={rig}", "drivers:=sim")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs a bag"),
        (["bag:=a.mcap"], "mapping:=FILE"),
        (["bag:=a.mcap", "mapping:=map.yaml", "learn:=true"], "teach nothing"),
        (["bag:=a.mcap", "mapping:=other.yaml"], "Name them as the cloth task does: overhead"),
        (["bag:=a.mcap", "episodes:=1"], "Unknown launch argument"),
        (["bag:=a.mcap", "mapping:=map.yaml", "rig:=four_ur5e"], "There is no rig file"),
    ],
)
def test_a_replay(words, cause, refusal, toy_recording, tmp_path):
    write_mcap(tmp_path / "a.mcap", camera_only(records_of(toy_recording)))
    (tmp_path / "map.yaml").write_text(MAPPING)
    (tmp_path / "other.yaml").write_text(MAPPING.replace("overhead", "head"))
    assert cause in refusal("replay", *words)
