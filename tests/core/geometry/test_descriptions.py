"""Arms and grippers, read as their makers publish them."""

import shutil
from xml.etree.ElementTree import tostring

import numpy as np
import pytest
from made_arms import write_maker

from rl_core.config.rig import ArmModel
from rl_core.contracts.errors import InputError
from rl_core.control.moves import Move, ToolPose
from rl_core.control.postures import at_home, postures, reachable, tool_poses
from rl_core.geometry.bare_arms import BareArm
from rl_core.geometry.chain import calibration_error, load_chain
from rl_core.geometry.descriptions import declared_arguments, expand, read_description
from rl_core.geometry.hulls import arm_hulls
from rl_core.geometry.kinematics import UP, Kinematics
from rl_core.geometry.packages import package_remedy
from rl_core.sim.placement import alone
from rl_core.sim.safe_planning import ENDLESS


@pytest.fixture
def maker(tmp_path):
    return write_maker(tmp_path)


def model(path, *arguments, **fields):
    return ArmModel(model=str(path), arguments=arguments, **fields)


def test_xacro_takes_its_arguments_and_finds_its_package(maker):
    chain = load_chain(model(maker, "dof:=7", "kind:=slow", "size:=0.5"))
    assert len(chain.names) == 7 and chain.max_speeds == pytest.approx(0.6)
    assert chain.continuous.tolist() == [True, *[False] * 6]
    tubes = [hull for hull in arm_hulls(model(maker, "size:=0.5")) if hull.link == "upper"]
    assert np.ptp(tubes[0].vertices, axis=0).max() == pytest.approx(0.1)


@pytest.mark.parametrize(
    "start",
    ["package://lanky_description", "file:///opt/ws/install/share/lanky_description"],
    ids=["package", "another machine's path"],
)
def test_a_urdf_elsewhere_finds_its_meshes_in_the_folders_that_are_given(
    maker, tmp_path, tmp_path_factory, start
):
    file = tmp_path_factory.mktemp("elsewhere") / "arm.urdf"
    file.write_text(
        tostring(expand(maker), "unicode").replace("package://lanky_description", start)
    )
    with pytest.raises(InputError, match=r"arm.urdf names the mesh .*tube.stl.*--packages"):
        arm_hulls(model(file))
    assert len(arm_hulls(model(file, packages=[str(tmp_path)]))) == 10


@pytest.mark.parametrize(
    ("old", "new", "arguments", "message"),
    [
        ("", "", ["kind:=quick"], r"quick.yaml, which is not there.*holds: plain.yaml, slow.yaml"),
        ("limits['speed']", "limit", [], r"lanky.urdf.xacro.*'limit' is not defined.*: name, dof"),
        ("</xacro:macro>", "", [], r"parts.xacro is not valid xacro: mismatched tag: line .*XML"),
        ("tube.stl", "pipe.stl", [], r"names the mesh .*pipe.stl, which is not.*holds: tube.stl"),
        ("package://lanky", "package://other", [], "other_description.*Found: lanky_description"),
        ("* 0.001}", "* 1}", [], "millimetres"),
        ('<child link="${name}"/>', "", [], "not a whole URDF"),
    ],
)
def test_a_broken_description_gets_its_file_its_cause_and_the_choices(
    maker, old, new, arguments, message
):
    parts = maker.with_name("parts.xacro")
    parts.write_text(parts.read_text().replace(old, new) if old else parts.read_text())
    if "package://other" in new:  # or else the meshes beside it would serve
        shutil.rmtree(maker.parents[1] / "meshes")
    with pytest.raises(InputError, match=message):
        BareArm(model(maker, *arguments))


@pytest.mark.parametrize(
    ("flange", "cause"),
    [("tip", "there is no link 'tip'"), ("wrist", "not on an arm's last"), ("left_finger", "last")],
)
def test_a_wrong_flange_gets_the_links_that_could_be_one(maker, flange, cause):
    with pytest.raises(InputError, match=rf"lanky.urdf.xacro: .*{cause}.* from: palm, tool0\."):
        BareArm(model(maker, flange=flange))


def test_a_file_of_macros_names_the_files_that_call_them(maker):
    with pytest.raises(InputError, match=r"only defines macros.*lanky.urdf.xacro"):
        BareArm(model(maker.with_name("parts.xacro")))


def test_one_of_two_arms_stands_on_its_own_foot_without_the_other(maker):
    pair = maker.with_name("pair.xacro")
    with pytest.raises(InputError, match=r"holds 2 arms.*a_tool0.*b_tool0"):
        BareArm(model(pair))
    arm = BareArm(model(pair, flange="b_tool0")).with_gripper(0.08, 0.04)
    assert arm.root == "b_base_link" and arm.base == (0, 0, 0)
    assert all(hull.link.startswith("b_") for hull in arm_hulls(arm))


def test_a_gripper_is_measured_from_its_shapes(maker):
    bare = BareArm(model(maker))
    arm = bare.with_gripper(0.08, 0.04)
    assert bare.widest == pytest.approx(0.1)
    assert (arm.flange, arm.flange_pose, arm.tool_length) == ("tool0", None, 0.06)
    assert (arm.hand.joints, arm.hand.open, arm.hand.closed) == (
        ("left_finger_joint",),
        (0.04,),
        (0,),
    )
    fingers = arm.fingers
    assert (fingers.opening, fingers.thickness, fingers.width) == (0.08, 0.012, 0.02)
    assert (fingers.angle, fingers.length, fingers.one_sided) == (1.5708, 0.06, False)


