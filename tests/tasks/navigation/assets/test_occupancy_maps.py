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
        read_map(tmp_path / "map.pgm")
    (tmp_path / "map.pgm").unlink()
    with pytest.raises(InputError, match=r"image .*map\.pgm is missing"):
        read_map(path)


def test_a_threshold_that_frees_the_unseen_outside_is_told(tmp_path):
    path = write_map(tmp_path, np.pad(ROOMS, 40, constant_values=205))
    assert map_notes(path) == []
    path.write_text(path.read_text().replace("0.196", "0.25"))
    assert "Set free_thresh to 0.196" in map_notes(path)[0]
