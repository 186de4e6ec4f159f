import re
import subprocess
import sys

import numpy as np
import pytest

from rl_core.control.moves import Move, ToolPose
from rl_core.sim.dry_run import DryRunRobot


@pytest.fixture(scope="module")
def shared_robot(rig):
    return DryRunRobot(rig)


@pytest.fixture
def robot(shared_robot):
    shared_robot.reset()
    return shared_robot


def go(robot, speed=0.2, max_tension=None, **points):
    targets = {arm: robot.pose(arm).at(point) for arm, point in points.items()}
    robot.move(Move(targets, speed, max_tension))
    return {fault.kind: fault.detail for fault in robot.findings.faults}


def test_an_easy_move_has_no_fault(robot):
    assert go(robot, left=(-0.2, 0, 0.1), right=(0.2, 0, 0.1)) == {}
    assert 0 < robot.findings.speed_share < 0.5
    assert robot.pose("left").position == pytest.approx((-0.2, 0, 0.1))


def test_a_point_too_far_is_out_of_reach(robot):
    assert "left misses [0.4, 0.5, 0.1]" in go(robot, left=(0.4, 0.5, 0.1))["reach"]


def test_a_path_fails_although_both_of_its_ends_are_in_reach(robot):
    assert go(robot, left=(-0.7, -0.5, 0.6)) == {}
    assert "reach" in go(robot, left=(-0.7, 0.5, 0.6))


def test_a_joint_may_not_exceed_its_top_speed(robot):
    assert go(robot, 1.0, left=(-0.43, 0.5, 0.3)).keys() == {"joint speed"}


def test_a_joint_may_not_wind_past_its_limit(robot):
    go(robot, left=(-0.26, 0, 0.5))
    for turn in np.linspace(0, 3 * np.pi, 13):
        faults = go(robot, left=(-0.76 + 0.5 * np.cos(turn), 0.5 * np.sin(turn), 0.5))
    assert any("shoulder_pan" in f.detail for f in robot.findings.faults if f.kind == "joint limit")
    assert "branch flip" not in faults


def test_passing_through_the_wrist_singularity_is_a_branch_flip(changed):
    # With the wrist straight ahead of the base, a level tool that points along +y lies on the
    # axis of the shoulder and the elbow.
    park = (-0.26, 0.1333 + 0.0996 + 0.17, 0.5)
    robot = DryRunRobot(changed(left={"park": park, "tool_direction": (0.0, 1.0, -0.02)}))
    direction = np.array([0.0, 1.0, 0.02]) / np.hypot(1.0, 0.02)
    robot.move(Move({"left": ToolPose(np.array(park), direction)}, 0.05))
    assert "branch flip" in {fault.kind for fault in robot.findings.faults}


@pytest.mark.parametrize(
    ("points", "parts"),
    [
        ({"left": (-0.2, 0, -0.01)}, "the table and left tool"),
        ({"left": (0, 0, 0.1), "right": (0, 0, 0.1)}, r"left \w+ and right \w+"),
        ({"left": (-0.5, 0, 0.01)}, r"left \w+ and left \w+"),
        ({"left": (-0.05, -0.4, 0.05), "blower": (-0.05, -0.38, 0.08)}, "left tool and blower"),
    ],
    ids=["table", "other arm", "itself", "blower"],
)
def test_collisions_name_their_parts(robot, points, parts):
    assert re.match(parts, go(robot, **points)["collision"])


def test_the_tension_guard_stops_where_the_cloth_is_said_to_be_taut(robot):
    robot.reset(taut_at=0.5)
    go(robot, max_tension=1.0, left=(-0.43, -0.5, 0.5))
    assert robot.pose("left").position[2] == pytest.approx(0.4, abs=0.003)


@pytest.mark.process
@pytest.mark.ci
def test_pybullet_prints_nothing_and_leaves_both_streams_working():
    script = (
        "import sys; from rl_core.sim.planning_scene import PlanningScene;"
        "from rl_tasks.cloth.config import ClothConfig;"
        "print('a'); PlanningScene(ClothConfig().rig).gaps(['left']);"
        "print('b'); print('c', file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("a\nb\n", "c\n")
