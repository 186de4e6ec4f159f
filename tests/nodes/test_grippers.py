"""Grippers of our types and of outside ones, against their fake drivers over real DDS."""

import numpy as np
import pytest
from paths import REPOSITORY
from rig_copies import rig_copy
from std_srvs.srv import Trigger

from rl_core.api import GripperMessage, InputError, RobotLearningError
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene
from rl_core.sim.fake_drivers.fingers import FakeFingers
from rl_nodes.common.timeouts import DeadlineClock
from rl_nodes.fake_drivers.grippers import make_fake_gripper
from rl_nodes.hardware.arm_sensors import WorkcellSensors
from rl_nodes.hardware.grippers import tool_client
from rl_nodes.hardware.wiring import Wiring
from rl_nodes.messages.grippers import write_gripper_message

OUTSIDE_TYPES = """[ros2_robot_learning.grippers]
PercentJaws = rl_jaws.grippers:percent_jaws
TriggerJaws = rl_jaws.grippers:trigger_jaws
ActionJaws = rl_core.control.grippers:GRIPPER_COMMAND
"""


@pytest.fixture
def rig_with(tmp_path, monkeypatch):
    """Writes a rig whose gripper has a type of another package."""
    (installed := tmp_path / "jaws-0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: jaws\nVersion: 0\n")
    (installed / "entry_points.txt").write_text(OUTSIDE_TYPES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(REPOSITORY / "examples" / "rl_jaws")

    def rig_with(kind):
        gripper = {"type": kind, "action": "/jaws", "open": 0.08, "closed": 0, "held_beyond": None}
        return rig_copy(tmp_path, "ur5e_robotiq", drivers={"arms": {"left": {"gripper": gripper}}})

    return rig_with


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
    hand.tool._close.is_ready = lambda: False  # which leaves the narrow `gripper_action`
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


@pytest.mark.parametrize("kind", ["PercentJaws", "TriggerJaws", "ActionJaws"])
def test_an_outside_type_grips_through_a_topic_services_or_an_action(kind, rig_with, bridge):
    hand = Hand(*bridge(rig_with(kind)), 0.0)
    assert not hand.switch(True) and hand.fingers.gap == 0
    hand.switch(False)
    hand.thing.width = 0.03
    assert hand.switch(True) and hand.fingers.gap == 0.03
    assert not hand.switch(False) and hand.fingers.gap > 0.078


def test_a_service_that_refuses_is_a_fault(rig_with, bridge):
    node, wiring = bridge(rig_with("TriggerJaws"))
    tool = tool_client(node, wiring, "left", WorkcellSensors(node, wiring, DeadlineClock(node)))
    refusal = Trigger.Response(success=False, message="No air.")
    for name in ("/jaws/open", "/jaws/close"):
        assert not tool.is_ready()
        node.ros.create_service(Trigger, name, lambda _request, _response: refusal)
    node.wait_for("the services", tool.is_ready)
    tool.send(True)
    with pytest.raises(RobotLearningError, match=r"/jaws/close refused.*No air"):
        node.wait_for("the answer", tool.has_finished)


def test_a_whole_number_serves_for_a_float():
    _, _, message = write_gripper_message(GripperMessage("std_msgs/msg/Float64", "/a", {"data": 1}))
    assert type(message.data) is float


@pytest.mark.parametrize(
    ("described", "cause"),
    [
        (GripperMessage("Float64", "/a"), "write the type in full"),
        (GripperMessage("absent_msgs/msg/Grip", "/a"), "No module named 'absent_msgs'"),
        (GripperMessage("std_msgs/msg/Float64", "/a", {"width": 1.0}), "'width', only: data"),
        (GripperMessage("std_msgs/msg/UInt8", "/a", {"data": 0.5}), "must be of type 'int'"),
        (GripperMessage("std_msgs/msg/UInt8", "/a", {"data": 256}), "0, 255"),
        (GripperMessage("std_srvs/srv/Trigger", "/a", response={"ok": True}), "no field 'ok'"),
    ],
)
def test_a_message_that_cannot_be_written_is_bad_input(described, cause):
    with pytest.raises(InputError, match=cause):
        write_gripper_message(described)
