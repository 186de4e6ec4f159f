"""Where a base's depth camera finds the floor, and which clock it has."""

from dataclasses import replace

import numpy as np
import pytest
from setups import shipped_setup

from rl_core.contracts.data import EpisodeKey, Pose, Stream
from rl_core.control.driving import camera_clock_lead
from rl_core.perception.floor import MAX_FLOOR_ERROR, floor_height
from rl_core.sim.rendering.sensor_noise import SensorNoise


@pytest.mark.parametrize("error", [0.0, -0.06, -0.132])
def test_the_floor_shows_by_how_much_the_camera_is_misplaced(error):
    setup = shipped_setup("navigation", policy="random", overrides=["sensors=exact"])
    world = setup.task.make_world(setup.files)
    heights = []
    for index in range(30):
        world.reset(EpisodeKey(Stream.VALIDATION, setup.split(None), 0, index))
        (frame,) = world.capture()
        _, depth = SensorNoise(0.01, 0.01, 0.2, 2.0).apply(frame.color, frame.depth, index)
        x, y, z = frame.world_from_camera.position
        turn = frame.world_from_camera.quaternion_xyzw
        said = Pose((x, y, z + error), turn)
        heights.append(floor_height(replace(frame, depth=depth, world_from_camera=said)))
    seen = np.array([height for height in heights if height is not None])
    assert len(seen) > 15 and np.abs(seen - error).max() < MAX_FLOOR_ERROR


@pytest.mark.parametrize(
    ("camera_age", "odometry_age", "lead"),
    [(0.4, 0.002, 0), (0.08, 3, 3), (0.08, -3, -3), (3.08, 3, 0), (-2.92, -3, 0)],
)
def test_a_slow_camera_is_told_from_one_with_another_clock(camera_age, odometry_age, lead):
    assert camera_clock_lead(camera_age, odometry_age) == lead
