"""A frozen node ends the run and is named. A busy node, or a paused graph, is left alone."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from paths import SUPPORT
from ros_harness import slow_config, summary_of, wait_until

from rl_bringup.graphs import RUNNER, NodeExits
from rl_nodes.common.freeze_monitor import Deadlock, FreezeMonitor


@pytest.fixture
def graph(start, tmp_path):
    words = ["policy:=random", "episodes:=99999", "pictures:=false", "out:=run"]
    graph = start("rl", "launch", "toy_sim", *words, slow_config(tmp_path))
    graph.wait_for_output("ended")
    return graph


@pytest.mark.process
def test_a_suspended_node_ends_the_run_but_a_paused_graph_goes_on(graph, tmp_path):
    os.killpg(graph.process.pid, signal.SIGSTOP)
    time.sleep(6)  # longer than a node may be suspended
    played = graph.stdout.count("ended")
    os.killpg(graph.process.pid, signal.SIGCONT)
    wait_until(lambda: graph.stdout.count("ended") > played + 3 or graph.process.poll())
    assert "Ending" not in graph.stderr

    graph.node("perception").suspend()
    assert graph.wait() == 1
    assert "rl: perception froze: it was suspended" in graph.stderr
    assert summary_of(tmp_path / "run")["episodes"] > 3 and not graph.living()


@pytest.mark.process
def test_a_node_that_fast_dds_has_deadlocked_ends_the_run(graph, start, tmp_path):
    # A timer thread that lags meets the deadlock within seconds, and not within minutes.
    for thread in Path(f"/proc/{graph.node('policy').pid}/task").iterdir():
        if (thread / "comm").read_text().startswith("dds.ev."):
            os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
    start(sys.executable, SUPPORT / "deadlocker.py", "policy")
    assert graph.wait() == 1
    assert "deadlocked in Fast DDS" in graph.stderr and "rl: policy f" in graph.stderr
    assert summary_of(tmp_path / "run")["episodes"] >= 1 and not graph.living()


@pytest.mark.process
def test_a_node_that_holds_the_gil_is_not_deadlocked(start):
    code = """import ctypes, rclpy
rclpy.init()
node = rclpy.create_node("busy")
print("busy", flush=True)
ctypes.PyDLL(None).sleep(600)"""
    busy = start(sys.executable, "-c", code)
    busy.wait_for_output("busy")
    deadlock = Deadlock(busy.process.pid)
    assert not any(deadlock.look() for _ in range(200))  # each look counts as half a second


def test_a_running_process_is_left_alone(probe, tmp_path):
    monitor = FreezeMonitor(str(tmp_path))
    monitor.look({"probe": os.getpid()})
    assert monitor.cause({"probe": 0}) is None and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "after_the_run", "fails"),
    [("sim_bridge", True, False), ("recorder", True, True), ("sim_bridge", False, True)],
)
def test_a_deadlock_after_the_run_fails_it_only_if_work_is_lost(
    name, after_the_run, fails, monkeypatch
):
    monkeypatch.setattr(Deadlock, "look", lambda *_: True)
    exits = NodeExits()
    with exits.causes, subprocess.Popen(["sleep", "600"]) as node:
        if after_the_run:
            exits.add(RUNNER, 0)
        exits.freezes.look({name: node.pid})
        exits.add(name, node.wait())
        assert (exits.failure(RUNNER) is not None) == fails
