"""One test for each fault: nothing unsafe is sent, motion stops, and the message has the cause."""

from functools import partial

import numpy as np
import pytest
import rclpy
from control_msgs.action import FollowJointTrajectory
from paths import SUPPORT
from rclpy.action import ActionServer
from ros_harness import summary_of
from std_srvs.srv import Trigger
from ur_msgs.srv import SetIO
from workcell_harness import Workcell

pytestmark = pytest.mark.realtime

SLOW = {"speed_scaling": 10}  # a move then lasts until it is cancelled


@pytest.fixture
def workcell(start, probe, tmp_path):
    return partial(Workcell, start, probe, tmp_path)


def assert_cut_short(workcell):
    """The first move turns the shoulder by about a radian, and the arm has stayed near park."""
    pan = workcell.joints[-1].position[workcell.joints[-1].name.index("left_shoulder_pan_joint")]
    assert abs(pan + 1.29) < 0.7


@pytest.mark.parametrize("reliability", ["reliable", "best_effort"])
def test_the_camera_stops(workcell, reliability):
    fault = {"faults": {"overhead": "no_frames"}, "faults_after": 1}
    workcell = workcell(simulation={"camera_reliability": reliability, **fault, **SLOW})
    sent = workcell.launch().enable().assert_stopped("The camera overhead has stopped")
    assert sent == 2
    assert ("make the driver reliable" in workcell.graph.stderr) == (reliability == "best_effort")
    assert_cut_short(workcell)


def test_a_transform_is_missing(workcell):
    drivers = {"cameras": {"overhead": {"pose": "tf"}}}
    workcell = workcell(drivers=drivers, simulation={"faults": {"overhead": "no_transform"}})
    assert (
        workcell.launch().assert_stopped("no tf from rl_table to overhead_color_optical_frame") == 0
    )


def test_a_controller_is_absent(workcell):
    workcell = workcell(simulation={"faults": {"right": "absent"}}).launch("timeout:=15")
    assert workcell.assert_stopped("the controller of the right arm, /right/scaled_joint") == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("reject", "right/scaled_joint_trajectory_controller/follow_joint_trajectory rejected"),
        ("inactive", "rejected the goal. Its log says why; check that the controller is active"),
        ("abort", "aborted the goal with code -4 (Aborted due to path tolerance violation)"),
        ("silent", "s out of step. Check that every controller answers"),
        ("stall", "Stopped in mid-move: the speed scaling is left 10%, right 0%"),
        ("slow", "Stopped in mid-move: the speed scaling is left 10%, right 5%"),
        ("no_joint_states", "nothing came while the other arms moved on"),
    ],
)
def test_one_arm_fails_and_the_other_is_stopped(fault, cause, workcell):
    quirks = {"faults": {"right": fault}, "faults_after": 1, **SLOW}
    workcell = workcell(simulation=quirks, safety={"answer_seconds": 3})
    assert workcell.launch().enable().assert_stopped(cause) == 2
    assert_cut_short(workcell)


def test_a_controller_never_answers(workcell, probe):
    workcell = workcell(simulation={"faults": {"right": "absent"}, "speed_scaling": 2})
    name = "/right/scaled_joint_trajectory_controller/follow_joint_trajectory"
    never_spun = rclpy.create_node("hung", context=probe.context)
    server = ActionServer(never_spun, FollowJointTrajectory, name, lambda goal: None)
    assert workcell.launch().enable().assert_stopped(f"{name} did not answer the goal in 5 s") == 1
    assert_cut_short(workcell)
    assert "did not confirm the stop" in workcell.graph.stderr
    server.destroy()
    never_spun.destroy_node()


@pytest.mark.parametrize(("policy", "cause"), [("nan", "holds NaN"), ("far", "out of reach")])
def test_the_policy_asks_for_the_impossible(policy, cause, workcell, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT / "wild"), prepend=":")
    assert workcell().launch(f"policy:={policy}").enable().assert_stopped(cause) == 0


