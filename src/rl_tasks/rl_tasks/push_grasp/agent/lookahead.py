"""Look-ahead: simulates pushes on the objects in the maps, to tell which would free the target."""

from itertools import product

import cv2
import numpy as np

from rl_core.config.rig import Fingers
from rl_core.contracts.data import Array
from rl_core.perception import MapGrid
from rl_tasks.push_grasp.agent.sliding import DISC, SlidingObjects, pushed
from rl_tasks.push_grasp.agent.views import HEIGHT, REACH, SEAMS, TARGET
from rl_tasks.push_grasp.config import PushGraspConfig

_SEAM = 60  # of 255
_LEAST_CELLS = 3  # of one plain colour
_HEADINGS = np.arange(16) * np.pi / 16
_SHIFTS = list(product((-1, 0, 1), repeat=2))
_NARROW = 0.007  # metres over the least width nearby, within which faces count as parallel
_ROOM_SCALE = 0.004  # metres of room beside the fingers that raise the odds e-fold
_FRICTION = 0.2
_AROUND = np.ones((3, 3), np.uint8)


def find_objects(planes: Array, grid: MapGrid) -> SlidingObjects:
    """Segment the map into objects, along its seams of colour. The target is the first object."""
    occupied = planes[..., HEIGHT] > 0
    target = planes[..., TARGET] > 0
    inside = cv2.erode((occupied & ~target).astype(np.uint8), _AROUND) > 0
    plain = (inside & (planes[..., SEAMS] < _SEAM)).astype(np.uint8)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(plain, connectivity=4)
    large = stats[:, cv2.CC_STAT_AREA].take(patches.astype(int)) >= _LEAST_CELLS
    seeds = np.where(plain & large, patches + 1, 0)
    seeds[target] = 1
    _, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    owners = seeds[seeds > 0][nearest - 1] * occupied
    rings = []
    middles = []
    areas = []
    for number in np.unique(seeds)[1:]:
        whole = (owners == number).astype(np.uint8)
        inner = cv2.erode(whole, _AROUND)
        outlines, _ = cv2.findContours(
            inner if inner.any() else whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        if outlines:
            cells = np.argwhere(whole)
            rings.append(grid.to_world(max(outlines, key=len)[::2, 0, ::-1]))
            middles.append(grid.to_world(cells.mean(axis=0)))
            areas.append(len(cells) * grid.cell**2)
    ends = np.cumsum([0, *map(len, rings)])
    return SlidingObjects(np.vstack(rings).astype(float), ends, np.array(middles), np.array(areas))


def chances_to_free(config: PushGraspConfig, planes: Array, poses: Array) -> Array:
    """Return how surely, (K,) from 0 to 1, pushes from (K, 3) leave room to grasp the target."""
    fingers = config.fingers
    grid = config.perception.grid
    objects = find_objects(planes, grid)
    own = objects.ends[1]
    grasps = _grasps(objects.discs[:own], fingers)
    if not len(grasps):
        return np.zeros(len(poses))
    tips = np.linspace(-1, 1, 3) * max(fingers.thickness - DISC, 0)
    front = np.column_stack([np.full(3, fingers.width / 2 - DISC), tips])
    discs, turns = pushed(objects, front, poses, config.primitives.push_length, _FRICTION)
    middles = discs[:, :own].mean(axis=1)
    offsets = (discs[:, own:] - middles[:, None]) @ (1, 1j)  # as complex numbers
    others = offsets * np.exp(-1j * turns[:, :1])  # in the target's own frame
    seen = others.astype(np.complex64)[:, None] * grasps[:, :1] - grasps[:, 1:]
    beside = np.maximum(
        np.abs(seen.real) - (fingers.opening / 2 + fingers.thickness),
        np.abs(seen.imag) - fingers.width / 2,
    )
    room = beside.min(axis=2, initial=1).max(axis=1) - DISC
    cells = grid.to_cells(middles).round().astype(int).clip(0, grid.size - 1)
    served = planes[cells[:, 0], cells[:, 1], REACH] > 0
    return np.asarray(served / (1 + np.exp(-room / _ROOM_SCALE)))


def _grasps(ring: Array, fingers: Fingers) -> Array:
    """Return grasps of an object's discs, (G, 2) complex.

    A point's offset from the discs' mean, times the first and less the second, is along and across
    the fingers' line.
    """
    turns = np.exp(-1j * _HEADINGS)
    seen = turns[:, None] * ((ring - ring.mean(axis=0)) @ (1, 1j))
    widths = np.ptp(seen.real, axis=1) + 2 * DISC
    nearby = np.min([np.roll(widths, shift) for shift in range(-3, 4)], axis=0)
    grasps = []
    for k in np.flatnonzero((widths <= nearby + _NARROW) & (widths < fingers.opening)):
        along, across = seen[k].real, seen[k].imag
        slack = max(min(fingers.opening - widths[k] - 4 * DISC, np.ptp(along)), 0) / 2
        middle = (along.max() + along.min()) / 2
        aside = 0.3j * (np.ptp(across) + 2 * DISC)
        grasps += [(turns[k], middle + a * slack + b * aside) for a, b in _SHIFTS]
    return np.array(grasps, np.complex64)
