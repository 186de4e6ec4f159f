"""Finds where open fingers fit around something, in heights that are turned to their line.

A picture is (rows, columns) with pixels of `PITCH`, and the fingers close along a row. Heights
and all results are in millimetres.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rl_core.contracts.data import Array
from rl_tasks.push_grasp.config import PushGraspConfig

PITCH = 2  # millimetres
# What `measure` returns about a grasp:
(
    TOP,  # the height of what it grips
    GRIP,  # how much of that is above the fingertips
    RAISED,  # by how much the tips stop early, to stay above what is under them
    WIDTH,  # of what it grips
    ROOM_INSIDE,  # between that and the nearer finger
    ROOM_OUTSIDE,  # around the fingers
    OFF_CENTRE,  # of what it grips, between the fingers
    WEDGE,  # how steeply that widens toward one edge of the fingers: 2 on a square corner
    TAPER,  # the same over half of their width, so that the flanks of a bulge count too
    SKEW,  # the slope of both gripped faces against the fingers
    GAPS,  # the share of `WIDTH` that is empty, as between two things
    CONTACT,  # the share of the fingers' width that the gripped faces fill
    OTHERS,  # the share of the space between the fingers that unwanted things fill
    OVERTOPPED,  # by how much the highest thing beside the fingers' edges exceeds `TOP`
) = range(14)
MEASURES = 14

_BELOW_TIPS = 3.0  # by which a thing must stay under the fingertips, or the palm
_LEAST_GRIP = 12.0  # or half of the height of a lower thing
_LOW_TIPS = 8.0  # the tips go to a quarter of a thing's height, but no lower than they need
_AMPLE = 8.0  # room beyond which more is of no use
_SLIP = 2  # pixels to each side, over which a wedge is measured


class Hand(NamedTuple):
    """A gripper, as the kernels take it."""

    stroke: int  # pixels from the middle to an open finger
    thickness: int  # pixels
    half_width: int  # pixels
    margin: int  # pixels that stay free outside the fingers
    length: float
    depth: float  # by which the tips go below a thing's top
    lowest: float
    highest: float
    reach: int  # pixels around a grasp's middle that are looked at


def hand_of(config: PushGraspConfig) -> Hand:
    """Return the gripper of a config of full size."""
    fingers = config.fingers
    moves = config.primitives
    sizes = fingers.opening / 2, fingers.thickness, fingers.width / 2 - 0.001
    # The maps hold each cell's highest point, which is a margin of 2 mm already.
    margin = max(config.masks.finger_margin - 0.002, 0)
    stroke, thickness, half_width, spare = (round(1000 * each / PITCH) for each in (*sizes, margin))
    heights = fingers.length, moves.grasp_depth, config.lowest_tips, moves.travel_height
    length, depth, lowest, highest = (1000 * each for each in heights)
    half_width = max(half_width, 1)
    reach = max(stroke + thickness + spare, 3 * half_width + spare) + 6
    return Hand(stroke, thickness, half_width, spare, length, depth, lowest, highest, reach)


@njit(cache=True)
def _strip(picture: Array, row: int, half: int) -> Array:
    """Return the greatest value of each column, over the rows within `half` of one."""
    strip = picture[row].copy()
    for other in range(row - half, row + half + 1):
        values = picture[other]
        for column in range(len(strip)):
            strip[column] = max(strip[column], values[column])
    return np.asarray(strip)


@njit(cache=True)
def _greatest(strip: Array, first: int, last: int) -> float:
    most = np.uint8(0)
    for column in range(np.uint64(first), np.uint64(last + 1)):  # unsigned, so it is vectorised
        most = max(most, strip[column])
    return float(most)


@njit(cache=True)
def _edges(strip: Array, column: int, stroke: int, level: float) -> tuple[int, int]:
    """Return the first and last column between the fingers that is above `level`, or the middle."""
    left = column - stroke + 1
    right = column + stroke - 1
    while left <= right and strip[left] <= level:
        left += 1
    while right >= left and strip[right] <= level:
        right -= 1
    return (left, right) if left <= right else (column, column - 1)


@njit(cache=True)
def _free_tips(hand: Hand, top: float) -> float:
    return min(max(top - hand.depth, min(top / 4, _LOW_TIPS), hand.lowest), hand.highest)


@njit(cache=True)
def _tips(hand: Hand, strip: Array, palm: Array, column: int, top: float) -> float:
    """Return how low the fingertips can go."""
    outer = hand.stroke + hand.thickness + hand.margin - 1
    under = max(
        _greatest(strip, column - outer, column - hand.stroke),
        _greatest(strip, column + hand.stroke, column + outer),
    )
    tips = max(_free_tips(hand, top), under + _BELOW_TIPS if under else 0.0)
    if tips >= top:
        return tips
    return max(tips, _greatest(palm, column - outer, column + outer) + _BELOW_TIPS - hand.length)


@njit(cache=True)
def _room_outside(hand: Hand, strip: Array, column: int, tips: float) -> float:
    outer = hand.stroke + hand.thickness
    for step in range(int(_AMPLE / PITCH)):
        if max(strip[column - outer - step], strip[column + outer + step]) > tips:
            return float(PITCH * step)
    return _AMPLE


@njit(cache=True)
def scan(hand: Hand, heights: Array, wanted: Array, row_step: int) -> Array:
    """Return the row, the column and the tips' height, (K, 3), of the grasps in a picture.

    `wanted` holds the heights of only what may be grasped. Of the places along a row that grip the
    same thing, the one with the most room is kept, so that a wide thing is met in its middle.
    """
    found = [(0.0, 0.0, 0.0)]
    reach = hand.reach
    for row in range(reach, len(heights) - reach, row_step):
        own = wanted[row]
        if not _greatest(own, 0, len(own) - 1):
            continue
        strip = _strip(heights, row, hand.half_width + hand.margin)
        palm = _strip(heights, row, 2 * hand.half_width + 1)
        gripped = (-1, -1)
        best = 0.0
        top = 0.0
        for column in range(reach, len(own) - reach):
            if column == reach or top == own[column - hand.stroke] > 0:
                top = _greatest(own, column - hand.stroke + 1, column + hand.stroke - 1)
            top = max(top, own[column + hand.stroke - 1])
            if not top:
                continue
            tips = _tips(hand, strip, palm, column, top)
            if top - tips < min(_LEAST_GRIP, top / 3):
                continue
            left, right = _edges(strip, column, hand.stroke, tips)
            inside = PITCH * (hand.stroke - 0.5 - max(column - left, right - column))
            room = min(inside, _room_outside(hand, strip, column, tips) + 1.0)
            merit = room - 0.1 * PITCH * abs((left + right) / 2 - column) - 0.5 * tips
            if right < gripped[0] + (gripped[1] - gripped[0]) / 2 or left > gripped[1]:
                found.append((float(row), float(column), tips))
            elif merit > best:
                found[-1] = (float(row), float(column), tips)
            else:
                continue
            gripped = (left, right)
            best = merit
    return np.array(found)[1:]


@njit(cache=True)
def lowest_tips(hand: Hand, heights: Array, row: int, column: int) -> float:
    """Return the tips' height for a grasp anywhere: as `scan` has it, if the fingers fit."""
    top = _greatest(heights[row], column - hand.stroke + 1, column + hand.stroke - 1)
    strip = _strip(heights, row, hand.half_width + hand.margin)
    tips = _tips(hand, strip, _strip(heights, row, 2 * hand.half_width + 1), column, top)
    fits = top - tips >= min(_LEAST_GRIP, top / 3)
    return tips if fits else _free_tips(hand, float(heights[row, column]))


