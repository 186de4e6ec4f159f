"""Navigation through a base's fake drivers."""

import time
from dataclasses import replace

import pytest
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rig_copies import rig_copy
from ros_harness import node_command, summary_of
from tf2_msgs.msg import TFMessage

from rl_core.geometry.planar import on_floor
from rl_core.storage.messages import read_arrays
from rl_core.storage.messages.drivers import read_planar
from rl_nodes.messages import topics
from rl_nodes.messages.sensors import write_transform

pytestmark = pytest.mark.realtime

PATIENT = {"safety": {"stale_seconds": 2, "camera_seconds": 3}}


def heard(probe, name, kind):
    return probe.collect(topics.Topic(name, kind, QoSProfile(depth=10_000)))


def finish(graph, probe):
    probe.spin_until(lambda: graph.process.poll() is not None)
    end = time.monotonic() + 0.5
    probe.spin_until(lambda: time.monotonic() > end)
    return graph


def simulate(start, rig, *words):
    usual = "drivers:=sim", "speed:=10", "episodes:=1", "out:=run", "pictures:=false"
    return start("rl", "launch", "navigation_real", f"rig:={rig}", *usual, *words)


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_it_reaches_a_goal_within_its_limits(kind, start, probe, tmp_path):
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, drivers={"stamped": kind is TwistStamped})
    commands = heard(probe, "/cell/sim_drivers/cmd_vel", kind)
    finish(simulate(start, rig), probe).succeed()
    twists = [getattr(each, "twist", each) for each in commands]
    assert 0.2 < max(each.linear.x for each in twists) <= 0.4
    assert min(each.linear.x for each in twists) == 0 and twists[-1] == Twist()
    assert 0.3 < max(abs(each.angular.z) for each in twists) <= 1.2
    metrics = summary_of(tmp_path / "run")["metrics"]
    assert (
        metrics["success"]["mean"] == 1
        and metrics["contacts"]["mean"] == 0
        and metrics["geodesic"]["mean"] > metrics["straight"]["mean"]
    )


def test_a_random_walk_is_stopped_before_it_touches_anything(start, probe, tmp_path):
    truths = heard(probe, f"/cell/{topics.SIM_TRUTH.name}", topics.SIM_TRUTH.message_type)
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, settings={"navigation": {"max_steps": 60}})
    finish(simulate(start, rig, "policy:=random", "mode:=explore"), probe).succeed()
    assert summary_of(tmp_path / "run")["metrics"]["bumps"]["mean"] > 3
    assert read_arrays(truths[-1].arrays)["contacts"] == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no_frames", "camera has given no frame"),
        ("no_odometry", "odometry has been silent"),
        ("frozen_odometry", "does not turn"),
    ],
)
def test_a_silent_sensor_stops_it(fault, cause, start, probe, tmp_path):
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, simulation={"fault": fault, "fault_after": 80})
    commands = heard(probe, "/cell/sim_drivers/cmd_vel", Twist)
    graph = finish(simulate(start, rig, "policy:=random"), probe)
    assert graph.wait() == 1 and cause in graph.stderr and "Traceback" not in graph.stderr
    assert any(each != Twist() for each in commands) and commands[-1] == Twist()


def start_drivers(start, rig):
    return start(
        *map(str, node_command("sim_base", task="navigation", policy="random", rig=str(rig)))
    )


def goal_sender(probe):
    goals = probe.publisher(topics.Topic("/goal_pose", PoseStamped, 1))
    probe.spin_until(lambda: goals.get_subscription_count() == 2)

    def send(frame, x):
        goal = PoseStamped()
        goal.header.frame_id = frame
        goal.pose.position.x = x
        goals.publish(goal)

    return send


def enable(graph, start, probe):
    probe.spin_until(lambda: "The robot is disarmed" in graph.stdout)
    start("rl", "operate", "enable").succeed()
    probe.spin_until(lambda: "Send a goal on /goal_pose" in graph.stdout)


