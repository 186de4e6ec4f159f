"""The buildings, their camera and contacts, and the three tasks in them."""

import math

import numpy as np
import pytest
from floor_maps import two_rooms, write_map
from hypothesis import given, settings
from hypothesis import strategies as st
from transforms3d.euler import euler2mat

from rl_core.contracts.data import CameraFrame, Decision, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.control.driving import CollisionMonitor, drive
from rl_core.geometry.planar import placed_in, seen_from
from rl_core.geometry.poses import matrix_from_pose, pose_from_matrix
from rl_core.runs.loop import LocalEnvironment, RunningEpisode
from rl_core.sim.bullet import connect
from rl_tasks.navigation.actions import actions_of, expert_choices
from rl_tasks.navigation.agent.surfaces import normals_of
from rl_tasks.navigation.assets.building import CELL, outline_of, upright_faces
from rl_tasks.navigation.config import NavigationConfig, ViewConfig
from rl_tasks.navigation.perceiver import NavigationPerceiver, level_mount, view_intrinsics
from rl_tasks.navigation.sim.camera import render
from rl_tasks.navigation.sim.scenes import SceneSampler, building_key
from rl_tasks.navigation.task import NavigationTask
from rl_tasks.navigation.tracker import NavigationTracker, episode_stats

VIEW = ViewConfig()
PLAIN = NavigationConfig.former_defaults
SCENES = SceneSampler(NavigationConfig(**PLAIN), SceneFiles())
POSES = st.tuples(st.floats(-9, 9), st.floats(-9, 9), st.floats(-3, 3))


def key(index=0, stream=Stream.VALIDATION, split="unseen", seed=0):
    return EpisodeKey(stream, split, seed, index)


def begin(path=None, index=0, **changes):
    task = NavigationTask(NavigationConfig(**PLAIN | changes))
    environment = LocalEnvironment(task.make_world(SceneFiles(path)), task.make_perceiver())
    return task, RunningEpisode.begin(environment, key(index), task.spec)


def step(task, playing, action):
    playing.advance(Decision(action), task.spec, "")
    return episode_stats(playing.now.outcome.truth)


@given(POSES, POSES)
def test_planar_poses_invert(frame, pose):
    assert placed_in(frame, seen_from(frame, pose)) == pytest.approx(pose, abs=1e-9)


def test_no_seed_makes_another_split_or_validation_meet_a_training_building():
    def buildings(stream, split):
        return {building_key(key(k, stream, split, k % 3), 5) for k in range(400)}

    trained = buildings(Stream.TRAIN, "train")
    assert len(trained) == 5 and buildings(Stream.TEST, "train") == trained
    assert not trained & (buildings(Stream.TEST, "unseen") | buildings(Stream.VALIDATION, "train"))
    with pytest.raises(InputError, match="held out"):
        SCENES.sample(key(stream=Stream.TRAIN))


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_expert_arrives_by_a_shortest_path_and_rewards_add_up_to_it(index):
    task, playing = begin(index=index, furniture="detailed" if index % 2 else "blocks")
    total = 0
    actions = actions_of(task.config.robot)
    while not (playing.transitions and playing.transitions[-1].last):
        total += step(task, playing, actions[expert_choices(playing.now.outcome.truth["expert"])])[
            "reward"
        ]
    scores = task.metrics(playing.transitions)
    assert scores["success"] == 1 and scores["spl"] > 0.85
    assert scores["straight"] <= scores["geodesic"] < 1.04 * scores["travelled"] + 0.25
    gained = scores["geodesic"] - scores["distance"]
    assert total == pytest.approx(gained + 2 - 0.01 * scores["length"])


@pytest.mark.parametrize("index", range(3))
def test_the_camera_measures_what_pybullets_rays_do(index):
    scene = SCENES.sample(key(index))
    client = connect()
    intrinsics = view_intrinsics(VIEW)
    building = scene.distances.lattice.building
    x, y, heading = scene.start
    _, depth = render(building, scene.appearance, scene.start, 0.25, intrinsics)
    for top in np.unique(building.heights)[1:]:
        vertices, triangles = upright_faces(outline_of(building.heights == top), top)
        mesh = {"vertices": vertices.tolist(), "indices": triangles.ravel().tolist()}
        client.createMultiBody(0, client.createCollisionShape(client.GEOM_MESH, **mesh))
    for row in (12, 19, 20, 30):
        left = (31.5 - np.arange(64)) / VIEW.focal_length
        up = (19.5 - row) / VIEW.focal_length
        ways = (1 + 1j * left) * np.exp(1j * heading)
        ends = np.column_stack([x + 20 * ways.real, y + 20 * ways.imag, [0.25 + 20 * up] * 64])
        hits = [20 * hit[2] for hit in client.rayTestBatch([(x, y, 0.25)] * 64, ends.tolist())]
        expected = np.minimum(hits, (2.25 if up > 0 else -0.25) / up)
        assert np.mean(np.abs(depth[row] - expected) < 0.01) > 0.95


def test_styles_change_the_colours_alone():
    home, factory = (begin(style=style)[1].now.observation for style in ("home", "factory"))
    assert np.array_equal(home["depth"], factory["depth"])
    assert np.abs(home["rgb"].astype(int) - factory["rgb"]).mean() > 20


