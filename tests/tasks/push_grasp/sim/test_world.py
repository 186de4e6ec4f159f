"""The simulated table, its gripper and its scenes."""

from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from push_grasp_play import (
    BLACK,
    BLUE,
    CENTRE,
    arrangement,
    grasp,
    key,
    line,
    play,
    push,
    setup_for,
)
from rig_copies import RIGS
from setups import shipped_setup

from rl_core.contracts.data import Action, Decision
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.control.moves import Move, ToolPose
from rl_core.control.rehearsal import Rehearsal
from rl_core.geometry.kinematics import UP, Kinematics, within_reach
from rl_core.sim.safe_planning import move_planner
from rl_tasks.push_grasp.primitives import perform


def started(folder, lines, *overrides):
    environment = setup_for(arrangement(folder, *lines), *overrides).make_environment()
    return environment, environment.reset(key())


def test_a_grasp_holds_by_friction_alone(tmp_path):
    environment, _ = started(tmp_path, [line()])
    after = environment.step(grasp())
    assert after.observation["carried"] and after.outcome.terminated
    assert after.outcome.truth == {"lifted": 1, "complete": True, "strays": 0}
    assert not after.observation["mask"].any()
    environment, _ = started(tmp_path, [line()], "scene.finger_friction=0.02")
    after = environment.step(grasp())
    assert not after.observation["carried"] and after.outcome.truth["lifted"] == 0


@pytest.mark.parametrize("yaw", [0.0, 0.6, 2.0])
def test_fingers_that_land_on_a_bar_stop_and_the_other_way_hold(yaw, tmp_path):
    environment, before = started(tmp_path, [line(name="bar.urdf", yaw=yaw)])
    lowest = []
    robot = environment.world.robot
    robot.on_step = lambda: lowest.append(robot.tool.position[2])
    after = environment.step(grasp(yaw=yaw))
    assert 0.03 < min(lowest) < 0.046 and not after.observation["carried"]
    assert after.observation["area"] == pytest.approx(before.observation["area"], rel=0.1)
    assert environment.step(grasp(yaw=yaw + np.pi / 2)).observation["carried"]


@pytest.mark.parametrize("yaw", [0.0, 0.2, 0.3])
def test_the_fingers_do_not_sink_into_a_block(yaw, tmp_path):
    environment, _ = started(tmp_path, [line()])
    depths = [0.0]
    robot = environment.world.robot
    touching = robot.pile.client.getContactPoints
    robot.on_step = lambda: depths.extend(-point[8] for point in touching(robot.gripper.body))
    assert environment.step(grasp(0.004, 0.005, yaw)).observation["carried"]
    assert 0 < max(depths) < 0.004


def test_a_push_moves_what_is_in_its_way_and_nothing_else(tmp_path):
    environment, _ = started(tmp_path, [line(), line(0, 0.12)])
    environment.step(push((-0.05, 0), (0.05, 0)))
    pushed, other = (at[:2] - CENTRE for at in environment.world.robot.pile.positions().values())
    assert pushed == pytest.approx((0.05 + 0.011 + 0.0225, 0), abs=0.008)
    assert other == pytest.approx((0, 0.12), abs=0.001)


def test_only_the_target_itself_completes_a_retrieval(tmp_path):
    environment, _ = started(tmp_path, [line(color=BLUE), line(0, 0.12)], "mode=retrieve")
    wrong = environment.step(grasp(0, 0.12))
    assert wrong.observation["carried"] and not wrong.outcome.truth["complete"]
    assert environment.step(grasp()).outcome.truth["complete"]


def test_two_blocks_of_the_targets_colour_are_refused(tmp_path):
    with pytest.raises(InputError, match="has 2 objects of the colour"):
        started(tmp_path, [line(color=BLUE), line(0, 0.12, BLUE)], "mode=retrieve")


def test_a_block_that_is_pushed_off_the_map_is_not_lifted(tmp_path):
    class Away:
        def act(self, queries):
            return [Decision(push((0, 0.155), (0, 0.25)))]

    setup = setup_for(arrangement(tmp_path, line(0, 0.2)))
    scores = setup.task.metrics(*play(setup, [key()], Away()))
    assert (scores["completion"], scores["all_lifted"], scores["efficiency"]) == (0, 0, None)


@pytest.mark.parametrize(
    ("mode", "actions", "complete"),
    [
        ("clear", [grasp(0, 0.2), grasp()], True),
        ("clear", [push((0, 0.155), (0, 0.255)), grasp()], False),
        ("clear", [grasp(), push((0, 0.155), (0, 0.255))], False),
        ("retrieve", [grasp(0, 0.2)], True),
        ("retrieve", [push((0, 0.155), (0, 0.255)), grasp()], False),
    ],
)
def test_simulator_and_camera_count_only_what_was_lifted(mode, actions, complete, tmp_path):
    lines = [line(0, 0.2, BLUE), line()]
    setup = setup_for(arrangement(tmp_path, *lines), f"mode={mode}")
    environment = setup.make_environment()
    step = environment.reset(key())
    workcell = Mock(simulated_truth=dict)
    workcell.robot.joints.return_value = step.observation["joints"]
    workcell.robot.pose.return_value.position = np.zeros(3)
    real = setup.task.make_real_world(workcell)
    real.reset(key(), unaided=False)
    real.judge(step.observation)
    for action in actions:
        step = environment.step(action)
        workcell.robot.holding.return_value = bool(step.observation["carried"])
        real.perform(workcell.robot, action)
        real.ended(action)
        judged = real.judge(step.observation)
    assert judged.terminated and step.outcome.terminated
    assert judged.truth["complete"] == step.outcome.truth["complete"] == complete


