"""The interlock and the arms' sensors in this process, over real DDS."""

import asyncio
import signal
import time

import numpy as np
import pytest
import rclpy
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import WrenchStamped
from rclpy.action import GoalResponse
from rclpy.time import Time
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header, String
from ur_msgs.srv import SetIO

from rl_core.contracts.errors import RobotLearningError
from rl_core.control.trajectories import UnsafeCommand
from rl_nodes.common.node import Stopped
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.fake_drivers.goal_server import GoalServer
from rl_nodes.hardware.arm_sensors import WorkcellSensors
from rl_nodes.hardware.interlock import WatchdogLost
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.ownership import DriverTaken, Ownership
from rl_nodes.hardware.robot import HardwareRobot
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages import topics


def hear(sensors, message):
    next(call for _, kind, call in sensors.topics() if kind is type(message))(message)


@pytest.mark.parametrize("scalings", [(100, 50, 100), (0, 0, 0)])
def test_arms_that_are_paused_or_unequally_slowed_are_sent_no_trajectory(scalings, armed):
    _, interlock = armed("three_ur5e")
    for sensors, scaling in zip(interlock.sensors.values(), scalings, strict=True):
        hear(sensors, Float64(data=float(scaling)))
    with pytest.raises(UnsafeCommand, match=f"right {scalings[1]}%.*equal speed sliders"):
        interlock.play({"left": None})


def test_a_force_counts_only_with_a_new_stamp_of_about_now(bridge):
    node, wiring = bridge("ur5e_robotiq")
    workcell = WorkcellSensors(node, wiring, DeadlineClock(node))
    workcell.poll()
    sensors = workcell.arms["left"]
    for header in (Header(), now := node.header(), now, Header()):
        hear(sensors, WrenchStamped(header=header))
    assert len(sensors.forces) == 1


def test_a_fast_sensors_vibration_is_averaged_out_of_the_tare(armed):
    node, interlock = armed("franka")
    wiring = Wiring(node)
    sensors = interlock.sensors["left"]
    robot = HardwareRobot(node, wiring.rig, interlock)
    interlock.spin()
    home = wiring.rig.arms["left"].home_joints
    hear(sensors, JointState(header=node.header(), name=sensors.names, position=home))
    sensors.joints_heard = float("inf")
    began = node.now()
    milliseconds = iter(range(10_000))

    def five_readings():
        for _, count in zip(range(5), milliseconds, strict=False):
            reading = WrenchStamped(
                header=Header(stamp=Time(nanoseconds=began + count * 10**6).to_msg())
            )
            reading.wrench.force.z = 5 * np.cos(2 * np.pi * count / 40)
            hear(sensors, reading)

    node.ros.create_timer(0.005, five_readings)
    assert np.linalg.norm(robot.force("left")) < 0.5


def test_a_blower_that_refuses_to_stop_is_named_and_asked_again(armed):
    node, interlock = armed("three_ur5e")
    states = []
    refuses = [True]

    def on_request(request, _response):
        states.append(request.state)
        return SetIO.Response(success=not refuses[0])

    node.ros.create_service(SetIO, "/blower/io_and_status_controller/set_io", on_request)
    node.wait_for("the blower", interlock.tools["blower"].is_ready)
    interlock.take_over()
    node.warn = (warnings := []).append
    assert not interlock.halt() and "set_io pin 0 did not confirm" in warnings[0]
    refuses[0] = False
    assert interlock.halt() and set(states) == {0} and len(warnings) == 1


