"""The arguments that ROS users expect of every graph, and the environment of a lone node."""

import os

import pytest
from paths import REPOSITORY

from rl_bringup.commands.launch import find_graph
from rl_bringup.graphs import nodes_to_start, split_words
from rl_bringup.params_file import with_params_file
from rl_nodes.common.middleware import ROS_RANGE, limit_discovery

GRAPHS = sorted(file.name for file in (REPOSITORY / "launch").glob("*.launch.py"))
SHARED = """\
/**:
  ros__parameters: {episodes: 7, seed: 4, learn: yes, record: true, publish_rate: 50}
learner:
  ros__parameters: {device: meta}
cell:
  robot_bridge:
    ros__parameters: {timeout: 30, approve: false}
/elsewhere/policy:
  ros__parameters: {seed: 9}
controller_manager:
  ros__parameters: {update_rate: 500, timeout: [1, 2]}
"""


def nodes_of(name, *words):
    graph = find_graph(name)
    arguments = with_params_file(graph, split_words(words))
    return {node.name: node for node in nodes_to_start(graph, arguments)}


@pytest.mark.parametrize("name", GRAPHS)
def test_every_node_follows_the_global_clock_or_publishes_it(name):
    words = ["use_sim_time:=true", "learn:=true", "record:=true", "log_level:=WARNING"]
    nodes = nodes_of(name, *words)
    leaders = {name for name, node in nodes.items() if not node.parameters.get("use_sim_time")}
    assert leaders == nodes.keys() & {"sim_bridge", "bag_player"}
    for node in nodes.values():
        arguments = " ".join(node.ros_arguments("cell"))
        assert "/clock:=" not in arguments and "--log-level warn" in arguments


def test_fake_drivers_keep_their_clock_to_themselves_unless_asked():
    assert nodes_of("cloth_real", "drivers:=sim")["sim_drivers"].local_clock
    drivers = nodes_of("cloth_real", "drivers:=sim", "use_sim_time:=true")["sim_drivers"]
    assert drivers.parameters["own_clock"] and not drivers.local_clock
    assert "use_sim_time" not in drivers.parameters


def test_a_parameter_file_lies_between_the_defaults_and_the_arguments(tmp_path):
    (file := tmp_path / "lab.yaml").write_text(SHARED)
    nodes = nodes_of("cloth_real", f"params_file:={file}", "episodes:=3", "full_streams:=true")
    runner = nodes["episode_runner"].parameters
    assert (runner["episodes"], runner["seed"], runner["timeout"]) == (3, 4, 2400)
    assert [nodes[name].parameters["device"] for name in ("learner", "policy")] == ["meta", "cpu"]
    bridge = nodes["robot_bridge"].parameters
    assert bridge["approve"] == "false" and repr(bridge["timeout"]) == "30.0"
    nodes = nodes_of("cloth_real", f"params_file:={file}", "device:=cpu", "namespace:=left")
    assert nodes["learner"].parameters["device"] == "cpu"
    assert nodes["robot_bridge"].parameters["approve"] == "auto"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("episodes: 3", "episodes is not in the `ros__parameters` of a node"),
        ("policy: {ros_parameters: {seed: 1}}", "seed is not in the `ros__parameters`"),
        ("/**: {ros__parameters: {epsiodes: 3}}", "Did you mean 'episodes'?"),
        ("/**: {ros__parameters: {episodes: 0}}", "out of range"),
        ("/**: {ros__parameters: {episodes: [1]}}", "needs one value"),
        ("/**: {ros__parameters: {out: 007}}", "Put it in quotes"),
        ("/**: {ros__parameters: {task: cloth}}", "its task is cloth"),
        ("/**: {ros__parameters: {namespace: left}}", "Give it as namespace:=left"),
        ("policy: {ros__parameters: {colour: red}}", "Unknown parameter 'colour'"),
        ("polcy: {ros__parameters: {seed: 1}}", "Did you mean 'policy'?"),
        ("/left/policy: {ros__parameters: {seed: 1}}", "sets nothing for"),
        ("policy: {ros__parameters: {seed: 1}}\nlearner: {ros__parameters: {seed: 2}}", "differ"),
        ("policy: {ros__parameters: {device: abacus}}", "'abacus' cannot be used"),
        ("policy: [", "not valid YAML"),
    ],
)
def test_a_wrong_parameter_file_starts_nothing(text, cause, refusal, tmp_path):
    (tmp_path / "lab.yaml").write_text(text)
    assert cause in refusal("toy_sim", "policy:=random", "params_file:=lab.yaml")


def test_a_middleware_that_is_not_installed_is_named(refusal, monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent_cpp")
    assert "is rmw_absent_cpp, but this ROS has only" in refusal("toy_sim", "policy:=random")


@pytest.mark.parametrize(
    ("environment", "reach"),
    [
        ({}, "LOCALHOST"),
        ({"ROS_DISTRO": "jazzy", ROS_RANGE: "SUBNET"}, "LOCALHOST"),  # as sourcing leaves it
        ({"ROS_DISTRO": "jazzy", ROS_RANGE: "OFF"}, "OFF"),
        ({"ROS_DISTRO": "jazzy", "RL_DISCOVERY": "subnet"}, "SUBNET"),
        ({ROS_RANGE: "SUBNET"}, "SUBNET"),
        ({ROS_RANGE: "SUBNET", "RL_DISCOVERY": "localhost"}, "LOCALHOST"),
    ],
)
def test_only_the_user_widens_discovery(environment, reach, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(environment))
    limit_discovery()
    assert os.environ[ROS_RANGE] == reach
