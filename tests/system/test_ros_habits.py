"""Graphs under `use_sim_time`, `params_file` and `log_level`, and a replay on a rig."""

from dataclasses import replace

import pytest
from rig_copies import rig_copy
from ros_harness import summary_of
from workcell_harness import Workcell

from rl_core.config.layers import file_layer
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.storage.messages.sensors import read_stamp, read_time
from rl_nodes.messages import topics

pytestmark = pytest.mark.process

CLOCK = replace(topics.CLOCK, qos=topics.TF.qos)


def test_a_simulated_graph_takes_all_three(start, probe, tmp_path):
    (tmp_path / "lab.yaml").write_text(
        "/**:\n  ros__parameters:\n    episodes: 4\n    policy: random\n    use_sim_time: true\n"
    )
    ticks = probe.collect(CLOCK)
    words = ["params_file:=lab.yaml", "log_level:=debug", "namespace:=left", "pictures:=false"]
    graph = start("rl", "launch", "toy_sim", *words, "out:=run")
    probe.spin_until(lambda: graph.process.poll() is not None)
    output = graph.succeed().stdout + graph.stderr
    assert ticks and summary_of(tmp_path / "run")["episodes"] == 4
    assert "[left.episode_runner]: Waiting for" in output and "[rcl]" not in output


def test_a_replay_takes_a_rig(start, cloth_recording, tmp_path):
    rig = rig_copy(tmp_path, "three_ur5e", max_speed=0.7)
    words = [f"bag:={cloth_recording}", f"rig:={rig}", "policy:=random", "pictures:=false"]
    start("rl", "launch", "replay", *words, "use_sim_time:=true", "out:=run").succeed()
    assert file_layer(tmp_path / "run" / "config.yaml").values["rig"]["max_speed"] == 0.7


@pytest.mark.realtime
def test_a_simulator_with_its_own_clock_serves_as_the_drivers(start, probe, tmp_path):
    workcell = Workcell(start, probe, tmp_path, "ur5e_robotiq", clock_speed=2.0)
    doctor = start("rl", "doctor", "--rig", workcell.rig, "--use-sim-time")
    doctor.wait()  # a busy machine may fail its checks of rates
    assert "ok   /clock" in doctor.stdout and "ok   left joints clock" in doctor.stdout
    ticks = probe.collect(CLOCK)
    workcell.launch("use_sim_time:=true", "policy:=pick_and_place").enable()
    probe.spin_until(lambda: workcell.graph.process.poll() is not None)
    workcell.graph.succeed()
    since_a_tick = read_stamp(workcell.steps[-1]) - read_time(ticks[0].clock)
    assert since_a_tick > 0 and since_a_tick % round(1e9 * PERIOD) == 0  # as no wall clock gives
    assert summary_of(tmp_path / "run")["complete"]
