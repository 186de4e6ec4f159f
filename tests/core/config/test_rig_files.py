"""Rig files and URDFs as people write them."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig_copies import NAMES, RIGS, rig_copy
from rig_fixtures import flange_position
from setups import fresh_setup, shipped_setup

from rl_bringup.rigs import check_can_park
from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.action_text import action_text, fitted, parse_action
from rl_core.geometry.chain import load_chain
from rl_core.geometry.kinematics import Kinematics
from rl_core.runs.loop import play_episodes
from rl_core.sim.planning_scene import PlanningScene
from rl_core.storage.rig_files import read_rig, update_rig
from rl_tasks.cloth.primitives import move_with

KEY = EpisodeKey(Stream.VALIDATION, "normal_rect", 0, 0)
WRIST = {"world_from_camera": None, "arm": "left"} | {
    "flange_from_camera": {"position": [0.06, 0, 0.05], "quaternion_xyzw": [0, 0, 0, 1]}
}


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_rig_can_park(name):
    check_can_park(name, read_rig(RIGS / f"{name}.yaml"))


@pytest.mark.learning
@pytest.mark.ci
@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_rig_plays_a_round_with_its_own_policy(name):
    setup = shipped_setup("cloth", rig=RIGS / f"{name}.yaml", overrides=["rounds=1"])
    played = []
    environment = setup.make_environment()
    options = {"run": "", "explore": False}
    policy = setup.make_policy()
    play_episodes(
        [environment], policy, [KEY], spec=setup.task.spec, on_episode=played.extend, **options
    )
    assert played[0].next_observation["holding"].any()
    for seen, truth in (
        (played[0].observation, played[0].truth),
        (played[-1].next_observation, played[-1].next_truth),
    ):
        assert seen["area"] / truth["flat_area"] == pytest.approx(truth["coverage"], abs=0.04)


def test_a_policy_or_action_that_the_rig_cannot_serve_is_named():
    setup = shipped_setup("cloth", rig=RIGS / "two_ur5e.yaml", policy="dextairity")
    with pytest.raises(InputError, match=r"no blower arm\. Choose from: flingbot, flingbot_plus"):
        setup.make_policy()
    world = shipped_setup("cloth", rig=RIGS / "franka.yaml").make_environment().world
    world.reset(KEY)
    with pytest.raises(RobotLearningError, match="out of reach of the right arm"):
        world.execute(move_with(1, np.array([[0, 0, 0.02], [0.1, 0, 0.02]])))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"safety": None}, "safety is missing"),
        ({"safety": {"clearance": 0}}, "safety.clearance is 0"),
        ({"safety": {"max_joint_acceleration": 800}}, "max_joint_acceleration is 800"),
        ({"safety": {"workspace": {"x": [600, -600]}}}, "safety.workspace.x"),
        ({"safety": {"joint_ranges": {"elbow": [0, 1]}}}, "Choose from: left_shoulder_pan"),
        ({"safety": {"workspace": {"z": [0, 0.2]}}}, "cannot park"),
        ({"drivers": {"arms": {"blower": None}}}, "drivers.arms has"),
        ({"drivers": {"arms": {"left": {"controler": "/c"}}}}, "Did you mean"),
        ({"drivers": {"arms": {"left": {"gripper": {"service": "/g"}}}}}, "Choose from: action, "),
        ({"drivers": {"arms": {"left": {"controller": "my arm"}}}}, "not a ROS name"),
        ({"drivers": {"arms": {"left": {"joints": ["a"]}}}}, "must name 6 joints"),
        ({"drivers": {"arms": {"left": {"gripper": None}}}}, "either a gripper or a switch"),
        (
            {"drivers": {"arms": {"left": {"gripper": {"type": "Franka"}}}}},
            "Choose from: FrankaHand, GripperCommand, ParallelGripperCommand",
        ),
        (
            {
                "drivers": {
                    "arms": {"left": {"prefix": "right_", "joint_states": "right/joint_states"}}
                }
            },
            "`prefix`",
        ),
        ({"drivers": {"cameras": {"overhead": {"points": "/p"}}}}, "either depth or points"),
        ({"cameras": {"overhead": {"arm": "left"}}}, "either world_from_camera"),
        ({"cameras": {"overhead": WRIST | {"arm": "third"}}}, "not an arm"),
        ({"cameras": {"overhead": {"world_from_camera": {"position": [0, 80, 1750]}}}}, "metres"),
        (
            {"drivers": {"cameras": {"grey": {"depth": "/d", "depth_info": "/i"}}}},
            "its color, or none",
        ),
        ({"arms": {"left": {"model": "absent.urdf"}}}, "Cannot read"),
        ({"simulation": {"faults": {"left": "no_frames"}}}, "simulation.faults.left"),
    ],
)
def test_a_wrong_rig_is_refused_with_its_cause(changes, cause, tmp_path):
    path = rig_copy(tmp_path, **changes)
    with pytest.raises(InputError, match=cause):
        check_can_park(path, read_rig(path))


@pytest.mark.parametrize(
    ("key", "value", "wanted"),
    [
        ("arms.left.base_yaw", 90, "radians, from -6.3 to 6.3"),
        ("arms.left.base_yaw", "90 deg", "radians, from -6.3 to 6.3"),
        ("arms.left.home_joints", [-74, -70, 107, -129, -80, -254], "radians, from -13 to 13"),
        ("cameras.overhead.focal_length", 1.93, "pixels, from 64 to 12800"),
        ("cameras.overhead.world_from_camera.position", [0, 0, True], "not true or false"),
        ("drivers.arms.left.gripper.open", 85, "metres or radians, from -6.3 to 6.3"),
        ("drivers.arms.left.gripper.held_beyond", 0.5, "below the 0.3729"),
        ("safety.guarded_speed", True, "m/s, from 0.02 to 0.5"),
        ("safety.stale_seconds", 500, "seconds, from 0.01 to 5"),
        ("safety.max_force", 4000, "newtons, from 0.1 to 250"),
        ("safety.max_lag", 2, "metres, above 0 and up to 0.5"),
        ("simulation.faults_after", True, "not true or false"),
        ("measured.towel.flat_area", 3600, "m², from 0.001 to 10"),
    ],
)
def test_a_value_that_cannot_be_meant_is_refused_with_unit_and_range(key, value, wanted, tmp_path):
    for name in reversed(key.split(".")):
        value = {name: value}
    with pytest.raises(InputError, match=f"{key.rpartition('.')[2]}.*{wanted}"):
        read_rig(rig_copy(tmp_path, **value))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_writing_keeps_comments_links_and_every_other_value(encoding, newline, tmp_path):
    text = "# Größe\n\n---\n" + (RIGS / "franka.yaml").read_text()
    (tmp_path / "real.yaml").write_bytes(text.replace("\n", newline).encode(encoding))
    (path := tmp_path / "link.yaml").symlink_to("real.yaml")
    path.chmod(0o660)
    before = read_rig(path)
    typed = path.read_bytes()
    update_rig(path, {("measured", "yes: #1", "flat_area"): 0.25})
    assert read_rig(path) == before.model_copy(
        update={"measured": {"yes: #1": {"flat_area": 0.25}}}
    )
    written = path.read_bytes()
    assert path.is_symlink() and path.stat().st_mode & 0o777 == 0o660 and written.startswith(typed)
    with pytest.raises(InputError, match="flat_area"):
        update_rig(path, {("measured", "towel", "flat_area"): -1})
    assert path.read_bytes() == written


def test_writing_a_pose_keeps_the_comments_in_and_after_it(tmp_path):
    listed = "\n      - 1.0  # x\n      - 0.0\n      - 0.0\n      - 0.0\n\n# Never lower this."
    text = (RIGS / "franka.yaml").read_text().replace("1.75]", "1.75]  # by tape")
    (path := tmp_path / "rig.yaml").write_text(
        text := text.replace(" [1.0, 0.0, 0.0, 0.0]", listed)
    )
    pose = {"position": [0.0, 0.08, 1.25], "quaternion_xyzw": [-1.0, 0.0, 0.0, 0.0]}
    update_rig(path, {("cameras", "overhead", "world_from_camera"): pose})
    assert path.read_text() == text.replace("1.75", "1.25").replace("- 1.0 ", "- -1.0")


def test_a_rig_that_is_read_only_or_half_edited_is_left_alone(tmp_path, monkeypatch):
    (path := tmp_path / "rig.yaml").write_text("arms: [")
    with pytest.raises(InputError, match="not valid YAML"):
        update_rig(path, {("measured", "towel", "flat_area"): 0.25})
    monkeypatch.setattr(os, "access", lambda file, _mode: file != path)  # root ignores modes
    with pytest.raises(InputError, match="read-only"):
        update_rig(path, {("measured", "towel", "flat_area"): 0.25})
    assert path.read_text() == "arms: ["


def test_writing_one_camera_leaves_its_alias_alone(tmp_path):
    text = (RIGS / "franka.yaml").read_text().replace("  overhead:  # a", "  overhead: &same  # a")
    text = text.replace("min_gripper", "  side: *same\nmin_gripper").replace(
        "    overhead:  # real", "    side: {points: /points, frame: side}\n    overhead:  # real"
    )
    (path := tmp_path / "rig.yaml").write_text(text)
    update_rig(path, {("cameras", "overhead", "world_from_camera", "position"): [0, 0, 1]})
    heights = [each.world_from_camera.position[2] for each in read_rig(path).cameras.values()]
    assert heights == [1, 1.75]


@pytest.fixture
def own_urdf(tmp_path):
    """The UR5e as a user's file, beside a rig that names it."""
    source = load_chain(read_rig(RIGS / "ur5e_robotiq.yaml").arms["left"]).path
    shutil.copytree(source.parent, tmp_path / "robot")
    rig_copy(tmp_path, "ur5e_robotiq", arms={"left": {"model": f"robot/{source.name}"}})
    return tmp_path / "robot" / source.name


