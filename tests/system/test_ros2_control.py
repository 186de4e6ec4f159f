"""Our clients against controllers that we did not write: upstream's ros2_control.

The fake drivers give only what mock hardware lacks: pictures, forces and the speed sliders.
"""

import time

import numpy as np
import pytest
from ament_index_python import get_packages_with_prefixes
from control_msgs.action import FollowJointTrajectory
from mock_arms import PACKAGES, MockArms
from rclpy.action import ActionClient
from rig_copies import rig_copy
from ros_harness import summary_of
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectoryPoint
from workcell_harness import SURE_GRASPS, TESTED, Workcell

from rl_nodes.hardware.arm_clients import Goal

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(
        not get_packages_with_prefixes().keys() >= set(PACKAGES),
        reason="ros2_control is not installed; ROS's wheels lack it.",
    ),
]

SIDES = ("left", "right")
# Mock fingers close fully, so every grasp must count for the fling to be played.
HOLDING = "held_beyond: null"


@pytest.fixture
def cell(start, probe, tmp_path):
    aside = {
        side: {
            "controller": f"/fake/{side}/arm",
            "joint_states": f"/fake/{side}/joint_states",
            "gripper": {"action": f"/fake/{side}/gripper_cmd"},
        }
        for side in SIDES
    }
    changes = {"drivers": {"arms": aside}, "simulation": {"update_rate": 100}}
    workcell = Workcell(start, probe, tmp_path, "two_ur5e", **changes)
    (tmp_path / "upstream").mkdir()
    workcell.rig = rig_copy(tmp_path / "upstream", "two_ur5e", TESTED, SURE_GRASPS)
    workcell.rig.write_text(workcell.rig.read_text().replace("held_beyond: 0.005", HOLDING))
    return workcell, MockArms(start, probe, workcell.rig)


def until_ended(workcell):
    workcell.probe.spin_until(lambda: workcell.graph.process.poll() is not None)
    return workcell.graph


def test_the_doctor_and_a_whole_episode(cell, start, tmp_path):
    workcell, upstream = cell
    doctor = start("rl", "doctor", "--rig", workcell.rig)
    assert doctor.wait() == 1
    assert (
        "FAIL left controller: /left/scaled_joint_trajectory_controller is loaded" in doctor.stdout
    )
    upstream.activate()
    doctor = start("rl", "doctor", "--rig", workcell.rig)
    doctor.wait()  # a busy machine may fail its checks of rates
    for subject in ("drivers' middleware", "right controller", "right controller's joints"):
        assert f"ok   {subject}: " in doctor.stdout

    workcell.launch("policy:=flingbot_plus").enable()
    until_ended(workcell).succeed()
    assert summary_of(tmp_path / "run")["complete"]
    assert {"lift", "fling", "place"} <= {
        each.executed.primitive for each in workcell.transitions()
    }
    log = upstream.log()
    ended = log.count("Goal reached, success!") + log.count("Canceling active action goal")
    assert log.count("Accepted new action goal") == ended > 20 and "[ERROR]" not in log


@pytest.mark.parametrize("cause", ["stop", "killed bridge"])
def test_a_move_is_cancelled_and_the_arms_hold(cause, cell, probe):
    workcell, upstream = cell
    upstream.activate()
    workcell.launch("policy:=flingbot_plus").enable()
    stop = probe.node.create_client(Trigger, "/cell/stop")
    bridge = workcell.graph.node("robot_bridge")
    workcell.until(lambda: workcell.figures("robot_bridge").get("last_command"))
    accepted = upstream.log().count("Accepted new")
    workcell.until(lambda: upstream.log().count("Accepted new") > accepted)
    time.sleep(0.3)  # past the stillness with which a trajectory begins
    if cause == "stop":
        stop.call_async(Trigger.Request())
    else:
        bridge.kill()
    assert until_ended(workcell).wait() == 1
    workcell.probe.spin_until(lambda: not workcell.graph.living())
    assert "did not confirm" not in workcell.graph.stderr
    assert upstream.log().count("Canceling active action goal") == len(SIDES)
    workcell.listen_to_joints()
    assert np.ptp([each.position for each in workcell.joints], axis=0).max() < 1e-6


def test_a_goal_that_is_cancelled_as_it_ends_is_over(start, probe, tmp_path):
    """A guard often trips at the very end of a move, as when a tool lands on the table."""
    upstream = MockArms(start, probe, rig_copy(tmp_path, "ur5e_robotiq"))
    upstream.activate()
    (arm,) = upstream.arms
    name = f"/{arm.controller}/follow_joint_trajectory"
    client = ActionClient(probe.node, FollowJointTrajectory, name)
    probe.spin_until(client.server_is_ready)
    time.sleep(0.5)  # for the server to discover the client in turn
    message = FollowJointTrajectory.Goal()
    message.trajectory.joint_names = list(arm.home)
    message.trajectory.points = [JointTrajectoryPoint(positions=list(arm.home.values()))]
    for delay in np.linspace(0, 0.06, 13):  # the controller reports every 50 ms
        goal = Goal(client, name, message)
        probe.spin_until(lambda: goal.answered)  # noqa: B023
        time.sleep(delay)
        goal.cancel()
        deadline = time.monotonic() + 5
        probe.spin_until(lambda: goal.done or time.monotonic() > deadline)  # noqa: B023
        assert goal.done and not goal.rejected, delay
    client.destroy()
