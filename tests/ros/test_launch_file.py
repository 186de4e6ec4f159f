"""The launch files under the genuine `ros2 launch`."""

import signal

import pytest
from cell_harness import TESTED
from rig_copies import rig_copy
from ros_harness import summary_of, wait_until

from rl_bringup.graphs import RealGraph, ReplayGraph, SimGraph

pytest.importorskip("launch_ros", reason="launch_ros is not importable; ROS's wheels lack it.")

LAUNCH = ("ros2", "launch", "rl_bringup", "cloth_sim.launch.py")


@pytest.fixture
def short(tmp_path):
    (tmp_path / "short.yaml").write_text("rounds: 1\n")
    return "policy:=random", "config:=short.yaml"


@pytest.mark.parametrize("graph", [SimGraph("cloth"), RealGraph("cloth"), ReplayGraph()])
def test_show_args(graph, start):
    shown = start(*LAUNCH[:-1], f"{graph.name}.launch.py", "--show-args").succeed().stdout
    for name, declared in graph.arguments.items():
        assert f"'{name}':\n        {declared.description}" in shown


def test_a_run_scores_as_in_one_process(start, tmp_path):
    out = """1e3 it's "$(var x)" {y}"""
    graph = start(*LAUNCH, "episodes:=1", "seed:=3", "namespace:=left", f"out:={out}").succeed()
    assert not graph.living()
    start("rl", "eval", "cloth", "--episodes", "1", "--seed", "3", "--out", "alone").succeed()
    assert summary_of(tmp_path / out) == summary_of(tmp_path / "alone")


def test_rl_launch_hands_over(start, short, tmp_path):
    graph = start("rl", "launch", "cloth_sim", *short, "episodes:=1", "out:=007").succeed()
    assert "process started with pid" in graph.stdout
    assert summary_of(tmp_path / "007")["complete"]


@pytest.mark.parametrize("word", ["epsiodes:=1", "scene:=absent.obj"])
def test_bad_input_starts_nothing(word, start):
    graph = start(*LAUNCH, "policy:=random", word)
    assert graph.wait() == 1
    output = graph.stdout + graph.stderr
    assert "Did you mean 'episodes'?" in output or "absent.obj does not exist" in output
    assert "process started" not in output and "Traceback" not in output


@pytest.mark.parametrize("fault", ["ctrl-c", "node killed", "launcher terminated"])
def test_a_fault_ends_the_graph_with_a_saved_run(fault, start, short, tmp_path):
    graph = start(*LAUNCH, *short, "episodes:=9999", "out:=run")
    graph.wait_for_output("ended")
    if fault == "ctrl-c":
        graph.press_ctrl_c()
    elif fault == "node killed":
        graph.node("policy").kill()
    else:
        graph.process.send_signal(signal.SIGTERM)
    assert graph.wait() != 0
    wait_until(lambda: not graph.living())
    summary = summary_of(tmp_path / "run")
    assert summary["episodes"] >= 1 and not summary["complete"]


def test_a_cell_plays_a_round_that_can_be_replayed(start, tmp_path):
    rig = rig_copy(tmp_path, "ur5e_robotiq", TESTED)
    words = [f"rig:={rig}", "drivers:=sim", "speed:=4", "episodes:=1", "record:=true", "out:=run"]
    graph = start(*LAUNCH[:-1], "cloth_real.launch.py", *words, "pictures:=false").succeed()
    assert summary_of(tmp_path / "run")["complete"] and not graph.living()
    start(*LAUNCH[:-1], "replay.launch.py", "bag:=run", "out:=again").succeed()
