"""Checks that a frame shows a table or a floor where one belongs, and names the likely cause.

Each usual mistake is undone in turn. The cause is the one that puts a level surface at z = 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rl_core.contracts.data import Array, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import BODY_FROM_OPTICAL
from rl_core.geometry.poses import compose, matrix_from_pose, pose_from_matrix
from rl_core.perception.cloud import has_depth

DISTANCES = (0.25, 4.0)  # metres; cameras over tables lie within, and a tenfold error outside
_PROBES_PER_SIDE = 40
_UPWARD = np.cos(np.radians(35))  # of one patch, which depth noise tilts by much
_LEVEL = np.cos(np.radians(12))  # of their mean
_FAR_FETCHED = (0.05, 20.0)  # metres; no other unit is proposed that gives a distance beyond these
_IN_PLACE = 0.05  # of the patches, for a table that is where it belongs
_EXPLAINED = 0.2  # of the patches, for a mistake to count as found
_UNIT_ERRORS = (0.1, 10, 0.001, 1000, 0.01, 100)


@dataclass(frozen=True)
class Patches:
    """Small pieces of the surfaces that a frame shows, in its optical frame."""

    points: Array  # (N, 3), metres
    normals: Array  # (N, 3), of length 1, towards the camera
    rows: Array  # (N,), from 0 at the picture's top to 1

    @classmethod
    def of(cls, depth: Array, intrinsics: Array, per_side: int = _PROBES_PER_SIDE) -> "Patches":
        """Sample a depth picture, (H, W), with `per_side` patches along its longer side."""
        step = max(depth.shape) // per_side + 1
        some = depth[::step, ::step]
        rows, columns = step * np.indices(some.shape)
        rays = np.dstack([columns, rows, np.ones(some.shape)]) @ np.linalg.inv(intrinsics).T
        points = rays * np.where(has_depth(some), some, np.nan)[..., None]
        corners = points[:-1, :-1]
        normals = np.cross(points[1:, :-1] - corners, points[:-1, 1:] - corners)
        lengths = np.linalg.norm(normals, axis=-1)
        kept = lengths > 0
        shares = rows[:-1, :-1][kept] / len(depth)
        return cls(corners[kept], normals[kept] / lengths[kept, None], shares)

    def level_heights(self, pose: Pose, factor: float = 1, *, at_zero: bool = False) -> Array:
        """Return the world z, (M,), of the level patches, with the depth multiplied by `factor`."""
        up = matrix_from_pose(pose)[2]
        heights = factor * self.points @ up[:3] + up[3]
        kept = self.normals @ up[:3] > _UPWARD
        if at_zero:  # within what a calibration may be off by
            distances = factor * np.linalg.norm(self.points, axis=1)
            kept &= np.abs(heights) < np.minimum(0.03 + 0.03 * distances, 0.2 * up[3])
        normal = self.normals[kept].sum(axis=0)
        return np.asarray(heights[kept & (normal @ up[:3] > _LEVEL * np.linalg.norm(normal))])

    def share_at_zero(self, pose: Pose, factor: float = 1) -> float:
        """Return the share of the patches that is level at z = 0."""
        return len(self.level_heights(pose, factor, at_zero=True)) / max(len(self.points), 1)


@dataclass(frozen=True)
class TableFault:
    """Why a frame shows no level surface at z = 0."""

    message: str  # what is seen, the likely cause, and the remedy
    height: float | None  # the world z of the level surface that is seen instead
    factor: float | None = None  # by which the depth must be multiplied, if that is the cause
    pose: Pose | None = None  # the camera's true pose, if that is the cause

    @property
    def is_explained(self) -> bool:
        """Whether one known mistake accounts for it. If not, the table may just be out of view."""
        return bool(self.factor or self.pose)


def _other_poses(pose: Pose) -> Iterator[tuple[Pose, str]]:
    """Yield what a pose would be without each usual mistake, and that mistake."""
    optical = "and not its optical frame, which has z forward and y down"
    yield (
        compose(pose, BODY_FROM_OPTICAL),
        f"is that of the camera's body, with x forward and z up, {optical}. If tf has no optical "
        "frame, set the camera's `axes: body`",
    )
    yield (
        compose(pose, Pose((0, 0, 0), (1, 0, 0, 0))),
        f"has OpenGL's axes, with z backward and y up, {optical}",
    )
    inverse = pose_from_matrix(np.linalg.inv(matrix_from_pose(pose)))
    yield inverse, "is world-to-camera, the inverse of camera-to-world"
    w, x, y, z = pose.quaternion_xyzw
    yield replace(pose, quaternion_xyzw=(x, y, z, w)), "has its quaternion's w first, not last"
    for unit, name in ((0.001, "millimetres"), (0.01, "centimetres")):
        x, y, z = (unit * each for each in pose.position)
        yield replace(pose, position=(x, y, z)), f"has its position in {name}, not metres"


def _median_distance(frame: CameraFrame) -> float:
    """Return the metres from the camera to what it shows, or 0 if it shows nothing."""
    measured = np.flatnonzero(has_depth(frame.depth))
    if not len(measured):
        return 0.0
    # An odd stride does not fall into the same few columns.
    rows, columns = np.unravel_index(measured[:: len(measured) // 10_000 | 1], frame.depth.shape)
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(frame.intrinsics).T
    return float(np.median(np.linalg.norm(rays, axis=1) * frame.depth[rows, columns]))


def table_fault(frame: CameraFrame, depth_scale: float | None = None) -> TableFault | None:
    """Return why no table or floor is seen at z = 0, or None if one is.

    `depth_scale` is the metres in one unit that the depth was read with, if that is known.
    """
    patches = Patches.of(frame.depth, frame.intrinsics)
    pose = frame.world_from_camera
    if patches.share_at_zero(pose) >= _IN_PLACE:
        return None
    heights = patches.level_heights(pose)
    height = None
    seen = f"The camera {frame.camera} sees no level table or floor."
    if len(heights) > _IN_PLACE * len(patches.points):
        height = float(np.median(heights))
        seen = f"The camera {frame.camera} sees its table or floor at z = {height:.2f} m, not at 0."

    def unit(factor: float) -> str:
        if depth_scale is None:
            times = float(f"{factor:.2g}")
            return f"the depth's unit is another: multiply its depth scale by {times:g}"
        scale = np.format_float_positional(depth_scale * factor, 2, fractional=False, trim="-")
        return f"the depth's unit is {1000 * float(scale):g} mm: set its depth scale to {scale}"

    distance = _median_distance(frame)
    for factor in _UNIT_ERRORS:
        is_credible = _FAR_FETCHED[0] <= factor * distance <= _FAR_FETCHED[1]
        if is_credible and patches.share_at_zero(pose, factor) >= _EXPLAINED:
            return TableFault(f"{seen} Most likely {unit(factor)}.", height, factor=factor)
    for other, mistake in _other_poses(pose):
        if patches.share_at_zero(other) >= _EXPLAINED:
            return TableFault(f"{seen} Most likely its pose {mistake}.", height, pose=other)
    above = pose.position[2]
    if height is None or above <= 0:
        cause = (
            "The pose must be camera-to-world, of the optical frame (z forward, y down), in a "
            "world whose z points up from the table. Check it, and the intrinsics."
        )
    else:
        cause = f"Either the world's origin is not on it, or {unit(above / (above - height))}."
    return TableFault(f"{seen} {cause}", height)


def check_distance(frame: CameraFrame, depth_scale: float | None = None) -> TableFault | None:
    """Refuse a lone picture whose depth is in another unit, and return its `table_fault`.

    Its table may be at any height. One at z = 0 vouches for the depth, however near or far it is.
    """
    fault = table_fault(frame, depth_scale)
    if fault is None:
        return None
    distance = _median_distance(frame)
    nearest, farthest = DISTANCES
    if not nearest <= distance <= farthest:
        hint = "Check the depth scale: it is 0.001 for millimetres, and 0.0001 for tenths of one."
        raise InputError(
            f"What the picture shows is {distance:.3g} m from the camera. It must be {nearest:g} "
            f"to {farthest:g} m away, unless the pose puts its table at z = 0. "
            f"{fault.message if fault.factor else hint}"
        )
    if fault.factor and nearest <= distance * fault.factor <= farthest:
        raise InputError(fault.message)
    return fault