def test_normals_are_true_to_the_border_and_absent_at_holes(tmp_path):
    _, playing = begin(write_map(tmp_path, two_rooms()), start=(2.2, 1.4, 0.2))
    depth = playing.now.observation["depth"].copy()
    depth[5, 5] = 0
    normals = normals_of(depth, VIEW.focal_length)
    assert normals[:, 0, -1] == pytest.approx([math.sin(0.2), 0, math.cos(0.2)], abs=1e-3)
    assert normals[:, -1, -1] == pytest.approx([0, 1, 0], abs=1e-3)
    assert not normals[:, 5, 4:7].any()


def test_a_wall_stops_the_base_which_does_not_slide(tmp_path):
    task, playing = begin(write_map(tmp_path, two_rooms()), start=(2, 1, 0.3), mode="explore")
    for _ in range(8):
        stats = step(task, playing, drive(0, 0.25))
    assert playing.now.outcome.truth["pose"][0] == pytest.approx(3 - 0.18, abs=0.01)
    assert playing.now.observation["odometry"][1:] == pytest.approx([0, 0], abs=1e-6)
    assert (stats["bumps"], stats["cells"], stats["reward"]) == (4, 2, -0.01)
    assert playing.transitions[-1].executed.parameters["forward"] < 0.01


def test_fleeing_is_paid_by_the_path_and_ends_by_time(tmp_path):
    path = write_map(tmp_path, two_rooms())
    task, playing = begin(path, start=(2.5, 1, math.pi / 2), mode="flee", max_steps=3)
    moves = drive(0, 2.3), drive(-math.pi / 2, 1), drive(-math.pi / 2, 2.3)
    total = sum(step(task, playing, move)["reward"] for move in moves)
    assert total + 0.03 == pytest.approx(task.metrics(playing.transitions)["distance"])
    assert 4 < total < 4.6 and playing.transitions[-1].truncated


def test_a_larger_or_tilted_camera_gives_the_simulators_view():
    scene = SCENES.sample(key(2))
    perceiver = NavigationPerceiver(NavigationConfig())
    shot = scene.distances.lattice.building, scene.appearance, scene.start, 0.35
    color, depth = render(*shot, view_intrinsics(VIEW))
    fine = view_intrinsics(VIEW, 5)
    seen = perceiver.observe([CameraFrame("", *render(*shot, fine), fine, level_mount(VIEW))], {})
    assert np.abs(seen["rgb"].astype(int) - color).mean() < 6
    assert np.allclose(seen["depth"], depth, rtol=1e-3)
    tilted = matrix_from_pose(level_mount(VIEW))
    tilted[:3, :3] = euler2mat(0, 0.2, 0) @ tilted[:3, :3]
    descent = -(tilted[2, :3] @ np.linalg.inv(fine)) @ [0 * (rows := np.arange(200)), rows, rows**0]
    floor = np.tile(np.where(descent > 0, 0.35 / descent, 0)[:, None], 320).astype(np.float32)
    frame = CameraFrame(
        "", np.zeros((200, 320, 3), np.uint8), floor, fine, pose_from_matrix(tilted)
    )
    expected = 0.35 * VIEW.focal_length / (35 - 19.5)
    assert perceiver.observe([frame], {})["depth"][35, 10:50] == pytest.approx(expected, rel=0.02)


def test_an_obstacle_is_remembered_while_too_near_to_see_and_forgotten_once_gone():
    obstacles = CollisionMonitor(0.18, (0.05, 0.6))
    intrinsics = view_intrinsics(VIEW)

    def see(metres, x):
        depth = np.full((40, 64), metres, np.float32)
        obstacles.see(
            CameraFrame("", None, depth, intrinsics, level_mount(VIEW)), np.array([x, 0, 0])
        )
        return obstacles.free_ahead(np.array([x, 0, 0]))

    assert see(1.0, 0) == pytest.approx(0.82, abs=CELL / 5)
    assert see(np.nan, 0.5) == 0  # a camera that measures nothing lets nothing count as free
    assert see(np.where(np.arange(40) < 3, 3, np.nan)[:, None], 0.8) == pytest.approx(
        0.02, abs=CELL / 5
    )
    assert obstacles.free_ahead(np.array([0.8, 0, math.pi])) == math.inf
    assert see(3.0, 0) == math.inf


@pytest.mark.parametrize(("height", "cause"), [(0.6, "policy knows 0.35"), (1.0, "Mount it lower")])
def test_a_camera_that_is_too_high_is_refused(height, cause):
    mount = level_mount(ViewConfig(mount_height=height))
    frame = CameraFrame("", None, np.ones((40, 64)), view_intrinsics(VIEW), mount)
    with pytest.raises(InputError, match=cause):
        CollisionMonitor(0.18, (0.05, 0.6)).check_frame(frame)
        NavigationTracker(NavigationConfig(policy="splitnet")).check_frame(frame)


def test_a_new_goal_earns_nothing_and_starts_the_count_anew():
    tracker = NavigationTracker(NavigationConfig())
    nearer = np.array([1.0, 0])
    tracker.begin(np.zeros(3), np.array([10.0, 0]))
    tracker.redirect(nearer)
    stats = episode_stats(tracker.advance(np.array([0.25, 0, 0]), nearer, drive(0, 0.25)).truth)
    assert (stats["reward"], stats["first_distance"]) == pytest.approx((0.24, 1))


def test_a_robot_drives_on_until_a_small_error_of_its_localiser_cannot_matter():
    tracker = NavigationTracker(NavigationConfig())
    goal = np.array([1.0, 0])
    tracker.begin(np.zeros(3), goal)
    ends = [tracker.advance(np.array([x, 0, 0]), goal, drive(0, 0.25)) for x in (0.82, 0.88)]
    assert [each.terminated for each in ends] == [False, True]
