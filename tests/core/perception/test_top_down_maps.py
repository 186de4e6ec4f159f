"""Maps, mask and area against scenes whose geometry is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tabletop_scenes import BLUE, DARK, GREY, RED, SENSORS, TABLES, WHITE, WOOD, Sheet, view

from rl_core.config.rig import Camera
from rl_core.contracts.data import Pose
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import check_arrays
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.perception import MapGrid, PerceptionConfig, point_cloud, top_down_maps
from rl_core.perception.tabletop import TabletopPerceiver, map_specs
from rl_tasks.cloth.config import ClothConfig

CONFIG = PerceptionConfig()
CENTRES = CONFIG.grid.cell_centres()
HALF_THE_MAP = {"width": 0.95, "length": 0.95, "angle": 0.05}


def overlap(mask, sheet):
    truth = sheet.covers(CENTRES)
    return (mask & truth).sum() / (mask | truth).sum()


def cell_at(x, y):
    return tuple(np.round(CONFIG.grid.to_cells((x, y))).astype(int))


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("table", TABLES)
def test_flat_cloth_is_found_by_height_or_by_colour(table, sensor):
    color, grain = TABLES[table]
    for extent in ({}, HALF_THE_MAP):
        for look in ({}, {"color": color}, {"z": 0.001}):
            sheet = Sheet(**extent, **look)
            maps = top_down_maps([view([sheet], color, grain=grain, **SENSORS[sensor])], CONFIG)
            assert maps.area == pytest.approx(sheet.area, rel=0.015), sheet
            assert overlap(maps.mask, sheet) > 0.96, sheet


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("table", TABLES)
def test_a_bare_table_has_no_foreground(table, sensor):
    color, grain = TABLES[table]
    assert top_down_maps([view([], color, grain=grain, **SENSORS[sensor])], CONFIG).area < 0.001


@given(
    side=st.floats(0.35, 0.7),
    z=st.floats(0.001, 0.5),
    angle=st.floats(0.1, 1.4),
    x=st.floats(-0.04, 0.04),
    table=st.tuples(*[st.integers(0, 255)] * 3),
)
def test_raised_cloth_is_mapped_where_it_is_without_parallax(side, z, angle, x, table):
    sheet = Sheet(side, side, z + 0.006, centre=(x, 0.08), angle=angle)
    maps = top_down_maps([view([sheet], table)], CONFIG)
    assert maps.area == pytest.approx(sheet.area, rel=0.02)
    assert CENTRES[maps.mask].mean(axis=0) == pytest.approx(sheet.centre, abs=CONFIG.grid.cell / 2)
    assert maps.height[maps.mask] == pytest.approx(sheet.z, abs=0.0005)


def test_table_seen_beneath_lifted_cloth_does_not_show_through():
    sheet = Sheet(0.3, 0.3, 0.3, centre=(0.3, 0.3))
    maps = top_down_maps([view([sheet])], CONFIG)
    assert maps.area == pytest.approx(sheet.area, rel=0.02)
    assert maps.mask[replace(sheet, width=0.28, length=0.28).covers(CENTRES)].all()


def test_a_shadow_takes_the_lower_surface_and_a_second_camera_sees_into_it():
    spread = Sheet(0.9, 0.5, angle=0)
    lifted = Sheet(0.15, 0.2, 0.3, RED, (0.2, 0.08), 0)
    hidden = Sheet(0.04, 0.1, 0.03, WHITE, (0.3, 0.08), 0)
    scene = [spread, lifted, hidden]
    cell = cell_at(0.295, 0.085)
    one = top_down_maps([view(scene)], CONFIG)
    assert not one.measured[cell]
    assert (one.height[cell], *one.color[cell]) == pytest.approx((spread.z, *BLUE), abs=1e-4)
    assert one.area == pytest.approx(spread.area, rel=0.015)
    two = top_down_maps([view(scene), view(scene, position=(0.5, 0.08, 2))], CONFIG)
    assert (two.height[cell], *two.color[cell]) == pytest.approx((hidden.z, *WHITE), abs=1e-4)


def test_a_cell_holds_its_highest_point():
    frame = view([])
    frame.depth[100, 200] -= 0.05
    point = max(point_cloud([frame]).points, key=lambda point: point[2])
    maps = top_down_maps([frame], CONFIG)
    assert maps.height[cell_at(*point[:2])] == pytest.approx(0.05, abs=1e-5)
    assert maps.area == 0


@pytest.mark.parametrize("hole", [0.0, np.nan, np.inf, -1.0])
def test_depth_holes_are_filled(hole):
    sheet = Sheet(color=GREY)
    frame = view([sheet])
    frame.depth[np.random.default_rng(0).random(frame.depth.shape) < 0.2] = hole
    frame.depth[150:175, 140:180] = hole
    maps = top_down_maps([frame], CONFIG)
    assert maps.area == pytest.approx(sheet.area, rel=0.015)
    assert maps.height[maps.mask] == pytest.approx(sheet.z, abs=1e-4)
    assert len(point_cloud([frame]).points) == (np.abs(frame.depth - 2) < 0.1).sum()


def test_black_cloth_that_returns_no_depth_is_found_by_colour():
    sheet = Sheet(z=0.001, color=DARK)
    frame = view([sheet], WHITE)
    frame.depth[frame.color[..., 0] < 100] = 0
    assert top_down_maps([frame], CONFIG).area == pytest.approx(sheet.area, rel=0.015)


def test_shade_is_table_and_dark_grey_cloth_is_not():
    shade = Sheet(0.3, 0.3, 1e-6, tuple(0.75 * np.array(WHITE)), (-0.3, 0))
    cloth = Sheet(0.3, 0.3, 0.001, GREY, (0.3, 0))
    assert overlap(top_down_maps([view([shade, cloth], WHITE)], CONFIG).mask, cloth) > 0.95


def test_the_floor_around_a_table_is_neither_table_nor_cloth():
    table = Sheet(1.05, 1.05, 0.75, WOOD, angle=0)
    cloth = Sheet(z=0.751)
    maps = top_down_maps([view([table, cloth], DARK, position=(0, 0.08, 2.75))], CONFIG)
    assert maps.table.plane == pytest.approx((0, 0, 0.75), abs=0.001)
    assert overlap(maps.mask, cloth) > 0.97


def test_a_given_table_settles_what_the_picture_cannot():
    everywhere = Sheet(3, 3, color=GREY)
    assert top_down_maps([view([everywhere])], CONFIG).area == 0
    assert top_down_maps([view([everywhere])], PerceptionConfig(table_height=0)).mask.all()
    most = Sheet(3, 1.3, 0.001, centre=(0, 0.38), angle=0)
    maps = top_down_maps([view([most])], PerceptionConfig(table_color=GREY))
    assert overlap(maps.mask, most) > 0.98


@given(
    seed=st.integers(0, 99),
    share=st.sampled_from([1e-5, 1e-4, 0.01, 1.0]),
    table_height=st.sampled_from([None, -5.0, 0.0, 5.0]),
)
def test_any_depth_gives_finite_maps(seed, share, table_height):
    rng = np.random.default_rng(seed)
    frame = view([])
    frame.depth[:] = rng.uniform(0.1, 3, frame.depth.shape) * (rng.random((320, 320)) < share)
    frame.depth[160, 160] = 1
    maps = top_down_maps([frame], PerceptionConfig(table_height=table_height))
    assert np.isfinite(maps.height).all()
    assert 0 <= maps.area <= 1.28**2 + 1e-9


def test_unusable_frames_name_their_fault():
    frame = view([])
    for frames, cause in [
        ([], "at least one"),
        ([replace(frame, depth=frame.depth * 0)], "inside the map"),
        ([replace(frame, depth=frame.depth[:100])], "aligned"),
        ([replace(frame, depth=np.ones((1, 70000)), color=np.ones((1, 70000, 3)))], "Scale"),
        ([replace(frame, intrinsics=np.zeros((3, 3)))], "intrinsics"),
    ]:
        with pytest.raises(InputError, match=cause):
            top_down_maps(frames, CONFIG)


def test_grid_rows_follow_y_and_conversions_invert():
    grid = MapGrid(origin=(1.0, -2.0), cell=0.1, size=10)
    assert grid.cell_centres()[3, 0] == pytest.approx((1.05, -1.65))
    assert grid.to_cells((1.05, -1.65, 9.0)) == pytest.approx((3, 0))
    assert grid.to_world(grid.to_cells([[1.23, -1.01]])) == pytest.approx(np.array([[1.23, -1.01]]))


def test_pixel_centres_lie_on_whole_numbers():
    pose = Pose((0, 0, 0), (0, 0, 0, 1))
    camera = Camera(width=4, height=3, focal_length=9, world_from_camera=pose)
    assert intrinsics_matrix(camera).tolist() == [[9, 0, 1.5], [0, 9, 1], [0, 0, 1]]


def test_cloth_observation_fits_its_spec_and_repeats_in_any_frame_order():
    scene = [Sheet(), Sheet(0.2, 0.2, 0.1234)]
    frames = [view(scene, depth_noise=0.001), view(scene, position=(0.2, 0, 2), name="side")]
    rig = ClothConfig().rig
    cameras = dict.fromkeys(["overhead", "side"], rig.cameras["overhead"])
    perceiver = TabletopPerceiver(CONFIG, rig.model_copy(update={"cameras": cameras}))
    feedback = {"moves": np.array(3)}
    seen = dict(perceiver.observe(frames, feedback))
    assert seen.pop("moves") is feedback["moves"]
    check_arrays("The observation", seen, map_specs(CONFIG))
    assert not seen["height"][~seen["mask"]].any()
    assert seen["height"] * 1000 == pytest.approx(np.round(seen["height"] * 1000), abs=1e-3)
    again = perceiver.observe(frames[::-1], {})
    assert all(np.array_equal(seen[name], again[name]) for name in seen)
    with pytest.raises(InputError, match="side"):
        perceiver.observe(frames[:1], {})


def test_a_glare_that_clips_one_channel_is_still_table():
    pink = (245, 160, 150)
    glare = Sheet(0.3, 0.3, 1e-6, tuple(1.3 * np.array(pink)), (-0.3, 0))
    cloth = Sheet(0.3, 0.3, 0.001, (255, 60, 220), (0.3, 0))
    assert overlap(top_down_maps([view([glare, cloth], pink)], CONFIG).mask, cloth) > 0.95
