"""Every valid form of a camera's messages shows the same cloth, and a wrong one is named."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from camera_forms import (
    CLOTH,
    COLORS,
    LENSES,
    LOOKING_DOWN,
    POSITION,
    Form,
    color_message,
    depth_message,
    encoded,
    image,
    messages,
    packed,
    tf,
    write_bag,
)
from rig_copies import rig_copy
from tabletop_scenes import BLUE, WOOD, Sheet, view

from rl_core.contracts.data import Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import compose, matrix_from_pose, pose_from_matrix
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.perception import MapGrid, PerceptionConfig, point_cloud, top_down_maps
from rl_core.perception.camera_info import CameraInfo, is_rectified
from rl_core.perception.table_check import check_distance, table_fault
from rl_core.storage.bags.bag import Bag
from rl_core.storage.bags.cameras import FrameFinder, TopicMapping
from rl_core.storage.messages.drivers import driver_frame
from rl_core.storage.messages.sensors import add_transforms, read_color, read_depth
from rl_core.storage.rig_files import read_rig

PLAIN = Form()
GOOD = messages(PLAIN)
POSE = Pose(POSITION, tuple(LOOKING_DOWN.as_quat().tolist()))


@pytest.fixture
def finder(tmp_path):
    def finder(form=PLAIN, frames=None, transforms=None, **settings):
        bag = write_bag(tmp_path / "a.mcap", form, frames or {1: messages(form)}, transforms)
        mapping = TopicMapping(cameras={"overhead": form.settings() | settings})
        return FrameFinder(Bag(bag), mapping, MapGrid())

    return finder


def only_frame(finder):
    (moment,) = finder.moments()
    return moment.decode()[0]


def assert_shows(frame, cloth=CLOTH, method="threshold"):
    config = PerceptionConfig(method=method)
    maps = top_down_maps([frame], config)
    centre = config.grid.cell_centres()[maps.mask].mean(axis=0)
    assert maps.area == pytest.approx(cloth.area, rel=0.02)
    assert np.linalg.norm(centre - cloth.centre) < 0.005
    assert np.abs(maps.table.plane).max() < 0.003


@pytest.mark.parametrize("seed", range(24))
def test_any_form_shows_the_same_cloth_in_a_bag_and_live(seed, finder, tmp_path):
    form = Form.random(np.random.default_rng(seed))
    parts = messages(form)
    recorded = only_frame(finder(form, {1: parts}))
    assert_shows(recorded, method="network")

    drivers = {"world_frame": "world", "cameras": {"overhead": form.settings() | {"pose": "tf"}}}
    rig = read_rig(rig_copy(tmp_path, "franka", drivers=drivers))
    tree = TransformTree()
    add_transforms(tree, tf(0, body_frame=form.body_frame), static=True)
    live = driver_frame(rig, "overhead", parts, tree, np.zeros(rig.joints_shape))
    np.testing.assert_equal(vars(live), vars(recorded))


@pytest.mark.parametrize("lens", [LENSES[3], LENSES[10]], ids=["barrel", "fisheye"])
def test_a_cloth_at_the_rim_of_a_wide_lens_is_whole(lens, finder):
    form = Form(lens, binning=(1, 1))
    cloth = Sheet(0.2, 0.4, z=0.005, centre=(0.75, 0.25), angle=0.2)
    points = point_cloud([only_frame(finder(form, {1: messages(form, cloth)}))])
    on_cloth = points.points[(points.colors == BLUE).all(axis=1)]
    along = (on_cloth[:, :2] - cloth.centre) @ (np.cos(0.2), np.sin(0.2))
    assert (along.min(), along.max()) == pytest.approx((-0.1, 0.1), abs=0.008)


@pytest.mark.parametrize("unset", [np.zeros(9), np.eye(3).ravel()])
def test_p_stands_in_for_a_k_that_is_unset(unset, finder):
    form = Form(color_rectified=True, depth_rectified=True, projection=(0.9, 5, 5))
    parts = messages(form)
    parts["info"] = replace(parts["info"], k=unset, r=np.zeros(9))
    assert_shows(only_frame(finder(PLAIN, {1: parts})))


def test_rectified_overrides_the_names_of_the_topics(finder):
    parts = messages(Form(LENSES[3], color_rectified=True, projection=(0.9, 5, 5)))
    assert_shows(only_frame(finder(PLAIN, {1: parts}, rectified="color")), method="network")


def test_a_stated_pose_is_that_of_the_camera_itself(finder):
    form = Form(baseline=0.06, body_frame=True)
    stated = compose(POSE, Pose((0.06, 0, 0), (0, 0, 0, 1)))
    assert_shows(only_frame(finder(form, world_from_camera=stated)))


def test_a_rectified_region_lies_inside_the_raw_one():
    form = Form(LENSES[3])
    k = tuple(form.k.ravel())
    info = CameraInfo("", k, (640, 480), *form.lens, roi=(400, 50, 200, 150), do_rectify=True)
    full = cv2.initUndistortRectifyMap(form.k, np.array(info.d), None, form.k, (800, 480), 5)
    inside = (full[0] >= 400) & (full[0] <= 600) & (full[1] >= 50) & (full[1] <= 200)
    lens = info.lens(np.empty((156, 233)), rectified=True)
    left, top = (form.k[:2, 2] - lens.matrix[:2, 2]).astype(int)
    assert inside[top : top + 155, left : left + 232].all()
    assert not inside[top - 2 : top + 155, left : left + 232].all()
    assert not inside[top : top + 155, left - 2 : left + 232].all()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("/camera/depth/image_rect_raw/compressedDepth", True),
        ("/zed/rgb/color/rect/image", True),
        ("/direct/corrected/image_raw", False),
        ("/zed/depth/depth_registered", None),
    ],
)
def test_a_name_tells_raw_from_rectified(name, said):
    assert is_rectified(name) is said


@pytest.mark.parametrize("encoding", COLORS)
def test_every_encoding_gives_its_colours(encoding):
    rgb = np.empty((8, 12, 3), np.uint8)
    rgb[:4] = BLUE
    rgb[4:] = WOOD
    message = color_message(rgb, encoding)
    assert np.abs(read_color(message)[[1, 6]].astype(int) - rgb[[1, 6]]).max() <= 2
    rows = encoded(rgb, encoding)
    if encoding == "nv24":
        planes = (
            np.pad(rows[:8], ((0, 0), (0, 4))),
            np.pad(rows[8:].reshape(8, -1), [(0, 0), (0, 8)]),
        )
        data = np.concatenate([plane.ravel() for plane in planes])
    else:
        swapped = rows.astype(rows.dtype.newbyteorder(">"), order="C")
        data = np.pad(swapped.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, 4))).ravel()
    padded = replace(message, data=data, step=message.step + 4, is_bigendian=1)
    assert (read_color(padded) == read_color(message)).all()
    with pytest.raises(InputError, match="too little"):
        read_color(replace(message, data=message.data[:-7]))


def test_bayer_that_was_turned_grey_for_jpeg_is_not_taken_for_a_mosaic():
    stripes = np.tile(np.uint8([40, 200]), (8, 4))
    data = cv2.imencode(".jpg", stripes)[1].tobytes()
    assert not np.ptp(read_color(packed("bayer_rggb8; jpeg compressed mono8", data)), axis=2).any()


def with_info(**fields):
    return GOOD | {"info": replace(GOOD["info"], **fields)}


METRES = read_depth(GOOD["depth"])
JPEG = cv2.imencode(".jpg", (METRES * 100).astype(np.uint8))[1].tobytes()
HALVED = (PLAIN.k * [[0.5], [0.5], [1]]).ravel()
WRONG = {
    "unit is 0.1 mm: set its depth scale to 0.0001": {
        "depth": depth_message(METRES, "16UC1", 1e-4)
    },
    "unit is 1 mm: set its depth scale to 0.001": {"depth": depth_message(METRES, "32FC1", 0.001)},
    "JPEG .* compressedDepth": {"depth": packed("16UC1; jpeg compressed ", JPEG)},
    "through JPEG": {"depth": image(np.uint16(METRES * 40) << 8, "16UC1")},
    "without distances": {"depth": GOOD["color"]},
    "topics swapped": {"color": GOOD["depth"]},
    "is a hole": {"depth": depth_message(0 * METRES, "16UC1", 0.001)},
    "as in one of 320×240": with_info(k=HALVED),
    "is for 160×120 pictures, with its binning": with_info(binning_x=4, binning_y=4),
    "no intrinsics": with_info(k=np.zeros(9), p=np.zeros(12)),
    "Unknown distortion model 'ds'": with_info(distortion_model="ds", d=np.ones(2)),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_bad_frame_is_skipped_and_counted_and_only_bad_ones_are_refused(cause, finder):
    bad = GOOD | WRONG[cause]
    with pytest.raises(InputError, match=cause):
        only_frame(finder(frames={1: bad}))
    among_good = finder(frames={1: bad, 1.1: GOOD, 2.1: bad, 2.2: GOOD})
    assert [moment.stamp for moment in among_good.moments()][:1] == [1_100_000_000]
    assert among_good.notes()[0].startswith("Dropped")


def test_a_body_frame_is_named(finder):
    with pytest.raises(InputError, match=r"not its optical frame.*`axes: body`"):
        only_frame(finder(Form(body_frame=True), axes="optical"))


def test_a_table_at_another_height_is_used_and_told(finder):
    raised = finder(transforms={0: tf(0, position=(0, 0, 1.94))})
    only_frame(raised)
    assert "at z = 0.74 m" in raised.notes()[0]
    with pytest.raises(InputError, match="No camera sees the map, x from"):
        only_frame(finder(transforms={0: tf(0, position=(5, 0, 1.2))}))


@pytest.mark.parametrize("sent", [(0.9, 6), (0.9, 50), (3.5,), (2.2, 3.8), (0, 100, 200)], ids=str)
def test_transforms_may_come_more_slowly_than_pictures(sent, finder):
    frames = {1 + tenth / 10: GOOD for tenth in range(0, 50, 2)}
    slow = finder(frames=frames, transforms={at: tf(at) for at in sent})
    assert [moment.stamp // 10**9 for moment in slow.moments()] == [1, 2, 3, 4, 5]
    assert not slow.notes()


def test_a_moving_camera_is_interpolated_and_not_held(finder):
    ends = {0: tf(0, position=(-0.1, 0, 1.2)), 4: tf(4, position=(0.3, 0, 1.2))}
    moving = finder(frames={1: GOOD, 5: GOOD}, transforms=ends)
    assert_shows(only_frame(moving))
    assert "Record tf throughout" in moving.notes()[0]


def test_a_resting_link_is_held_for_two_of_its_periods():
    tree = TransformTree()
    for stamp in (100, 200):
        tree.add("world", "camera", POSE, stamp)
    assert tree.lookup("world", "camera", 400, hold=True) == POSE
    with pytest.raises(MissingTransform):
        tree.lookup("world", "camera", 401, hold=True)


SLANTED = view([CLOTH], position=(0.1, -0.6, 1.3), pitch=0.5, pixels=160, depth_noise=0.003)
TRUE = SLANTED.world_from_camera
X, Y, Z, W = TRUE.quaternion_xyzw
MISTAKES = {
    "camera's body": compose(TRUE, Pose((0, 0, 0), (0.5, -0.5, 0.5, 0.5))),
    "OpenGL": compose(TRUE, Pose((0, 0, 0), (1, 0, 0, 0))),
    "world-to-camera": pose_from_matrix(np.linalg.inv(matrix_from_pose(TRUE))),
    "w first": replace(TRUE, quaternion_xyzw=(W, X, Y, Z)),
    "centimetres": replace(TRUE, position=(10, -60, 130)),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_wrong_pose_is_named_and_its_right_value_found(mistake):
    assert table_fault(SLANTED) is None
    fault = table_fault(replace(SLANTED, world_from_camera=MISTAKES[mistake]))
    assert mistake in fault.message
    np.testing.assert_allclose(matrix_from_pose(fault.pose), matrix_from_pose(TRUE), atol=1e-9)


@pytest.mark.parametrize("height", [0.15, 6])
def test_a_table_at_zero_vouches_for_any_distance(height):
    frame = view([], position=(0, 0, height), pixels=80)
    assert check_distance(frame) is None
    raised = replace(frame.world_from_camera, position=(0, 0, height + 0.74))
    with pytest.raises(InputError, match=r"0\.25 to 4 m away"):
        check_distance(replace(frame, world_from_camera=raised))
