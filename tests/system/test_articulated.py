"""articulated through the commands and the graphs."""

import shutil

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from rig_copies import RIGS, rig_copy
from workcell_harness import TESTED, in_workcell

from rl_bringup.graphs import RealGraph, SimGraph
from rl_core.runs.reporting.scores import read_scores
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.messages import read_transition
from rl_core.storage.rig_files import read_rig
from rl_nodes.hardware.wiring import SENSOR_QOS
from rl_nodes.messages import topics
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.primitives import DRAG

pytestmark = pytest.mark.process

WRENCH = topics.Topic(
    "sim_drivers/force_torque_sensor_broadcaster/wrench", WrenchStamped, SENSOR_QOS
)
SLIDER = """<robot name="slider">
  <link name="body"><visual><geometry><box size="0.2 0.48 0.3"/></geometry></visual></link>
  <link name="panel"><visual><geometry><box size="0.02 0.24 0.2"/></geometry></visual></link>
  <joint name="rail" type="prismatic">
    <parent link="body"/><child link="panel"/><origin xyz="-0.12 0 0.03"/><axis xyz="{axis}"/>
    <limit lower="0" upper="0.12" effort="1" velocity="1"/>
  </joint>
</robot>"""


def test_the_shipped_rig_stands_as_the_simulators_does():
    real = read_rig(RIGS / "ur5e_suction.yaml")
    simulated = ArticulatedConfig().rig
    assert real.arms == simulated.arms
    assert real.cameras["front"].world_from_camera == simulated.cameras["front"].world_from_camera


@pytest.mark.parametrize("graph", [SimGraph("articulated"), RealGraph("articulated")])
def test_a_launch_file_shows_its_arguments(graph, start):
    """ROS's wheels have no launcher, so there only the graph behind the file is asked."""
    launcher = ("ros2", "launch", "rl_bringup") if shutil.which("ros2") else ("rl", "launch")
    shown = start(*launcher, f"{graph.name}.launch.py", "--show-args").succeed().stdout
    for name, declared in graph.arguments.items():
        assert name in shown and declared.description in shown


def test_a_recording_of_the_graph_trains(start, tmp_path):
    words = ["policy:=normal", "explore:=true", "episodes:=3", "record:=true", "out:=run"]
    start("rl", "launch", "articulated_sim", *words, "pictures:=false").succeed()
    steps = [score.steps for score in read_scores(tmp_path / "run")]
    options = ["--policy", "sgn_mag", "--out", "offline", "--set", "train.report_episodes=0"]
    start("rl", "train", "articulated", "--bag", "run", *options).succeed()
    learned = read_checkpoint(find_checkpoint(tmp_path / "offline")).card["samples"]
    assert sum(steps) - learned in steps  # one episode is held out, by the run's random name


@pytest.mark.realtime
def test_through_drivers_a_drag_stops_at_the_limit_and_the_camera_judges_as_the_joints_do(
    start, probe, tmp_path
):
    """The rule pulls along the normal. A drawer follows, and a shutter is as good as fixed."""
    for name, axis in (("drawer", "-1 0 0"), ("shutter", "0 1 0")):
        (folder := tmp_path / "objects" / name / "1").mkdir(parents=True)
        (folder / "slider.urdf").write_text(SLIDER.format(axis=axis))
    settings = {"articulated": {"max_attachments": 1, "cup": {"max_force": (limit := 15)}}}
    rig = rig_copy(tmp_path, "ur5e_suction", {"safety": TESTED["safety"], "settings": settings})
    heard = probe.collect(in_workcell(topics.TRANSITIONS))
    wrenches = probe.collect(in_workcell(WRENCH))
    words = [f"rig:={rig}", "scene:=objects", "episodes:=2", "policy:=normal", "pictures:=false"]
    graph = start(
        "rl", "launch", "articulated_real", "drivers:=sim", "speed:=4", "out:=run", *words
    )
    probe.spin_until(lambda: graph.process.poll() is not None)
    graph.succeed()

    steps = [read_transition(each, "articulated") for each in heard]
    drawer, shutter = (step.next_truth for step in steps if step.last)
    assert drawer["error"] < 0.1 and drawer["seen_error"] < 0.1
    assert [shutter["error"], shutter["seen_error"]] == pytest.approx([1, 1], abs=0.1)
    blocked = [each for each in steps if each.episode.index == 1 and each.stage == DRAG]
    assert blocked and all(np.linalg.norm(s.next_observation["travel"]) < 0.01 for s in blocked)

    forces = np.array([[getattr(each.wrench.force, k) for k in "xyz"] for each in wrenches])
    newtons = np.linalg.norm(forces - forces[0], axis=1)
    # A whole stroke would pull with 80 N. The rest is for the time that an arm takes to stop.
    assert limit < newtons.max() < limit + 25
