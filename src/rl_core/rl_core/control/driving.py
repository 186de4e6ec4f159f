"""A mobile base's one primitive, its speed profile, and its stop before obstacles."""

import math
from typing import Protocol

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, Outcome
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import ArraySpec
from rl_core.geometry.cameras import world_from_pixel
from rl_core.geometry.planar import on_floor
from rl_core.geometry.poses import matrix_from_pose

DRIVE = "drive"
BASE_FRAME = "base_link"
DRIVE_SPEC = {DRIVE: {"turn": ArraySpec("float32"), "forward": ArraySpec("float32")}}
_COLUMNS = 160  # of a depth picture, about, that are searched for obstacles
_SIGHT = 1.2  # metres within which obstacles are looked for
_FAR_SIGHT = 2.5  # metres, for an overhang that leaves the picture sooner, and for remembering
_SURE = 0.8  # metres, beyond which a slight tilt of the camera could make a rug an obstacle
_TILT = 0.05  # so from there, the lowest obstacle grows by this share of the distance
_SAME_SURFACE = 0.04  # of the depth, between neighbouring pixels
_JUMP = 0.1  # of the depth, at an outline
_VOXEL = 0.02  # metres: how finely they are remembered
_GONE = 0.15  # metres that the camera must see past a point, to show that it has gone
_TOO_NEAR = 0.6  # metres, within which a thing may give holes in place of depths
_BLIND = 0.05  # the share of a column's pixels with a depth, under which it shows nothing
_AHEAD = math.tan(math.radians(30))  # to either side, within which blind columns count
_MOST_BLIND = 0.1  # of those columns; with more, nothing counts as free
_SAME_CLOCK = 0.05  # seconds
_GRAZE = 0.01  # metres of the radius that noise may take, so that the base can leave a wall


def drive(turn: float, forward: float) -> Action:
    """Return the action that turns left by `turn` radians, and then drives `forward` metres."""
    amounts = {"turn": np.array(turn, np.float32), "forward": np.array(forward, np.float32)}
    return Action(DRIVE, amounts, BASE_FRAME)


class EpisodeTracker(Protocol):
    """Turns a mobile base's odometry into a task's episodes. `make_journey()` returns one.

    A pose is (x, y, heading) and a goal (x, y), in metres and radians in the odometry's frame. The
    task's perceiver gets each outcome's `feedback`, and its metrics get the `truth`.
    """

    def check_frame(self, frame: CameraFrame) -> None:
        """Raise `InputError` if the camera cannot serve the policy.

        It is called once, before the base moves, with a frame that is placed in `base_link`.
        """

    def begin(self, pose: Array, goal: Array) -> Outcome:
        """Start an episode at `pose`, once the operator has sent `goal`. Return its reset."""

    def advance(self, pose: Array, goal: Array, executed: Action) -> Outcome:
        """Return the outcome of a drive that ended at `pose`, and say in it if the episode ends.

        `executed` is the `drive` that was really made, which an obstacle may have cut short. `goal`
        shifts a little between calls, as localisation corrects the odometry's drift.
        """

    def redirect(self, goal: Array) -> None:
        """Take a new goal that the operator sent during a drive. That drive's `advance` follows."""

    def with_truth(self, outcome: Outcome, truth: Arrays) -> Outcome:
        """Return an outcome of `begin` or `advance` with a `FakeBaseScene.truth()` for the metrics.

        It is called only on fake drivers, and must leave the feedback as it is.
        """


def approach_speed(remaining: float, top_speed: float, acceleration: float) -> float:
    """Return the signed speed from which a base stops in `remaining`, though it answers late."""
    left = abs(remaining)
    return math.copysign(min(top_speed, math.sqrt(acceleration * left), 5 * left), remaining)


def camera_clock_lead(camera_age: float, odometry_age: float) -> float:
    """Return the seconds by which a camera's clock is ahead of the odometry's.

    The ages are the least that their stamps have had on our clock. Odometry comes at once, so its
    age is its clock's error. A camera is slow, and has either that clock or ours.
    """
    is_on_ours = abs(camera_age) < abs(camera_age - odometry_age)
    return odometry_age if is_on_ours and abs(odometry_age) > _SAME_CLOCK else 0.0


def _least_in_blocks(depth: Array, stride: int) -> Array:
    block = np.ones((stride | 1,) * 2, np.uint8)
    return np.asarray(cv2.erode(depth, block)[::stride, ::stride])


def _nearest_surfaces(depth: Array, stride: int) -> Array:
    """Shrink depth, (H, W) with holes of 0, to each block's nearest surface, or to infinity.

    A line of single pixels counts, as of a cable. A stray pixel does not, nor one that mixes the
    two sides of an outline.
    """
    rows, columns = depth.shape
    padded = np.pad(depth, 1)
    tolerance = _SAME_SURFACE * depth
    alike = np.zeros(depth.shape, np.uint8)  # itself among them
    for i, j in np.ndindex(3, 3):
        alike += cv2.absdiff(padded[i : i + rows, j : j + columns], depth) < tolerance
    around = np.ones((3, 3), np.uint8)
    nearest = cv2.erode(np.where(depth > 0, depth, np.float32(np.inf)), around)
    is_mixed = np.minimum(depth - nearest, cv2.dilate(depth, around) - depth) > _JUMP * nearest
    surfaces = np.where((alike > 2) & ~is_mixed, depth, np.float32(np.inf))
    return _least_in_blocks(surfaces, stride)


