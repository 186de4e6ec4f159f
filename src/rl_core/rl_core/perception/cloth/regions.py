"""Chooses the cloth's own regions among those that the network marks."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception.cloth.completion import extend_by_color, fill_prints
from rl_core.perception.cloth.overhead import Overhead
from rl_core.perception.cloth.planes import input_planes, table_contrast, window_on
from rl_core.perception.config import PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL

_SURE = 0.8  # the chance from which a sample counts toward its region's weight
_MIN_SURE_SHARE = 0.1  # of a region; less is the network's doubt about a stain or a shadow
# A region beside the main one is a part of the cloth, or a second cloth, if it is
_PEER = 0.25  # this large against the main one,
_NEAR = 0.12  # or this near to it, in metres: as wide as an arm that lies across the cloth.
_FRINGE = 0.005  # metres
_FRINGE_SHARES = (0.1, 0.5)  # of the cloth's contrast with the table
_CLEAR_CONTRAST = 60  # in 8-bit RGB; a tenth of less is noise
_RAISED = 0.003  # metres


def find_cloth(view: Overhead, config: PerceptionConfig) -> Array:
    """Return which samples are cloth, (N, N) bool."""
    # PyTorch takes seconds to import, and the other tasks' perception needs none of it.
    from rl_core.perception.cloth.network import cloth_chances

    pitch = config.grid.cell / SAMPLES_PER_CELL
    window = window_on(view.seen, pitch)
    planes = input_planes(view, window)
    # Cloth that hangs from the arms is a mere strip from above, which could as well be a rail.
    held = window.pad(window.shrink(view.held.astype(np.float32))[None])[0]
    pixels = np.maximum(cloth_chances(planes), held)
    pixels = extend_by_color(pixels, planes, table_contrast(view, window))
    chances = window.spread(fill_prints(pixels, planes), len(view.seen)) * view.seen
    chances[_fringe(view, chances > 0.5, pitch)] = 0
    chances[view.held] = 1
    return choose_regions(chances, pitch, config.min_patch_area)


def _fringe(view: Overhead, marked: Array, pitch: float) -> tuple[Array, Array]:
    """Return the rows and columns of the outline's samples that are table, tinged by the cloth.

    JPEG, YUV and Bayer pictures smear colour by a pixel or two, and the network marks faint tints.
    """
    reach = max(round(_FRINGE / pitch), 1)
    inner = cv2.erode(marked.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)
    outline = np.nonzero(marked & ~inner & (view.above < _RAISED))
    window = (4 * reach + 1,) * 2
    inner_color = cv2.copyTo(view.color, inner.view(np.uint8))
    sums = cv2.boxFilter(inner_color, cv2.CV_32F, window, normalize=False)[outline]
    counts = cv2.boxFilter(inner.view(np.uint8), cv2.CV_32F, window, normalize=False)[outline]
    cloth = sums - counts[:, None] * view.table.color
    full = np.linalg.norm(cloth, axis=1) / np.maximum(counts, 1)
    own = np.linalg.norm(view.color[outline] - view.table.color, axis=1)
    least, most = _FRINGE_SHARES
    is_tinged = (full > _CLEAR_CONTRAST) & (own > least * full) & (own < most * full)
    return outline[0][is_tinged], outline[1][is_tinged]


def choose_regions(chances: Array, pitch: float, min_area: float) -> Array:
    """Return the cloth, (N, N) bool, from the `chances` of samples `pitch` metres apart."""
    marked = chances > 0.5
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    sizes = stats[:, cv2.CC_STAT_AREA]
    sure = np.bincount(labels[chances > _SURE], minlength=count)
    kept = (sizes * pitch**2 >= min_area) & (sure >= _MIN_SURE_SHARE * sizes)
    kept[0] = False  # the background
    if kept.sum() > 1:
        main = np.argmax(sure * kept)
        distance = cv2.distanceTransform((labels != main).view(np.uint8), cv2.DIST_L2, 3)
        is_near = np.bincount(labels[distance * pitch < _NEAR], minlength=count) > 0
        kept &= is_near | (sure >= _PEER * sure[main])
    return marked if kept[1:].all() else np.asarray(kept.take(labels.astype(np.intp)))
