"""A user's map becomes the building that map_server would serve."""

import math

import numpy as np
import pytest
from floor_maps import two_rooms, write_map

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_tasks.navigation.assets.occupancy_maps import map_notes, read_map
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.sim.scenes import SceneSampler

KEY = EpisodeKey(Stream.TEST, "unseen", 0, 0)
ROOMS = two_rooms()
OPAQUE = np.full_like(ROOMS, 255)
RAW = np.select([ROOMS == 254, ROOMS == 0], [0, 100], 255).astype(np.uint8)


def solid(path):
    return read_map(path).heights > 0


def test_the_last_row_is_at_the_origin_and_unknown_space_is_solid(tmp_path):
    building = read_map(write_map(tmp_path, ROOMS))
    assert np.array_equal(building.heights > 0, (ROOMS != 254)[::-1].T)
    assert building.origin == pytest.approx((0, 0, 0))


@pytest.mark.parametrize(
    ("picture", "options"),
    [
        (ROOMS, {"image": "plan é 1.png"}),
        (255 - ROOMS, {"negate": 1}),
        (255 - ROOMS, {"negate": "true"}),
        (ROOMS, {"resolution": "5e-2", "more": "mode: Trinary\nsaved_by: slam_toolbox\n"}),
        (np.dstack([ROOMS] * 3), {"image": "rgb.png"}),
        (np.dstack([ROOMS] * 3 + [OPAQUE]), {"image": "rgba.png"}),
        (ROOMS.astype(np.uint16) * 257, {"image": "deep.png"}),
        (
            np.dstack([OPAQUE] * 3 + [OPAQUE * (ROOMS == 254)]),
            {"image": "a.png", "more": "mode: scale"},
        ),
        (RAW, {"more": "mode: raw"}),
        (ROOMS.repeat(2, 0).repeat(2, 1), {"resolution": 0.025}),
    ],
)
def test_every_form_gives_the_same_building(picture, options, tmp_path):
    expected = solid(write_map(tmp_path, ROOMS))
    found = solid(write_map(tmp_path, picture, **options))
    assert np.array_equal(found, expected)


def test_windows_text_and_a_plain_pgm_of_fewer_levels(tmp_path):
    expected = solid(path := write_map(tmp_path, ROOMS))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    levels = (ROOMS == 254) * np.uint8(100)
    (tmp_path / "map.pgm").write_text(
        "P2\n# saved\n120 80\n100\n" + " ".join(map(str, levels.flat)) + "\n"
    )
    assert np.array_equal(solid(path), expected)
    (tmp_path / "map.pgm").write_bytes(b"P5\n120 80\n100\n" + levels.tobytes())
    assert np.array_equal(solid(path), expected)


@pytest.mark.parametrize(("threshold", "shade"), [("0", 255), ("0.2", 204), ("0.6", 102)])
def test_a_pixel_at_the_threshold_is_free(threshold, shade, tmp_path):
    expected = solid(write_map(tmp_path, ROOMS))
    path = write_map(tmp_path, np.where(ROOMS == 254, shade, shade - 1).astype(np.uint8))
    path.write_text(path.read_text().replace("0.196", threshold))
    assert np.array_equal(solid(path), expected)


def test_places_are_in_the_maps_frame_and_paths_go_through_the_door(tmp_path):
    path = write_map(tmp_path, ROOMS, origin=[10, -5, math.pi / 2])
    config = NavigationConfig(start=(9, -3, 0), goal=(9, -1))
    scene = SceneSampler(config, SceneFiles(path)).sample(KEY)
    assert scene.start == pytest.approx([2, 1, -math.pi / 2])
    assert scene.distances.at(scene.start) == pytest.approx(2 * math.hypot(1, 2), abs=0.25)


