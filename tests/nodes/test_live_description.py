"""A running driver's description becomes a rig's model, and `rl doctor` compares the two."""

import time
from xml.etree.ElementTree import tostring

import pytest
from made_arms import write_maker
from rig_copies import RIGS
from std_msgs.msg import String

from rl_bringup.cli import main
from rl_core.geometry.chain import load_chain
from rl_core.geometry.descriptions import expand
from rl_core.storage.rig_files import read_rig
from rl_nodes.hardware.descriptions import DESCRIPTION_QOS, DescriptionCheck


def publish(node, text):
    node.create_publisher(String, "/robot_description", DESCRIPTION_QOS).publish(String(data=text))


@pytest.mark.parametrize(("forearm", "passes"), [("-0.3922", True), ("-0.3952", False)])
def test_doctor_tells_a_calibrated_arm_from_the_nominal_model(bridge, forearm, passes):
    node, wiring = bridge("ur5e_robotiq")
    nominal = load_chain(read_rig(RIGS / "ur5e_robotiq.yaml").arms["left"]).path.read_text()
    assert "-0.3922" in nominal
    check = DescriptionCheck(node, wiring, "left")
    assert not list(check.findings())
    publish(node.ros, nominal.replace("-0.3922", forearm))
    end = time.monotonic() + 30
    while not (findings := list(check.findings())) and time.monotonic() < end:
        node.spin_once(0.05)
    (finding,) = findings
    assert ("0.0 mm" if passes else "3.0 mm") in finding.seen
    assert ("rl rig new --arm /robot_description" in finding.remedy) != passes


@pytest.mark.learning
def test_a_rig_is_written_from_a_description_that_was_published_earlier(probe, tmp_path):
    maker = write_maker(tmp_path / "workspace")
    publish(probe.node, tostring(expand(maker, ["size:=1.05"]), "unicode"))
    out = tmp_path / "cell" / "rig.yaml"
    options = ["--arm=/robot_description", f"--packages={tmp_path / 'workspace'}", f"--out={out}"]
    assert main(["rig", "new", "--task=push_grasp", *options]) == 0
    assert "model: rig.urdf" in out.read_text()
    assert read_rig(out).arms["left"].tool_length == pytest.approx(0.063)
