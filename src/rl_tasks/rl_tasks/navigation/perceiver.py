"""What a policy sees of any RGB-D camera that looks ahead: a small, level picture, and a scan."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rl_core.config.rig import Camera
from rl_core.contracts.data import Array, Arrays, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.geometry.cameras import intrinsics_matrix, world_from_pixel
from rl_core.geometry.poses import matrix_from_pose
from rl_tasks.navigation.config import NavigationConfig, ViewConfig
from rl_tasks.navigation.scan import scan_of

CAMERA = "front"
_AHEAD = (-0.5, 0.5, -0.5, 0.5)  # an optical frame that looks along x
_LEAST_COVER = 0.9  # of the view's angle from side to side


def level_mount(view: ViewConfig) -> Pose:
    """Return the simulated camera's optical frame, in the base's."""
    return Pose((0.0, 0.0, view.mount_height), _AHEAD)


def view_intrinsics(view: ViewConfig, scale: int = 1) -> Array:
    """Return the (3, 3) matrix of the view, with `scale` times as many pixels a side."""
    camera = Camera(
        width=scale * view.width,
        height=scale * view.height,
        focal_length=scale * view.focal_length,
        world_from_camera=level_mount(view),
    )
    return intrinsics_matrix(camera)


def field_of_view(frame: CameraFrame) -> float:
    """Return the radians that a camera sees from side to side."""
    return 2 * math.atan(frame.depth.shape[1] / 2 / frame.intrinsics[0, 0])


def check_field_of_view(frame: CameraFrame, view: ViewConfig) -> None:
    """Raise `InputError` if much of the view would be made up."""
    angle = field_of_view(frame)
    if angle < _LEAST_COVER * view.field_of_view:
        raise InputError(
            f"The camera sees {math.degrees(angle):.0f}° from side to side, and the policy needs "
            f"{math.degrees(view.field_of_view):.0f}°. "
            f"Train one with --policy splitnet --set view.field_of_view={angle:.2f}."
        )


class _Calibration:
    """All that follows from a camera's lens and pose, which seldom change."""

    def __init__(self, frame: CameraFrame, view: ViewConfig) -> None:
        intrinsics = view_intrinsics(view)
        self._size = (view.width, view.height)
        self.base_from_pixel = world_from_pixel(frame)
        self._is_view = (
            frame.world_from_camera.quaternion_xyzw == _AHEAD
            and np.array_equal(frame.intrinsics, intrinsics)
            and frame.depth.shape[::-1] == self._size
        )
        level = matrix_from_pose(level_mount(view))[:3, :3]
        turn = matrix_from_pose(frame.world_from_camera)[:3, :3].T @ level
        self._source = frame.intrinsics @ turn @ np.linalg.inv(intrinsics)  # of each of our pixels
        self._blur = max(round(frame.intrinsics[0, 0] / intrinsics[0, 0]), 1) | 1
        columns, rows = np.meshgrid(*map(np.arange, self._size))
        along_axis = self._source[2, 0] * columns + self._source[2, 1] * rows + self._source[2, 2]
        self._depth_gain = np.where(along_axis > 0, 1 / along_axis, 0).astype(np.float32)

    def level_view(self, color: Array, depth: Array) -> tuple[Array, Array]:
        """Return the view's colour and depth, given the camera's."""
        if self._is_view:
            return color, depth
        warp = self._source, self._size, None
        backwards = cv2.WARP_INVERSE_MAP
        blurred = cv2.blur(color, (self._blur,) * 2)
        rgb = cv2.warpPerspective(
            blurred, *warp, cv2.INTER_LINEAR | backwards, cv2.BORDER_REPLICATE
        )
        return rgb, cv2.warpPerspective(depth, *warp, backwards) * self._depth_gain


class NavigationPerceiver(Perceiver):
    """Makes the view and the scan of a frame that is placed in the base's frame."""

    cameras = (CAMERA,)

    def __init__(self, config: NavigationConfig) -> None:
        self._config = config
        self._calibrated_for: object = None

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return `rgb`, `depth`, which is 0 if unknown, `odometry`, `goal` and perhaps `scan`."""
        (frame,) = frames
        camera = frame.world_from_camera, frame.intrinsics.tobytes(), frame.depth.shape
        if camera != self._calibrated_for:
            self._calibrated_for = camera
            self._calibration = _Calibration(frame, self._config.view)
        measured = np.where((frame.depth > 0) & (frame.depth < np.inf), frame.depth, np.float32(0))
        rgb, depth = self._calibration.level_view(frame.color, measured)
        if not feedback:  # a camera without a robot
            feedback = {"odometry": np.zeros(3, "f4"), "goal": np.zeros(2, "f4")}
        observation = {"rgb": rgb, "depth": depth, **feedback}
        if self._config.scan:
            height = self._config.robot.height
            observation["scan"] = scan_of(measured, self._calibration.base_from_pixel, height)
        return observation