@pytest.mark.parametrize(
    ("picture", "options", "settings", "cause"),
    [
        (ROOMS * 0, {}, {}, "has no free space"),
        (ROOMS, {"resolution": 0.005}, {}, "no free space in which a robot"),
        (ROOMS.repeat(2, 1), {"resolution": 1}, {}, "over the limit"),
        (ROOMS, {"more": "mode: binary"}, {}, "trinary"),
        (ROOMS, {"origin": [0, 0]}, {}, "origin"),
        (ROOMS, {"origin": "[-10,5, -10]"}, {}, "-10,5 looks like a decimal comma"),
        (ROOMS, {"origin": [0, 0, 90]}, {}, "origin.2 is 90. Give radians, from -6.3 to 6.3"),
        (ROOMS, {"resolution": "true"}, {}, "resolution is True. Give metres a pixel, from"),
        (ROOMS, {}, {"goal": (3.05, 1)}, r"goal \(3.05, 1\) is unreachable"),
        (ROOMS, {}, {"goal": (30, 1)}, "unreachable"),
        (two_rooms(False), {}, {"start": (2, 2, 0), "goal": (4, 2)}, "unreachable: no path"),
    ],
)
def test_a_useless_map_or_goal_is_told(picture, options, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        SceneSampler(
            NavigationConfig(**settings), SceneFiles(write_map(tmp_path, picture, **options))
        )


def test_a_missing_image_and_an_image_in_place_of_the_yaml_are_told(tmp_path):
    path = write_map(tmp_path, ROOMS)
    with pytest.raises(InputError, match="not a map's YAML"):
        SceneSampler(NavigationConfig(), SceneFiles(tmp_path / "map.pgm"))
    (tmp_path / "map.pgm").unlink()
    with pytest.raises(InputError, match=r"image .*map\.pgm is missing"):
        read_map(path)


def with_threshold(path, free_thresh):
    path.write_text(path.read_text().replace("0.196", str(free_thresh)))
    return path


@pytest.mark.parametrize(
    ("color", "more", "is_free"),
    [
        ((0, 255, 255, 255), "", True),  # yellow is bright, although its mean is not
        ((255, 130, 255, 255), "", False),
        ((254, 254, 254, 254), "", False),
        ((205, 205, 205, 255), "mode: scale", True),  # 0.02% rounds to 0
        ((204, 204, 204, 255), "mode: scale", False),
        ((0, 0, 0, 0), "mode: raw", True),
        ((1, 1, 1, 255), "mode: raw", False),
    ],
)
def test_colours_and_modes_are_read_as_by_map_server(color, more, is_free, tmp_path):
    picture = np.dstack([RAW if "raw" in more else ROOMS * (ROOMS == 254)] * 3 + [OPAQUE])
    picture[39, 30] = color
    assert solid(write_map(tmp_path, picture, "a.png", more))[30, 40] != is_free


def ends(path, count=12, **settings):
    """Return some episodes' starts and goals, (2 count, 2), in the map's frame."""
    sampler = SceneSampler(NavigationConfig(**settings), SceneFiles(path))
    scenes = [sampler.sample(EpisodeKey(Stream.TEST, "unseen", 0, k)) for k in range(count)]
    places = [place for scene in scenes for place in (scene.start[:2], scene.distances.source)]
    return np.add(places, scenes[0].distances.lattice.building.origin[:2])


@pytest.mark.parametrize("negate", [0, 1])
def test_an_unseen_room_is_free_as_in_nav2_but_holds_no_start_or_goal(negate, tmp_path):
    picture = ROOMS.copy()
    picture[1:-1, 62:-1] = 205
    path = write_map(tmp_path, 255 - picture if negate else picture, negate=negate)
    assert map_notes(path) == []
    with_threshold(path, 0.25)
    assert "free_thresh 0.25 makes 11.37 m²" in map_notes(path)[0]
    assert not solid(path)[90, 40]
    assert ends(path)[:, 0].max() < 3.1
    for settings in {"goal": (5, 2)}, {"start": (5, 2, 0)}:
        with pytest.raises(InputError, match=r"outside the building.*free_thresh"):
            ends(path, **settings)


@pytest.mark.parametrize(("shade", "gap", "note"), [(205, 20, "0.196"), (255, 0, "around the")])
def test_no_episode_starts_or_aims_around_the_building(shade, gap, note, tmp_path):
    picture = np.where(ROOMS == 205, 0, ROOMS)
    picture[0, 10 : 10 + gap] = 254  # an open door
    picture = np.pad(picture, 100, constant_values=shade)
    picture[65:95, 150:190] = 254  # seen through a window
    path = with_threshold(write_map(tmp_path, picture, origin=[-5, -5, 0]), 0.25)
    assert note in map_notes(path)[0]
    for places in ends(path), ends(path, start=(1, 2, 0)), ends(path, goal=(1, 2)):
        assert ((places > 0) & (places < (6, 4))).all()


def test_an_open_yard_with_hollow_obstacles_is_all_inside(tmp_path):
    picture = np.full_like(ROOMS, 254)
    for corner in 10, 50:
        picture[corner : corner + 15, corner : corner + 15] = 0
        picture[corner + 1 : corner + 14, corner + 1 : corner + 14] = 254
    path = write_map(tmp_path, picture)
    assert map_notes(path) == []
    assert ends(path, goal=(5, 2)).shape == (24, 2)


def test_a_vast_unseen_canvas_does_not_count_against_the_limits(tmp_path):
    picture = np.pad(ROOMS, 500, constant_values=205)
    path = with_threshold(write_map(tmp_path, picture, resolution=0.2), 0.25)
    assert np.multiply(solid(path).shape, 0.05) == pytest.approx((28, 20), abs=0.5)
