"""Finds the pixels in which a camera sees the robot or an obstacle, from the rig and the joints."""

from functools import cache, lru_cache
from itertools import product

import numpy as np
from numba import njit
from scipy.spatial import ConvexHull, HalfspaceIntersection

from rl_core.config.rig import Arm, Rig
from rl_core.contracts.data import Array, CameraFrame
from rl_core.contracts.errors import InputError
from rl_core.geometry.cameras import world_from_pixel
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import arm_pieces
from rl_core.perception.cloud import check_frames
from rl_core.perception.obstacles import obstacle_pixels

_NEAREST = 0.02  # metres; a hull is cut off this near to the camera
_DIRECTIONS = np.array([step for step in product((-1.0, 0.0, 1.0), repeat=3) if any(step)])
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


class RobotFilter:
    """Masks the robot out of frames, by convex hulls that clear its parts by `margin` metres."""

    def __init__(self, rig: Rig, margin: float) -> None:
        arms = [rig.arms[name] for name in sorted(rig.arms)]
        self._arms = [(Kinematics(arm), _hulls(arm, margin)) for arm in arms]
        self._obstacles = list(rig.obstacles.values())
        self._margin = margin
        self._shape = rig.joints_shape
        self._outlines = lru_cache(maxsize=16)(self._project_hulls)  # most arms have not moved

    def pixels(self, frame: CameraFrame, joints: Array) -> Array:
        """Return which pixels show the robot or may do so, (H, W) bool.

        These are all within a hull's outline but for those measured in front of it, since a
        sensor gives holes and false depths along an arm's edges. `joints` is (arms, J), in
        radians, with the arms in the order of their names.
        """
        check_frames([frame])
        if joints.shape != self._shape or not np.isfinite(joints).all():
            raise InputError(
                f"The joint angles have the shape {joints.shape}, or are not finite. Give "
                f"{self._shape[1]} angles for each of the rig's {len(self._arms)} arms, in the "
                "order of their names."
            )
        camera = tuple(world_from_pixel(frame).ravel().tolist())
        depth = np.ascontiguousarray(frame.depth, np.float32)
        robot = obstacle_pixels(frame, self._obstacles, self._margin)
        for arm, angles in enumerate(joints.tolist()):
            spans, fronts = self._outlines(arm, tuple(angles), camera, depth.shape)
            _mark_spans(robot, depth, spans, fronts)
        return robot

    def _project_hulls(
        self, arm: int, angles: tuple[float, ...], camera: tuple[float, ...], shape: tuple[int, int]
    ) -> tuple[Array, Array]:
        kinematics, hulls = self._arms[arm]
        pixel_from_world = np.linalg.inv(np.reshape(camera, (4, 4)))[:3]
        from_links = pixel_from_world @ kinematics.frames(np.array(angles))
        return _spans(*shape, from_links, *hulls)


@cache
def _hulls(arm: Arm, margin: float) -> tuple[Array, Array, Array]:
    """Return each hull's link (K,), all edges (E, 2, 3) in their links' frames, and ends (K,)."""
    links = []
    edges = []
    for link, piece in arm_pieces(arm):
        limits = (piece.vertices @ _DIRECTIONS.T).max(axis=0) + margin
        inside = piece.vertices.mean(axis=0, dtype=np.float64)
        corners = HalfspaceIntersection(np.column_stack([_DIRECTIONS, -limits]), inside)
        hull = ConvexHull(corners.intersections)
        # Triangle t meets `neighbors[t, k]` opposite its corner k. Flat joins are no edges.
        creased = np.abs(hull.equations[hull.neighbors] - hull.equations[:, None]).max(-1) > 1e-6
        is_first = hull.neighbors > np.arange(len(creased))[:, None]  # so each edge counts once
        t, k = np.nonzero(creased & is_first)
        other_corners = (k[:, None] + (1, 2)) % 3
        links.append(link)
        edges.append(hull.points[hull.simplices[t[:, None], other_corners]])
    return np.array(links), np.concatenate(edges), np.cumsum([len(each) for each in edges])


@njit(inline="always")
def _project(camera: Array, point: Array) -> tuple[float, float, float]:
    """Return a point's column × depth, row × depth and depth."""
    x, y, z = point[0], point[1], point[2]
    return (
        camera[0, 0] * x + camera[0, 1] * y + camera[0, 2] * z + camera[0, 3],
        camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] * z + camera[1, 3],
        camera[2, 0] * x + camera[2, 1] * y + camera[2, 2] * z + camera[2, 3],
    )


@njit(cache=True, error_model="numpy")
def _spans(
    height: int, width: int, cameras: Array, links: Array, edges: Array, ends: Array
) -> tuple[Array, Array]:
    """Return the hulls' outlines as (row, start, stop), (R, 3), and each span's least depth, (R,).

    `cameras`, (J + 1, 3, 4), projects from each link's frame.
    """
    spans = np.empty((len(links) * height, 3), np.int32)
    fronts = np.empty(len(links) * height)
    left = np.empty(height)
    right = np.empty(height)
    count = 0
    for hull in range(len(links)):
        left[:] = width
        right[:] = -1.0
        front = np.inf
        camera = cameras[links[hull]]
        for edge in range(ends[hull - 1] if hull else 0, ends[hull]):
            ax, ay, az = _project(camera, edges[edge, 0])
            bx, by, bz = _project(camera, edges[edge, 1])
            if max(az, bz) < _NEAREST:
                continue
            az = max(az, _NEAREST)
            bz = max(bz, _NEAREST)
            ax, ay = ax / az, ay / az
            bx, by = bx / bz, by / bz
            front = min(front, az, bz)
            top = max(np.ceil(min(ay, by)), 0)
            bottom = min(np.floor(max(ay, by)) + 1, height)
            slope = (bx - ax) / (by - ay) if ay != by else 0.0
            for row in range(int(top), int(bottom)):
                x = ax + slope * (row - ay)
                left[row] = min(left[row], x)
                right[row] = max(right[row], x)
        for row in range(height):
            start = int(max(np.ceil(left[row]), 0))
            stop = int(min(right[row] + 1, width))
            if start < stop:
                spans[count, 0] = row
                spans[count, 1] = start
                spans[count, 2] = stop
                fronts[count] = front
                count += 1
    return spans[:count], fronts[:count]


@njit(cache=True)
def _mark_spans(robot: Array, depth: Array, spans: Array, fronts: Array) -> None:
    for k in range(len(spans)):
        row = np.uint32(spans[k, 0])
        front = np.float32(fronts[k])
        for i in range(np.uint64(spans[k, 1]), np.uint64(spans[k, 2])):
            robot[row, i] |= not ((depth[row, i] > 0) & (depth[row, i] < front))