def test_a_move_that_the_rules_allow_but_safety_does_not(workcell):
    workcell = workcell(safety={"workspace": {"z": [0.0, 0.5]}}).launch().enable()
    assert (
        workcell.assert_stopped("outside safety.workspace") == 8
    )  # approach, descent, landing, rise


@pytest.mark.parametrize(
    ("event", "cause", "status"),
    [
        ("ctrl-c", "Interrupted", 130),
        ("policy dies", "policy was killed by signal 9", 1),
        ("runner hangs", "episode_runner is dead", 1),
    ],
)
def test_the_blower_goes_off(event, cause, status, workcell):
    primitives = {"blow_seconds": 10, "carry_speed": 1.0}
    workcell = workcell(settings={"cloth": {"primitives": primitives}}).launch().enable()
    workcell.until_blowing()
    if event == "ctrl-c":
        workcell.graph.press_ctrl_c()
    elif event == "policy dies":
        workcell.graph.node("policy").kill()
    else:
        with workcell.graph.holding("episode_runner"):
            workcell.until(lambda: workcell.figures()["blower_tool"] == "off")
    workcell.assert_stopped(cause, status)
    assert [step.executed.primitive for step in workcell.transitions()] == ["lift"]


@pytest.mark.ci
def test_a_stop_cancels_the_move_and_a_second_run_is_refused(workcell, start):
    workcell = workcell(simulation=SLOW).launch().enable()
    workcell.until(lambda: workcell.figures()["trajectories"] == "2")
    start("rl", "operate", "stop").succeed()
    assert workcell.assert_stopped("Stopped through `stop`") == 2
    assert_cut_short(workcell)
    stopped_at = np.array(workcell.joints[-1].position)

    first = workcell.launch("out:=again").graph
    workcell.prompt("enable")
    assert workcell.launch("out:=other", "namespace:=other").graph.wait() == 2
    assert "Another run already commands /left/" in workcell.graph.stderr
    assert (
        f"robot_bridge in /cell, process {first.node('robot_bridge').pid}" in workcell.graph.stderr
    )
    workcell.graph = first
    assert workcell.settle() == 2 and np.allclose(
        workcell.listen_to_joints(), stopped_at, atol=1e-3
    )


def test_a_blower_that_another_run_left_on_goes_off_at_the_start_and_at_a_stop(workcell, probe):
    workcell = workcell()
    on = SetIO.Request(fun=SetIO.Request.FUN_SET_DIGITAL_OUT, pin=0, state=1.0)

    def leave_it_on():
        assert probe.call(SetIO, "/blower/io_and_status_controller/set_io", on).success
        workcell.until(
            lambda: workcell.figures().get("blower_tool") == "on", alive=workcell.drivers
        )

    leave_it_on()
    workcell.launch().prompt("enable")
    assert workcell.settle() == 0 and workcell.figures()["blower_tool"] == "off"
    leave_it_on()
    assert probe.call(Trigger, "/cell/stop", Trigger.Request()).success
    assert workcell.assert_stopped("Stopped through `stop`") == 0


def test_a_stop_between_two_commands_ends_the_run(workcell):
    workcell = workcell().launch()
    workcell.prompt("enable")
    with workcell.graph.holding("policy"):
        workcell.enable()
        workcell.until(lambda: workcell.figures("robot_bridge").get("last_command"))
        assert workcell.probe.call(Trigger, "/cell/stop", Trigger.Request()).success
        workcell.until(lambda: "Halted" in workcell.figures("robot_bridge")["last_warning"])
    assert workcell.assert_stopped("Stopped through `stop`") == 0


def test_a_dead_learner_only_ends_learning(start, tmp_path):
    (tmp_path / "short.yaml").write_text("rounds: 1\n")
    words = ["drivers:=sim", "speed:=4", "rig:=ur5e_robotiq", "config:=short.yaml", "out:=run"]
    graph = start("rl", "launch", "cloth_real", *words, "learn:=true", "episodes:=2")
    graph.wait_for_output("Playing")
    graph.node("learner").kill()
    assert graph.wait() == 1
    assert "The learner has died. The episodes go on" in graph.stderr
    assert summary_of(tmp_path / "run")["complete"] and not graph.living()