@pytest.mark.ci
def test_a_base_has_one_owner_and_stands_still_until_it_is_enabled(start, probe, tmp_path):
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, simulation={"command_timeout": 0})
    start_drivers(start, rig)
    commands = heard(probe, "/cmd_vel", Twist)
    words = "rl", "launch", "navigation_real", f"rig:={rig}", "policy:=random"
    graph = start(*words, "out:=run")
    probe.spin_until(lambda: "The robot is disarmed" in graph.stdout)
    (send_goal := goal_sender(probe))("map", 50.0)
    probe.spin_until(lambda: "Ignored a goal, since the robot is disarmed" in graph.stderr)
    second = finish(start(*words, "out:=other"), probe)
    assert second.wait() == 2
    assert "already commands /cmd_vel: base_bridge in /cell, process" in second.stderr
    enable(graph, start, probe)
    assert all(each == Twist() for each in commands)
    send_goal("map", 50.0)
    probe.spin_until(lambda: any(each != Twist() for each in commands))
    start("rl", "operate", "stop").succeed()
    assert finish(graph, probe).wait() == 1 and "Stopped through `stop`" in graph.stderr
    assert commands[-1] == Twist()


def test_a_heavy_base_with_a_late_clock_and_high_axles_drives_and_is_recorded(
    start, probe, tmp_path
):
    quirks = {"clock_offset": 3.0, "least_turn_rate": 1.0}
    drivers = {"stamped": True, "cameras": {"front": {"pose": "tf"}}}
    settings = {"navigation": {"max_steps": 6}}
    rig = rig_copy(
        tmp_path, "mobile_base", PATIENT, simulation=quirks, drivers=drivers, settings=settings
    )
    start_drivers(start, rig)
    doctor = start("rl", "doctor", "--rig", rig, "--timeout", "120")
    assert doctor.wait() == 1 and "FAIL odometry clock: stamps are" in doctor.stdout
    assert "ok   front floor" in doctor.stdout and "ok   velocity commands" in doctor.stdout
    steps = probe.collect(replace(topics.TRANSITIONS, name="/cell/transitions"))
    words = "policy:=random", "episodes:=1", "record:=true", "full_streams:=true", "out:=run"
    enable(graph := start("rl", "launch", "navigation_real", f"rig:={rig}", *words), start, probe)
    goal_sender(probe)("odom", 5.0)
    finish(graph, probe).succeed()
    assert any(abs(read_arrays(step.next_observation)["odometry"][2]) > 0.2 for step in steps)
    assert "/camera/camera/color/image_raw" in start("rl", "bag", "info", "run").succeed().stdout
    metrics = summary_of(tmp_path / "run")["metrics"]
    assert "straight_spl" in metrics and not {"spl", "geodesic"} & metrics.keys()


def test_a_floor_that_is_not_at_zero_is_refused(start, probe, tmp_path):
    drivers = {"cameras": {"front": {"pose": "tf"}}}
    quirks = {"footprint": False, "camera_tilt": [0, 0]}
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, drivers=drivers, simulation=quirks)
    doctor = start("rl", "doctor", "--rig", rig, "--drivers", "sim")
    assert doctor.wait() == 1 and "FAIL front floor: seen at z = -13" in doctor.stdout
    graph = finish(simulate(start, rig), probe)
    assert graph.wait() != 0 and "sees the floor at z = -0.13 m" in graph.stderr


def test_a_goal_in_the_robots_own_frame_stays_where_it_was(start, probe, tmp_path):
    rig = rig_copy(tmp_path, "mobile_base", PATIENT, settings={"navigation": {"max_steps": 6}})
    start_drivers(start, rig)
    steps = probe.collect(replace(topics.TRANSITIONS, name="/cell/transitions"))
    words = f"rig:={rig}", "out:=run", "policy:=random", "episodes:=1", "pictures:=false"
    graph = start("rl", "launch", "navigation_real", *words)
    tf = probe.publisher(topics.TF)

    def send_tf(odometry):
        pose = on_floor(read_planar(odometry.pose.pose))
        tf.publish(TFMessage(transforms=[write_transform(odometry.header, "base_link", pose)]))

    probe.node.create_subscription(Odometry, "/odom", send_tf, 10)
    enable(graph, start, probe)
    goal_sender(probe)("base_link", 5.0)
    finish(graph, probe).succeed()
    last = read_arrays(steps[-1].next_observation)
    assert abs(last["odometry"]).max() > 0.2 and last["goal"] == pytest.approx([5, 0], abs=0.01)
