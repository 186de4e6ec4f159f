import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_core.control.moves import ToolPose
from rl_core.geometry.meshes import smooth
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.rendering.backdrop import LIGHT, Backdrop
from rl_core.sim.view import SceneView

SHEET = rectangle(0.4, 0.4, 0.05)
RED = np.array([220, 0, 0])
TABLE = np.array([200, 200, 200])


@pytest.fixture(scope="module")
def view(rig):
    return SceneView(rig)


@pytest.fixture(scope="module")
def pixel(rig):
    backdrop = Backdrop(rig, 480, 320)
    return lambda point: tuple(backdrop.project(np.array(point)).round().astype(int)[::-1])


def draw(view, tools=None, active=None, at=(0, 0.2, 0.005), triangles=SHEET.triangles, table=TABLE):
    cloth = smooth(SHEET.rest + at, triangles, RED)
    return view.draw_things(tools or {}, active or {}, [cloth], table)


def test_cloth_and_table_have_their_colours_where_they_lie(view, pixel):
    picture = draw(view)
    assert (picture.shape, picture.dtype) == ((320, 480, 3), np.uint8)
    assert picture[pixel((0, 0.2, 0))] == pytest.approx(RED, abs=30)
    assert picture[pixel((0, 0.6, 0))] == pytest.approx(TABLE, abs=30)
    assert draw(view, table=np.array([0, 90, 0]))[pixel((0, 0.6, 0))] == pytest.approx(
        (0, 90, 0), abs=15
    )


def test_both_sides_of_the_cloth_are_lit_alike(view):
    flipped = draw(view, triangles=SHEET.triangles[:, ::-1])
    assert np.abs(flipped.astype(int) - draw(view)).max() <= 2


def test_raised_cloth_casts_a_shadow(view, pixel):
    centre = np.array([0, 0.3, 0.4])
    shaded = pixel(centre - LIGHT * centre[2] / LIGHT[2])
    assert draw(view, at=centre)[shaded][1] < 0.85 * draw(view, at=(0, -0.3, 0.005))[shaded][1]


def test_the_gripper_is_drawn_at_its_pose_and_leaves_no_trace(view, pixel, rig):
    parked = draw(view)
    pose = ToolPose(np.array([-0.1, 0.6, 0.02]), np.array(rig.arms["left"].tool_direction))
    palm = pixel(pose.position - 0.11 * pose.direction)
    opened, closed = (draw(view, {"left": pose}, {"left": on}) for on in (False, True))
    assert opened[palm].max() < 120 < parked[palm].max()
    assert (opened != closed).any()
    assert (draw(view) == parked).all()


def test_air_shows_and_flows_only_while_the_blower_is_on(view, rig):
    nozzle = {"blower": ToolPose(np.array([0, -0.45, 0.06]), np.array([0, 1.0, 0]))}
    off, still_off, on, later = (draw(view, nozzle, {"blower": on}) for on in (0, 0, 1, 1))
    assert (off == still_off).all()
    assert (on != off).any(axis=-1).sum() > 100
    assert (on != later).any()


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(
    position=st.tuples(*[st.floats(-5, 5)] * 3),
    direction=st.sampled_from([(0, 0, 1), (0, 0, -1), (1, 0, 0), (0, -1, 0), (0.6, 0, 0.8)]),
)
def test_any_pose_can_be_drawn(view, rig, position, direction):
    pose = ToolPose(np.array(position), np.array(direction, float))
    picture = draw(view, dict.fromkeys(rig.arms, pose), dict.fromkeys(rig.arms, True), position)
    assert picture.shape == (320, 480, 3)
    assert picture.std() > 10


def test_a_table_that_reaches_behind_the_camera_is_drawn(rig):
    close = np.array([0.25, 0.2, 0.22]), np.zeros(3)
    picture = SceneView(rig, close).draw_things({}, {}, [], np.array([255, 0, 0]))
    assert (picture[200:, :, 0] > 2 * picture[200:, :, 2].astype(int)).mean() > 0.9
