"""The imperfect camera and wheels, detailed furniture, and the scan and the stop in them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import REPOSITORY
from transforms3d.euler import euler2mat

from rl_core.contracts.data import CameraFrame, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.driving import CollisionMonitor, drive
from rl_core.geometry.cameras import pinhole_matrix, world_from_pixel
from rl_core.geometry.planar import seen_from
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix
from rl_core.runs.resolution import SetupRequest, resolve
from rl_core.sim.fake_drivers.localiser import DriftingLocaliser
from rl_core.sim.rendering.sensor_noise import SensorNoise
from rl_core.sim.rendering.tilt import TiltedCamera
from rl_tasks.navigation.assets.building import CEILING, FURNITURE, ROOMS, WALL, Building
from rl_tasks.navigation.assets.styles import draw_appearance
from rl_tasks.navigation.config import NavigationConfig, ViewConfig
from rl_tasks.navigation.perceiver import level_mount
from rl_tasks.navigation.scan import BINS, CLEAR, OBSTACLE, scan_of
from rl_tasks.navigation.sim.camera import render
from rl_tasks.navigation.sim.collider import Collider
from rl_tasks.navigation.sim.world import NavigationWorld

LOOK = draw_appearance("varied", np.random.default_rng(0))
START = np.array([1.0, 4.0, 0.0])
MIDDLE = np.s_[BINS // 2 - 1 : BINS // 2 + 1]
# A metre ahead of the start: half of the width, the bottom, the top, and whether it is in the way.
THINGS = {
    "leg": (0.01, 0, 0.7, True),
    "step": (0.3, 0, 0.09, True),
    "shelf": (0.3, 0.5, 0.54, True),
    "rug": (0.3, 0, 0.02, False),
    "table": (0.3, 0.7, 0.74, False),
}


def hall(half, bottom, top):
    heights = np.pad(np.zeros((158, 158), np.float32), 1, constant_values=CEILING)
    kinds = np.where(heights > 0, WALL, ROOMS[0]).astype(np.uint8)
    box = 2 + half, 4, half, half, 0, bottom, top, FURNITURE[0]
    return Building(heights, kinds, boxes=np.array([box], float), headroom=0.6)


def picture(building, width=212, tilt=0.0, error=(0.0, 0.0), height=0.35):
    lens = pinhole_matrix(0.53 * width, width, round(0.62 * width))
    said = matrix_from_pose(level_mount(ViewConfig(mount_height=height)))
    said[:3, :3] = euler2mat(0, tilt, 0) @ said[:3, :3]
    camera = TiltedCamera(lens, euler2mat(*error, 0) @ said[:3, :3])
    seen = camera.view(*render(building, LOOK, START, height, camera.level_intrinsics))
    return CameraFrame("", *seen, lens, pose_from_matrix(said))


def noisy(frame):
    seen = SensorNoise(0.01, 0.03, 0.2, 2.0).apply(frame.color, frame.depth, 0)
    return CameraFrame("", *seen, frame.intrinsics, frame.world_from_camera)


@settings(max_examples=10, deadline=None)
@given(st.floats(-0.1, 0.4))
def test_a_tilted_cameras_floor_is_flat_and_at_zero(tilt):
    frame = picture(hall(0.01, 2, 2.1), width=96, tilt=tilt)
    rows, columns = np.nonzero(frame.depth[45:] < 3)
    depth = frame.depth[rows + 45, columns]
    heights = world_from_pixel(frame)[2] @ [columns * depth, (rows + 45) * depth, depth, depth**0]
    assert len(heights) > 1000 and np.abs(heights).max() < 1e-4


def test_a_camera_that_looks_down_is_refused():
    with pytest.raises(InputError, match="must look ahead"):
        picture(hall(0.01, 2, 2.1), tilt=1.2)


@pytest.mark.parametrize("name", THINGS)
@pytest.mark.parametrize("error", [(0, 0), (0.03, 0.03), (-0.03, -0.03)])
def test_the_scan_finds_what_the_base_would_hit_though_the_camera_is_askew(name, error):
    *thing, in_the_way = THINGS[name]
    building = hall(*thing)
    collider = Collider(0.18)
    collider.load(building)
    assert collider.drive(START, 2)[0] == pytest.approx(1.82 if in_the_way else 3, abs=0.01)
    frame = noisy(picture(building, tilt=0.1, error=error))
    scan = scan_of(frame.depth, world_from_pixel(frame), 0.6)
    assert scan[CLEAR, MIDDLE].min() == pytest.approx(1 if in_the_way else 6.95, rel=0.08)
    assert not scan[OBSTACLE, :3].any()  # beyond the picture's edge


@pytest.mark.parametrize("name", [*THINGS, "cable"])
def test_the_stop_heeds_all_that_a_real_cameras_picture_shows_in_the_path(name):
    *thing, in_the_way = THINGS.get(name, (0.002, 0, 2, True))
    monitor = CollisionMonitor(0.18, (0.05, 0.6))
    monitor.see(noisy(picture(hall(*thing), width=848, error=(0.01, 0.02))), np.zeros(3))
    assert monitor.free_ahead(np.zeros(3)) == pytest.approx(
        0.82 if in_the_way else math.inf, abs=0.02
    )


def test_the_stop_remembers_an_overhang_that_leaves_a_low_cameras_picture_early():
    building = hall(0.3, 0.55, 0.59)
    building.boxes[0, 0] += 0.8
    monitor = CollisionMonitor(0.18, (0.05, 0.6))
    monitor.see(picture(building, tilt=0.3, height=0.2), np.zeros(3))
    assert monitor.free_ahead(np.array([1.0, 0, 0])) == pytest.approx(0.62, abs=0.02)


def test_something_too_near_to_measure_stops_the_base_even_if_it_is_off_to_a_side():
    frame = picture(hall(0.01, 2, 2.1))
    frame.depth[:, :65] = 0
    monitor = CollisionMonitor(0.18, (0.05, 0.6))
    monitor.see(frame, np.zeros(3))
    assert monitor.free_ahead(np.zeros(3)) == 0


def test_the_localisers_error_wanders_with_driving_and_keeps_its_spread():
    localiser = DriftingLocaliser(0.05, np.random.default_rng(0))
    errors = []
    for _ in range(4000):
        localiser.advance(1.0)
        errors.append(localiser.locate(np.zeros(3)))
    assert np.std(errors, axis=0) == pytest.approx([0.05, 0.05, 0.025], rel=0.1)
    localiser.advance(0.0)
    assert np.array_equal(localiser.locate(np.zeros(3)), errors[-1])


def test_episodes_differ_in_their_cameras_and_odometry_drifts_but_the_goal_stays_found():
    world = NavigationWorld(NavigationConfig(), SceneFiles())
    heights, drifts = [], []
    for index in range(6):
        first = world.reset(EpisodeKey(Stream.VALIDATION, "unseen", 0, index))
        (frame,) = world.capture()
        assert np.array_equal(frame.depth, world.capture()[0].depth) and not frame.depth.all()
        heights.append(frame.world_from_camera.position[2])
        for _ in range(24):
            last = world.execute(drive(0.26, 0.05))
        truly = seen_from(first.truth["pose"], last.truth["pose"])
        drifts.append(abs(seen_from(truly, last.feedback["odometry"])[2]))
        believed = math.dist(last.feedback["odometry"][:2], last.feedback["goal"])
        assert believed == pytest.approx(math.dist(truly[:2], first.feedback["goal"]), abs=0.15)
    assert np.ptp(heights) > 0.1 and 0.02 < max(drifts) < 0.3


@pytest.mark.parametrize("is_removed", [False, True])
def test_the_stop_remembers_a_cable_that_has_come_too_near_to_measure(is_removed):
    monitor = CollisionMonitor(0.18, (0.05, 0.6))
    for driven in (0.5, 0.6, 0.7):
        building = hall(0.5, 0.33, 0.335)
        building.boxes[0, [0, 2]] = 2 - driven, 0.0025
        frame = picture(hall(0.01, 2, 2.1) if is_removed and driven > 0.5 else building)
        frame.depth[frame.depth < 0.45] = 0
        monitor.see(frame, np.array([driven, 0, 0]))
    gap = monitor.free_ahead(np.array([0.7, 0, 0]))
    assert gap == pytest.approx(math.inf if is_removed else 0.12, abs=0.02)


def test_the_policy_plans_for_the_body_that_the_stop_guards(tmp_path):
    rig = (REPOSITORY / "config/rigs/mobile_base.yaml").read_text()
    path = tmp_path / "tall.yaml"
    path.write_text(rig.replace("  max_speed", "  obstacle_heights: [0.05, 1.2]\n  max_speed"))
    assert resolve(SetupRequest("navigation", rig=path)).config.robot.height == 1.2
