"""Whole graphs whose nodes are threads of this process, over real DDS."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distribution

import pytest
import rclpy
from rig_copies import rig_copy
from ros_harness import summary_of, wait_until
from workcell_harness import TESTED

from rl_core.contracts.errors import RobotLearningError
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_nodes.common.node import Node, Stopped
from rl_nodes.common.self_test import carries_an_image

EXECUTABLES = distribution("rl_nodes").entry_points.select(group="console_scripts").names


def run_graph(domain, names, parameters):
    """Run nodes until the first of `names` ends. A parameter of one node alone is `NODE:NAME`."""
    arguments = ["--ros-args"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, default=str)}"]
    rclpy.init(args=arguments, domain_id=domain)
    stopping = threading.Event()
    nodes = [import_module(f"rl_nodes.{name}").NODE(name, stopping) for name in names]

    def run(node):
        with suppress(Stopped):
            node.run()

    def heartbeat():
        for node in nodes:
            node.publish_diagnostics()
        time.sleep(0.2)

    try:
        with ThreadPoolExecutor(len(nodes)) as pool:
            runs = [pool.submit(run, node) for node in nodes]
            try:
                wait_until(lambda: any(each.done() for each in runs), heartbeat)
            finally:
                stopping.set()
        for each in reversed(runs):
            each.result()
    finally:
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()


@pytest.mark.parametrize("name", sorted(EXECUTABLES))
def test_an_executable_has_its_node_and_uses_no_other(name):
    module = import_module(f"rl_nodes.{name}")
    assert issubclass(module.NODE, Node)
    origins = {each.__module__ for each in vars(module).values() if callable(each)}
    assert not origins & {f"rl_nodes.{other}" for other in EXECUTABLES - {name}}


def test_a_graph_learns_and_records_and_its_bag_replays(domain, tmp_path):
    run = tmp_path / "run"
    toy = {"task": "toy", "pictures": False}
    folders = {
        "episode_runner:out": run,
        "learner:out": run / "learner",
        "recorder:out": run / "bag",
    }
    learning = {"learn": True, "record": True, "shipped_weights": False, "episodes": 2}
    names = ["episode_runner", "sim_bridge", "perception", "policy", "learner", "recorder"]
    run_graph(domain, names, toy | folders | learning)
    assert summary_of(run)["episodes"] == 2
    assert read_checkpoint(find_checkpoint(run), "toy").card["samples"] == 6

    replay = {"bag": run / "bag", "checkpoint": run, "out": tmp_path / "replay"}
    run_graph(domain, ["bag_player", "perception", "policy"], toy | replay)
    assert len((tmp_path / "replay" / "decisions.csv").read_text().splitlines()) == 1 + 6


@pytest.mark.parametrize(
    ("name", "drivers", "changes", "lines"),
    [
        (
            "ur5e_robotiq",
            "sim_drivers",
            {"cameras": TESTED["cameras"], "simulation": {"update_rate": 50, "camera_rate": 2}},
            [
                "left controller: /scaled_joint_trajectory_controller is active",
                "left tool:",
                "left fingers:",
                "left base:",
                "overhead table:",
            ],
        ),
        ("mobile_base", "sim_base", {}, ["odometry:", "velocity commands:", "front floor:"]),
    ],
)
def test_the_doctor_finds_fake_drivers(
    name, drivers, changes, lines, domain, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("rl_nodes.doctor._LISTEN_SECONDS", 0.5)
    rig = rig_copy(tmp_path, name, changes)
    with suppress(RobotLearningError):  # a busy machine may fail the checks of rates and clocks
        run_graph(domain, ["doctor", drivers], {"rig": rig, "drivers": "sim"})
    checklist = capsys.readouterr().out
    assert all(f"ok   {line}" in checklist for line in lines), checklist


def test_the_doctor_tells_a_loaded_controller(domain, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rl_nodes.doctor._LISTEN_SECONDS", 0.5)
    simulation = {"update_rate": 50, "camera_rate": 2, "faults": {"left": "inactive"}}
    rig = rig_copy(tmp_path, "ur5e_robotiq", cameras=TESTED["cameras"], simulation=simulation)
    with suppress(RobotLearningError):
        run_graph(domain, ["doctor", "sim_drivers"], {"rig": rig, "drivers": "sim", "timeout": 3.0})
    line = "FAIL left controller: /scaled_joint_trajectory_controller is loaded, but not active"
    assert line in capsys.readouterr().out


def test_dds_carries_an_image(domain):
    assert carries_an_image()
