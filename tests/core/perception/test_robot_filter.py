"""Simulated cameras that see the arms, and perception that removes them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig_fixtures import flange_position
from transforms3d.euler import euler2mat

from rl_core.contracts.errors import InputError
from rl_core.control.moves import ToolPose, parked
from rl_core.geometry.meshes import smooth
from rl_core.perception import PerceptionConfig, RobotFilter, top_down_maps
from rl_core.perception.cloth.overhead import look_down
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.planning_scene import PlanningScene
from rl_core.sim.rendering.camera import CameraConditions, TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.sim.rendering.sensor_noise import SensorNoise
from rl_tasks.cloth.config import ClothConfig

CONFIG = ClothConfig()
RIG = CONFIG.rig
PERCEPTION = CONFIG.perception
TABLE = np.array([[[150, 110, 70]]])
WORST_NOISE = SensorNoise(0.003, 0.02, 0.6, 5)
SIGNS = st.tuples(*[st.sampled_from([-1, 1])] * 6)


@pytest.fixture(scope="module")
def robot():
    return RobotFilter(RIG, PERCEPTION.robot_margin)


@pytest.fixture(scope="module")
def pose():
    posers = {name: ArmPoser(RIG.arms[name]) for name in sorted(RIG.arms)}

    def pose(**tips):
        tools = {n: tool.at(tips.get(n, tool.position)) for n, tool in parked(CONFIG.rig).items()}
        arms = [poser.posed(tools[name], closed=False) for name, poser in posers.items()]
        return [arm.surface for arm in arms], np.array([arm.joints for arm in arms])

    return pose


def sheet(width, length, centre):
    mesh = rectangle(width, length, 0.05)
    return smooth(mesh.rest + centre, mesh.triangles, (40, 70, 190))


def photograph(surfaces, signs=(0,) * 6, noise=None):
    limits = CONFIG.randomisation.sensors
    error = np.eye(4)
    error[:3, :3] = euler2mat(*limits.angle_error * np.array(signs[:3]))
    error[:3, 3] = limits.position_error * np.array(signs[3:])
    conditions = CameraConditions(TABLE, pose_error=error, noise=noise)
    return TableCamera("overhead", RIG.cameras["overhead"], conditions).capture([], surfaces, 0)


@given(x=st.floats(-0.4, -0.05), y=st.floats(-0.35, 0.35), z=st.floats(0.01, 0.6), signs=SIGNS)
def test_no_arm_is_left_at_the_worst_calibration_and_noise(robot, pose, x, y, z, signs):
    arms, joints = pose(left=(x, y, z), right=(-x, -y, z), blower=(0.1, -0.45, 0.06))
    shows_arm = photograph(arms, signs).depth != photograph([], signs).depth
    frame = photograph(arms, signs, WORST_NOISE)
    marked = robot.pixels(frame, joints)
    assert shows_arm.sum() > 1000
    assert marked[shows_arm].all()
    assert marked.sum() < 2.5 * shows_arm.sum()
    assert top_down_maps([frame], PerceptionConfig()).area > 0.005
    for config in (PerceptionConfig(), PERCEPTION):
        assert top_down_maps([frame], config, [marked]).area < 0.001


def test_the_arms_are_drawn_where_pybullet_has_them(pose):
    arms, joints = pose(left=(-0.1, 0.2, 0.1))
    scene = PlanningScene(RIG)
    scene.set_joints({"left": joints[1]})
    wrist = flange_position(scene, "left")
    height = top_down_maps([photograph(arms)], PERCEPTION).height
    cell = tuple(PERCEPTION.grid.to_cells(wrist).round().astype(int))
    assert wrist[2] < height[cell] < wrist[2] + 0.2


@pytest.mark.parametrize("noise", [None, WORST_NOISE], ids=["ideal", "noisy"])
def test_cloth_behind_the_arms_counts_as_cloth(robot, pose, noise):
    arms, joints = pose(left=(-0.06, 0.1, 0.12), right=(0.06, 0.1, 0.12))
    frame = photograph([*arms, sheet(0.7, 0.7, (0, 0.05, 0.009))], noise=noise)
    maps = top_down_maps([frame], PERCEPTION, [robot.pixels(frame, joints)])
    assert (maps.mask & ~maps.measured).sum() > 0.15 * maps.mask.sum()
    assert maps.area == pytest.approx(0.49, rel=0.05)
    assert maps.height.max() < 0.03


def test_arms_are_not_cloth_even_if_their_joints_are_unknown(pose):
    arms, _ = pose(left=(-0.3, 0.2, 0.12), right=(0.3, -0.1, 0.05))
    assert top_down_maps([photograph(arms, noise=WORST_NOISE)], PERCEPTION).area == 0
    frame = photograph([*arms, sheet(0.3, 0.4, (0, 0.1, 0.002))], noise=WORST_NOISE)
    assert top_down_maps([frame], PERCEPTION).area == pytest.approx(0.12, rel=0.03)


def test_a_strip_that_hangs_from_the_arms_is_cloth(robot, pose):
    arms, joints = pose(left=(-0.25, -0.3, 0.5), right=(0.25, -0.3, 0.5))
    frame = photograph([*arms, sheet(0.5, 0.05, (0, -0.3, 0.5))])
    maps = top_down_maps([frame], PERCEPTION, [robot.pixels(frame, joints)])
    cell = tuple(PERCEPTION.grid.to_cells((0, -0.3)).round().astype(int))
    assert maps.mask[cell]
    assert maps.height[cell] == pytest.approx(0.5, abs=0.001)


def test_held_cloth_is_followed_down_to_the_table(robot, pose):
    arms, joints = pose(left=(-0.25, -0.3, 0.12), right=(0.25, -0.3, 0.12))
    steps = [sheet(0.5, 0.05, (0, -0.3, 0.12)), sheet(0.5, 0.05, (0, -0.255, 0.03))]
    frame = photograph([*arms, *steps])
    view = look_down([frame], PERCEPTION, [robot.pixels(frame, joints)])
    assert (np.abs(view.above[view.held] - 0.03) < 0.002).sum() > 500


def test_cloth_in_front_of_an_arm_is_kept(robot, pose):
    arms, joints = pose(blower=(0, -0.45, 0.06))
    frame = photograph([*arms, sheet(0.2, 0.2, (0, -0.42, 0.3))])
    on_cloth = np.abs(frame.depth - 1.7) < 1e-4
    assert robot.pixels(photograph(arms), joints)[on_cloth].any()
    assert not robot.pixels(frame, joints)[on_cloth].any()


@pytest.mark.parametrize("x", [-0.1, 0.1])
def test_parked_arms_hide_nothing_of_the_largest_cloth_even_off_centre(robot, pose, x):
    arms, joints = pose()
    moves = CONFIG.primitives
    cloth = sheet(0.95, 0.95, (x, moves.hold_y - moves.place_pull + 0.475, 0.02))
    on_cloth = photograph([cloth]).depth < 1.99
    marked = robot.pixels(photograph([*arms, cloth]), joints)
    assert marked.any()
    assert not marked[on_cloth].any()


def test_a_camera_forgets_arms_that_have_moved(pose):
    camera = TableCamera("overhead", RIG.cameras["overhead"], CameraConditions(TABLE))
    here = pose()[0]
    there = pose(left=(-0.1, 0, 0.1))[0]
    for arms in (here, there, there, here):
        frame = camera.capture(arms, [], 0)
        fresh = photograph(arms)
        assert (frame.depth == fresh.depth).all() and (frame.color == fresh.color).all()


@pytest.mark.parametrize("joints", [np.zeros((2, 6)), np.zeros(18), np.full((3, 6), np.nan)])
def test_joints_that_do_not_fit_the_rig_are_refused(robot, joints):
    with pytest.raises(InputError, match="each of the rig's 3 arms"):
        robot.pixels(photograph([]), joints)


def test_an_arm_may_stand_beside_or_behind_the_camera(robot, pose):
    tool = ToolPose(np.array([-0.2, 0, 0.3]), np.array(RIG.arms["left"].tool_direction))
    _, joints = pose(left=tool.position)
    frame = photograph([])
    for height, seen in ((0.5, True), (-0.1, False)):
        moved = replace(frame.world_from_camera, position=(-0.2, 0, height))
        assert robot.pixels(replace(frame, world_from_camera=moved), joints).any() == seen
