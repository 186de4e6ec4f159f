"""The launch files under the genuine `ros2 launch`."""

import signal

import pytest
from paths import REPOSITORY
from rig_copies import rig_copy
from ros_harness import summary_of, wait_until
from workcell_harness import TESTED

from rl_bringup.commands.launch import find_graph

pytest.importorskip("launch_ros", reason="launch_ros is not importable; ROS's wheels lack it.")

pytestmark = pytest.mark.process

LAUNCH = ("ros2", "launch", "rl_bringup", "cloth_sim.launch.py")
FILES = sorted(file.name for file in (REPOSITORY / "launch").glob("*.launch.py"))


@pytest.fixture
def short(tmp_path):
    (tmp_path / "short.yaml").write_text("rounds: 1\n")
    return "policy:=random", "config:=short.yaml"


@pytest.mark.parametrize("file", FILES)
def test_show_args(file, start):
    shown = start(*LAUNCH[:-1], file, "--show-args").succeed().stdout
    for name, declared in find_graph(file).arguments.items():
        assert f"'{name}':\n        {declared.description}" in shown


@pytest.mark.parametrize("file", [f for f in FILES if not f.startswith(("cloth", "replay"))])
def test_the_other_tasks_play_an_episode(file, start, tmp_path):
    drivers = ["drivers:=sim", "speed:=2"] * ("_real" in file)
    mode = ["mode:=retrieve"] * file.startswith("push_grasp")  # a shorter episode
    graph = start(*LAUNCH[:-1], file, *drivers, *mode, "episodes:=1", "out:=run").succeed()
    assert summary_of(tmp_path / "run")["complete"] and not graph.living()


@pytest.mark.ci
def test_a_run_scores_as_in_one_process(start, tmp_path):
    out = """1e3 it's "$(var x)" {y}"""
    graph = start(*LAUNCH, "episodes:=1", "seed:=3", "namespace:=left", f"out:={out}").succeed()
    assert not graph.living()
    start("rl", "eval", "cloth", "--episodes", "1", "--seed", "3", "--out", "alone").succeed()
    assert summary_of(tmp_path / out) == summary_of(tmp_path / "alone")


@pytest.mark.ci
def test_rl_launch_hands_over(start, short, tmp_path):
    graph = start("rl", "launch", "cloth_sim", *short, "episodes:=1", "out:=007").succeed()
    assert "process started with pid" in graph.stdout
    assert summary_of(tmp_path / "007")["complete"]


@pytest.mark.parametrize("launcher", [LAUNCH, ("rl", "launch", "cloth_sim")], ids=["ros2", "rl"])
def test_a_parameter_file_wins_over_defaults_and_loses_to_arguments(
    launcher, start, short, tmp_path
):
    (tmp_path / "lab.yaml").write_text(
        "/**: {ros__parameters: {episodes: 1, out: other, pictures: false}}\n"
        "episode_runner: {ros__parameters: {timeout: 500}}\n"
    )
    words = ["params_file:=lab.yaml", "out:=run", "log_level:=debug", "use_sim_time:=true"]
    graph = start(*launcher, *short, *words).succeed()
    assert summary_of(tmp_path / "run")["episodes"] == 1
    assert "[episode_runner]: Waiting for" in graph.stdout + graph.stderr


@pytest.mark.parametrize("word", ["epsiodes:=1", "scene:=absent.obj"])
@pytest.mark.ci
def test_bad_input_starts_nothing(word, start):
    graph = start(*LAUNCH, "policy:=random", word)
    assert graph.wait() == 1
    output = graph.stdout + graph.stderr
    assert "Did you mean 'episodes'?" in output or "absent.obj does not exist" in output
    assert "process started" not in output and "Traceback" not in output


@pytest.mark.parametrize("fault", ["ctrl-c", "node killed", "node frozen", "launcher terminated"])
def test_a_fault_ends_the_graph_with_a_saved_run(fault, start, short, tmp_path):
    graph = start(*LAUNCH, *short, "episodes:=9999", "out:=run")
    graph.wait_for_output("ended")
    if fault == "ctrl-c":
        graph.press_ctrl_c()
    elif fault == "node killed":
        graph.node("policy").kill()
    elif fault == "node frozen":
        graph.node("policy").suspend()
        wait_until(lambda: "policy froze" in graph.stdout + graph.stderr)
    else:
        graph.process.send_signal(signal.SIGTERM)
    assert graph.wait() != 0
    wait_until(lambda: not graph.living())
    summary = summary_of(tmp_path / "run")
    assert summary["episodes"] >= 1 and not summary["complete"]


def test_a_workcell_plays_a_round_that_can_be_replayed(start, tmp_path):
    rig = rig_copy(tmp_path, "ur5e_robotiq", TESTED)
    words = [f"rig:={rig}", "drivers:=sim", "speed:=4", "episodes:=1", "record:=true", "out:=run"]
    graph = start(*LAUNCH[:-1], "cloth_real.launch.py", *words, "pictures:=false").succeed()
    assert summary_of(tmp_path / "run")["complete"] and not graph.living()
    start(*LAUNCH[:-1], "replay.launch.py", "bag:=run", "out:=again").succeed()
