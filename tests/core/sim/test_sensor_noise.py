"""The depth errors that the cloth task adds to those of every task."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from rl_core.sim.rendering.randomisation import FineSensorConfig, SensorConfig
from rl_core.sim.rendering.sensor_noise import SensorNoise

COLOR = np.zeros((320, 320, 3), np.uint8)
TABLE = np.full((320, 320), 2, np.float32)
QUIET = SensorNoise(0, 0, 0, 0, seed=3, step=1e-5)


def error(noise, picture=0):
    return noise.apply(COLOR, TABLE, picture)[1] - TABLE


def test_mottle_is_new_in_each_picture_and_outlasts_a_small_filter():
    noise = replace(QUIET, mottle=0.002)
    first = error(noise)
    assert first.std() == pytest.approx(0.002, rel=0.1)
    assert cv2.blur(first, (3, 3)).std() > 0.85 * first.std()
    assert abs(np.corrcoef(first.ravel(), error(noise, 1).ravel())[0, 1]) < 0.2


def test_warp_is_smooth_and_belongs_to_the_camera():
    noise = replace(QUIET, warp=0.002)
    first = error(noise)
    assert first.std() == pytest.approx(0.002, rel=0.01)
    assert cv2.blur(first, (21, 21)).std() > 0.9 * first.std()
    assert (first == error(noise, 1)).all()
    assert np.abs(first - error(replace(noise, seed=4))).max() > 0.002


def test_depth_comes_in_steps_and_the_sky_has_none():
    depth = TABLE.copy()
    depth[0] = np.inf
    _, seen = replace(QUIET, mottle=0.003, step=0.003).apply(COLOR, depth, 0)
    assert not seen[0].any()
    assert np.diff(np.unique(seen[1:])).min() == pytest.approx(0.003, abs=1e-6)


def test_the_defaults_span_the_noise_of_real_tables():
    config = FineSensorConfig(depth_holes=0)
    spreads = [error(config.draw_noise(np.random.default_rng(seed))).std() for seed in range(60)]
    assert 0.0006 < min(spreads) < 0.0014
    assert 0.0026 < max(spreads) < 0.0034


def test_without_the_fine_errors_every_camera_draws_as_in_other_tasks():
    off = FineSensorConfig(depth_noise=0.003, depth_mottle=0, depth_warp=0, depth_step=0.001)
    fine = np.random.default_rng(0)
    plain = np.random.default_rng(0)
    for _ in range(2):
        assert off.draw_noise(fine) == SensorConfig().draw_noise(plain)
