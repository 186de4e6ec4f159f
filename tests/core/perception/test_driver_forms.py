"""Every form that a camera's driver delivers gives the same scene, and calibration finds it."""

import json
import struct
import subprocess
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from rig_copies import rig_copy
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.poses import matrix_from_pose
from rl_core.perception.charuco import parse_board
from rl_core.perception.hand_eye import calibrate, views
from rl_core.perception.lenses import undistort
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene
from rl_core.sim.fake_drivers.cameras import FakeCamera, HeldBoard
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.storage.messages.sensors import read_cloud, read_color, read_depth
from rl_core.storage.rig_files import read_rig

ENCODINGS = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "mono8": 1, "8UC1": 1}
ENCODINGS |= {"mono16": 2, "16UC1": 2, "32FC1": 4}  # bytes a pixel
SYSTEM_PYTHON = "/usr/bin/python3"
CONVERT = """
import json, sys, types, cv_bridge
bridge, found = cv_bridge.CvBridge(), []
for fields in json.load(sys.stdin):
    # Debian's build ignores `step`, so it gets the rows without their padding.
    step, row = fields["step"], fields["row"]
    data = bytes(value for at, value in enumerate(fields["data"]) if at % step < row)
    image = types.SimpleNamespace(**{**fields, "data": data, "step": row})
    wanted = "rgb8" if image.encoding[-1] == "8" else "passthrough"
    found.append(bridge.imgmsg_to_cv2(image, wanted).tolist())
json.dump(found, sys.stdout)
"""


