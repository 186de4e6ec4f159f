"""Reads what a rig's drivers have published. Only plain attributes are used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from rl_core.config.base_rig import BaseRig
from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.cameras import camera_pose, intrinsics_matrix
from rl_core.geometry.planar import flattened
from rl_core.geometry.poses import compose, matrix_from_pose
from rl_core.geometry.transform_tree import TransformTree
from rl_core.perception.cloud import check_frames, render_cloud
from rl_core.storage.messages.sensors import RawFrame, RawImage, read_cloud, read_lens, read_stamp


def read_planar(pose: Any) -> Array:
    """Read a geometry_msgs Pose as x, y and heading."""
    p, q = pose.position, pose.orientation
    return flattened(Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w)))


def _frame_height(rig: BaseRig, tree: TransformTree, stamp: int) -> float:
    """Return the metres from the floor up to a base's frame, which may be at its axles."""
    frame = rig.drivers.world_frame
    if rig.drivers.frame_height is not None:
        return rig.drivers.frame_height
    for other in tree.links_at(frame):
        if other.endswith("base_footprint"):
            return tree.lookup(other, frame, stamp).position[2]
    return 0.0


def driver_frame(
    rig: RigFile | BaseRig,
    name: str,
    messages: Mapping[str, Any],
    tree: TransformTree,
    joints: Array,
) -> CameraFrame:
    """Return the frame of `messages`, by `CameraDriver.topics`; raise `MissingTransform`.

    `joints`, of `Rig.joints_shape`, place a camera that an arm carries.
    """
    camera = rig.cameras[name]
    driver = rig.drivers.cameras[name]
    first = next(
        messages[part] for part in ("color", "info", "depth", "points") if part in messages
    )
    optical = driver.frame or first.header.frame_id
    ranges = messages.get("depth") or messages["points"]
    stamp = read_stamp(ranges)
    if driver.pose == "tf":
        placed = tree.lookup(rig.drivers.world_frame, optical, stamp)
        if isinstance(rig, BaseRig):
            x, y, z = placed.position
            placed = replace(placed, position=(x, y, z + _frame_height(rig, tree, stamp)))
    else:
        placed = camera.world_from_camera or camera_pose(cast(RigFile, rig), camera, joints)

    def pose_of(message: Any) -> Pose:
        frame = message.header.frame_id
        return placed if frame == optical else compose(placed, tree.lookup(optical, frame, stamp))

    if driver.points:
        from_cloud = matrix_from_pose(tree.lookup(optical, ranges.header.frame_id, stamp))
        intrinsics = intrinsics_matrix(camera)
        size = (camera.width, camera.height)
        colors, depths = render_cloud(read_cloud(ranges), from_cloud, intrinsics, size)
        return CameraFrame(name, colors, depths, intrinsics, placed)
    color = messages.get("color")
    colored = RawImage(color, read_lens(messages["info"]), pose_of(color)) if color else None
    if driver.depth_info:
        depth = RawImage(ranges, read_lens(messages["depth_info"]), pose_of(ranges))
    else:  # aligned, whichever frame its header names
        depth = RawImage(ranges, read_lens(messages["info"]), pose_of(color or ranges))
    frame = RawFrame(name, colored, depth).decode()
    check_frames([frame])
    return frame
