"""Writes standard sensor messages. `rl_core.storage.messages.sensors` reads them."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2, PointField
from std_msgs.msg import Header

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.perception.lenses import Lens
from rl_nodes.messages.envelopes import byte_field, with_data

# (dtype, the shape of a pixel): encoding
_ENCODINGS = {
    ("uint8", (3,)): "rgb8",
    ("uint8", ()): "mono8",
    ("uint16", ()): "16UC1",
    ("float32", ()): "32FC1",
}


def write_image(header: Header, pixels: Array) -> Image:
    """Write (H, W, 3) uint8 RGB, or (H, W) of uint8, bool, uint16 or float32."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * np.uint8(255)
    image = Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=_ENCODINGS[pixels.dtype.name, pixels.shape[2:]],
        step=pixels[0].nbytes,
    )
    return with_data(image, pixels)


def write_camera_info(header: Header, frame: CameraFrame) -> CameraInfo:
    """Write the calibration of an undistorted camera."""
    height, width = frame.depth.shape
    intrinsics = tuple(frame.intrinsics.ravel().tolist())
    return write_lens(header, Lens(intrinsics, (width, height), "plumb_bob", (0.0,) * 5))


def write_lens(header: Header, lens: Lens) -> CameraInfo:
    """Write a camera's calibration."""
    return CameraInfo(
        header=header,
        height=lens.size[1],
        width=lens.size[0],
        distortion_model=lens.model,
        d=list(lens.distortion),
        k=lens.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([lens.matrix, np.zeros(3)]).ravel(),
    )


def write_transform(header: Header, child: str, pose: Pose) -> TransformStamped:
    """Write the pose of the frame `child` in the header's frame."""
    transform = Transform(
        translation=Vector3(**dict(zip("xyz", map(float, pose.position), strict=True))),
        rotation=Quaternion(**dict(zip("xyzw", map(float, pose.quaternion_xyzw), strict=True))),
    )
    return TransformStamped(header=header, child_frame_id=child, transform=transform)


def write_joint_state(header: Header, names: Sequence[str], angles: Array) -> JointState:
    """Write joint angles, in radians and in the order of `names`."""
    return JointState(header=header, name=list(names), position=angles.ravel().tolist())


def write_cloud(header: Header, points: Array, colors: Array) -> PointCloud2:
    """Write (N, 3) points and their (N, 3) uint8 RGB colours."""
    rows = np.zeros(len(points), [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    rows["xyz"] = points
    rows["bgra"][:, :3] = colors[:, ::-1]
    # By convention, `rgb` is declared a float and holds the packed bytes.
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return PointCloud2(
        header=header,
        height=1,
        width=len(rows),
        fields=fields,
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=byte_field(rows),
        is_dense=True,
    )