def test_conversion_equals_that_of_cv_bridge():
    probe = [SYSTEM_PYTHON, "-I", "-c", "import cv_bridge.boost.cv_bridge_boost"]
    if subprocess.run(["env", "-i", *probe], capture_output=True).returncode:
        pytest.skip("The system's Python has no cv_bridge; Debian's is python3-cv-bridge.")
    rng = np.random.default_rng(0)
    images = []
    for encoding, size in ENCODINGS.items():
        for big, padding in ((0, 0), (1, 0), (0, 12), (1, 12)):
            step = 7 * size + padding
            data = rng.integers(256, size=5 * step, dtype=np.uint8)
            if encoding == "32FC1":
                metres = rng.choice([0, np.nan, np.inf, -np.inf, 0.7, 1.9], 5 * step // 4)
                data = metres.astype(">f4" if big else "<f4").view(np.uint8)
            shape = {"height": 5, "width": 7, "step": step, "row": 7 * size, "is_bigendian": big}
            images.append({"encoding": encoding, "data": data.tolist(), **shape})
    command = ["env", "-i", SYSTEM_PYTHON, "-I", "-c", CONVERT]
    done = subprocess.run(command, input=json.dumps(images), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for fields, theirs in zip(images, json.loads(done.stdout), strict=True):
        image = SimpleNamespace(**fields | {"data": bytes(fields["data"])})
        if "16" in image.encoding:
            ours = np.rint(1000 * read_depth(image))
        elif image.encoding == "32FC1":
            ours = read_depth(image)
        else:
            ours = read_color(image)[..., 0] if image.encoding == "8UC1" else read_color(image)
        np.testing.assert_array_equal(ours, np.array(theirs, ours.dtype), image.encoding)


def test_the_sample_point_cloud(shared_data):
    data = (shared_data / "pointcloud" / "dds_message.bin").read_bytes()
    message = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, "sensor_msgs/msg/PointCloud2")
    assert (message.width * message.height, message.point_step) == (64_000, 26)
    rows = np.array(list(struct.iter_unpack("<3f14x", message.data.tobytes())), np.float32)
    finite = rows[np.isfinite(rows).all(axis=1)]
    assert len(finite) > 10_000 and np.array_equal(read_cloud(message).points, finite)


@pytest.mark.parametrize("order", "<>")
def test_a_cloud_with_padded_rows_doubles_and_colour(order):
    layout = [("rgba", f"{order}u4"), ("_", "u1"), *((axis, f"{order}f8") for axis in "zyx")]
    rows = np.zeros((2, 3), layout)
    rows["x"] = [[1, 2, 9], [3, np.nan, 9]]
    rows["z"] = 0.5
    rows["rgba"] = 0xFF102030
    fields = [
        SimpleNamespace(name=k, offset=v[1], datatype=8) for k, v in rows.dtype.fields.items()
    ]
    steps = {"point_step": rows.itemsize, "row_step": 3 * rows.itemsize, "height": 2, "width": 2}
    message = SimpleNamespace(
        fields=fields, data=rows.tobytes(), is_bigendian=order == ">", **steps
    )
    cloud = read_cloud(message)
    assert cloud.points.tolist() == [[x, 0, 0.5] for x in (1, 2, 3)]
    assert cloud.colors.tolist() == [[0x10, 0x20, 0x30]] * 3
    message.data = message.data[:100]
    with pytest.raises(InputError, match="all of its rows"):
        read_cloud(message)


def sight(rig, count):
    arm = rig.arms["left"]
    camera = rig.cameras["overhead"]
    board = parse_board("5x4x48")
    optics = FakeCamera(rig, "overhead")
    poser = ArmPoser(arm)
    held = HeldBoard(rig, "overhead", "", board)
    flanges = []
    detections = []
    for position, direction in islice(views(arm, carries_camera=bool(camera.arm)), count):
        joints = Kinematics(arm).solve(position[None], direction[None])
        surfaces = [poser.near(joints[0], closed=False).surface], []
        color, _ = optics.capture(
            joints, EmptyArmScene().sight("")[0], surfaces, held.placed(joints)
        )
        if detection := board.find(undistort(color, optics.color_lens)):
            flanges.append(Kinematics(arm).frames(joints[0])[-1])
            detections.append(detection)
    links = np.linalg.inv(flanges) if camera.arm else np.array(flanges)
    return links, detections, optics.color_lens.pinhole


@pytest.mark.parametrize("on_wrist", [False, True])
def test_calibration_recovers_a_hidden_pose(on_wrist, tmp_path):
    # Beside the palm, which would hide the board from a camera on the fingers' line.
    stated = {"position": [0, 0.07, 0.08], "quaternion_xyzw": [0, 0, 0, 1]}
    camera = {"world_from_camera": None, "arm": "left", "flange_from_camera": stated}
    true = {"position": [-0.01, 0.08, 0.09], "quaternion_xyzw": [0.03, -0.05, 0.02, 0.998]}
    if not on_wrist:
        camera = {}
        true = {"position": [0.1, 0, 1.6], "quaternion_xyzw": [0.997, 0.05, 0.04, -0.04]}
    changes = {"cameras": {"overhead": camera}, "simulation": {"true_poses": {"overhead": true}}}
    rig = read_rig(rig_copy(tmp_path, "ur5e_robotiq", **changes))
    links, detections, intrinsics = sight(rig, 24)
    found = calibrate(links, detections, intrinsics)
    error = np.linalg.solve(
        matrix_from_pose(rig.simulation.true_poses["overhead"]), found.mount_from_camera
    )
    assert np.linalg.norm(error[:3, 3]) < 0.003
    assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.5
    assert found.residuals["pixels"] < 0.5

    unturned = links.copy()
    unturned[:, :3, :3] = links[0, :3, :3]
    for wrong, cause in (
        (links[::-1], "No pose explains"),
        (unturned, "Tilt"),
        (links[:3], "3 views"),
    ):
        with pytest.raises(RobotLearningError, match=cause):
            calibrate(wrong, detections[: len(wrong)], intrinsics)


@pytest.mark.parametrize("text", ["5x4", "5x4x0.048", "2x2x48", "5,4,48", ""])
def test_a_wrong_board_is_refused(text):
    assert parse_board(" 5 × 4 X 47.5 mm").square == 0.0475
    with pytest.raises(InputError, match="such as 5x4x48"):
        parse_board(text)
