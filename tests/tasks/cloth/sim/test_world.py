"""Scenes, primitives and the camera, together."""

from functools import cache, partial
from unittest.mock import Mock

import numpy as np
import pytest

from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.protocols import SceneFiles
from rl_core.sim.cloth.crossings import count_crossings
from rl_tasks.cloth.config import ClothConfig, SceneConfig
from rl_tasks.cloth.episode_state import MAX_MOVES
from rl_tasks.cloth.primitives import aim
from rl_tasks.cloth.rules import GRASP_HEIGHTS
from rl_tasks.cloth.sim.expert import corner_grasp, play_expert
from rl_tasks.cloth.sim.scenes import draw_start
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask

CONFIG = ClothConfig()
PLACE = Action("place")
STARTS = cache(partial(draw_start, CONFIG.scene, None))  # crumpling takes most of a reset


def key(index, split="large_rect", stream=Stream.VALIDATION):
    return EpisodeKey(stream, split, 0, index)


def lift(left, right):
    return Action("lift", {"left": np.array(left, float), "right": np.array(right, float)})


def assert_unstretched(cloth, *, is_held):
    """While the cloth is held, a few edges may be caught round a tool, or cracked like a whip."""
    assert np.percentile(cloth.strain(), 99.5 if is_held else 100) < 0.1


@pytest.fixture
def world():
    world = ClothWorld(CONFIG, STARTS)
    world.reset(key(0))
    return world


@pytest.mark.learning
def test_with_the_fan_off_corner_lifts_leave_the_cloth_crumpled():
    config = ClothConfig(rounds=1, scene=SceneConfig(jet_speed=0))
    start, end = np.mean([play_expert(config, key(index)) for index in range(24)], axis=0)
    assert start <= 0.35
    assert end < 0.45


@pytest.mark.parametrize(("then", "least"), [("blow", 0.85), ("fling", 0.6)])
@pytest.mark.learning
@pytest.mark.ci
def test_air_or_a_swing_opens_a_cloth_held_by_its_corners(then, least):
    # In a heap most corners lie under other layers, and come free only in the first round.
    config = ClothConfig(rounds=2)
    assert np.mean([play_expert(config, key(index), then)[2] for index in range(8)]) > least


@pytest.mark.learning
def test_rounds_never_stretch_the_cloth_and_seldom_pierce_it(world):
    pierced = 0
    for index in range(12):
        world.reset(key(index))
        cloth = world.cloth
        grasp = corner_grasp(world, CONFIG)
        crossings = count_crossings(cloth.vertices, cloth.mesh.triangles)
        for action in (grasp, aim(CONFIG, 0.1, 0.5), aim(CONFIG, 0, 0), PLACE):
            world.execute(action)
            assert_unstretched(cloth, is_held=action is not PLACE)
        assert cloth.vertices[:, 2].min() > 0
        pierced += crossings + count_crossings(cloth.vertices, cloth.mesh.triangles) > 0
    # The thinnest fabrics sometimes pass through themselves: see docs/cloth-physics.md.
    assert pierced <= 2


@pytest.mark.parametrize("span", [0.3, 0.5, 0.66])
def test_the_stretch_ends_when_the_cloth_between_the_grippers_is_taut(world, span):
    cloth = world.cloth
    # Pleated between the grippers, so that they start well short of taut, on single layers.
    flat = cloth.mesh.rest
    middle = flat[:, 0].clip(-0.11, 0.11)
    pleat = 0.95 * (0.11 - np.abs(middle)) + cloth.material.thickness
    cloth.put(np.column_stack([flat[:, 0] - 0.7 * middle, flat[:, 1], pleat]))
    world.robot.wait(2)
    ends = [np.linalg.norm(flat - (x, -0.15, 0), axis=1).argmin() for x in (-span / 2, span / 2)]
    assert np.ptp(cloth.vertices[ends, 0]) < np.ptp(flat[ends, 0]) - 0.06
    points = cloth.vertices[ends].astype(float)
    points[:, 2] = points[:, 2].clip(*GRASP_HEIGHTS)
    left, right = world.execute(lift(*points)).feedback["grippers"]
    assert right[0] - left[0] == pytest.approx(np.ptp(flat[ends, 0]), abs=0.03)


@pytest.mark.learning
@pytest.mark.parametrize("name", ["tshirt_0", "shirt_0", "apron_0"])
def test_a_garment_that_others_made_neither_stretches_nor_pierces_itself(shared_data, name):
    world = ClothTask(CONFIG).make_world(SceneFiles(shared_data / "garments" / f"{name}.obj"))
    world.reset(key(0))
    cloth = world.cloth
    ends = cloth.vertices[[cloth.vertices[:, 0].argmin(), cloth.vertices[:, 0].argmax()]].astype(
        float
    )
    ends[:, 2] = ends[:, 2].clip(*GRASP_HEIGHTS)
    assert count_crossings(cloth.vertices, cloth.mesh.triangles) == 0
    for action in (lift(*ends), aim(CONFIG, 0, 0), PLACE):
        outcome = world.execute(action)
        assert outcome.feedback["holding"].all() == (action is not PLACE)
        assert_unstretched(cloth, is_held=action is not PLACE)
    assert count_crossings(cloth.vertices, cloth.mesh.triangles) == 0


