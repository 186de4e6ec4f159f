"""Compressed transports, lenses, unaligned depth and the transform tree."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from camera_forms import rvl
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.poses import matrix_from_pose
from rl_core.geometry.transform_tree import MissingTransform, TransformTree
from rl_core.perception.lenses import Lens, color_on_depth, undistort
from rl_core.storage.messages.sensors import read_color, read_depth

K = (200.0, 0.0, 79.5, 0.0, 200.0, 59.5, 0.0, 0.0, 1.0)
PLAIN = Lens(K, (160, 120))


def message(form, data):
    return SimpleNamespace(format=form, data=data)


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@given(arrays(np.uint16, (5, 7), elements=st.sampled_from([0, 0, 1, 999, 1000, 65535])))
def test_compressed_depth_is_lossless(depth):
    header = struct.pack("<iff", 0, np.nan, np.inf)
    for codec, data in (("", png(depth)), (" png", png(depth)), (" rvl", rvl(depth))):
        found = read_depth(message(f"16UC1; compressedDepth{codec}", header + data))
        assert (found == depth / np.float32(1000)).all()


def test_float_depth_is_the_inverse_of_its_pixels():
    data = struct.pack("<iff", 0, 10100, -1009) + png(np.array([[0, 4041, 9091]], np.uint16))
    found = read_depth(message("32FC1; compressedDepth png", data))
    np.testing.assert_allclose(found, [[np.nan, 2, 1]])


@pytest.mark.parametrize(
    ("form", "red"),
    [
        ("rgb8; png compressed bgr8", (0, 0, 255)),
        ("bgr8; png compressed bgr8", (0, 0, 255)),
        ("rgb8; png compressed rgb8", (255, 0, 0)),
        ("bgra8; png compressed bgra8", (0, 0, 255, 9)),
        ("png", (0, 0, 255)),
    ],
)
def test_the_format_gives_the_order_of_channels(form, red):
    assert read_color(message(form, png(np.array([[red]], np.uint8)))).tolist() == [[[255, 0, 0]]]


@given(
    st.sampled_from(["h264", "16UC1; compressedDepth", "16UC1; compressedDepth rvl"]), st.binary()
)
def test_nonsense_is_refused(form, data):
    with pytest.raises(InputError, match=r"cannot be decoded|over the limit"):
        read_depth(message(form, data))


@pytest.mark.parametrize(
    ("model", "terms"),
    [("plumb_bob", (-0.4, 0.1, 0.01, 0, 0)), ("equidistant", (-0.3, 0.1, 0, 0))],
)
def test_undistortion_puts_a_point_where_a_pinhole_would(model, terms):
    lens = Lens(K, (160, 120), model, terms)
    point = np.array([[[0.3, 0.2, 1.0]]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    seen = project(point, np.zeros(3), np.zeros(3), lens.matrix, np.array(terms))[0].ravel()
    rows, columns = np.indices((120, 160))
    spot = (np.hypot(columns - seen[0], rows - seen[1]) < 4).astype(np.float32)
    assert np.linalg.norm(seen - (139.5, 99.5)) > 2
    row, column = np.argwhere(undistort(spot, lens)).mean(0)
    np.testing.assert_allclose((column, row, 1), lens.pinhole @ point.ravel(), atol=0.5)


def color_from_beside(depth):
    """Each pixel's column as its colour, seen from 0.1 m aside: 10 pixels at 2 m."""
    color_from_depth = np.eye(4)
    color_from_depth[0, 3] = 0.1
    ramp = np.broadcast_to(np.arange(160, dtype=np.uint8)[:, None], (120, 160, 3)).copy()
    return ramp, *color_on_depth(ramp, PLAIN, depth, PLAIN, color_from_depth)


def test_colour_from_a_camera_beside_the_depth_lands_on_the_right_pixels():
    ramp, color, kept = color_from_beside(np.full((120, 160), 2, np.float32))
    assert (color[:, :150] == ramp[:, 10:]).all()
    assert (kept[:, :150] == 2).all() and not kept[:, 150:].any()


@pytest.mark.parametrize("hole", [0, -1, np.nan, np.inf, -np.inf])
def test_a_hole_in_unaligned_depth_keeps_its_own_colour(hole):
    """By that colour, perception tells glare on the table from black cloth."""
    depth = np.full((120, 160), 2, np.float32)
    depth[40:80, 30:90] = hole
    ramp, color, kept = color_from_beside(depth)
    assert (color[:, :150] == ramp[:, 10:]).all() and not kept[40:80, 30:90].any()
    assert not color_from_beside(np.full((120, 160), hole, np.float32))[2].any()


@given(st.integers(0, 999))
def test_a_lookup_equals_the_product_along_the_path(seed):
    rng = np.random.default_rng(seed)
    tree = TransformTree()
    in_root = [np.eye(4)]
    for child in range(1, 7):
        parent = rng.integers(child)
        pose = Pose(
            tuple(rng.normal(size=3)), tuple(Rotation.from_rotvec(rng.normal(size=3)).as_quat())
        )
        tree.add(f"/{parent}", str(child), pose, rng.choice([None, 5]))
        in_root.append(in_root[parent] @ matrix_from_pose(pose))
    a, b = rng.integers(7, size=2)
    found = matrix_from_pose(tree.lookup(str(a), str(b), 5))
    np.testing.assert_allclose(found, np.linalg.inv(in_root[a]) @ in_root[b], atol=1e-9)


def test_poses_are_interpolated_and_never_extrapolated():
    tree = TransformTree()
    tree.add("world", "hand", Pose((4, 0, 0), (0, 0, 1, 0)), 200)
    tree.add("world", "hand", Pose((0, 0, 0), (0, 0, 0, 1)), 100)
    tree.add("world", "hand", Pose((np.nan, 0, 0), (0, 0, 0, 1)), 120)
    pose = tree.lookup("world", "hand", 125)
    assert pose.position == (1, 0, 0)
    assert Rotation.from_quat(pose.quaternion_xyzw).magnitude() == pytest.approx(np.pi / 4)
    for source, stamp in (("hand", 201), ("hand", 99), ("foot", 150)):
        with pytest.raises(MissingTransform, match=f"tf from world to {source}"):
            tree.lookup("world", source, stamp)