def test_with_one_moving_finger_the_tip_lies_midway_between_the_two(maker):
    arm = BareArm(model(maker, "hand:=one")).with_gripper(0.04, 0.04)
    assert arm.fingers.one_sided and arm.hand.open == (0.04,)
    assert arm.flange_pose.position == (0, 0.02, 0)


def test_a_bare_arm_gets_a_robotiq_whose_tips_are_where_its_maker_says(maker):
    bare = BareArm(model(maker, "hand:=none"))
    arm = bare.with_gripper(0.08, 0.04)
    assert bare.widest == pytest.approx(0.085, abs=0.003)
    assert arm.tool_length == pytest.approx(0.163, abs=0.002)
    assert "robotiq_2f_85" in bare.notes[0]
    assert (
        max(hull.vertices[:, 2].max() for hull in arm_hulls(arm, 1.0) if "hand/" in hull.link)
        > 0.16
    )


@pytest.mark.parametrize(("dof", "hand"), [(5, "one"), (5, "slides"), (6, "one"), (7, "slides")])
def test_any_arm_reaches_downward_grasps_at_every_roll(maker, dof, hand):
    bare = BareArm(model(maker, f"dof:={dof}", f"hand:={hand}")).with_gripper(0.04, 0.04)
    middle = np.array([0.5, 0, 0.1])
    kinematics = Kinematics(at_home(postures(bare, middle)[0], middle, None))
    rng = np.random.default_rng(dof)
    tips = middle + rng.uniform(-1, 1, (100, 3)) * (0.15, 0.3, 0.1)
    rolls = rng.uniform(-1.5, 1.5, (100, 1))
    joints = kinematics.solve(tips, np.tile(-UP, (100, 1)), rolls=rolls, as_path=False)
    reached, pointing = kinematics.tool(joints)
    assert reached == pytest.approx(tips, abs=1e-5) and pointing[:, 2] == pytest.approx(-1)
    assert kinematics.roll(joints) == pytest.approx(rolls[:, 0], abs=1e-4)
    assert ((kinematics.chain.lower < joints) & (joints < kinematics.chain.upper)).all()


def test_a_calibrated_description_tells_how_far_off_the_nominal_one_is(maker):
    chain = load_chain(model(maker))
    longer = read_description(str(maker), ("size:=1.01",))
    assert calibration_error(chain, longer, chain.names, np.zeros(6)) == pytest.approx(0.0118)
    assert calibration_error(chain, longer, ["other"] * 6, np.zeros(6)) is None


def test_a_tool_that_points_down_passes_where_the_wrist_is_straight(maker):
    bare = BareArm(model(maker)).with_gripper(0.04, 0.04)
    middle = np.array([0.6, 0, 0.15])
    arm = at_home(postures(bare, middle)[0], middle, None)
    tips = np.linspace((0.215, -0.03, 0.01), (0.5, 0.2, 0.01), 50)
    fine, joints = reachable(Kinematics(arm), tool_poses(tips, -UP))
    assert fine.all() and joints[0, 4] * joints[-1, 4] < 0
    assert not reachable(Kinematics(arm), tool_poses(tips, np.array([0, 0.02, -1])))[0].all()
    planner = alone(arm, ENDLESS)
    rng = np.random.default_rng(0)
    exact = planner.line({"arm": joints[0]}, Move({"arm": ToolPose(tips[-1], -UP)}, 0.3))
    for _ in range(5):  # a real arm rests a little beside its goal
        start = joints[0] + rng.uniform(-1e-3, 1e-3, 6)
        goal = ToolPose(tips[-1], rng.uniform(-2e-4, 2e-4, 3) * (1, 1, 0) - UP)
        trajectory = planner.line({"arm": start}, Move({"arm": goal}, 0.3))
        assert trajectory.times[-1] < 1.2 * exact.times[-1]
        assert np.ptp(trajectory.positions["arm"][:, 3]) < 0.002


@pytest.mark.parametrize("hand", ["slides", "none"])
def test_a_hand_reaches_as_far_as_a_tool_length_that_was_measured_longer(maker, hand):
    arm = BareArm(model(maker, f"hand:={hand}")).with_gripper(0.08, 0.04)
    for added in (0.0, 0.04):  # such as by a force sensor
        longer = arm.model_copy(update={"tool_length": arm.tool_length + added})
        tip = max(hull.vertices[:, 2].max() for hull in arm_hulls(longer, 1.0) if hull.carrier == 6)
        assert tip == pytest.approx(longer.tool_length, abs=0.001)


def test_a_hand_joint_that_the_description_lacks_gets_the_choices(maker):
    arm = BareArm(model(maker)).with_gripper(0.08, 0.04)
    hand = arm.hand.model_copy(update={"joints": ("finger_joint",)})
    with pytest.raises(InputError, match=r"lanky.urdf.xacro: 'finger_joint'.*: left_finger_joint"):
        load_chain(arm.model_copy(update={"hand": hand}))


def test_an_argument_is_known_however_it_is_read(tmp_path):
    maker = write_maker(tmp_path / "yaml and xacro")
    more = '<xacro:arg name="spare" default="1"/><xacro:property name="p" value="${arg(\'ip\')}"/>'
    maker.write_text(maker.read_text().replace("<link", more + "<link", 1))
    assert declared_arguments(maker, ["ip:=1"]) >= {"dof", "spare", "ip"}


def test_of_an_installation_only_robots_packages_are_offered(tmp_path, monkeypatch):
    for name in ("ur_description", "type_description_interfaces", "rclpy"):
        (folder := tmp_path / "share" / name).mkdir(parents=True)
        (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert package_remedy("other", tmp_path / "arm.urdf").endswith("Found: ur_description.")