def test_your_own_urdf_is_solved_as_the_closed_form_solves_it(own_urdf, tmp_path):
    rig = read_rig(tmp_path / "rig.yaml")
    check_can_park(own_urdf, rig)
    own = Kinematics(rig.arms["left"])
    known = Kinematics(read_rig(RIGS / "ur5e_robotiq.yaml").arms["left"])
    points = np.random.default_rng(0).uniform((-0.3, -0.4, 0), (0, 0.4, 0.4), (50, 3))
    down = np.tile([0.0, 0, -1], (50, 1))
    assert own.solve(points, down)[:, :5] == pytest.approx(
        known.solve(points, down)[:, :5], abs=1e-4
    )


def test_joints_about_any_axis_agree_with_pybullet(own_urdf, tmp_path):
    axes = iter(["0 0 -1", "0 1 0", "1 0 0", "0 0.6 0.8", "0 -1 0", "1 0 0"])
    *parts, rest = own_urdf.read_text().split('<axis xyz="0 0 1"/>')
    own_urdf.write_text("".join(f'{part}<axis xyz="{next(axes)}"/>' for part in parts) + rest)
    scene = PlanningScene(read_rig(tmp_path / "rig.yaml"))
    for joints in np.random.default_rng(0).uniform(-3, 3, (10, 6)):
        scene.set_joints({"left": joints})
        flange = scene.kinematics["left"].frames(joints)[-1, :3, 3]
        assert flange == pytest.approx(flange_position(scene, "left"), abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</robot>", "", "Cannot read"),
        ("</robot>", "<xacro:include/></robot>", "not valid xacro"),
        ("tool0", "tip", "Choose from: .*tip"),
        ('type="revolute"', 'type="prismatic"', "five or more turning joints"),
        ('upper="', 'upper="-9', "no range"),
        ("collision/forearm.obj", "package://absent/forearm.stl", "absent/forearm.stl"),
    ],
)
def test_a_wrong_urdf_is_refused_with_its_cause(old, new, cause, own_urdf, tmp_path):
    own_urdf.write_text(own_urdf.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        check_can_park(own_urdf, read_rig(tmp_path / "rig.yaml"))


@pytest.fixture(scope="module")
def spec():
    return fresh_setup("cloth").task.spec


@given(st.integers(0, 1), st.lists(st.integers(-9999, 9999), min_size=6, max_size=6))
def test_an_action_can_be_typed_as_it_is_shown(spec, arm, tenths):
    action = move_with(arm, np.reshape(tenths, (2, 3)) / 10_000)
    spec.check_action(typed := fitted(parse_action(action_text(action).replace(",", ", ")), spec))
    assert all((typed.parameters[name] == value).all() for name, value in action.parameters.items())


def test_half_an_arm_is_not_rounded(spec):
    assert fitted(parse_action("pick_and_place arm=0.5"), spec).parameters["arm"] == 0.5
    assert parse_action(" place ") == Action("place")
