"""What the camera has seen of the object, and how near an arm would come to it."""

from functools import cache, cached_property

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rl_core.config.rig import Arm
from rl_core.contracts.data import Array, Arrays
from rl_core.geometry.kinematics import Kinematics
from rl_core.geometry.meshes import arm_pieces
from rl_tasks.articulated.perceiver import UNKNOWN
from rl_tasks.articulated.pictures import Picture, unit

LOOK_AHEAD = 0.05  # metres; wider gaps are not measured
CUP_LENGTH = 0.04  # metres from the tip, of the part of the tool that is meant to touch

_SLICE = 0.02  # metres of a link's length that one ball covers
_GRAIN = 0.008  # metres; points nearer to each other count as one
# Metres behind a surface at which the space that it hides is taken to be solid.
_SHADOW = np.arange(0.02, 0.2, 0.02)
_SHADOW_GRAIN = 0.02
_FELT = 0.025  # metres around the tool in which its force, and no guess, tells what is there


class ArmBalls:
    """B balls that together hold an arm's moving links and its tool."""

    def __init__(self, arm: Arm) -> None:
        self.kinematics = Kinematics(arm)
        links = []
        middles = []
        radii = []
        for link, piece in arm_pieces(arm):
            for points in _slices(piece.vertices, piece.triangles) if link else ():
                middle = (points.min(axis=0) + points.max(axis=0)) / 2
                links.append(link)
                middles.append([*middle, 1])
                radii.append(np.linalg.norm(points - middle, axis=1).max())
        self._links = np.array(links)
        self._middles = np.array(middles)  # (B, 4), each in its link's frame
        self.radii = np.array(radii)  # (B,) metres
        along = self._middles[:, 2] * (self._links == len(arm.home_joints))
        self.of_cup = along > arm.tool_length - CUP_LENGTH  # (B,) bool
        self.of_tool = along > 0  # (B,) bool; the wrist sensor feels these

    def middles(self, joints: Array) -> Array:
        """Return where they are, (T, B, 3) metres, world frame, for joints (T, J)."""
        frames = self.kinematics.frames(joints)[:, self._links, :3]
        return np.asarray(np.einsum("tbij,bj->tbi", frames, self._middles))


arm_balls = cache(ArmBalls)


def _slices(vertices: Array, triangles: Array) -> list[Array]:
    """Return points (N, 3) all over a mesh, in slices across its length."""
    points, _ = trimesh.remesh.subdivide_to_size(vertices, triangles, _SLICE)[:2]
    points = _thinned(points, _SLICE / 10)
    length = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    along = points @ length
    numbers = (along - along.min()) // _SLICE
    return [points[numbers == number] for number in np.unique(numbers)]


def _thinned(points: Array, grain: float) -> Array:
    """Return one of the points (N, 3) for each cube that is `grain` metres wide."""
    cubes = np.round(points / grain).astype(np.int64) @ [1, 2**20, 2**40]
    return np.asarray(points[np.unique(cubes, return_index=True)[1]])


class Obstacles:
    """An observation's surfaces and the space just behind them.

    Where the arm hides the object, it is as the observations `before` showed it.
    """

    def __init__(self, arm: Arm, seen: Arrays, before: "Obstacles | None" = None) -> None:
        self.balls = arm_balls(arm)
        self._joints = seen["joints"]
        depth = seen["depth"].copy()
        self.picture = Picture(seen["image"], depth, seen["world_from_pixel"])
        if before:
            hidden = np.flatnonzero((depth == UNKNOWN) & before.picture.shows)
            kept = hidden[self._may_be_solid(before.picture.points(hidden))]
            depth.flat[kept] = before.picture.depth.flat[kept]

    def _may_be_solid(self, points: Array) -> Array:
        """Return which unseen points (N, 3) the arm does not disprove by being where it is."""
        balls = self.balls
        (middles,) = balls.middles(self._joints)
        return np.asarray(
            (cdist(points, middles) > balls.radii + _FELT * balls.of_tool).all(axis=1)
        )

    @cached_property
    def _tree(self) -> KDTree:
        picture = self.picture
        surface = picture.points(np.flatnonzero(picture.shows))
        sparse = _thinned(surface, _SHADOW_GRAIN)
        shadow = (sparse + _SHADOW[:, None, None] * unit(sparse - picture.eye)).reshape(-1, 3)
        shadow = shadow[(shadow[:, 2] > 0) & self._may_be_solid(shadow)]
        return KDTree(np.vstack([_thinned(surface, _GRAIN), shadow]), balanced_tree=False)

    def gaps(self, joints: Array) -> Array:
        """Return each ball's metres from them, (T, B), up to `LOOK_AHEAD`, for joints (T, J)."""
        radii = self.balls.radii
        farthest = radii.max() + LOOK_AHEAD
        distances, _ = self._tree.query(self.balls.middles(joints), distance_upper_bound=farthest)
        return np.asarray(np.minimum(distances - radii, LOOK_AHEAD))
