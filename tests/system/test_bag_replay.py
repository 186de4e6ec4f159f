"""`rl launch replay`, and what `record:=true` keeps."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from bag_forms import (
    MAPPING,
    camera_only,
    compressed,
    facts,
    read,
    records_of,
    with_static_camera,
    write_mcap,
    write_ros1,
)
from ros_harness import node_command, record, summary_of
from setups import fresh_setup, shipped_setup

from rl_core.storage.bags.records import Channel, Record
from rl_core.storage.messages.sensors import read_time
from rl_core.storage.replay import read_replay
from rl_nodes.messages import topics

pytestmark = [pytest.mark.process, pytest.mark.usefixtures("domain")]


def decisions(run):
    with (run / "decisions.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.ci
def test_a_policy_decides_in_replay_as_it_did_live(start, probe, toy_run, tmp_path):
    live = record(tmp_path, "toy_sim", f"checkpoint:={toy_run}", "episodes:=4")
    clock = probe.collect(replace(topics.CLOCK, name="/replay/clock", qos=topics.TF.qos))
    words = [f"bag:={live}", f"checkpoint:={toy_run}", "out:=again", "record:=true"]
    # At full speed it can be over before the probe has discovered its clock.
    graph = start("rl", "launch", "replay", *words, "rate:=0.02")
    probe.spin_until(lambda: graph.process.poll() is not None)
    assert not graph.succeed().living()
    summary = summary_of(tmp_path / "again")
    assert (summary["decisions"], summary["same_as_recorded"], summary["complete"]) == (12, 1, True)
    ends = [r.decode().header.stamp for r in records_of(live) if "feedback" in r.channel.topic]
    times = [read_time(message.clock) for message in clock]
    assert times and times == sorted(times) and set(times) <= set(map(read_time, ends))
    stamps = [int(row["stamp"].replace(".", "")) for row in decisions(tmp_path / "again")]
    assert stamps == [read_time(end) for n, end in enumerate(ends) if n % 4 < 3]
    episodes, counts = read(tmp_path / "again")
    assert facts(episodes) == facts(read(live)[0]) and counts.with_frames == 12


def test_a_bag_without_frames_is_played_with_its_stamps(start, toy_recording, tmp_path):
    steps = [r for r in records_of(toy_recording) if r.channel.topic == "/transitions"]
    bag = write_mcap(tmp_path / "a.mcap", steps)
    words = [f"bag:={bag}", "policy:=random", "out:=run", "record:=true"]
    start("rl", "launch", "replay", *words).succeed()
    stamps = [read_time(step.decode().header.stamp) for step in steps]
    assert [int(row["stamp"].replace(".", "")) for row in decisions(tmp_path / "run")] == stamps
    played = [r.decode() for r in records_of(tmp_path / "run") if "transitions" in r.channel.topic]
    assert [read_time(message.header.stamp) for message in played] == stamps


def test_a_bag_played_twice_teaches_once(start, toy_recording, tmp_path):
    twice = write_mcap(tmp_path / "twice.mcap", 2 * records_of(toy_recording))
    words = [f"bag:={twice}", "learn:=true", "shipped_weights:=false", "out:=run"]
    graph = start("rl", "launch", "replay", *words).succeed()
    assert "Dropped 36: It is a copy" in graph.stdout
    spec = fresh_setup("toy").task.spec
    assert facts(read_replay(tmp_path / "run", "toy", spec)) == facts(read(toy_recording)[0])


@pytest.mark.ci
def test_replay_reaches_no_robot(start, probe, toy_recording, toy_run, tmp_path):
    """A bridge runs in the namespace that the replay is given, and the bag holds commands."""
    start(*node_command("sim_bridge", task="toy", policy="random"))
    moved = probe.collect(topics.FEEDBACK)
    transitions = probe.collect(topics.TRANSITIONS)
    probe.spin_until(lambda: probe.node.count_publishers(topics.FEEDBACK.name))
    command = Channel("/cmd_vel", "geometry_msgs/msg/Twist")
    records = [
        each for r in records_of(toy_recording) for each in (r, Record(command, r.time, b""))
    ]
    bag = write_mcap(tmp_path / "a.mcap", records)
    graph = start("rl", "launch", "replay", f"bag:={bag}", f"checkpoint:={toy_run}", "rate:=0.5")
    names = set()

    def look():
        for node, namespace in probe.node.get_node_names_and_namespaces():
            if namespace == "/replay":
                try:
                    found = probe.node.get_publisher_names_and_types_by_node(node, namespace)
                    found += probe.node.get_client_names_and_types_by_node(node, namespace)
                except RuntimeError:  # it has just ended
                    continue
                names.update(name for name, _ in found)
        return graph.process.poll() is not None

    # The player waits for the policy, or it could end before the probe has discovered it.
    for name in ("bag_player", "perception"):
        graph.node(name)  # the launcher is held too, so it must have started them
    with graph.holding("policy"):
        probe.spin_until(lambda: look() or {"/replay/clock", "/replay/select_action"} <= names)
    probe.spin_until(look)
    graph.succeed()
    assert not moved and not transitions
    assert "/replay/select_action" in names
    outside = {name for name in names if not name.startswith("/replay/")}
    assert outside == {"/diagnostics", "/rosout", "/parameter_events"}
    assert not [name for name in names if "execute" in name or "reset" in name or "cmd" in name]


def test_a_camera_only_bag_gives_a_report_of_grasps(start, cloth_recording, tmp_path):
    records = with_static_camera(camera_only(records_of(cloth_recording)))
    write_ros1(tmp_path / "robot.bag", map(compressed, records))
    text = MAPPING.replace("color/image_raw\n    depth", "color/image_raw/compressed\n    depth")
    (tmp_path / "map.yaml").write_text(
        text.replace("raw\n    info", "raw/compressedDepth\n    info")
    )
    start("rl", "launch", "replay", "bag:=robot.bag", "mapping:=map.yaml", "out:=run").succeed()
    rows = decisions(tmp_path / "run")
    assert len(rows) == sum("depth" in record.channel.topic for record in records)
    assert rows[0]["primitive"] == "lift"
    heap = read(cloth_recording, task="cloth")[0][0][0]
    grid = shipped_setup("cloth").config.perception.grid
    cloth = grid.cell_centres()[heap.observation["mask"]]
    for point in json.loads(rows[0]["parameters"]).values():
        assert np.linalg.norm(cloth - point[:2], axis=1).min() < 0.02
    assert "Grasp values" in (tmp_path / "run" / "report.html").read_text()


def test_a_real_robot_s_depth_is_replayed_with_a_stated_calibration(start, shared_data, tmp_path):
    (tmp_path / "map.yaml").write_text(
        "cameras:\n  overhead:\n    depth: /spot/depth/frontleft/image/compressedDepth\n"
        "    intrinsics: [215, 215, 212, 120]\n"
        "    world_from_camera: {position: [0, 0, 1], quaternion_xyzw: [1, 0, 0, 0]}\n"
    )
    bag = shared_data / "bags" / "spot-ros1" / "compressedDepth.bag"
    start("rl", "launch", "replay", f"bag:={bag}", "mapping:=map.yaml", "out:=run").succeed()
    assert [row["stamp"] for row in decisions(tmp_path / "run")] == ["1648052478.022095060"]


def test_full_streams_keep_the_frames_that_no_decision_used(tmp_path):
    (tmp_path / "slow.yaml").write_text("world: {steps: 1, step_seconds: 0.1}\n")
    words = ["learn:=true", "shipped_weights:=false", "episodes:=3", "config:=slow.yaml"]
    run = record(tmp_path, "toy_sim", *words, "full_streams:=true", "namespace:=left")
    names = {record.channel.topic for record in records_of(run)}
    assert {"/left/weights", "/diagnostics", "/left/transitions"} <= names
    assert read(run)[1].with_frames == 3
