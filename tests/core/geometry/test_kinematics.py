import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from rig_fixtures import flange_position

from rl_core.contracts.errors import InputError
from rl_core.geometry.descriptions import UR_MODELS
from rl_core.geometry.kinematics import Kinematics, within_reach
from rl_core.sim.planning_scene import PlanningScene

angles = st.floats(-3.1, 3.1)
joint_sets = st.tuples(*[angles] * 6).map(np.array)


@pytest.fixture(scope="module", params=UR_MODELS)
def scene(request, changed):
    return PlanningScene(changed(left={"model": request.param, "base_yaw": 0.7}))


@given(joints=joint_sets)
def test_forward_kinematics_agree_with_pybullet(scene, joints):
    scene.set_joints({"left": joints})
    flange = scene.kinematics["left"].frames(joints)[-1, :3, 3]
    assert flange == pytest.approx(flange_position(scene, "left"), abs=1e-5)


@given(joints=joint_sets, model=st.sampled_from(UR_MODELS), yaw=angles)
def test_every_branch_finds_its_own_joints_again(rig, joints, model, yaw):
    assume(np.abs(np.sin(joints[[2, 4]])).min() > 0.05)
    changes = {"model": model, "home_joints": tuple(joints), "base_yaw": yaw}
    kinematics = Kinematics(rig.arms["left"].model_copy(update=changes))
    solved = kinematics.solve(*kinematics.tool(joints[None]))
    assert solved[0, :5] == pytest.approx(joints[:5], abs=1e-3)


def test_a_circle_around_the_base_is_one_whole_turn_without_a_jump(rig):
    arm = rig.arms["left"]
    turn = np.linspace(0, 2 * np.pi, 200)
    path = arm.base + 0.5 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    joints = Kinematics(arm).solve(path, np.tile([0.0, 0.0, -1.0], (200, 1)))
    assert np.abs(np.diff(joints, axis=0)).max() < 0.04
    assert joints[-1, 0] - joints[0, 0] == pytest.approx(2 * np.pi)


@pytest.mark.parametrize("name", ["left", "right", "blower"])
def test_home_joints_are_the_parked_pose_with_a_level_tool(rig, name):
    arm = rig.arms[name]
    kinematics = Kinematics(rig.arms[name])
    joints = kinematics.solve(np.array([arm.park]), np.array([arm.tool_direction]))[0]
    assert joints == pytest.approx(arm.home_joints, abs=0.01)
    assert kinematics.frames(joints)[-1, 2, 0] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("point", [(5.0, 0.0, 0.0), (-0.76, 0.0, 0.1), (0.0, 0.0, -9.0)])
def test_a_pose_out_of_reach_gives_finite_joints_that_miss_it(rig, point):
    kinematics = Kinematics(rig.arms["left"])
    joints = kinematics.solve(np.array([point]), np.array([[0.0, 0.0, -1.0]]))
    assert np.linalg.norm(kinematics.tool(joints)[0] - point) > 0.1


def test_reach_is_a_disc_cut_off_ahead_of_the_base(rig):
    points = np.array([(-0.42, 0), (0.12, 0), (0, 0.46), (-0.44, 0.5), (0.14, 0), (-1.3, 0)])
    expected = [True, True, True, False, False, False]
    assert within_reach(rig.arms["left"], points).tolist() == expected
    assert within_reach(rig.arms["right"], points * (-1, 1)).tolist() == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"model": "ur5"}, "Did you mean 'ur5e'"), ({"home_joints": (0.0,) * 5}, "has 5 angles")],
)
def test_a_wrong_arm_is_named(rig, changes, message):
    with pytest.raises(InputError, match=message):
        Kinematics(rig.arms["left"].model_copy(update=changes))
