"""`rl drivers`: what it writes has the rig's names."""

from xml.etree import ElementTree

import pytest
from rig_copies import RIGS, rig_copy

from rl_bringup.cli import main
from rl_core.config.layers import file_layer
from rl_core.control.grippers import gripper_interface
from rl_core.geometry.table_frame import base_link
from rl_core.storage.rig_files import driver_joints, read_rig

WORKCELLS = sorted({path.stem for path in RIGS.glob("*.yaml")} - {"mobile_base"})


@pytest.fixture
def write(tmp_path, capsys):
    def write(rig, status=0):
        assert main(["drivers", "--rig", str(rig), "--out", str(tmp_path / "up")]) == status
        return "".join(capsys.readouterr())

    return write


def check_ur(folder, rig, name):
    driver = rig.drivers.arms[name]
    nodes = file_layer(folder / f"{name}_controllers.yaml").values
    assert nodes[driver.controller]["ros__parameters"]["joints"] == driver_joints(rig, name)
    if driver.gripper:
        gripper = nodes[driver.gripper.action.removesuffix("/gripper_cmd")]["ros__parameters"]
        assert gripper["joint"] in gripper_interface(driver).joints
    description = ElementTree.parse(folder / f"{name}.urdf.xacro")
    origin = description.find("{*}ur_robot/origin")
    assert tuple(map(float, origin.get("xyz").split())) == pytest.approx(rig.arms[name].base)
    assert float(origin.get("rpy").split()[2]) == pytest.approx(rig.arms[name].base_yaw, abs=1e-5)
    hardware = description.find("{*}ur_ros2_control").attrib
    return [port for key, port in hardware.items() if key.endswith("_port")]


def check_franka(launch, rig, name):
    words = launch.find(f"node[@name='{name}_place']").get("args").split()
    place = dict(zip(words[::2], words[1::2], strict=True))
    assert place["--child-frame-id"] == base_link(rig, name)[0].replace("fr3_link0", "base")
    assert [float(place[f"--{axis}"]) for axis in "xyz"] == pytest.approx(rig.arms[name].base)
    namespaces = [each.get("value") for each in launch.findall(".//include/arg[@name='namespace']")]
    assert rig.drivers.arms[name].controller.rpartition("/")[0].strip("/") in namespaces


@pytest.mark.parametrize("name", WORKCELLS)
def test_a_shipped_workcell_gets_all_its_drivers(name, write, tmp_path):
    assert "does not offer" not in write(RIGS / f"{name}.yaml")
    rig = read_rig(RIGS / f"{name}.yaml")
    launch = ElementTree.parse(tmp_path / "up" / "drivers.launch.xml")
    ports = []
    for arm in rig.arms:
        if "franka" in name:
            check_franka(launch, rig, arm)
        else:
            ports += check_ur(tmp_path / "up", rig, arm)
    assert len(set(ports)) == len(ports)
    (camera,) = rig.drivers.cameras.values()
    aligns = launch.find(".//arg[@name='align_depth.enable']").get("value")
    assert aligns == str("aligned" in camera.depth).lower()
    assert launch.find("set_env").get("value") == "LOCALHOST"


def test_what_is_left_to_the_user_is_listed(write):
    assert write(RIGS / "mobile_base.yaml").endswith("yourself:\n  /cmd_vel\n  /odom\n")


def test_a_name_that_the_driver_does_not_have_is_listed(write, tmp_path):
    rig = rig_copy(tmp_path, "ur5e_suction", drivers={"arms": {"left": {"wrench": "/ati/wrench"}}})
    assert write(rig).endswith("yourself:\n  /ati/wrench\n")


def test_two_arms_under_one_manager_are_refused(write, tmp_path):
    arms = {"right": {"controller": "/left/other_controller"}}
    assert "its own namespace" in write(rig_copy(tmp_path, "two_ur5e", drivers={"arms": arms}), 2)
    assert not (tmp_path / "up").exists()


def test_an_edited_folder_is_kept(write, tmp_path):
    write(RIGS / "franka.yaml")
    (launch := tmp_path / "up" / "drivers.launch.xml").write_text("mine")
    assert "not an empty folder" in write(RIGS / "franka.yaml", 2) and launch.read_text() == "mine"


def test_two_frankas_need_frames_of_their_own(write, tmp_path):
    franka = file_layer(RIGS / "franka.yaml").values
    right = franka["arms"]["left"] | {"base": [0.52, 0, 0], "base_yaw": 3.14}
    right["park"] = [0.19, 0.6, 0.3]
    driver = franka["drivers"]["arms"]["left"]
    driver = driver | {
        key: f"/right{driver[key]}" for key in ("controller", "joint_states", "wrench")
    }
    driver["gripper"] = driver["gripper"] | {"action": "/right/franka_gripper/gripper_action"}
    pair = {"arms": {"right": right}, "drivers": {"arms": {"right": driver}}}
    assert "its own `base_frame`" in write(rig_copy(tmp_path, "franka", pair), 2)
    driver["base_frame"] = "right/fr3_link0"
    path = rig_copy(tmp_path, "franka", pair)
    assert "does not offer" not in write(path)
    launch = ElementTree.parse(tmp_path / "up" / "drivers.launch.xml")
    assert [each.get("value") for each in launch.iter("set_parameter")] == ["right/"]
    check_franka(launch, read_rig(path), "right")
