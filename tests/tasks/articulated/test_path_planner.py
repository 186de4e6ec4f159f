"""On a robot the arm keeps clear of what the camera saw, and the approach ends on a force."""

import numpy as np
import pytest
from articulated_play import OUT, SQUARE, attach, drag, key, setup_for
from articulated_workcell import ARM, RIG, InProcessWorkcell

from rl_core.contracts.data import Action
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.moves import Move, ToolPose, parked

SETUP = setup_for(*SQUARE, "scene.size=null", "mode=explore")
PARK = parked(RIG)[ARM]
BOX = '<visual><origin xyz="{}"/><geometry><box size="{}"/></geometry></visual>'
# Its bounds are about the origin, so that it stands as it is written, 0.14 m along x.
URDF = """<robot name="chest">
  <link name="body">{body}</link>
  <link name="door">{door}</link>
  <joint name="hinge" type="revolute">
    <parent link="body"/><child link="door"/><origin xyz="-0.2 -0.2 0"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="1.5" effort="1" velocity="1"/>
  </joint>
</robot>"""
CHEST = BOX.format("0.01 0 0.15", "0.38 0.4 0.3")
FRONT = np.array([-0.06, 0.12, 0.2])  # on the shut door
TOP = np.array([0.04, 0.0, 0.3])
POST = "-0.17 -0.14 0.39", "0.04 0.1 0.18"  # on the straight line from park to above TOP
UP = np.array([0, 0, 1.0])


def workcell_with(folder, *boxes):
    """Return a workcell that has just seen the chest with its door shut, and these boxes on it."""
    body = CHEST + "".join(BOX.format(*box) for box in boxes)
    door = BOX.format("0.005 0.2 0.15", "0.01 0.4 0.28")
    (folder / "chest.urdf").write_text(URDF.format(body=body, door=door))
    workcell = InProcessWorkcell(SETUP, SceneFiles(folder / "chest.urdf"))
    workcell.reset(key())
    swing(workcell, 0)
    return workcell


def swing(workcell, angle, *, seen=True):
    workcell.scene._world.robot.mechanism.put(np.array([angle]))
    if seen:
        workcell.observe(workcell.world.ended(Action("release")))


def is_parked(workcell):
    return np.linalg.norm(workcell.pose(ARM).position - PARK.position) < 0.002


def test_it_goes_round_a_post_both_ways(tmp_path):
    workcell = workcell_with(tmp_path, POST)
    assert workcell.step(attach(TOP, UP))["attached"]
    workcell.step(Action("release"))
    assert is_parked(workcell) and not workcell.touches


def test_it_leaves_round_a_door_that_it_has_opened(tmp_path):
    workcell = workcell_with(tmp_path)
    swing(workcell, 1.2)
    assert workcell.step(attach((-0.04, -0.03, 0.2)))["attached"]
    workcell.step(Action("stop"))
    assert is_parked(workcell) and not workcell.touches


def test_without_a_clear_path_nothing_moves(tmp_path):
    workcell = workcell_with(tmp_path)
    inside = np.array([0.05, 0, 0.15])
    assert not workcell.step(attach(inside))["attached"] and not workcell.moves


def test_the_scene_pushes_back_on_a_cup_without_suction(tmp_path):
    workcell = workcell_with(tmp_path)
    for height in (0.05, -0.004):
        workcell.move(Move({ARM: ToolPose(TOP + height * UP, -UP)}, 0.2))
    assert workcell.force(ARM) == pytest.approx(4 * UP, abs=0.3)
    workcell.move(Move({ARM: ToolPose(TOP + 0.01 * UP, -UP)}, 0.2))
    assert not workcell.force(ARM).any()


@pytest.mark.parametrize("miss", [-0.003, 0.006])
def test_the_approach_finds_a_surface_that_the_camera_put_a_little_off(tmp_path, miss):
    workcell = workcell_with(tmp_path)
    seen = workcell.step(attach(TOP - miss * UP, UP))
    assert seen["attached"] and seen["cup"] == pytest.approx(TOP, abs=0.001)


@pytest.mark.learning
def test_a_light_part_is_left_where_it_was(tmp_path):
    workcell = workcell_with(tmp_path)
    swing(workcell, angle := 0.3)
    along = np.array([-np.sin(angle), np.cos(angle), 0])
    normal = np.array([-np.cos(angle), -np.sin(angle), 0])
    assert workcell.step(attach((-0.06, -0.2, 0.2) + 0.3 * along, normal))["attached"]
    assert workcell.scene._world.robot.mechanism.joints == pytest.approx([angle], abs=0.012)


def test_a_blocked_approach_is_no_attachment(tmp_path):
    """After the picture, the door comes ajar and sticks."""
    workcell = workcell_with(tmp_path)
    mechanism = workcell.scene._world.robot.mechanism
    mechanism.pull = lambda *_: None
    swing(workcell, 0.15, seen=False)
    assert not workcell.step(attach(FRONT))["attached"]
    assert is_parked(workcell) and not workcell.sucks


def test_an_arm_with_no_clear_path_to_park_waits_until_the_object_is_taken_away(tmp_path):
    at_park = "-0.31 -0.3 0.5"
    opposite = "0.31 0.3 0.1"
    workcell = workcell_with(tmp_path, *((at, "0.1 0.16 0.1") for at in (at_park, opposite)))
    workcell.angles = workcell.planner.joints(ARM, ToolPose(TOP + 0.05 * UP, -UP))
    workcell.observe(workcell.world.ended(Action("stop")))
    workcell.reset(key())
    assert "remove" in workcell.chores and is_parked(workcell)


@pytest.mark.learning
def test_an_episode_that_was_cut_short_leaves_the_object_by_a_clear_path(tmp_path):
    workcell = workcell_with(tmp_path, POST)
    workcell.step(attach(TOP, UP))
    workcell.step(drag(0.01 * OUT))
    workcell.touches.clear()
    workcell.reset(key())
    assert is_parked(workcell) and not workcell.touches and "remove" not in workcell.chores


def test_a_drag_that_had_no_safe_path_is_told_from_one_that_moved_nothing(tmp_path):
    workcell = workcell_with(tmp_path)
    workcell.step(attach(TOP, UP))
    workcell.step(drag(0.01 * OUT))
    assert not workcell.outcome.truth["refused"]
    workcell.allows = lambda _: False
    workcell.step(drag(0.01 * OUT))
    assert workcell.outcome.truth["refused"]
