"""On a robot the arm keeps clear of what the camera saw, and the approach ends on a force."""

import numpy as np
import pytest
from articulated_play import OUT, SQUARE, attach, drag, key, setup_for
from articulated_workcell import ARM, RIG, BenchCell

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


def cell_with(folder, *boxes):
    """Return a cell that has just seen the chest with its door shut, and these boxes on it."""
    body = CHEST + "".join(BOX.format(*box) for box in boxes)
    door = BOX.format("0.005 0.2 0.15", "0.01 0.4 0.28")
    (folder / "chest.urdf").write_text(URDF.format(body=body, door=door))
    cell = BenchCell(SETUP, SceneFiles(folder / "chest.urdf"))
    cell.reset(key())
    swing(cell, 0)
    return cell


def swing(cell, angle, *, seen=True):
    cell.scene._world.cell.mechanism.put(np.array([angle]))
    if seen:
        cell.observe(cell.world.ended(Action("release")))


def is_parked(cell):
    return np.linalg.norm(cell.pose(ARM).position - PARK.position) < 0.002


def test_it_goes_round_a_post_both_ways(tmp_path):
    cell = cell_with(tmp_path, POST)
    assert cell.step(attach(TOP, UP))["attached"]
    cell.step(Action("release"))
    assert is_parked(cell) and not cell.touches


def test_it_leaves_round_a_door_that_it_has_opened(tmp_path):
    cell = cell_with(tmp_path)
    swing(cell, 1.2)
    assert cell.step(attach((-0.04, -0.03, 0.2)))["attached"]
    cell.step(Action("stop"))
    assert is_parked(cell) and not cell.touches


def test_without_a_clear_way_nothing_moves(tmp_path):
    cell = cell_with(tmp_path)
    inside = np.array([0.05, 0, 0.15])
    assert not cell.step(attach(inside))["attached"] and not cell.moves


def test_the_scene_pushes_back_on_a_cup_without_suction(tmp_path):
    cell = cell_with(tmp_path)
    for height in (0.05, -0.004):
        cell.move(Move({ARM: ToolPose(TOP + height * UP, -UP)}, 0.2))
    assert cell.force(ARM) == pytest.approx(4 * UP, abs=0.3)
    cell.move(Move({ARM: ToolPose(TOP + 0.01 * UP, -UP)}, 0.2))
    assert not cell.force(ARM).any()


@pytest.mark.parametrize("miss", [-0.003, 0.006])
def test_the_approach_finds_a_surface_that_the_camera_put_a_little_off(tmp_path, miss):
    cell = cell_with(tmp_path)
    seen = cell.step(attach(TOP - miss * UP, UP))
    assert seen["attached"] and seen["cup"] == pytest.approx(TOP, abs=0.001)


def test_a_light_part_is_left_where_it_was(tmp_path):
    cell = cell_with(tmp_path)
    swing(cell, angle := 0.3)
    along = np.array([-np.sin(angle), np.cos(angle), 0])
    normal = np.array([-np.cos(angle), -np.sin(angle), 0])
    assert cell.step(attach((-0.06, -0.2, 0.2) + 0.3 * along, normal))["attached"]
    assert cell.scene._world.cell.mechanism.joints == pytest.approx([angle], abs=0.012)


def test_a_blocked_approach_is_no_attachment(tmp_path):
    """After the picture, the door comes ajar and sticks."""
    cell = cell_with(tmp_path)
    mechanism = cell.scene._world.cell.mechanism
    mechanism.pull = lambda *_: None
    swing(cell, 0.15, seen=False)
    assert not cell.step(attach(FRONT))["attached"]
    assert is_parked(cell) and not cell.sucks


def test_an_arm_with_no_clear_way_to_park_waits_until_the_object_is_taken_away(tmp_path):
    at_park = "-0.31 -0.3 0.5"
    opposite = "0.31 0.3 0.1"
    cell = cell_with(tmp_path, *((at, "0.1 0.16 0.1") for at in (at_park, opposite)))
    cell.angles = cell.planner.joints(ARM, ToolPose(TOP + 0.05 * UP, -UP))
    cell.observe(cell.world.ended(Action("stop")))
    cell.reset(key())
    assert "remove" in cell.chores and is_parked(cell)


def test_an_episode_that_was_cut_short_leaves_the_object_by_a_clear_way(tmp_path):
    cell = cell_with(tmp_path, POST)
    cell.step(attach(TOP, UP))
    cell.step(drag(0.01 * OUT))
    cell.touches.clear()
    cell.reset(key())
    assert is_parked(cell) and not cell.touches and "remove" not in cell.chores


def test_a_drag_that_had_no_safe_way_is_told_from_one_that_moved_nothing(tmp_path):
    cell = cell_with(tmp_path)
    cell.step(attach(TOP, UP))
    cell.step(drag(0.01 * OUT))
    assert not cell.outcome.truth["refused"]
    cell.allows = lambda _: False
    cell.step(drag(0.01 * OUT))
    assert cell.outcome.truth["refused"]
