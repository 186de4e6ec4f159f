"""The interlock and the grippers' clients in this process, over real DDS."""

import asyncio
import signal
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest
import rclpy
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import WrenchStamped
from rclpy.action import GoalResponse
from rclpy.time import Time
from rig_copies import RIGS
from ros_harness import wait_until
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header
from ur_msgs.srv import SetIO

from rl_core.control.trajectories import UnsafeCommand
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene
from rl_core.sim.fake_drivers.fingers import FakeFingers
from rl_nodes.common.node import Stopped, TaskNode
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.fake_drivers.goal_server import GoalServer
from rl_nodes.fake_drivers.grippers import make_fake_gripper
from rl_nodes.hardware.arm_interlock import ArmInterlock
from rl_nodes.hardware.arm_sensors import WorkcellSensors, is_relayed
from rl_nodes.hardware.grippers import tool_client
from rl_nodes.hardware.interlock import WatchdogLost
from rl_nodes.hardware.operator_interface import OperatorInterface
from rl_nodes.hardware.ownership import DriverTaken, Ownership
from rl_nodes.hardware.robot import HardwareRobot
from rl_nodes.hardware.wiring import Wiring


@pytest.fixture
def closing(domain):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def bridge(domain, closing):
    def bridge(name, namespace="/cell"):
        rig = f"rig:={RIGS / name}.yaml"
        rclpy.init(args=["--ros-args", "-p", rig, "-r", f"__ns:={namespace}"], domain_id=domain)
        closing.callback(rclpy.shutdown)
        node = TaskNode("bridge", threading.Event())
        closing.callback(node.destroy_node)
        return node, Wiring(node)

    return bridge


@pytest.fixture
def armed(bridge, closing):
    def armed(*arguments):
        node, wiring = bridge(*arguments)
        interlock = ArmInterlock(node, wiring)
        closing.callback(interlock.close)
        interlock.arm()
        for sensors in interlock.sensors.values():
            sensors.joints_heard = float("inf")
        return node, interlock

    return armed


def hear(sensors, message):
    next(call for _, kind, call in sensors.topics() if kind is type(message))(message)


class Thing(EmptyArmScene):
    def __init__(self, width):
        self.width = width
        self.is_held = False

    def switch(self, arm, on):
        self.is_held = on and self.width > 0
        return self.is_held

    def held_width(self, arm):
        return self.width


def fingers_around(thing, node, wiring):
    fingers = FakeFingers(
        wiring.rig.arms["left"], thing, "left", lambda on: thing.switch("left", on)
    )
    driver = make_fake_gripper(node, wiring, "left", fingers)
    node.ros.create_timer(0.02, lambda: (fingers.step(0.02, np.zeros(3)), driver.update()))
    return fingers


class Hand:
    """A gripper's client, and its simulated driver with a thing between the fingers."""

    def __init__(self, node, wiring, width):
        self.node = node
        self.thing = Thing(width)
        self.fingers = fingers_around(self.thing, node, wiring)
        self.sensors = WorkcellSensors(node, wiring, DeadlineClock(node))
        self.tool = tool_client(node, wiring, "left", self.sensors)
        self.until(lambda: self.tool.is_ready() and self.tool.fingers.count > 3)

    def until(self, condition):
        self.node.wait_for("the hand", lambda: self.sensors.poll() or condition())

    def switch(self, on):
        self.tool.send(on)
        self.until(self.tool.has_finished)
        return self.tool.holds()


@pytest.mark.parametrize("rig", ["ur5e_robotiq", "franka"])
@pytest.mark.parametrize("width", [0.0, 0.0012, 0.045])
def test_a_hold_is_judged_by_the_fingers_once_they_rest(rig, width, bridge):
    hand = Hand(*bridge(rig), 0.0)
    hand.switch(True)
    hand.tool.note_empty()
    hand.switch(False)
    hand.thing.width = width
    assert hand.switch(True) == hand.thing.is_held == (width > 0)
    assert hand.fingers.gap == width
    assert not hand.switch(False) and hand.fingers.gap > 0.078


def test_a_slip_shows_without_closing_again(bridge):
    hand = Hand(*bridge("franka"), 0.045)
    assert hand.switch(True)
    hand.thing.width = 0.0
    hand.until(lambda: hand.tool.fingers.position < 0.02 and hand.tool.has_finished())
    assert not hand.tool.holds()


@pytest.mark.parametrize("width", [0.008, 0.045])
def test_a_grasp_that_a_franka_aborts_is_no_hold_and_no_fault(width, bridge):
    hand = Hand(*bridge("franka"), width)
    hand.tool._grasp.server_is_ready = lambda: False  # which leaves the narrow `gripper_action`
    assert not hand.switch(True) and not hand.thing.is_held
    assert hand.fingers.gap == width


def test_a_halt_lets_a_closing_hand_take_hold(armed):
    node, interlock = armed("franka")
    fingers = fingers_around(thing := Thing(0.03), node, Wiring(node))
    hand = interlock.tools["left"]
    node.wait_for("the hand", hand.is_ready)
    interlock.take_over()
    node.ros.create_timer(0.01, lambda: thing.is_held and interlock.request_stop("Stop."))
    with pytest.raises(Exception, match="Stop"):
        interlock.switch(["left"], on=True)
    interlock.halt()
    node.wait_for("the fingers", lambda: fingers.at_rest)
    assert fingers.holds and thing.is_held


@pytest.mark.parametrize("scalings", [(100, 50, 100), (0, 0, 0)])
def test_arms_that_are_paused_or_unequally_slowed_are_sent_no_trajectory(scalings, armed):
    _, interlock = armed("three_ur5e")
    for sensors, scaling in zip(interlock.sensors.values(), scalings, strict=True):
        hear(sensors, Float64(data=float(scaling)))
    with pytest.raises(UnsafeCommand, match=f"right {scalings[1]}%.*equal speed sliders"):
        interlock.play({"left": None})


def test_a_force_counts_only_with_a_new_stamp_of_about_now(bridge):
    node, wiring = bridge("ur5e_robotiq")
    sensors = WorkcellSensors(node, wiring, DeadlineClock(node)).arms["left"]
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


def test_the_watchdog_cancels_for_a_bridge_that_hangs_which_then_sends_nothing(
    probe, armed, closing
):
    cancels = []
    name = "/fr3_arm_controller/follow_joint_trajectory/_action/cancel_goal"
    probe.node.create_service(
        CancelGoal, name, lambda request, response: cancels.append(request) or response
    )
    _, interlock = armed("franka")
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
    accepts_at = time.monotonic() + 1.5

    async def accept_late(_goal):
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


def test_joints_that_are_only_relayed_are_known(bridge, closing):
    _, wiring = bridge("franka")
    assert not is_relayed(wiring, "/joint_states")
    relay = rclpy.create_node("joint_state_publisher")
    closing.callback(relay.destroy_node)
    relay.create_publisher(JointState, "/joint_states", 1)
    wait_until(lambda: is_relayed(wiring, "/joint_states"))


def test_a_second_cell_names_its_own_console(armed):
    node, interlock = armed("franka", "/rig2/cell")
    operator = OperatorInterface(node, interlock, simulated=False)
    operator.on_idle = node.stopping.set
    node.say = (said := []).append
    with pytest.raises(Stopped):
        operator.ask("spread", "Spread it.")
    assert said == ["Spread it. Answer in `rl operate --namespace rig2`."]
