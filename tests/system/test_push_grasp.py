"""push_grasp through the commands and the graphs."""

import json

import numpy as np
import pytest
from push_grasp_play import BLUE, BOX, arrangement, line, write_log
from rig_copies import rig_copy
from ros_harness import summary_of
from workcell_harness import TESTED, in_workcell

from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.messages import read_arrays
from rl_nodes.messages import topics

pytestmark = pytest.mark.process

QUICK = ["--set", "agent.pretraining_batches=2", "train.report_episodes=0"]


@pytest.fixture
def trained(start):
    """Weights that know little more than the masks."""
    command = ["rl", "train", "push_grasp", "--steps", "4", "--workers", "1", "--out", "trained"]
    start(*command, *QUICK, "train.episodes_per_iteration=1", "max_actions=4").succeed()
    return "trained"


def test_the_graph_scores_as_one_process_does_and_its_bag_trains(trained, start, tmp_path):
    words = ["mode:=retrieve", f"checkpoint:={trained}"]
    start("rl", "launch", "push_grasp_sim", *words, "out:=run").succeed()
    options = ["--mode", "retrieve", "--checkpoint", trained, "--episodes", "3", "--workers", "1"]
    start("rl", "eval", "push_grasp", *options, "--out", "alone").succeed()
    assert read_scores(tmp_path / "run") == read_scores(tmp_path / "alone")
    assert "values by rotation" in (tmp_path / "run" / "report.html").read_text()
    words += ["explore:=true", "record:=true", "episodes:=2", "pictures:=false", "out:=data"]
    start("rl", "launch", "push_grasp_sim", *words).succeed()
    start("rl", "train", "push_grasp", "--bag", "data", "--out", "offline", *QUICK).succeed()
    steps = [score.steps for score in read_scores(tmp_path / "data")]
    learned = read_checkpoint(find_checkpoint(tmp_path / "offline")).card["samples"]
    assert sum(steps) - learned in steps  # one episode is held out, by the run's random name


def test_only_completed_episodes_count_to_grasp_success(start, tmp_path):
    (scenes := tmp_path / "scenes").mkdir()
    crowd = [line(x, y) for x in (-0.1, 0, 0.1) for y in (-0.15, -0.05, 0.05, 0.15)]
    arrangement(scenes, line(0.4), *crowd).rename(scenes / "a.txt")
    arrangement(scenes, line())
    command = ["rl", "eval", "push_grasp", "--policy", "random", "--scene", "scenes", "--json"]
    done = start(*command, "--episodes", "2", "--set", "max_actions=8", "--out", "run").succeed()
    assert "a.txt: left out 1 objects outside the workspace, on lines 1" in done.stderr
    metrics = json.loads(done.stdout)["metrics"]
    crowded, single = read_scores(tmp_path / "run")
    assert (crowded.blank, single.blank) == (("grasp_success", "efficiency"), ())
    assert metrics["completion"]["mean"] == 0.5
    assert metrics["efficiency"] == {"mean": 1 / single.steps, "ci95": None}


def test_a_log_becomes_replay_that_outlives_it(start, tmp_path):
    actions = [(0, 0, 112, 126), (1, 4, 112, 162), (1, 0, 112, 162)] * 4
    log = write_log(tmp_path / "log", "vpg", actions, [0.5, 1, 0] * 4, [3, 6, 9])
    command = ["rl", "train", "push_grasp", "--out", "run", *QUICK]
    assert (
        "12 usable transitions in 4 episodes" in start(*command, "--log", log, log).succeed().stderr
    )
    log.rename(tmp_path / "gone")
    start(*command, "--resume").succeed()
    card = read_checkpoint(find_checkpoint(tmp_path / "run")).card
    assert card["samples"] == 9 and np.isfinite(card["held_out"]["grasp/loss"])
    refused = start("rl", "train", "cloth", "--log", "gone")
    assert refused.wait() == 2 and "reads no logs" in refused.stderr


@pytest.mark.parametrize("name", ["ur5e_robotiq", pytest.param("franka", marks=pytest.mark.ci)])
@pytest.mark.realtime
def test_a_target_is_retrieved_through_either_rigs_drivers(name, start, probe, tmp_path):
    """The target is a slanted bar 45 mm thick, so the wrist must turn and the hand hold on."""
    scene = arrangement(tmp_path, line(0.02, 0, BLUE, "bar.urdf", yaw=0.8), line(0.02, 0.15))
    (tmp_path / "bar.urdf").write_text(BOX.format(0.12, 0.045, 0.045))
    settings = {"push_grasp": {"max_actions": 2}}
    rig = rig_copy(tmp_path, name, {"safety": TESTED["safety"], "settings": settings})
    truths = probe.collect(in_workcell(topics.SIM_TRUTH))
    words = [f"rig:={rig}", f"scene:={scene}", "mode:=retrieve", "episodes:=1"]
    graph = start("rl", "launch", "push_grasp_real", "drivers:=sim", "speed:=4", "out:=run", *words)
    probe.spin_until(lambda: graph.process.poll() is not None)
    graph.succeed()
    metrics = summary_of(tmp_path / "run")["metrics"]
    assert metrics["completion"]["mean"] == 1
    assert read_arrays(truths[-1].arrays) == {"lifted": 1, "complete": True}
