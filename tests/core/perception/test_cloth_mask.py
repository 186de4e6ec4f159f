"""The method `network`, with the shipped weights, on ray-cast scenes that training never drew."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tabletop_scenes import BLUE, DARK, GREY, RED, SENSORS, TABLES, WHITE, WOOD, Sheet, view

from rl_core.perception import ClothPerceptionConfig, MapGrid, top_down_maps
from rl_core.perception.cloth import network
from rl_core.perception.cloth.completion import extend_by_color, fill_prints
from rl_core.perception.cloth.planes import HEIGHT, MEASURED, PLANES
from rl_core.perception.cloth.regions import choose_regions
from rl_core.sim.rendering.sensor_noise import SensorNoise

CONFIG = ClothPerceptionConfig()
CENTRES = CONFIG.grid.cell_centres()
REAL = SensorNoise(0.0015, 0.01, 0.4, 3, seed=1, mottle=0.0012, warp=0.002, step=0.003)
THIN = Sheet(z=0.001)


def overlap(frame, sheet, config=CONFIG):
    mask = top_down_maps([frame], config).mask
    truth = sheet.covers(config.grid.cell_centres())
    return (mask & truth).sum() / (mask | truth).sum()


def measured_by(noise, frame):
    color, depth = noise.apply(frame.color, frame.depth, 0)
    return replace(frame, color=color, depth=depth)


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("table", TABLES)
def test_flat_cloth_is_found_by_height_or_by_colour_and_a_bare_table_is_empty(table, sensor):
    color, grain = TABLES[table]

    def area(sheets):
        return top_down_maps([view(sheets, color, grain=grain, **SENSORS[sensor])], CONFIG).area

    assert area([]) == 0
    for extent in ({}, {"width": 0.95, "length": 0.95, "angle": 0.05}):
        for look in ({}, {"color": color}, {"z": 0.001}):
            sheet = Sheet(**extent, **look)
            assert area([sheet]) == pytest.approx(sheet.area, rel=0.025), sheet


@pytest.mark.parametrize("z", [0.05, 0.2, 0.6])
def test_lifted_cloth_is_mapped_where_it_is(z):
    sheet = Sheet(z=z)
    maps = top_down_maps([view([sheet])], CONFIG)
    assert maps.area == pytest.approx(sheet.area, rel=0.02)
    assert np.median(maps.height[maps.mask]) == pytest.approx(z, abs=0.0005)


def test_a_print_in_the_tables_colour_is_no_hole():
    emblem = Sheet(0.15, 0.15, 0.0011, WHITE)
    assert overlap(measured_by(REAL, view([THIN, emblem], WHITE)), THIN) > 0.96


def test_thin_cloth_near_the_tables_colour_is_found_under_uneven_light():
    cloth = replace(THIN, color=(235, 228, 190))
    frame = view([cloth], WHITE)
    light = np.linspace(0.65, 1, 320)[:, None, None]
    frame = replace(frame, color=(frame.color * light).astype(np.uint8))
    assert overlap(measured_by(REAL, frame), cloth) > 0.95


def test_clutter_at_the_rim_and_tape_are_not_cloth():
    box = Sheet(0.15, 0.2, 0.12, RED, (0.55, 0.5))
    tape = Sheet(0.4, 0.02, 0.0001, DARK, (-0.2, -0.42), 0)
    assert overlap(measured_by(REAL, view([THIN, box, tape], WOOD)), THIN) > 0.96
    assert top_down_maps([measured_by(REAL, view([box, tape], WOOD))], CONFIG).area == 0


def test_a_towel_is_found_on_a_black_mat_with_8_mm_of_noise():
    mat = Sheet(1.1, 1.0, 0.003, DARK, angle=0)
    towel = Sheet(0.45, 0.35, 0.008, (50, 130, 80))
    frame = view([mat, towel], WOOD)
    noisy = measured_by(SensorNoise(0.005, 0.05, 0.4, 3, mottle=0.006), frame).depth
    frame = measured_by(REAL, frame)
    np.copyto(frame.depth, noisy, where=frame.color.max(axis=2) < 40)
    assert overlap(frame, towel) > 0.93


@pytest.mark.parametrize(("table", "cloth"), [(DARK, WHITE), (WHITE, DARK)])
def test_what_is_too_dark_for_depth_still_shows_by_its_colour(table, cloth):
    sheet = replace(THIN, color=cloth)
    frame = view([sheet], table)
    frame.depth[frame.color[..., 0] < 100] = 0
    assert overlap(frame, sheet) > 0.95


def test_the_table_is_found_where_more_of_the_floor_shows():
    table = Sheet(0.9, 0.9, 0.75, WOOD, angle=0)
    cloth = Sheet(0.45, 0.35, 0.752)
    frame = view([table, cloth], GREY, position=(0, 0.08, 2.75))
    config = ClothPerceptionConfig(grid=MapGrid(origin=(-1, -0.92), size=200))
    assert top_down_maps([frame], config).table.plane == pytest.approx((0, 0, 0.75), abs=0.002)
    assert overlap(frame, cloth, config) > 0.93


@pytest.mark.parametrize(("cell", "size"), [(0.004, 301), (0.02, 64)])
def test_any_grid_finds_the_same_cloth(cell, size):
    config = ClothPerceptionConfig(grid=MapGrid(cell=cell, size=size))
    assert top_down_maps([view([THIN])], config).area == pytest.approx(THIN.area, rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_heights_tell_one_layer_from_a_fold_under_real_noise(seed):
    layer = Sheet(0.6, 0.5, 0.003, angle=0)
    fold = Sheet(0.2, 0.5, 0.007, BLUE, (0.2, 0.08), 0)
    maps = top_down_maps([measured_by(replace(REAL, seed=seed), view([layer, fold]))], CONFIG)
    folded = fold.covers(CENTRES)
    assert maps.height[maps.mask & ~folded].mean() == pytest.approx(0.003, abs=0.0013)
    assert maps.height[maps.mask & folded].mean() == pytest.approx(0.007, abs=0.0013)


def test_heights_count_from_the_bent_table_and_not_from_its_plane():
    frame = view([Sheet(0.4, 0.4, 0.003)])
    rows, columns = (np.indices(frame.depth.shape) - 160) / 160
    frame.depth[:] += 0.006 * (rows**2 + columns**2)
    maps = top_down_maps([frame], CONFIG)
    assert np.median(maps.height[maps.mask]) == pytest.approx(0.003, abs=0.0007)
    assert np.percentile(maps.height[~maps.mask], 95) < 0.0007


def test_the_mask_extends_over_a_sleeve_but_not_over_a_box_or_an_arm_of_its_colour():
    planes = np.zeros((PLANES, 64, 64), np.float32)
    planes[MEASURED] = 1
    chances = np.zeros((64, 64), np.float32)
    chances[10:40, 10:40] = 1
    cloth = chances > 0
    cloth[12:20, 40:60] = True
    planes[0, cloth] = -2
    planes[0, 50:56, 50:56] = -2  # apart
    planes[0, 40:50, 20:26] = -2  # it adjoins, but high up
    planes[HEIGHT, 40:50, 20:26] = 4
    planes[0, 25:35, 2:10] = 2  # it adjoins, in another colour
    extended = extend_by_color(chances, planes, -50 * planes[0].clip(max=0)) > 0.5
    assert (extended == cloth).all()


def test_a_hole_stays_only_if_the_network_is_sure_of_it_and_it_lies_lower():
    chances = np.full((40, 40), 0.3, np.float32)
    chances[5:35, 5:35] = 1
    chances[10:15, 10:15] = 0.01
    expected = chances > 0.5
    chances[20:30, 20:30] = 0.3
    planes = np.zeros((PLANES, 40, 40), np.float32)
    planes[HEIGHT] = chances == 1
    chances[10:15, 25:30] = 0.01  # a print
    assert ((fill_prints(chances, planes) > 0.5) == expected).all()


def test_regions_are_kept_if_they_are_sure_and_either_large_or_near():
    chances = np.zeros((200, 200), np.float32)
    chances[20:80, 20:80] = 1
    chances[20:30, 90:100] = 1  # a corner beyond an arm
    chances[140:190, 20:70] = 1  # a second cloth
    kept = chances > 0
    chances[150:160, 150:160] = 1  # small and far
    chances[85:120, 20:80] = 0.55  # doubtful
    chances[10:12, 20:22] = 1  # a speck
    assert (choose_regions(chances, 0.005, 0.001) == kept).all()


@pytest.mark.parametrize("share", [1e-5, 0.01, 1.0])
@pytest.mark.parametrize("table_height", [None, -5.0, 0.0])
def test_any_depth_gives_finite_maps(share, table_height):
    rng = np.random.default_rng(0)
    frame = view([])
    frame.depth[:] = rng.uniform(0.1, 3, frame.depth.shape) * (rng.random((320, 320)) < share)
    frame.depth[160, 160] = 1
    maps = top_down_maps([frame], ClothPerceptionConfig(table_height=table_height))
    assert np.isfinite(maps.height).all()
    assert 0 <= maps.area <= 1.28**2 + 1e-9


def test_maps_repeat_and_leave_the_learners_generator_alone():
    frame = measured_by(REAL, view([THIN]))
    first = top_down_maps([frame], CONFIG)
    network._load.cache_clear()
    state = torch.get_rng_state()
    again = top_down_maps([frame], CONFIG)
    assert torch.equal(torch.get_rng_state(), state)
    assert (first.mask == again.mask).all() and (first.height == again.height).all()
