"""However a graph ends, no process is left, the run is saved and the exit status is true."""

import signal

import pytest
from ros_harness import slow_config, summary_of, wait_until

from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint

pytestmark = pytest.mark.process


@pytest.fixture
def running(start, tmp_path):
    """A learning graph that has finished an episode and would go on for hours."""
    words = ["learn:=true", "shipped_weights:=false", "episodes:=99999", "out:=run"]
    graph = start("rl", "launch", "toy_sim", *words, slow_config(tmp_path))
    graph.wait_for_output("learner: weights 2")
    return graph


def assert_saved(graph, run, learner=True):
    summary = summary_of(run)
    assert summary["episodes"] >= 1 and not summary["complete"]
    assert "<html" in (run / "report.html").read_text()
    assert "Traceback" not in graph.stderr
    if learner:
        assert read_checkpoint(find_checkpoint(run / "learner"), "toy").weights.version >= 2


@pytest.mark.ci
def test_ctrl_c(running, tmp_path):
    running.press_ctrl_c()
    running.press_ctrl_c()
    assert running.wait() == 130
    assert not running.living()
    assert_saved(running, tmp_path / "run")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_to_the_launcher_alone(number, status, running, tmp_path):
    running.process.send_signal(number)
    assert running.wait() == status
    wait_until(lambda: not running.living())
    assert_saved(running, tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "number", "cause"),
    [
        ("sim_bridge", signal.SIGKILL, "was killed by signal 9"),
        ("episode_runner", signal.SIGKILL, "was killed by signal 9"),
        ("learner", signal.SIGKILL, "was killed by signal 9"),
        ("perception", signal.SIGTERM, "was stopped before the run was over"),
    ],
)
def test_a_node_dies(name, number, cause, running, tmp_path):
    running.node(name).send_signal(number)
    assert running.wait() == 1
    assert f"rl: {name} {cause}." in running.stderr
    assert not running.living()
    assert_saved(running, tmp_path / "run", learner=name != "learner")


def test_ctrl_c_while_the_nodes_start(start):
    graph = start("rl", "launch", "toy_sim", "policy:=random", "episodes:=99999")
    wait_until(lambda: len(graph.living()) >= 5)
    graph.press_ctrl_c()
    assert graph.wait() == 130
    assert not graph.living()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("nan_episodes", "holds NaN"), ("crash_episodes", "the toy world broke")],
)
def test_a_broken_world_ends_the_run_and_leaves_replay_clean(fault, cause, start, tmp_path):
    (tmp_path / "broken.yaml").write_text(f"world: {{{fault}: [1]}}\n")
    words = ["learn:=true", "shipped_weights:=false", "config:=broken.yaml", "out:=run"]
    graph = start("rl", "launch", "toy_sim", *words)
    assert graph.wait() == 1
    assert cause in graph.stderr
    summary = summary_of(tmp_path / "run")
    assert (summary["episodes"], summary["unfinished_episodes"]) == (1, 1)
    saved = read_checkpoint(find_checkpoint(tmp_path / "run" / "learner"), "toy")
    assert saved.card["samples"] == 3 + 1
