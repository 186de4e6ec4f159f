"""What the policy sees: a small, level picture from any RGB-D camera that looks ahead."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rl_core.config.rig import Camera
from rl_core.contracts.data import Array, Arrays, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.geometry.cameras import intrinsics_matrix
from rl_core.geometry.poses import matrix_from_pose
from rl_tasks.navigation.config import ViewConfig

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


def check_field_of_view(frame: CameraFrame, view: ViewConfig) -> None:
    """Raise `InputError` if much of the view would be made up."""
    angle = 2 * math.atan(frame.depth.shape[1] / 2 / frame.intrinsics[0, 0])
    if angle < _LEAST_COVER * view.field_of_view:
        raise InputError(
            f"The camera sees {math.degrees(angle):.0f}° from side to side, and the policy needs "
            f"{math.degrees(view.field_of_view):.0f}°. "
            f"Train one with --set view.field_of_view={angle:.2f}."
        )


class NavigationPerceiver(Perceiver):
    """Resamples a frame, which is placed in the base's frame, to the view of the config."""

    cameras = (CAMERA,)

    def __init__(self, view: ViewConfig) -> None:
        self._size = (view.width, view.height)
        self._intrinsics = view_intrinsics(view)
        self._level = matrix_from_pose(level_mount(view))[:3, :3]

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return `rgb`, `odometry`, `goal`, and `depth`, which only teaches; it is 0 if unknown."""
        (frame,) = frames
        rgb = frame.color
        depth = frame.depth
        is_level = frame.world_from_camera.quaternion_xyzw == _AHEAD
        has_same_lens = frame.intrinsics.tobytes() == self._intrinsics.tobytes()
        if not (is_level and has_same_lens and depth.shape[::-1] == self._size):
            rgb, depth = self._resampled(frame)
        if not feedback:  # a camera without a robot
            feedback = {"odometry": np.zeros(3, "f4"), "goal": np.zeros(2, "f4")}
        return {"rgb": rgb, "depth": depth, **feedback}

    def _resampled(self, frame: CameraFrame) -> tuple[Array, Array]:
        turn = matrix_from_pose(frame.world_from_camera)[:3, :3].T @ self._level
        source = frame.intrinsics @ turn @ np.linalg.inv(self._intrinsics)  # of each of our pixels
        side = max(round(frame.intrinsics[0, 0] / self._intrinsics[0, 0]), 1)
        blurred = cv2.blur(frame.color, (side | 1,) * 2)
        backwards = cv2.WARP_INVERSE_MAP
        rgb = cv2.warpPerspective(
            blurred, source, self._size, None, cv2.INTER_LINEAR | backwards, cv2.BORDER_REPLICATE
        )
        depth = cv2.warpPerspective(frame.depth, source, self._size, None, backwards)
        columns, rows = np.meshgrid(*map(np.arange, self._size))
        depth = depth / (source[2, 0] * columns + source[2, 1] * rows + source[2, 2])
        return rgb, np.nan_to_num(depth, posinf=0, neginf=0).clip(0).astype(np.float32)
