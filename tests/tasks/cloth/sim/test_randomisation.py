"""What randomisation varies, what it leaves alone, and perception under it."""

from colorsys import rgb_to_hsv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paths import REPOSITORY
from setups import shipped_setup

from rl_core.contracts.data import Action, EpisodeKey, Stream
from rl_core.sim.rendering.randomisation import TRAINING_TABLES
from rl_core.sim.rendering.sensor_noise import SensorNoise
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.primitives import aim
from rl_tasks.cloth.sim.expert import corner_grasp
from rl_tasks.cloth.sim.scenes import draw_start
from rl_tasks.cloth.sim.variation import draw_variation
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask

DEFAULT = ClothConfig()
NOISY_FILE = REPOSITORY / "config" / "cloth_noisy.yaml"
NOISY = ClothConfig.model_validate({"randomisation": {"episodes": "all", "unseen_table": True}})


def key(index, stream=Stream.VALIDATION):
    return EpisodeKey(stream, "normal_rect", 0, index)


@pytest.fixture(scope="module")
def start():
    return draw_start(DEFAULT.scene, None, key(0))


@pytest.mark.parametrize(
    ("episodes", "streams"), [("training", {Stream.TRAIN}), ("all", set(Stream)), ("none", set())]
)
def test_one_setting_selects_the_streams_that_vary(start, episodes, streams):
    config = ClothConfig.model_validate({"randomisation": {"episodes": episodes}})
    for stream in Stream:
        drawn = draw_variation(config, start, key(0, stream))
        camera = drawn.appearance.cameras["overhead"]
        varied = [
            drawn.material != start.material,
            drawn.jet_speed != config.scene.jet_speed,
            (drawn.appearance.table_color != start.table_color).any(),
            (camera.pose_error != np.eye(4)).any(),
            camera.noise is not None,
        ]
        assert varied == [stream in streams] * 5


def test_the_example_file_turns_everything_on():
    assert shipped_setup("cloth", policy="random", config=NOISY_FILE).config.randomisation == (
        NOISY.randomisation
    )


@given(index=st.integers(0, 10**6))
def test_training_never_draws_the_hue_of_an_unseen_table(start, index):
    trained, unseen = (
        rgb_to_hsv(*draw_variation(NOISY, start, key(index, stream)).appearance.table_color)[0]
        for stream in (Stream.TRAIN, Stream.TEST)
    )
    assert trained <= TRAINING_TABLES[0][1] < unseen - 0.05


def test_runs_with_and_without_start_alike_and_then_part():
    plain = ClothWorld(DEFAULT)
    noisy = ClothWorld(NOISY)
    # Each lets the same heap come to rest with its own friction.
    first, second = (float(world.reset(key(1)).truth["coverage"]) for world in (plain, noisy))
    assert first == pytest.approx(second, abs=0.005)
    assert (plain.start.vertices == noisy.start.vertices).all()
    (ideal,) = plain.capture()
    (real,) = noisy.capture()
    assert ideal.world_from_camera == real.world_from_camera
    assert (real.depth == 0).any() and (ideal.depth > 0).all()
    for world in (plain, noisy):
        world.execute(corner_grasp(world, DEFAULT))
    assert np.abs(plain.cloth.vertices - noisy.cloth.vertices).max() > 0.005


def test_noise_depends_on_the_key_and_the_moment_alone(start):
    def pictures(world, index):
        world.reset(key(index))
        first = world.capture()[0]
        world.execute(Action("place"))
        return [f.color.tobytes() + f.depth.tobytes() for f in (first, *world.capture())]

    used = ClothWorld(NOISY, lambda _: start)
    assert len({*pictures(used, 0), *pictures(used, 1)}) == 4
    assert pictures(used, 2) == pictures(ClothWorld(NOISY, lambda _: start), 2)


def test_a_sensor_errs_as_its_settings_say():
    depth = np.full((300, 400), 2, np.float32)
    color = np.full((300, 400, 3), 100, np.uint8)
    depth[:, 200:] = 1
    depth[0] = np.inf
    noisy_color, noisy = SensorNoise(0.004, 0.05, 0.5, 6).apply(color, depth, 0)
    far = noisy[2:, :199]
    near = noisy[2:, 201:]
    edge = noisy[2:, 199:201]
    assert far[far > 0].std() == pytest.approx(0.004, rel=0.1)
    assert near[near > 0].std() == pytest.approx(0.001, rel=0.1)
    assert (far == 0).mean() == pytest.approx(0.05, abs=0.015)
    assert (edge == 0).mean() == pytest.approx(0.52, abs=0.07)
    assert (np.abs(edge - 1.5) < 0.1).mean() == pytest.approx(0.24, abs=0.07)
    assert not noisy[0].any()
    assert (noisy_color.mean(), noisy_color.std()) == pytest.approx((100, 6), abs=0.2)


@pytest.mark.parametrize("stream", [Stream.TRAIN, Stream.VALIDATION], ids=["training", "unseen"])
@pytest.mark.learning
def test_perception_measures_coverage_throughout_a_randomised_round(stream):
    world = ClothWorld(NOISY)
    perceiver = ClothTask(NOISY).make_perceiver()
    # Arms hide much of a hanging cloth, and of one that is bunched between the grippers.
    tolerances = {"": 0.02, "lift": 0.2, "blow": 0.07, "place": 0.02}
    lifted = 0
    for index in range(4):
        outcome = world.reset(key(index, stream))
        grasp = corner_grasp(world, NOISY)
        lifted += grasp is not None
        for action in (grasp, aim(NOISY, 0, 0.2), Action("place"), None) if grasp else ():
            seen = perceiver.observe(world.capture(), outcome.feedback)
            truth = outcome.truth
            error = abs(seen["area"] / truth["flat_area"] - truth["coverage"])
            assert error < tolerances[outcome.stage]
            outcome = action and world.execute(action)
    assert lifted >= 2


@pytest.mark.learning
def test_no_training_table_or_pattern_spoils_the_area(start):
    world = ClothWorld(DEFAULT, lambda _: start)
    perceiver = ClothTask(DEFAULT).make_perceiver()
    errors = []
    for index in range(100):
        outcome = world.reset(key(index, Stream.TRAIN))
        seen = perceiver.observe(world.capture(), outcome.feedback)
        errors.append(seen["area"] / outcome.truth["flat_area"] - outcome.truth["coverage"])
    assert np.abs(errors).max() < 0.02
