"""From a click to the world and back, and what else the console makes of a graph's messages."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from hypothesis import given
from hypothesis import strategies as st
from rig_copies import RIGS

from rl_core.contracts.data import CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.control.moves import Move, ToolPose, parked
from rl_core.control.preview_robot import PreviewRobot
from rl_core.control.virtual_robot import VirtualRobot
from rl_core.geometry.cameras import pinhole_matrix
from rl_core.geometry.meshes import joined, smooth
from rl_core.sim.safe_planning import move_planner
from rl_core.sim.snapshot import Snapshot
from rl_core.storage.rig_files import read_rig, without_drivers
from rl_nodes.web import pictures
from rl_nodes.web.colored_mesh import by_color
from rl_nodes.web.reports import Report, RunReports

PLACES = st.tuples(st.floats(0, 1), st.floats(0, 1))


def looking_down():
    """From 1.5 m over (0.1, 0.2), with +y up in the picture."""
    color = np.zeros((300, 400, 3), np.uint8)
    depth = np.full((300, 400), 1.5, np.float32)
    return CameraFrame(
        "", color, depth, pinhole_matrix(500, 400, 300), Pose((0.1, 0.2, 1.5), (1, 0, 0, 0))
    )


@given(PLACES)
def test_a_click_is_the_point_that_the_camera_shows_there(place):
    frame = looking_down()
    point = pictures.point_at(frame, place)
    assert point == pytest.approx(
        [0.1 + 1.2 * (place[0] - 0.5), 0.2 - 0.9 * (place[1] - 0.5), 0], abs=1e-6
    )
    assert pictures.place_of(frame, point) == pytest.approx(place, abs=1e-6)


def test_a_small_depth_hole_is_bridged_and_a_large_one_is_named():
    frame = looking_down()
    frame.depth[145:155, 195:205] = np.nan
    assert pictures.point_at(frame, (0.5, 0.5)) == pytest.approx([0.1, 0.2, 0], abs=1e-6)
    frame.depth[100:200, 150:250] = 0
    with pytest.raises(InputError, match="no depth there"):
        pictures.point_at(frame, (0.5, 0.5))


def test_a_thinned_cloud_lies_on_the_same_surface():
    cloud = pictures.sparse_cloud([looking_down()])
    assert len(cloud.points) <= 20_000
    assert cloud.points.min(axis=0) == pytest.approx([-0.5, -0.25, 0], abs=0.01)


@given(PLACES, st.floats(-3, 3))
def test_a_bases_map_has_its_heading_up(place, heading):
    pose = np.array([2.0, -1.0, heading])
    ahead = pose[:2] + np.array([np.cos(heading), np.sin(heading)])
    assert pictures.point_on_map(pose, (0.5, 0.4)) == pytest.approx(ahead)
    assert pictures.place_on_map(pose, pictures.point_on_map(pose, place)) == pytest.approx(
        place, abs=1e-9
    )


def test_a_snapshot_keeps_each_things_shape_and_colour():
    corners = np.eye(3)
    colors = (250, 10, 10), (10, 10, 250)
    things = [smooth(corners + k, np.array([[0, 1, 2]]), each) for k, each in enumerate(colors)]
    tool = ToolPose(np.array([0.1, 0.2, 0.3]), np.array([0, 0, -1.0]), 0.5)
    heard = Snapshot.from_arrays(Snapshot({"a/b": tool}, {"a/b": 1}, things).to_arrays())
    assert (heard.tools["a/b"].roll, heard.active) == (0.5, {"a/b": 1})
    parts = {tuple(color): used for color, used, _ in by_color(heard.things[0])}
    for color, thing in zip(colors, things, strict=True):
        assert (joined(things).vertices[parts[color]] == thing.vertices).all()


@pytest.mark.parametrize("name", ["two_ur5e", "franka"])
def test_the_ghost_follows_the_previewed_moves(name):
    rig = without_drivers(read_rig(RIGS / f"{name}.yaml"))
    planner = move_planner(rig)
    park = parked(rig)
    preview = PreviewRobot(VirtualRobot(park), planner, planner.parked_joints())
    goal = park["left"].at(park["left"].position + np.array([0.1, 0.05, -0.1]))
    preview.move(Move({"left": goal}, 0.2))
    path = preview.joint_path(0.1)
    tips, _ = planner.planner.kinematics["left"].tool(path[:, 0])
    assert tips[[0, -1]] == pytest.approx(
        np.array([park["left"].position, goal.position]), abs=1e-3
    )
    assert np.linalg.norm(np.diff(tips, axis=0), axis=1).max() < 0.021
    assert not np.ptp(path[:, 1:], axis=0).any()


def report(message="ready", level=DiagnosticStatus.OK, **values):
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return Report.read(DiagnosticStatus(level=level, message=message, values=pairs))


def test_a_fault_is_told_once_in_its_nodes_words():
    reports = RunReports()
    cause = "The camera is silent. Check its cable."
    reports.add("robot_bridge", report(last_warning=f"Halted and disarmed. {cause}"))
    reports.add("episode_runner", report(f"`reset` failed: {cause}", DiagnosticStatus.ERROR))
    assert [each["text"] for each in reports.faults(is_over=True)] == [cause]


def test_the_learners_curve_stays_short_and_finite_however_long_it_learns():
    reports = RunReports()
    for count in range(1, 3000):
        reports.add("learner", report(samples=count, coverage=count / 3000, loss=np.nan))
    ((name, points),) = reports.learning("coverage")["curves"]
    assert name == "coverage" and len(points) <= 200
    assert (points[0][0], points[-1][0]) == (1, 2999)
    assert np.diff([samples for samples, _ in points]).max() < 100
