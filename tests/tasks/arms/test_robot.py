"""Every simulated robot ends a move on either guard, and on nothing else."""

from dataclasses import replace

import articulated_play
import numpy as np
import push_grasp_play
import pytest

from rl_core.contracts.protocols import SceneFiles
from rl_core.control.moves import Move, ToolPose
from rl_core.geometry.kinematics import UP, Kinematics
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.solver import Cloth
from rl_tasks.arms.robot import SimulatedRobot
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.sim.world import ArticulatedWorld
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.robot import ClothRobot

LIMIT = 5.0  # newtons


def shifted(robot, **shifts):
    poses = {arm: robot.pose(arm) for arm in shifts}
    return Move({arm: pose.at(pose.position + shifts[arm]) for arm, pose in poses.items()}, 0.1)


def stretching_a_cloth(folder):
    robot = ClothRobot(ClothConfig())
    robot.lay(Cloth(rectangle(0.4, 0.2, 0.02), Material()), jet_speed=0)
    ends = {"left": (-0.2, 0, 0.01), "right": (0.2, 0, 0.01)}
    robot.move(Move({arm: robot.pose(arm).at(end) for arm, end in ends.items()}, 1))
    robot.switch_tools(("left", "right"), on=True)
    robot.move(shifted(robot, left=(0.02, 0, 0.05), right=(-0.02, 0, 0.05)))
    return robot, shifted(robot, left=(-0.06, 0, 0), right=(0.06, 0, 0))


def landing_on_a_bar(folder):
    scene = push_grasp_play.arrangement(folder, push_grasp_play.line(name="bar.urdf"))
    setup = push_grasp_play.setup_for(scene)
    world = setup.task.make_world(SceneFiles(scene))
    world.reset(push_grasp_play.key())
    along_the_bar = Kinematics(setup.config.arm).roll_for(0.0)
    above = ToolPose(np.append(push_grasp_play.CENTRE, 0.08), -UP, along_the_bar)
    world.robot.move(Move({"left": above}, 0.5))
    return world.robot, shifted(world.robot, left=(0, 0, -0.07))


def pulling_at_a_fixed_part(folder, solid=False):
    world = ArticulatedWorld(ArticulatedConfig(), {}, solid)
    world.reset(articulated_play.key())
    robot = world.robot
    top = ToolPose(articulated_play.face_of(world, 0, UP), -UP)
    for pose in (top.at(top.position + 0.3 * UP), top):
        robot.move(Move({"left": pose}, 0.5))
    robot.switch_tools(("left",), on=True)
    return robot, shifted(robot, left=0.05 * UP)


def pulling_at_a_solid_part(folder):
    return pulling_at_a_fixed_part(folder, solid=True)


@pytest.mark.parametrize("guard", ["max_tension", "max_force", None])
@pytest.mark.parametrize(
    "resisted",
    [stretching_a_cloth, landing_on_a_bar, pulling_at_a_fixed_part, pulling_at_a_solid_part],
)
def test_each_guard_ends_a_resisted_move_early_and_nothing_else_does(resisted, guard, tmp_path):
    robot, move = resisted(tmp_path)
    starts = dict(robot.tools)
    robot.move(replace(move, **{guard: LIMIT}) if guard else move)
    for arm, target in move.targets.items():
        position = robot.pose(arm).position
        assert np.linalg.norm(robot.force(arm)) > LIMIT
        assert np.linalg.norm(position - starts[arm].position) > 0.004
        left_to_go = np.linalg.norm(target.position - position)
        assert left_to_go > 0.01 if guard else left_to_go < 1e-9


class PushedRobot(SimulatedRobot):
    """Its tools feel the same forces wherever they are."""

    def __init__(self, rig, **forces):
        super().__init__(rig)
        self.forces = forces

    def force(self, arm):
        return np.array(self.forces.get(arm, (0, 0, 0)), float)

    def follow(self, paths):
        for arm, path in paths.items():
            self.tools[arm] = ToolPose(path.position[-1], path.direction[-1])


@pytest.mark.parametrize(
    ("left_force", "right_rises", "trips"),
    [
        ((0, 0, -12), True, {"max_tension", "max_force"}),
        ((0, 0, -8), True, {"max_force"}),  # tension is the mean over the tools that move
        ((0, 0, -8), False, {"max_tension", "max_force"}),
        ((12, 0, 0), True, {"max_force"}),
        ((0, 0, 12), True, {"max_force"}),
        ((0, 0, -4), False, set()),
    ],
)
def test_tension_opposes_the_motion_and_force_comes_from_any_side(
    rig, left_force, right_rises, trips
):
    for guard in ("max_tension", "max_force"):
        robot = PushedRobot(rig, left=left_force)
        move = shifted(robot, left=0.1 * UP, right=0.1 * UP * right_rises)
        robot.move(replace(move, **{guard: LIMIT}))
        arrived = np.allclose(robot.pose("left").position, move.targets["left"].position)
        assert arrived == (guard not in trips)