@njit(cache=True)
def _span(heights: Array, first: int, last: int, column: int, stroke: int, level: float) -> Array:
    """Return how far to the left and to the right, (2,), some rows rise above `level`."""
    left = 0
    right = 0
    any_yet = False
    for row in heights[first : last + 1]:
        start, end = _edges(row, column, stroke, level)
        if start <= end:
            left = max(left, column - start) if any_yet else column - start
            right = max(right, end - column) if any_yet else end - column
            any_yet = True
    half = 0.5 * any_yet
    return np.array([PITCH * (left + half), PITCH * (right + half)])


@njit(cache=True)
def measure(hand: Hand, heights: Array, wanted: Array, grasps: Array) -> Array:
    """Return (K, `MEASURES`) for `grasps` (K, 3) such as `scan` returns."""
    measures = np.zeros((len(grasps), MEASURES), np.float32)
    stroke = hand.stroke
    half = hand.half_width
    for k in range(len(grasps)):
        row, column, tips = int(grasps[k, 0]), int(grasps[k, 1]), grasps[k, 2]
        own = measures[k]
        first, last = column - stroke + 1, column + stroke - 1
        top = _greatest(wanted[row], first, last)
        level = tips + min(max(top - tips, 0) / 4, 6.0)
        whole = _span(heights, row - half, row + half, column, stroke, level)
        back = _span(heights, row - half - _SLIP, row + half - _SLIP, column, stroke, level)
        ahead = _span(heights, row - half + _SLIP, row + half + _SLIP, column, stroke, level)
        slopes = (
            _span(heights, row + half // 2 + 1, row + half + 1, column, stroke, level)
            - _span(heights, row - half - 1, row - half // 2 - 1, column, stroke, level)
        ) / (PITCH * (1.5 * half + 2))
        strip = _strip(heights, row, half)
        left, right = _edges(strip, column, stroke, level)
        own[TOP] = top
        own[GRIP] = top - tips
        own[RAISED] = tips - _free_tips(hand, top)
        own[WIDTH] = whole.sum()
        own[ROOM_INSIDE] = min(PITCH * stroke - whole.max(), 2 * _AMPLE)
        beside = _strip(heights, row, half + 2)
        own[ROOM_OUTSIDE] = _room_outside(hand, strip, column, tips)
        if _tips(hand, beside, strip, column, top) > tips + _BELOW_TIPS:
            own[ROOM_OUTSIDE] /= 4
        own[OFF_CENTRE] = abs(whole[0] - whole[1]) / 2
        own[WEDGE] = abs(ahead.sum() - back.sum()) / (2 * _SLIP * PITCH)
        own[TAPER] = abs(slopes.sum())
        own[SKEW] = abs(slopes[0] - slopes[1]) / 2
        own[GAPS] = (heights[row, left : right + 1] <= level).sum() / max(right - left + 1, 1)
        for other in range(row - half, row + half + 1):
            start, end = _edges(heights[other], column, stroke, level)
            touching = int(start <= left + 1) + int(end >= right - 1) if start <= end else 0
            own[CONTACT] += touching / (4 * half + 2)
            for at in range(first, last + 1):
                unwanted = heights[other, at] > level and not wanted[other, at]
                own[OTHERS] += unwanted / ((2 * half + 1) * (2 * stroke - 1))
        own[OVERTOPPED] = _greatest(_strip(heights, row, 3 * half), first, last) - top
    return measures
