"""Reads what a rig's drivers have published. Only plain attributes are used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rl_core.config.base_rig import BaseRig
from rl_core.config.rig_file import RigFile
from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.cameras import BODY_FROM_OPTICAL, camera_pose, intrinsics_matrix
from rl_core.geometry.planar import flattened
from rl_core.geometry.poses import compose, matrix_from_pose
from rl_core.geometry.transform_tree import TransformTree
from rl_core.perception.cloud import check_frames, render_cloud
from rl_core.perception.table_check import TableFault, table_fault
from rl_core.storage.messages.frames import RawFrame, driver_optics
from rl_core.storage.messages.sensors import (
    read_camera_info,
    read_cloud,
    read_depth_scale,
    read_stamp,
)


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
            return tree.lookup(other, frame, stamp, hold=True).position[2]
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
    first = next(part for part in ("color", "info", "depth", "points") if part in messages)
    optical = driver.frame or messages[first].header.frame_id
    ranges = messages.get("depth") or messages["points"]
    stamp = read_stamp(ranges)
    if driver.pose == "tf":
        placed = tree.lookup(rig.drivers.world_frame, optical, stamp, hold=not camera.arm)
        if isinstance(rig, BaseRig):
            x, y, z = placed.position
            placed = replace(placed, position=(x, y, z + _frame_height(rig, tree, stamp)))
    else:
        placed = camera.world_from_camera or camera_pose(cast(RigFile, rig), camera, joints)

    def relative(message: Any) -> Pose:
        return tree.lookup(optical, message.header.frame_id, stamp, hold=True)

    if driver.points:
        from_cloud = matrix_from_pose(relative(ranges))
        if driver.axes == "body":
            from_cloud = np.linalg.solve(matrix_from_pose(BODY_FROM_OPTICAL), from_cloud)
            placed = compose(placed, BODY_FROM_OPTICAL) if driver.pose == "tf" else placed
        cloud = read_cloud(ranges)
        cloud = replace(cloud, points=cloud.points * np.float32(driver.depth_scale or 1))
        intrinsics = intrinsics_matrix(camera)
        colors, depths = render_cloud(cloud, from_cloud, intrinsics, (camera.width, camera.height))
        return CameraFrame(name, colors, depths, intrinsics, placed)

    topics = driver.topics
    infos = {
        part: read_camera_info(messages[part], topics[part]) for part in topics if "info" in part
    }
    optics = driver_optics(driver, topics, infos)
    main = "color" if driver.color else "depth"
    if driver.pose == "rig" and optical == messages[first].header.frame_id:
        placed = optics[main].frame_pose(placed)  # `rl calibrate` finds the camera itself

    def pose_of(message: Any) -> Pose:
        return placed if message.header.frame_id == optical else compose(placed, relative(message))

    color = messages.get("color")
    colored = optics["color"].placed(color, pose_of(color)) if color else None
    # Aligned depth is in the colour's frame, whichever one its header names.
    depth = optics["depth"].placed(
        ranges, pose_of(messages["depth" if driver.depth_info else main])
    )
    frame = RawFrame(name, colored, depth, driver.depth_scale).decode()
    check_frames([frame])
    return frame


def driver_table_fault(
    rig: RigFile | BaseRig, frame: CameraFrame, messages: Mapping[str, Any]
) -> TableFault | None:
    """Return the `table_fault` of the frame that `driver_frame` made of `messages`."""
    scale = rig.drivers.cameras[frame.camera].depth_scale
    usual = read_depth_scale(messages["depth"]) if "depth" in messages else 1.0
    return table_fault(frame, scale or usual)
