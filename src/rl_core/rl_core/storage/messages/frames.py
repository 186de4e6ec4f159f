"""Joins a camera's pictures, calibrations and poses into a `CameraFrame`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_core.config.pictures import PictureSettings
from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.geometry.cameras import BODY_FROM_OPTICAL
from rl_core.geometry.poses import compose, matrix_from_pose, pose_from_matrix
from rl_core.perception.camera_info import CameraInfo, is_rectified
from rl_core.perception.lenses import Lens, color_on_depth, undistort
from rl_core.storage.messages import CAMERA_PARTS
from rl_core.storage.messages.sensors import GREY, read_camera_info, read_color, read_depth


@dataclass(frozen=True)
class RawImage:
    """An Image or a CompressedImage, with its calibration and the camera that took it."""

    image: Any
    info: CameraInfo
    rectified: bool
    world_from_camera: Pose


@dataclass(frozen=True)
class RawFrame:
    """One camera's messages, still encoded. Without colour, the picture is plain grey."""

    camera: str
    color: RawImage | None
    depth: RawImage
    depth_scale: float | None = None
    # Not for a graph's own frames: `camera_bridge` has checked them, and may have cropped them.
    checks_intrinsics: bool = True

    def decode(self) -> CameraFrame:
        """Return the frame as the depth camera saw it; raise `InputError` for a bad one."""
        view = self.depth
        other = self.color
        depth, lens = self._ideal(view, read_depth(view.image, self.depth_scale))
        if other is None:
            color: Array = np.full((*depth.shape, 3), GREY, np.uint8)
        else:
            color, color_lens = self._ideal(other, read_color(other.image))
            if (color_lens, other.world_from_camera) != (lens, view.world_from_camera):
                world_from_color = matrix_from_pose(other.world_from_camera)
                world_from_depth = matrix_from_pose(view.world_from_camera)
                color_from_depth = np.linalg.solve(world_from_color, world_from_depth)
                color, depth = color_on_depth(color, color_lens, depth, lens, color_from_depth)
        return CameraFrame(self.camera, color, depth, lens.pinhole, view.world_from_camera)

    def _ideal(self, raw: RawImage, pixels: Array) -> tuple[Array, Lens]:
        if self.checks_intrinsics:
            raw.info.check(pixels, rectified=raw.rectified)
        lens = raw.info.lens(pixels, rectified=raw.rectified)
        return undistort(pixels, lens), lens


@dataclass(frozen=True)
class Optics:
    """How one of a driver's pictures was taken."""

    info: CameraInfo
    rectified: bool
    frame_from_camera: Pose | None  # in the tf frame that its header names; None if at it

    def placed(self, image: Any, world_from_frame: Pose) -> RawImage:
        """Return the picture, given the pose of its tf frame."""
        offset = self.frame_from_camera
        pose = compose(world_from_frame, offset) if offset else world_from_frame
        return RawImage(image, self.info, self.rectified, pose)

    def frame_pose(self, world_from_camera: Pose) -> Pose:
        """Return the pose of the tf frame, given that of the camera itself."""
        if self.frame_from_camera is None:
            return world_from_camera
        camera_from_frame = np.linalg.inv(matrix_from_pose(self.frame_from_camera))
        return compose(world_from_camera, pose_from_matrix(camera_from_frame))


def driver_optics(
    settings: PictureSettings, topics: Mapping[str, str | None], infos: Mapping[str, CameraInfo]
) -> dict[str, Optics]:
    """Return the optics of `color` and `depth`, where `topics` has them.

    `infos` has `info` or `depth_info`, or both.
    """
    said = {part: is_rectified(topics.get(part) or "") for part in ("color", "depth")}
    if said["depth"] is None and "depth_info" not in infos:
        said["depth"] = said["color"]  # to which it is aligned
    if settings.rectified is not None:
        said = {part: settings.rectified in (True, part) for part in said}
    optics = {}
    for part, rectified in said.items():
        if topics.get(part):
            info = (part == "depth" and infos.get("depth_info")) or infos["info"]
            offset = info.frame_from_camera(rectified=bool(rectified))
            if settings.axes == "body":
                offset = compose(BODY_FROM_OPTICAL, offset) if offset else BODY_FROM_OPTICAL
            optics[part] = Optics(info, bool(rectified), offset)
    return optics


def aligned_frame(
    camera: str,
    color: Any,
    depth: Any,
    info: Any,
    pose: Pose,
    topics: Mapping[str, str] = CAMERA_PARTS,
) -> RawFrame:
    """Join a graph's own topics: colour, the depth aligned to it, and their CameraInfo.

    `topics` has their names, if those were remapped.
    """
    infos = {"info": read_camera_info(info, f"The CameraInfo of {camera}")}
    optics = driver_optics(PictureSettings(), topics, infos)
    pictures = optics["color"].placed(color, pose), optics["depth"].placed(depth, pose)
    return RawFrame(camera, *pictures, checks_intrinsics=False)


def read_frame(camera: str, color: Any, depth: Any, info: Any, pose: Pose) -> CameraFrame:
    """Return the frame of a colour image, the depth aligned to it, and their CameraInfo."""
    return aligned_frame(camera, color, depth, info, pose).decode()