class CollisionMonitor:
    """Finds obstacles in depth pictures. The camera misses the base's sides, so it remembers."""

    def __init__(self, radius: float, heights: tuple[float, float]) -> None:
        self._radius = radius
        self._heights = heights
        self._blind = True
        self.forget()

    def check_frame(self, frame: CameraFrame) -> None:
        """Raise `InputError` if the camera would miss what is low and near."""
        rows, columns = frame.depth.shape
        lowest = world_from_pixel(frame) @ [_SIGHT * columns / 2, _SIGHT * rows, _SIGHT, 1]
        if lowest[2] > self._heights[0]:
            raise InputError(
                f"Within {_SIGHT} m the camera sees nothing below {lowest[2]:.2f} m, so it cannot "
                "stop the base before obstacles. Mount it lower, or tilt it down."
            )

    def forget(self) -> None:
        """Drop all that was seen."""
        self._points = np.empty((0, 3))  # in the odometry's frame

    def see(self, frame: CameraFrame, pose: Array) -> None:
        """Take in a frame that is placed in the base's frame, and the base's odometry."""
        stride = max(frame.depth.shape[1] // _COLUMNS, 1)
        measured = np.nan_to_num(frame.depth, posinf=0, neginf=0)
        depth = _nearest_surfaces(measured, stride)
        usual = cv2.medianBlur(np.ascontiguousarray(measured[::stride, ::stride]), 3)
        focal, _, middle = frame.intrinsics[0] / stride
        ahead = np.abs(np.arange(usual.shape[1]) - middle) < _AHEAD * focal
        self._blind = bool(np.mean(np.mean(usual[:, ahead] > 0, axis=0) < _BLIND) > _MOST_BLIND)
        from_pixel = matrix_from_pose(on_floor(pose)) @ world_from_pixel(frame)
        from_pixel[:, :2] *= stride
        rows, columns = np.nonzero(depth < _FAR_SIGHT)
        z = depth[rows, columns]
        new = np.column_stack([columns * z, rows * z, z]) @ from_pixel[:3, :3].T + from_pixel[:3, 3]
        highest_in_view = from_pixel[2] @ [middle, 0, 1, 1]  # at a metre
        lowest = self._heights[0] + _TILT * np.maximum(z - _SURE, 0)
        lowest = np.where(z < _SIGHT, lowest, np.maximum(lowest, highest_in_view))
        new = new[(new[:, 2] > lowest) & (new[:, 2] < self._heights[1])]
        least = _least_in_blocks(measured, stride)
        kept = self._still_there(np.minimum(usual, depth), least, np.linalg.inv(from_pixel))
        points = np.concatenate([new[::-1], kept])
        points = points[np.hypot(*(points[:, :2] - pose[:2]).T) < _FAR_SIGHT]
        voxels = np.rint(points[:, :2] / _VOXEL) @ [1, 1e6]
        _, first_in_voxel = np.unique(voxels, return_index=True)
        self._points = points[first_in_voxel]

    def _still_there(self, depth: Array, with_holes: Array, to_pixel: Array) -> Array:
        """Return the points that the camera does not see past, such as those out of its sight.

        `depth` has its small holes filled. Near by, they may be all that is seen of a cable.
        """
        *scaled, z = (self._points @ to_pixel[:3, :3].T + to_pixel[:3, 3]).T
        columns, rows = np.rint(scaled / np.maximum(z, 1e-3)).astype(int)
        seen = (
            (z > 0)
            & (rows >= 0)
            & (rows < len(depth))
            & (columns >= 0)
            & (columns < depth.shape[1])
        )
        far, near = (
            cv2.erode(each, np.ones((5, 5), np.uint8))[rows[seen], columns[seen]]
            for each in (depth, with_holes)
        )
        seen[seen] = np.where(z[seen] < _TOO_NEAR, near, far) > z[seen] + _GONE
        return np.asarray(self._points[~seen])

    def free_ahead(self, pose: Array) -> float:
        """Return the metres that the base may drive, until something is within its radius."""
        if self._blind:  # a covered lens, or something that is too near to be measured
            return 0
        seen = (self._points[:, :2] - pose[:2]) @ [1, 1j] * np.exp(-1j * pose[2])
        ahead, left = seen.real, seen.imag
        in_path = (ahead > _GRAZE) & (np.abs(left) < self._radius - _GRAZE)
        gaps = ahead[in_path] - np.sqrt(self._radius**2 - left[in_path] ** 2)
        return max(float(gaps.min(initial=math.inf)), 0)
