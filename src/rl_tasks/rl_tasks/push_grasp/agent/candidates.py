"""The grasps and pushes that the masks allow.

Pushes lie on a lattice that turns with each heading. A choice is thus an exact pose, and no map is
ever turned back.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array
from rl_tasks.push_grasp.agent import finger_fit as fit
from rl_tasks.push_grasp.agent.grasps import GraspFinder, quality
from rl_tasks.push_grasp.agent.views import (
    HEADINGS,
    HEIGHT,
    PIXEL,
    PUSH_LEAD,
    RADIUS,
    REACH,
    TARGET,
    turned,
)
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

STRIDE = 2  # pixels between candidates
_BELOW_TIPS = 3  # millimetres by which an object must stay under the fingertips
_BLUR = 0.003  # metres by which the maps, once turned, make everything wider on each side
_LIKELY_GRASPS = 80  # are offered, and as many of the others
_TIE_BREAK = 0.08  # the power of `quality` in a weight: a network is sure of many grasps alike
# Of a weight, if the thing may hang down to the table and sweep others off it.
_DRAGGING = 0.06
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Candidates:
    """K allowed actions of one primitive."""

    primitive: str
    # Of grasps, their measures. Of pushes, (K, 4): heading, sense, row and column in the turned
    # pictures; sense 1 pushes against the heading.
    details: Array
    poses: Array  # (K, 3) x, y and yaw of the grasp, or of the push's start; see `action_at`
    weights: Array  # (K,) factors on their values

    def __len__(self) -> int:
        return len(self.poses)


def _pixels(metres: float) -> int:
    """Return how many pixels to each side of a middle one cover this half-length."""
    return max(round(metres / PIXEL - 0.5), 0)


def _highest(pictures: Array, along: float, across: float) -> Array:
    """Return the greatest value within these half-lengths, for pictures (H, N, N)."""
    box = np.ones((2 * _pixels(across) + 1, 2 * _pixels(along) + 1), np.uint8)
    return np.stack([cv2.dilate(picture, box) for picture in pictures])


class TurnedScene:
    """The planes, and the actions that are allowed on them."""

    def __init__(self, config: PushGraspConfig, planes: Array, retrieving: bool) -> None:
        self._config = config
        self.retrieving = retrieving
        grid = config.perception.grid
        self.planes = planes
        self._goal = planes[..., TARGET if retrieving else HEIGHT] > 0
        wanted = np.argwhere(self._goal).astype(np.float32)
        self.is_empty = not len(wanted)
        middle, cells = cv2.minEnclosingCircle(wanted) if len(wanted) else ((0, 0), 0)
        self._middle = grid.to_world(np.round(middle))
        beyond = _pixels(config.masks.push_near_target) if retrieving else PUSH_LEAD
        extent = cells * grid.cell / PIXEL + beyond + RADIUS[PUSH]
        self._radius = STRIDE * int(np.ceil(extent / STRIDE))
        self._yaws = np.arange(HEADINGS) * np.pi / HEADINGS

    @cached_property
    def pictures(self) -> Array:
        """The planes, turned to each heading: (H, N, N, 4)."""
        grid = self._config.perception.grid
        return np.stack(
            [turned(self.planes, grid, self._middle, yaw, self._radius) for yaw in self._yaws]
        )

    def _lattice(self, pictures: Array, ahead: int = 0) -> Array:
        """Return what lies `ahead` pixels from each place that a network can value, (H, M, M)."""
        first = RADIUS[PUSH]
        end = pictures.shape[1] - RADIUS[PUSH]
        return pictures[:, first:end:STRIDE, first + ahead : end + ahead : STRIDE]

    def _listed_pushes(self, allowed: Array) -> Candidates:
        """List the pushes that are `allowed`, (H, senses, M, M)."""
        places = np.argwhere(allowed)
        heading, sense = places.T[:2]
        places[:, 2:] = RADIUS[PUSH] + STRIDE * places[:, 2:]
        across, along = PIXEL * (places[:, 2:] - self._radius).T
        # A push starts behind the middle of what its network sees.
        along = along + PIXEL * PUSH_LEAD * (2 * sense - 1)
        yaw = self._yaws[heading]
        x = self._middle[0] + along * np.cos(yaw) - across * np.sin(yaw)
        y = self._middle[1] + along * np.sin(yaw) + across * np.cos(yaw)
        poses = np.column_stack([x, y, yaw + np.pi * sense])
        return Candidates(PUSH, places, poses, np.ones(len(poses)))

    @cached_property
    def grasps(self) -> Candidates:
        """Grasps of a thing, or the target, with free fingers and nothing to squeeze out."""
        masks = self._config.masks
        finder = GraspFinder(self._config, self.planes)
        found = finder.find()
        wedges, others = found.measures.T[[fit.WEDGE, fit.OTHERS]]
        weights = quality(found.measures) ** _TIE_BREAK
        hanging = finder.overhangs(found.poses) / self._config.primitives.travel_height
        weights *= 1 - _DRAGGING * (2 * hanging - 1).clip(0, 1)
        weights *= np.where(others > masks.crowded_jaws, 0.5, 1)
        allowed = np.flatnonzero((wedges <= masks.steepest_wedge) & (others <= masks.blocked_jaws))
        ranked = allowed[np.argsort(-(quality(found.measures) * weights)[allowed], kind="stable")]
        # Every second of the best, since neighbours are much alike.
        best, rest = np.split(ranked, [2 * _LIKELY_GRASPS])
        kept = np.append(best[:: 1 + (len(rest) > 0)], rest[:: len(rest) // _LIKELY_GRASPS + 1])
        return Candidates(GRASP, found.measures[kept], found.poses[kept, :3], weights[kept])

    @cached_property
    def unmasked_grasps(self) -> Candidates:
        """Some grasps inside a thing, or the target, whether or not the fingers have room."""
        inner = cv2.erode(self._goal.astype(np.uint8), _AROUND) & self.planes[..., REACH]
        cells = np.argwhere(inner)
        rng = np.random.default_rng(0)
        cells = cells[rng.integers(len(cells), size=_LIKELY_GRASPS)] if len(cells) else cells
        yaws = np.resize(self._yaws, len(cells))
        poses = np.column_stack([self._config.perception.grid.to_world(cells), yaws])
        measures = GraspFinder(self._config, self.planes).measured(poses).measures
        return Candidates(GRASP, measures, poses, np.full(len(poses), 0.5))

    @cached_property
    def pushes(self) -> Candidates:
        """Pushes that start on free table, soon meet something, and leave it room on the map."""
        config = self._config
        fingers = self._config.fingers
        masks = self._config.masks
        height, _, target, reach = np.ascontiguousarray(np.moveaxis(self.pictures, -1, 0))
        reached = reach == 255
        front = fingers.width / 2
        margin = masks.push_margin - _BLUR
        under = _highest(height, front + margin, fingers.thickness + margin)
        free = (under <= 1000 * config.primitives.push_height - _BELOW_TIPS) & reached
        in_path = _highest(height, 0, fingers.thickness / 2) > 1000 * config.primitives.push_height
        meeting = min(_pixels(front + margin + masks.push_run_up), RADIUS[PUSH])
        length = round(config.primitives.push_length / PIXEL)
        met = in_path.cumsum(2, np.int16)
        room = (reached & ~in_path).cumsum(2, np.int16)
        senses = []
        for sign, all_room in ((1, room[:, :, -1:]), (-1, room[:, :, :1])):
            start = -sign * PUSH_LEAD
            meets = self._lattice(met, start + sign * meeting) != self._lattice(met, start)
            roomy = self._lattice(sign * (all_room - room), start) > length
            senses.append(self._lattice(free, start) & meets & roomy)
        allowed = np.stack(senses, axis=1)
        if self.retrieving:
            away = [
                cv2.distanceTransform((each <= 127).astype(np.uint8), cv2.DIST_L2, 3)
                for each in target
            ]
            allowed &= self._lattice(np.stack(away))[:, None] * PIXEL <= masks.push_near_target
        return self._listed_pushes(allowed)


def action_at(config: PushGraspConfig, planes: Array, primitive: str, pose: Array) -> Action:
    """Return the grasp at (x, y, yaw), or the push from there. A fourth number is its length."""
    if primitive == GRASP:
        position = np.append(pose[:2], GraspFinder(config, planes).tips(pose))
        return Action(GRASP, {"position": position, "yaw": np.array(pose[2])})
    start = np.append(pose[:2], config.primitives.push_height)
    length = pose[3] if len(pose) > 3 else config.primitives.push_length
    stroke = length * np.array([np.cos(pose[2]), np.sin(pose[2]), 0])
    return Action(PUSH, {"start": start, "end": start + stroke})


def pose_of(action: Action) -> Array:
    """Return the (x, y, yaw) that `action_at` was given."""
    if action.primitive == GRASP:
        return np.append(action.parameters["position"][:2], action.parameters["yaw"])
    start = action.parameters["start"]
    x, y, _ = action.parameters["end"] - start
    return np.append(start[:2], np.arctan2(y, x))


def fingers_collide(config: PushGraspConfig, planes: Array, position: Array, yaw: float) -> bool:
    """Return whether the open fingers would come down on something, at a point (3,)."""
    fingers = config.fingers
    radius = RADIUS[PUSH]
    heights = turned(planes, config.perception.grid, position[:2], yaw, radius)[..., HEIGHT]
    away = PIXEL * np.abs(np.arange(-radius, radius + 1))
    along = (away > fingers.opening / 2) & (away < fingers.opening / 2 + fingers.thickness)
    under_fingers = heights[away < fingers.width / 2][:, along]
    return bool(under_fingers.max(initial=0) > 1000 * position[2])
