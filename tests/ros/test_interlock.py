"""The interlock in this process, against drivers that answer as real ones do and ours does not."""

import threading
from types import SimpleNamespace

import pytest
import rclpy
from control_msgs.action import GripperCommand
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionServer
from rig_copies import RIGS
from std_msgs.msg import Float64, Header
from ur_msgs.srv import SetIO

from rl_core.contracts.errors import RobotLearningError
from rl_core.control.trajectories import Unsafe
from rl_nodes.node import Stopped, TaskNode
from rl_nodes.real.interlock import Interlock
from rl_nodes.real.operator_desk import OperatorDesk
from rl_nodes.real.wiring import Wiring


@pytest.fixture
def armed(domain):
    made = SimpleNamespace()

    def armed(name, namespace="/cell"):
        rig = f"rig:={RIGS / name}.yaml"
        rclpy.init(args=["--ros-args", "-p", rig, "-r", f"__ns:={namespace}"], domain_id=domain)
        made.node = node = TaskNode("bridge", threading.Event())
        made.interlock = interlock = Interlock(node, Wiring(node))
        interlock.armed = True
        return node, interlock

    yield armed
    made.node.destroy_node()
    rclpy.shutdown()
    for claim in made.interlock._claims:
        claim.close()


def hear(sensors, message):
    next(call for _, kind, call in sensors.topics() if kind is type(message))(message)


@pytest.mark.parametrize("scalings", [(100, 50, 100), (0, 0, 0)])
def test_arms_that_are_paused_or_unequally_slowed_are_sent_no_trajectory(scalings, armed):
    _, interlock = armed("three_ur5e")
    for sensors, scaling in zip(interlock.sensors.values(), scalings, strict=True):
        hear(sensors, Float64(data=float(scaling)))
    with pytest.raises(Unsafe, match=f"right {scalings[1]}%.*equal speed sliders"):
        interlock.send(interlock.controllers["left"], None)


def test_a_force_counts_only_with_a_new_stamp_of_about_now(armed):
    node, interlock = armed("ur5e_robotiq")
    for header in (Header(), now := node.header(), now, Header()):
        hear(interlock.sensors["left"], WrenchStamped(header=header))
    assert len(interlock.sensors["left"].forces) == 1


@pytest.mark.parametrize(("width", "holds"), [(0.008, True), (0.04, False), (0.0, False)])
def test_a_franka_hand_aborts_on_thick_cloth_and_holds_it(width, holds, armed):
    node, interlock = armed("franka")
    hand = interlock.tools["left"]

    def abort(goal):
        goal.abort()
        return GripperCommand.Result(position=width)

    node.also_destroy.append(ActionServer(node.ros, GripperCommand, hand.name, abort))
    node.wait_for("the hand", hand.is_ready)
    goal = interlock.send(hand, True)
    node.wait_for("its answer", lambda: goal.done)
    if holds:
        assert hand.holds(goal, True)
    else:
        with pytest.raises(RobotLearningError, match="aborted the goal to close"):
            hand.holds(goal, True)


def test_a_blower_that_refused_to_stop_is_asked_again(armed):
    node, interlock = armed("three_ur5e")
    blower, states = interlock.tools["blower"], []

    def on_request(request, _response):
        states.append(request.state)
        return SetIO.Response(success=len(states) != 2)

    node.ros.create_service(SetIO, blower.name, on_request)
    node.wait_for("the blower", blower.is_ready)
    for sensors in interlock.sensors.values():
        sensors.joints_heard = float("inf")
    interlock.switch(["blower"], on=True)
    for _ in range(3):
        interlock.halt()
    assert states == [1, 0, 0]


def test_a_second_cell_names_its_own_console(armed):
    node, interlock = armed("franka", "/rig2/cell")
    desk = OperatorDesk(node, Wiring(node), interlock)
    desk.on_idle = node.stopping.set
    node.say = (said := []).append
    with pytest.raises(Stopped):
        desk.ask("spread", "Spread it.")
    assert said == ["Spread it. Answer in `rl operate --namespace rig2`."]
