"""The grasps and pushes that the masks allow, on a lattice that turns with each heading.

A choice is thus an exact pose, and no map is ever turned back.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array
from rl_tasks.push_grasp.agent.views import (
    HEADINGS,
    HEIGHT,
    PIXEL,
    PUSH_LEAD,
    RADIUS,
    TARGET,
    turned,
)
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

STRIDE = 2  # pixels between candidates
_BELOW_TIPS = 3  # millimetres by which an object must stay under the fingertips
_BLUR = 0.003  # metres by which the maps, once turned, make everything wider on each side
_SLIP = 2  # pixels to each side, over which a wedge is measured
_GRIPPED = 8  # millimetres above the fingertips from which they grip an object
_WEDGE_PENALTY = 0.2  # of a grasp's value, at the steepest wedge that is allowed
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Candidates:
    """K allowed actions of one primitive."""

    primitive: str
    places: Array  # (K, 4) heading, sense, row and column; sense 1 pushes against the heading
    poses: Array  # (K, 3) x, y and yaw of the grasp, or of the push's start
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
    """The planes, rotated to each heading as `pictures` (H, N, N, 4), and the allowed actions."""

    def __init__(self, config: PushGraspConfig, planes: Array, retrieving: bool) -> None:
        self._config = config
        self.retrieving = retrieving
        grid = config.perception.grid
        self.planes = planes
        wanted = np.argwhere(planes[..., TARGET if retrieving else HEIGHT]).astype(np.float32)
        self.is_empty = not len(wanted)
        middle, cells = cv2.minEnclosingCircle(wanted) if len(wanted) else ((0, 0), 0)
        self._middle = grid.to_world(np.round(middle))
        beyond = _pixels(config.masks.push_near_target) if retrieving else PUSH_LEAD
        extent = cells * grid.cell / PIXEL + beyond + RADIUS[PUSH]
        self._radius = STRIDE * int(np.ceil(extent / STRIDE))
        self._yaws = np.arange(HEADINGS) * np.pi / HEADINGS
        self.pictures = np.stack(
            [turned(planes, grid, self._middle, yaw, self._radius) for yaw in self._yaws]
        )
        self._height, _, target, reach = np.ascontiguousarray(np.moveaxis(self.pictures, -1, 0))
        self._target = target > 127
        self._reached = reach == 255
        self._occupied = self._height > 1000 * config.perception.min_height

    def _lattice(self, pictures: Array, ahead: int = 0) -> Array:
        """Return what lies `ahead` pixels from each place that a network can value, (H, M, M)."""
        first = RADIUS[PUSH]
        end = pictures.shape[1] - RADIUS[PUSH]
        return pictures[:, first:end:STRIDE, first + ahead : end + ahead : STRIDE]

    def _candidates(self, primitive: str, weights: Array) -> Candidates:
        """List the nonzero `weights`, (H, senses, M, M)."""
        places = np.argwhere(weights)
        listed = weights[tuple(places.T)]
        heading, sense = places.T[:2]
        places[:, 2:] = RADIUS[PUSH] + STRIDE * places[:, 2:]
        across, along = PIXEL * (places[:, 2:] - self._radius).T
        if primitive == PUSH:  # it starts behind the middle of what its network sees
            along = along + PIXEL * PUSH_LEAD * (2 * sense - 1)
        yaw = self._yaws[heading]
        x = self._middle[0] + along * np.cos(yaw) - across * np.sin(yaw)
        y = self._middle[1] + along * np.sin(yaw) + across * np.cos(yaw)
        return Candidates(primitive, places, np.column_stack([x, y, yaw + np.pi * sense]), listed)

    @cached_property
    def _on_goal(self) -> Array:
        goal = (self._target if self.retrieving else self._occupied).astype(np.uint8)
        inner = np.stack([cv2.erode(picture, _AROUND) for picture in goal])
        return np.asarray((self._lattice(inner) > 0) & self._lattice(self._reached))

    @cached_property
    def _fingers_free(self) -> Array:
        fingers = self._config.fingers
        margin = self._config.masks.finger_margin - _BLUR
        under = _highest(self._height, fingers.thickness / 2 + margin, fingers.width / 2 + margin)
        apart = min(round((fingers.opening + fingers.thickness) / 2 / PIXEL), RADIUS[PUSH])
        highest = np.maximum(self._lattice(under, -apart), self._lattice(under, apart))
        tips = 1000 * _grasp_heights(self._config, self._lattice(self._height) / 1000)
        return np.asarray(highest <= tips - _BELOW_TIPS)

    def _wedges(self, heading: Array, rows: Array, columns: Array) -> Array:
        """Return how steeply, (K,), what is between the fingers widens toward one of their edges.

        It is 0 between parallel faces, and 2 on a square corner.
        """
        fingers = self._config.fingers
        rows, columns = RADIUS[PUSH] + STRIDE * np.array([rows, columns])
        half = _pixels(fingers.width / 2)
        stroke = min(_pixels(fingers.opening / 2), RADIUS[PUSH])
        across = np.arange(-half - _SLIP, half + _SLIP + 1)
        along = np.arange(-stroke, stroke + 1)
        tips = 1000 * _grasp_heights(self._config, self._height[heading, rows, columns] / 1000)
        heights = self._height[
            heading[:, None, None],
            (rows[:, None] + across)[..., None],
            columns[:, None, None] + along,
        ]
        solid = heights > (tips + _GRIPPED)[:, None, None]
        slipped = np.stack([solid[:, : 2 * half + 1].any(1), solid[:, 2 * _SLIP :].any(1)])
        widths = (len(along) - slipped.argmax(2) - slipped[..., ::-1].argmax(2)) * slipped.any(2)
        return np.asarray(np.abs(widths[0] - widths[1]) / (2 * _SLIP))

    @cached_property
    def grasps(self) -> Candidates:
        """Grasps inside an object, or the target, with free fingers and nothing to squeeze out."""
        weights = (self._on_goal & self._fingers_free).astype(np.float32)
        places = np.nonzero(weights)
        steepest = self._config.masks.steepest_wedge
        wedges = self._wedges(*places)
        weights[places] = (wedges <= steepest) * (1 - _WEDGE_PENALTY * wedges / steepest)
        if self.retrieving and weights.any():
            fingers = self._config.fingers
            masks = self._config.masks
            # The target's rim is mixed with what lies beside it, and is no other object.
            with_rim = _highest(self._target.astype(np.uint8), 2.5 * PIXEL, 2.5 * PIXEL)
            others = (self._occupied & ~with_rim.astype(bool)).astype(np.float32)
            jaws = 2 * _pixels(fingers.opening / 2) + 1, 2 * _pixels(fingers.width / 2) + 1
            filled = self._lattice(np.stack([cv2.blur(each, jaws) for each in others]))
            crowding = np.where(filled > masks.crowded_jaws, 0.5, 1)
            weights *= crowding * (filled <= masks.blocked_jaws)
        return self._candidates(GRASP, weights[:, None])

    @cached_property
    def unmasked_grasps(self) -> Candidates:
        """Grasps inside an object, or the target. Those whose fingers collide weigh a half."""
        weights = self._on_goal * np.where(self._fingers_free, 1, 0.5)
        return self._candidates(GRASP, weights[:, None])

    @cached_property
    def pushes(self) -> Candidates:
        """Pushes that start on free table, soon meet something, and leave it room on the map."""
        config = self._config
        fingers = self._config.fingers
        masks = self._config.masks
        front = fingers.width / 2
        margin = masks.push_margin - _BLUR
        under = _highest(self._height, front + margin, fingers.thickness + margin)
        free = (under <= 1000 * config.primitives.push_height - _BELOW_TIPS) & self._reached
        in_path = _highest(self._occupied.astype(np.uint8), 0, fingers.thickness / 2) > 0
        meeting = min(_pixels(front + margin + masks.push_run_up), RADIUS[PUSH])
        length = round(config.primitives.push_length / PIXEL)
        met = in_path.cumsum(2, np.int16)
        room = (self._reached & ~in_path).cumsum(2, np.int16)
        senses = []
        for sign, all_room in ((1, room[:, :, -1:]), (-1, room[:, :, :1])):
            start = -sign * PUSH_LEAD
            meets = self._lattice(met, start + sign * meeting) != self._lattice(met, start)
            roomy = self._lattice(sign * (all_room - room), start) > length
            senses.append(self._lattice(free, start) & meets & roomy)
        allowed = np.stack(senses, axis=1)
        if self.retrieving:
            away = [
                cv2.distanceTransform((~each).astype(np.uint8), cv2.DIST_L2, 3)
                for each in self._target
            ]
            allowed &= self._lattice(np.stack(away))[:, None] * PIXEL <= masks.push_near_target
        return self._candidates(PUSH, allowed.astype(np.float32))


def _grasp_heights(config: PushGraspConfig, tops: Array) -> Array:
    moves = config.primitives
    return np.asarray(np.clip(tops - moves.grasp_depth, moves.lowest_grasp, moves.travel_height))


def action_at(config: PushGraspConfig, planes: Array, primitive: str, pose: Array) -> Action:
    """Return the grasp at (x, y, yaw), or the push that starts there."""
    if primitive == GRASP:
        top = turned(planes, config.perception.grid, pose[:2], 0, 0)[0, 0, HEIGHT] / 1000
        position = np.append(pose[:2], _grasp_heights(config, top))
        return Action(GRASP, {"position": position, "yaw": np.array(pose[2])})
    start = np.append(pose[:2], config.primitives.push_height)
    stroke = config.primitives.push_length * np.array([np.cos(pose[2]), np.sin(pose[2]), 0])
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
