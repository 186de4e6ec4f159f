"""What a policy sees: one camera's window on the object, without the table and the robot."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver
from rl_core.contracts.specs import ArraySpec
from rl_core.geometry.cameras import world_from_pixel
from rl_core.perception import RobotFilter
from rl_core.perception.cloud import check_frames, has_depth
from rl_tasks.articulated.config import ArticulatedConfig, ViewConfig

UNKNOWN = 0  # the depth of a hole or of the robot
EMPTY = 2**16 - 1  # the depth of the table or of the room
_FLYING = 0.02  # metres from both sides of an edge at which a sensor's depth is a mix of them
_UNSURE = 0.002  # metres from the table_height, within which noise would decide what shows
_BEYOND = 1.3  # radii of the view from its middle, past which nothing is the object
_AROUND = np.ones((3, 3), np.uint8)


def picture_specs(view: ViewConfig, prefix: str = "") -> dict[str, ArraySpec]:
    """Return the specs of one picture's arrays."""
    shape = view.side, view.side
    return {
        f"{prefix}image": ArraySpec("uint8", (*shape, 3)),  # RGB; black off the object
        f"{prefix}depth": ArraySpec("uint16", shape),  # millimetres
    }


def view_specs(view: ViewConfig) -> dict[str, ArraySpec]:
    """Return the specs of the arrays that `ObjectPerceiver` adds to the robot's feedback."""
    return picture_specs(view) | {"world_from_pixel": ArraySpec("float32", (4, 4))}


class ObjectPerceiver(Perceiver):
    """Cuts the object out of the first camera's colour and depth."""

    def __init__(self, config: ArticulatedConfig) -> None:
        self._config = config

    @property
    def cameras(self) -> Sequence[str]:
        return (self._config.camera_name,)

    @cached_property
    def _robot(self) -> RobotFilter:
        return RobotFilter(self._config.rig, self._config.view.robot_margin)

    def observe(self, frames: Sequence[CameraFrame], feedback: Arrays) -> Arrays:
        """Return the arrays of `view_specs`, and the feedback."""
        check_frames(frames)
        view = self._config.view
        frame = self._window(frames[0])
        known = has_depth(frame.depth)
        if "joints" in feedback:
            known &= ~self._robot.pixels(frame, feedback["joints"])
        depth = np.where(known, frame.depth, np.float32(0))
        nearest = cv2.erode(np.where(known, depth, np.float32(np.inf)), _AROUND)
        flying = np.minimum(depth - nearest, cv2.dilate(depth, _AROUND) - depth) > _FLYING
        matrix = world_from_pixel(frame).astype(np.float32)
        pixels = np.arange(view.side, dtype=np.float32)
        x, y, z = (
            np.add.outer(by_row * pixels + offset, by_column * pixels) * depth + (eye - middle)
            for (by_column, by_row, offset, eye), middle in zip(matrix, view.middle, strict=False)
        )
        above = z + (view.middle[2] - view.table_height)
        known &= np.abs(above) > _UNSURE
        shows = known & (above > 0)
        shows &= x * x + y * y + z * z < (_BEYOND * view.radius) ** 2
        known &= ~flying | (cv2.dilate(shows.astype(np.uint8), _AROUND) == 0)
        shows &= known
        millimetres = np.where(shows, (1000 * depth).round().clip(1, EMPTY - 1), EMPTY * known)
        return {
            **feedback,
            "image": frame.color * shows[..., None],
            "depth": millimetres.astype(np.uint16),
            "world_from_pixel": matrix,
        }

    def _window(self, frame: CameraFrame) -> CameraFrame:
        """Keep every n-th pixel. Any other scale would leave steps in flat surfaces."""
        view = self._config.view
        column, row, distance, _ = np.linalg.solve(world_from_pixel(frame), (*view.middle, 1))
        middle = np.array([column, row]) / max(distance, 1e-9)
        if distance <= 0 or not ((middle >= 0) & (middle < frame.depth.shape[::-1])).all():
            raise InputError(
                f"The camera {frame.camera!r} does not see view.middle, {list(view.middle)}. "
                "Set that to where the object stands."
            )
        stride = max(round(2 * view.radius * frame.intrinsics[0, 0] / distance / view.side), 1)
        corner = np.round(middle - stride * (view.side - 1) / 2)
        to_frame = np.array([[stride, 0, corner[0]], [0, stride, corner[1]], [0, 0, 1]])

        def cut(picture: Array) -> Array:
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(picture, to_frame[:2], (view.side, view.side), None, flags)

        intrinsics = np.linalg.solve(to_frame, frame.intrinsics)
        return replace(frame, color=cut(frame.color), depth=cut(frame.depth), intrinsics=intrinsics)