@pytest.mark.process
@pytest.mark.ci
def test_the_watchdog_cancels_for_a_bridge_that_hangs_which_then_sends_nothing(
    probe, armed, closing
):
    cancels = []
    name = "/fr3_arm_controller/follow_joint_trajectory/_action/cancel_goal"
    probe.node.create_service(
        CancelGoal, name, lambda request, response: cancels.append(request) or response
    )
    _, interlock = armed("franka", watchdog=True)
    interlock.take_over()
    interlock.wait_for_watchdog()
    end = time.monotonic() + 1
    probe.spin_until(lambda: time.monotonic() > end)
    assert not cancels  # at rest, it may plan for as long as it likes
    signals = []
    closing.callback(
        signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
    )
    interlock.promise(0.2)
    probe.spin_until(lambda: interlock._watchdog.poll() is not None)
    assert cancels and cancels[0] == CancelGoal.Request() and signals
    with pytest.raises(WatchdogLost):
        interlock.play({"left": None})


def test_an_owner_on_another_machine_is_named(probe, bridge):
    node, _ = bridge("franka")
    far = type("Far", (), {"ros": probe.node})
    for claim in Ownership(far, ["/cmd_vel"]).sockets:
        claim.close()  # another machine's kernel would hold it
    ours = Ownership(node, ["/cmd_vel"])
    with pytest.raises(DriverTaken, match="commands /cmd_vel: probe in /, on another machine"):
        node.wait_for("discovery", ours.check)
    ours.sockets[0].close()


def test_a_halt_waits_for_a_goal_that_its_controller_accepts_late(armed):
    node, interlock = armed("franka")
    controller = interlock.controllers["left"]

    async def accept_late(_goal):
        accepts_at = time.monotonic() + 0.5  # after the last repeat of the stop
        while time.monotonic() < accepts_at:
            await asyncio.sleep(0)
        return GoalResponse.ACCEPT

    server = GoalServer(
        node, FollowJointTrajectory, controller.name, lambda goal: None, accept_late
    )
    result = FollowJointTrajectory.Result()
    node.ros.create_timer(
        0.02, lambda: server.busy and server.cancelled and server.finish(result, succeeded=False)
    )
    node.wait_for("the controller", controller.is_ready)
    interlock.take_over()
    (goal,) = interlock.play({"left": FollowJointTrajectory.Goal()})
    assert interlock.halt() and goal.done and server.cancelled_at


def test_a_halt_is_confirmed_by_a_controller_that_cancels_and_sends_no_result(armed):
    node, interlock = armed("franka")
    controller = interlock.controllers["left"]
    server = GoalServer(node, FollowJointTrajectory, controller.name, lambda goal: None)
    node.wait_for("the controller", controller.is_ready)
    interlock.take_over()
    (goal,) = interlock.play({"left": FollowJointTrajectory.Goal()})
    assert interlock.halt() and goal.done and server.cancelled
    assert not goal.succeeded and goal.result is None


def test_joints_that_are_only_relayed_are_known(bridge, closing):
    _, wiring = bridge("franka")
    assert not wiring.is_relayed("/joint_states")
    relay = rclpy.create_node("joint_state_publisher")
    closing.callback(relay.destroy_node)
    relay.create_publisher(JointState, "/joint_states", 1)
    wait_until(lambda: wiring.is_relayed("/joint_states"))


def test_a_second_workcell_names_its_own_console(armed):
    node, interlock = armed("franka", "/rig2/cell")
    operator = OperatorInterface(node, interlock, simulated=False)
    operator.on_idle = node.stopping.set
    node.say = (said := []).append
    with pytest.raises(Stopped):
        operator.ask("spread", "Spread it.")
    assert said == ["Spread it. Answer in `rl operate --namespace rig2`."]


def test_only_the_page_that_enabled_keeps_the_robot_armed(armed):
    node, interlock = armed("franka")
    beats = node.publisher(topics.PRESENCE)

    def beat_for_a_second(prompt_id):
        end = interlock.clock.now + 1
        while interlock.clock.now < end:
            beats.publish(String(data=prompt_id))
            interlock.spin(watching=False)

    wait_until(beats.get_subscription_count)
    interlock.presence.expect("this enable", 0.5)
    beat_for_a_second("this enable")
    assert interlock.armed
    with pytest.raises(RobotLearningError, match="page that enabled the robot has been gone"):
        beat_for_a_second("an earlier enable")
    assert not interlock.armed
