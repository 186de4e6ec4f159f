"""Completes the network's mask by what holds of a cloth as a whole.

The network sees only so far. It may take the end of a sleeve for clutter, or a print for table.
"""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception.cloth.planes import COLOR, HEIGHT, MEASURED

# The next four are in the logarithmic units of the network's planes.
_MIN_CONTRAST = 1.0  # against the table: a quarter of its brightness, or a clear tint
_COLOR_STEP = 1.0  # between the bins in which colours are counted
_HEIGHTS = (-1.0, 3.2)  # from 7 mm beneath the table to 0.1 m above it
_LEVEL = 0.35  # a step of about 2 mm
_BINS = 9  # along each axis of colour
_MIN_VOTE = 0.65  # the mean chance of a colour that is the cloth's own
_MIN_HOLE_VOTE = 0.15  # the network is surer than this of table that shows through a loop
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_OUTLINE = np.ones((5, 5), np.uint8)  # reaches from the inside of a patch across its edge


def extend_by_color(chances: Array, planes: Array, contrast: Array) -> Array:
    """Return `chances`, (H, W), raised over what adjoins the cloth and has its own colour.

    `planes` are the network's input, and `contrast`, (H, W), is the RGB distance from the table.
    """
    color = planes[COLOR]
    steps = (color / _COLOR_STEP + _BINS / 2).astype(np.intp).clip(0, _BINS - 1)
    bins = (steps[0] * _BINS + steps[1]) * _BINS + steps[2]
    votes = np.bincount(bins.ravel(), chances.ravel())
    is_own = votes > _MIN_VOTE * np.bincount(bins.ravel())
    is_alike = is_own[bins] & (np.square(color).sum(axis=0) > _MIN_CONTRAST**2)
    is_alike &= (planes[HEIGHT] > _HEIGHTS[0]) & (planes[HEIGHT] < _HEIGHTS[1])
    is_alike &= planes[MEASURED] > 0.5
    is_marked = chances > 0.5
    # Closing bridges a print's specks. Eroding leaves out tape, and the outline's mixed colours.
    closed = cv2.morphologyEx((is_alike | is_marked).view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS)
    inside = cv2.erode(closed, _NEIGHBOURS)
    if not (inside.view(bool) & is_alike & ~is_marked).any():
        return chances
    count, patches = cv2.connectedComponents(inside, connectivity=4)
    adjoins = np.bincount(patches[is_marked], minlength=count) > 0
    added = adjoins.take(patches.astype(np.intp)) & inside.view(bool) & ~is_marked
    # A pixel on the outline is cloth by as much as its colour has come from the table's.
    full = cv2.dilate(contrast * (added & is_alike), _OUTLINE)
    share = np.minimum(contrast / np.maximum(full, 1), 1) * (full > 0)
    return np.asarray(np.maximum(chances, np.maximum(share, added)))


def fill_prints(chances: Array, planes: Array) -> Array:
    """Return `chances`, (H, W), without the holes that are doubtful or level with the cloth."""
    count, labels = cv2.connectedComponents((chances <= 0.5).view(np.uint8), connectivity=4)
    is_hole = np.ones(count, bool)
    is_hole[0] = False  # the cloth itself
    is_hole[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    filled = chances.copy()
    for label in np.flatnonzero(is_hole):
        hole = labels == label
        around = cv2.dilate(hole.view(np.uint8), _OUTLINE).view(bool) & (labels == 0)
        step = abs(planes[HEIGHT][around].mean() - planes[HEIGHT][hole].mean())
        if step < _LEVEL or chances[hole].mean() > _MIN_HOLE_VOTE:
            filled[hole] = 1
    return filled
