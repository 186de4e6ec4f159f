"""One picture to an action, in any world frame, on ray-cast views whose truth is known."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from paths import REPOSITORY
from tabletop_scenes import BLUE, RED, Sheet, view

from rl_core.contracts.data import Query
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel
from rl_core.perception import PerceptionConfig
from rl_core.perception.survey import survey_view
from rl_core.runs.prediction import Predictor
from rl_core.runs.resolution import SetupRequest

HEAP = Sheet(0.25, 0.2, z=0.05, centre=(0.1, 0.2))
BLOCK = Sheet(0.04, 0.06, z=0.05, color=RED, centre=(-0.15, 0.05))
BOX = Sheet(0.3, 0.3, z=0.25, centre=(0.1, 0.0))
CLOSE = {"position": (-0.1, 0.0, 1.0)}
ELSEWHERE = np.array([3.0, -2.0, 0.74])


@cache
def predictor(task, policy=None, rig=None, mode=None, leaves_flat=False, settings=()):
    # A ray-cast heap has a level top, which a policy may well take for flat.
    overrides = ["agent.flat_enough=null"] if task == "cloth" and not leaves_flat else []
    path = REPOSITORY / "config" / "rigs" / f"{rig}.yaml" if rig else None
    return Predictor(SetupRequest(task, policy, mode, rig=path, overrides=[*overrides, *settings]))


def moved(frame, offset):
    position = tuple(np.add(frame.world_from_camera.position, offset).tolist())
    return replace(frame, world_from_camera=replace(frame.world_from_camera, position=position))


def lies_on(sheet, point, margin=0.012):
    larger = replace(sheet, width=sheet.width + 2 * margin, length=sheet.length + 2 * margin)
    return bool(larger.covers(point))


def pixel_of(frame, point):
    column, row, depth, _ = np.linalg.solve(world_from_pixel(frame), (*point, 1))
    return round(column / depth), round(row / depth)


def test_with_a_rig_the_action_is_that_of_the_episode_loop():
    on_rig = predictor("cloth", rig="three_ur5e")
    frame = view([HEAP])
    feedback = {"moves": np.array(0), "holding": np.zeros(2, bool)}
    seen = on_rig.setup.task.make_perceiver().observe([frame], feedback)
    (decision,) = on_rig.setup.make_policy().act([Query(seen, {}, 0, explore=False)])
    prediction = on_rig.predict(frame)
    assert prediction.action.primitive == decision.action.primitive == "lift"
    np.testing.assert_equal(prediction.action.parameters, decision.action.parameters)
    assert prediction.figures["coverage"] == pytest.approx(decision.extras["coverage"])
    assert not prediction.notes


@pytest.mark.parametrize(
    "camera",
    [{}, {"pixels": 80}, {"position": (0.1, 0.2, 0.7)}, {"position": (0, -0.6, 1.3), "pitch": 0.5}],
    ids=["usual", "coarse", "near", "slanted"],
)
def test_a_small_cloth_is_grasped_in_any_world_frame(camera):
    prediction = predictor("cloth", "random").predict(moved(view([HEAP], **camera), ELSEWHERE))
    assert prediction.action.primitive == "lift"
    for point in prediction.action.parameters.values():
        assert lies_on(HEAP, point - ELSEWHERE, margin=0.02)
        assert point[2] == pytest.approx(0.74 + HEAP.z, abs=0.003)
    assert prediction.figures["area"] == pytest.approx(HEAP.area, rel=0.12)
    cloth = prediction.grid.cell_centres()[prediction.maps.mask]
    np.testing.assert_allclose(cloth.mean(axis=0), ELSEWHERE[:2] + HEAP.centre, atol=0.01)


def test_grasps_follow_a_table_that_seems_tilted():
    prediction = predictor("cloth", "random").predict(view([HEAP], pose_error=(0.06, 0.0)))
    for x, _, z in prediction.action.parameters.values():
        assert z == pytest.approx(HEAP.z - 0.06 * x, abs=0.003)


@pytest.mark.parametrize("task", ["cloth", "push_grasp", "articulated"])
def test_a_pose_that_slants_the_table_is_noted_and_then_refused(task):
    notes = predictor(task, "random").predict(view([HEAP], pose_error=(np.radians(8), 0))).notes
    assert any("slants by 8°" in note for note in notes)
    with pytest.raises(InputError, match=r"slants by 20\.0°"):
        predictor(task, "random").predict(view([HEAP], pose_error=(np.radians(20), 0)))


def test_a_slanted_camera_with_coarse_depth_sees_a_level_table():
    frame = view([HEAP], position=(0, -0.3, 1.5), pitch=0.2)
    stepped = replace(frame, depth=(frame.depth / 0.01).round() * 0.01)
    assert survey_view(stepped, PerceptionConfig()).slant < 3


@pytest.mark.parametrize(("error", "distance"), [(10, r"20\.\d m"), (0.1, r"0\.20\d m")])
def test_a_depth_scale_that_is_wrong_tenfold_is_refused(error, distance):
    frame = view([HEAP])
    with pytest.raises(InputError, match=f"{distance} from the camera.*depth scale"):
        predictor("cloth", "random").predict(replace(frame, depth=frame.depth * error))


def test_missing_depth_is_told():
    frame = view([HEAP])
    on_table = frame.depth > 1.99
    holed = predictor("cloth", "random").predict(replace(frame, depth=frame.depth * on_table))
    assert any("has no depth" in note for note in holed.notes)
    with pytest.raises(InputError, match="Only 320 of the 102400 pixels"):
        predictor("cloth", "random").predict(replace(frame, depth=frame.depth * np.eye(320)))


def test_the_rig_goes_to_the_cloth_and_not_to_a_larger_thing_at_the_rim():
    shelf = Sheet(0.3, 0.5, z=0.05, color=RED, centre=(-0.7, 0.0), angle=0)
    cloth = replace(HEAP, centre=(0.4, 0.4))
    prediction = predictor("cloth", "random").predict(view([shelf, cloth]))
    np.testing.assert_allclose(prediction.rig_origin, (0.4, 0.4, 0), atol=0.01)


def test_notes_tell_when_more_than_the_cloth_may_be_counted():
    frame = view([HEAP, replace(HEAP, centre=(-0.3, 0.0))])
    prediction = predictor("cloth", "random", "three_ur5e").predict(frame, flat_area=0.06)
    patches, too_much = prediction.notes
    assert "2 separate patches" in patches and "flat area of 0.06" in too_much
    assert prediction.figures["coverage"] == 1


@pytest.mark.parametrize(
    ("sheets", "offset", "cause"),
    [
        ([], 0, "No cloth is seen"),
        ([replace(HEAP, width=0.05, length=0.04, centre=(0, 0))], 0, "too small"),
        ([replace(HEAP, centre=(0.35, 0.0))], 0, "out of the left arm's reach"),
        ([replace(HEAP, width=0.1, length=0.1, centre=(0.55, 0.0))], 0, "out of the arms' reach"),
        ([replace(HEAP, centre=(0.3, 0.0))], 0.7, r"around \(1.0\d, -?0.0\d\) m, is off the map"),
    ],
)
def test_says_why_it_does_not_grasp(sheets, offset, cause):
    frame = moved(view(sheets), (offset, 0, 0))
    # The network takes blocks this small, or this near the rim, for clutter.
    settings = ("perception.method=threshold",)
    prediction = predictor("cloth", "random", "three_ur5e", settings=settings).predict(frame)
    assert prediction.action.primitive == "place"
    assert re.search(cause, prediction.reason)


def test_a_flat_cloth_is_left_alone_unless_that_is_switched_off():
    frame = view([Sheet()])
    left = predictor("cloth", leaves_flat=True).predict(frame, flat_area=0.31)
    assert left.action.primitive == "place" and "takes the cloth for flat" in left.reason
    assert left.figures["coverage"] == pytest.approx(0.3 / 0.31, abs=0.015)
    assert left.figures["coverage_source"] == "flat_area"
    assert predictor("cloth").predict(frame).action.primitive == "lift"


def test_a_pose_outside_the_rigs_frame_is_noticed():
    on_rig = predictor("cloth", "random", "three_ur5e")
    raised = on_rig.predict(moved(view([HEAP]), (0, 0, 0.74)))
    assert raised.action.parameters["left"][2] == pytest.approx(0.79, abs=0.003)
    assert "z = 0.740 m" in raised.notes[0]
    with pytest.raises(InputError, match="off the map"):
        on_rig.predict(moved(view([HEAP]), ELSEWHERE))


def test_a_target_pixel_chooses_the_object_to_grasp():
    other = replace(BLOCK, color=BLUE, centre=(0.1, -0.1))
    frame = view([BLOCK, other], **CLOSE)
    picker = predictor("push_grasp", "grasp_only")
    for block in (BLOCK, other):
        target = pixel_of(frame, (*block.centre, block.z))
        action = picker.predict(moved(frame, ELSEWHERE), target=target).action
        position = action.parameters["position"] - ELSEWHERE
        assert action.primitive == "grasp" and lies_on(block, position, margin=0)
        assert position[2] == pytest.approx(0.01, abs=0.002)
    assert "shows no object" in picker.predict(frame, target=(160, 160)).reason
    with pytest.raises(InputError, match="outside the 320×320 picture"):
        picker.predict(frame, target=(320, 5))


def test_an_object_on_a_table_that_seems_tilted_is_attached_to():
    frame = moved(view([BOX], pose_error=(0.05, 0.0)), ELSEWHERE)
    action = predictor("articulated", "random").predict(frame).action
    x, y, z = action.parameters["position"] - ELSEWHERE
    assert lies_on(BOX, np.array([x - 0.05 * BOX.z, y]))
    assert z == pytest.approx(BOX.z - 0.05 * x, abs=0.004)
    np.testing.assert_allclose(action.parameters["normal"], (0.05, 0, 1), atol=0.03)


def test_a_goal_picture_chooses_the_part_that_differs():
    lid = Sheet(0.1, 0.1, z=0.3, color=RED, centre=(0.15, 0.05))
    now = view([BOX, lid])
    goal = view([BOX, replace(lid, z=0.34)])
    opener = predictor("articulated", "random", mode="goal")
    assert lies_on(lid, opener.predict(now, goal=goal).action.parameters["position"])
    assert "looks as it does in the goal" in opener.predict(now, goal=now).reason
    with pytest.raises(InputError, match="needs a picture of the goal"):
        opener.predict(now)
    with pytest.raises(InputError, match="160×160, and the other 320×320"):
        opener.predict(now, goal=view([BOX], pixels=160))
    with pytest.raises(InputError, match="differs from the other's nearly everywhere"):
        opener.predict(now, goal=replace(goal, depth=goal.depth * 10))


@pytest.mark.parametrize("task", ["push_grasp", "articulated"])
def test_a_bare_table_stops_the_policy(task):
    prediction = predictor(task, "random").predict(view([], **CLOSE))
    assert prediction.action.primitive == "stop" and "No object is seen" in prediction.reason