def test_a_jet_that_leaves_askew_is_turned_anticlockwise_from_the_nozzle(monkeypatch):
    world = ClothWorld(ClothConfig(scene=SceneConfig(jet_yaw=0.4)), STARTS)
    world.reset(key(0))
    world.execute(corner_grasp(world, CONFIG))
    follow = Mock(wraps=world.cloth.follow)
    monkeypatch.setattr(world.cloth, "follow", follow)
    world.execute(aim(CONFIG, 0, 0))
    _, tools, jet = follow.call_args.args
    nozzle, air = (complex(*direction[:2]) for direction in (tools[-1, 2], jet.direction[-1]))
    assert np.angle(air / nozzle) == pytest.approx(0.4)


def test_grippers_that_close_on_nothing_hold_nothing_and_move_nothing(world):
    before = world.cloth.vertices
    outcome = world.execute(lift((-0.4, -0.45, 0.01), (0.4, -0.45, 0.01)))
    assert not outcome.feedback["holding"].any()
    assert np.linalg.norm(world.cloth.vertices - before, axis=1).mean() < 0.003


def test_an_episode_repeats_exactly_with_video_or_without_and_whatever_came_before(world):
    def play(world):
        world.reset(key(3))
        for action in (corner_grasp(world, CONFIG), aim(CONFIG, 0, 0.2), PLACE):
            world.execute(action)
        (frame,) = world.capture()
        return world.cloth.vertices.tobytes(), frame.color.tobytes(), frame.depth.tobytes()

    pictures = []
    world.watch(lambda picture, seconds: pictures.append(picture))
    assert play(world) == play(ClothWorld(CONFIG))
    assert len(pictures) > 50


def test_scenes_vary_and_streams_never_share_one(world):
    keys = [key(index, "normal_rect", stream) for stream in Stream for index in range(3)]
    areas = set()
    colors = set()
    for each in keys:
        areas.add(float(world.reset(each).truth["flat_area"]))
        colors.add(tuple(world.start.cloth_color))
    assert len(areas) == len(colors) == len(keys)
    assert 0.4**2 <= min(areas) <= max(areas) <= 0.65**2


@pytest.mark.parametrize(("coarser", "in_training"), [(0.04, 0.04), (None, 0.03)])
def test_only_training_has_the_coarser_mesh(coarser, in_training, monkeypatch):
    monkeypatch.setattr("rl_tasks.cloth.sim.scenes.crumple", lambda *_: None)
    scene = SceneConfig(spacing=0.03, training_spacing=coarser)
    for stream in Stream:
        mesh = draw_start(scene, None, key(0, "xlarge_rect", stream)).mesh
        expected = in_training if stream == Stream.TRAIN else 0.03
        assert mesh.rest[1, 0] - mesh.rest[0, 0] == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("index", range(6))
def test_perception_measures_the_true_coverage_on_any_table(world, index):
    outcome = world.reset(key(index))
    seen = ClothTask(CONFIG).make_perceiver().observe(world.capture(), outcome.feedback)
    ClothTask(CONFIG).spec.check_observation(seen)
    measured = seen["area"] / outcome.truth["flat_area"]
    assert measured == pytest.approx(outcome.truth["coverage"], abs=0.02)


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (lift((0.4, 0, 0.01), (0.5, 0, 0.01)), "out of reach"),
        (lift((0.1, 0, 0.01), (-0.1, 0, 0.01)), "crossed"),
        (lift((0, 0, 0.01), (0.02, 0, 0.01)), "too near"),
        (lift((-0.1, 0, -0.01), (0.1, 0, 0.01)), "above the table"),
        (Action("place", frame="camera"), "frame"),
        (Action("fling"), "has not started"),
    ],
)
def test_actions_that_the_rig_cannot_serve_are_refused(world, action, reason):
    before = world.cloth.vertices
    with pytest.raises(RobotLearningError, match=reason):
        world.execute(action)
    assert (world.cloth.vertices == before).all()


def test_the_nozzle_keeps_its_limits_and_a_round_cannot_go_on_for_ever():
    config = ClothConfig.model_validate({"primitives": {"blow_seconds": 0.01}})
    world = ClothWorld(config, STARTS)
    world.reset(key(0))
    world.execute(corner_grasp(world, config))
    for beyond in (aim(config, 0.2, 0), aim(config, 0, 0.7)):
        with pytest.raises(RobotLearningError, match="nozzle"):
            world.execute(beyond)
    ended = [world.execute(aim(config, 0, 0)).truncated for _ in range(MAX_MOVES - 1)]
    assert ended == [False] * (MAX_MOVES - 2) + [True]


@pytest.mark.parametrize(("goal", "stops"), [(0.05, True), (1.0, False), (None, False)])
def test_an_episode_stops_at_the_place_that_reaches_the_goal(goal, stops):
    config = ClothConfig(rounds=1, stop_coverage=goal)
    world = ClothWorld(config, STARTS)
    assert not world.reset(key(0)).terminated
    assert not world.execute(corner_grasp(world, config)).terminated
    placed = world.execute(PLACE)
    assert (placed.terminated, placed.truncated) == (stops, not stops)


def test_a_foreseen_scene_is_the_same_and_disturbs_no_episode():
    plain, ahead = ClothWorld(CONFIG, STARTS), ClothWorld(CONFIG)
    for index in (0, 1, 0):  # the last is not the one foreseen
        plain.reset(key(index))
        ahead.reset(key(index))
        ahead.foresee(key(index + 1))
        for world in (plain, ahead):
            world.execute(corner_grasp(world, CONFIG))
        assert np.array_equal(plain.cloth.vertices, ahead.cloth.vertices)