def test_an_episode_times_out_after_eleven_failures_in_a_row(tmp_path):
    environment, _ = started(tmp_path, [line()])
    ends = [environment.step(grasp(0.1, 0.1)).outcome for _ in range(11)]
    assert [end.truncated for end in ends] == [False] * 10 + [True] and not ends[-1].terminated


def test_a_black_block_is_seen_and_cleared(tmp_path):
    setup = setup_for(arrangement(tmp_path, line(color=BLACK)), policy="grasp_only")
    (episode,) = play(setup, [key()])
    assert episode[0].observation["area"] == pytest.approx(0.045**2, rel=0.2)
    assert setup.task.metrics(episode)["completion"] == 1


def test_an_action_out_of_reach_is_refused(tmp_path):
    environment, _ = started(tmp_path, [line()])
    for action in (grasp(0.5), grasp(z=-0.01), grasp(0, 0.35), push((0, 0), (-0.3, 0))):
        with pytest.raises(RobotLearningError, match="Refused"):
            environment.step(action)


def test_an_episode_depends_on_nothing_that_came_before_it_nor_on_video():
    setup = setup_for(None, "max_actions=2")
    alone = play(setup, [key(1)])[0]
    after_another = play(setup, [key(0, "random"), key(1)])[1]
    world = setup.make_environment().world
    pictures = []
    world.watch(lambda picture, seconds: pictures.append(picture))
    world.reset(key(1))
    for first, second in zip(alone, after_another, strict=True):
        assert np.array_equal(first.next_observation["height"], second.next_observation["height"])
        feedback = world.execute(first.executed).feedback
    watched = setup.task.make_perceiver().observe(world.capture(), feedback)
    assert np.array_equal(watched["height"], alone[-1].next_observation["height"]) and pictures


@pytest.mark.parametrize("index", range(4))
def test_no_grasp_of_a_packed_target_comes_down_freely(index):
    """Asks PyBullet, which knows nothing of the picture by which packings are chosen."""
    setup = setup_for()
    world = setup.make_environment().world
    rng = np.random.default_rng(index)
    world.reset(key(index))
    pile = world.robot.pile
    gripper = world.robot.gripper
    assert 6 <= len(pile.blocks) <= 12
    assert all(
        np.linalg.norm(at - pile.blocks[number].pose.position) < 0.002
        for number, at in pile.positions().items()
    )
    top = pile.surfaces()[0].vertices[pile.surfaces()[0].triangles]
    for triangle in rng.permutation(top)[:20].repeat(20, axis=0):
        x, y, _ = rng.dirichlet([1, 1, 1]) @ triangle
        gripper.put([x, y, 0.01, rng.uniform(0, np.pi)])
        near = [
            pile.client.getClosestPoints(gripper.body, body, 0.003)
            for body in pile._bodies.values()
        ]
        assert any(near)


@pytest.mark.learning
@pytest.mark.parametrize("rig", ["ur5e_robotiq", "franka"])
@settings(max_examples=6)
@given(st.floats(-0.2, 0.2), st.floats(-0.2, 0.2), st.floats(-np.pi, np.pi))
def test_both_rigs_can_make_any_grasp_with_the_fingers_where_they_should_be(rig, x, y, yaw):
    config = shipped_setup("push_grasp", policy="random", rig=RIGS / f"{rig}.yaml").config
    point = np.append(np.add(config.centre, (x, y)), 0.01)
    if not within_reach(config.arm, point):
        point[:2] = config.centre
    rehearsal = Rehearsal(move_planner(config.rig))
    arm = Kinematics(config.arm)
    grasp = Action("grasp", {"position": point, "yaw": np.array(yaw)})
    assert rehearsal.allows(lambda robot: perform(robot, config, grasp))
    (joints,) = arm.solve(point[None], -UP[None], None, arm.roll_for(yaw))
    angle = config.fingers.angle
    across = arm.frames(joints)[-1, :3, :2] @ (np.cos(angle), np.sin(angle))
    assert abs(across @ (np.cos(yaw), np.sin(yaw), 0)) == pytest.approx(1, abs=1e-5)
    assert arm.roll(joints) == pytest.approx(arm.roll_for(yaw), abs=1e-3)
    wound_up = Move({config.arm_name: ToolPose(point + 0.2 * UP, -UP, 6.0)}, 0.2)
    assert rig == "ur5e_robotiq" or not rehearsal.allows(lambda robot: robot.move(wound_up))


def test_a_rig_that_cannot_serve_the_task_is_named():
    with pytest.raises(InputError, match="one arm with a gripper"):
        shipped_setup("push_grasp", policy="random", rig=RIGS / "two_ur5e.yaml")
