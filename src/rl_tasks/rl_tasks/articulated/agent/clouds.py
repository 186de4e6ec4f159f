"""What the direction network is shown: points around the cup, from both pictures.

Stored weights depend on all of this. Nothing in it says which way is up, or where the cup was.
"""

import numpy as np
from scipy.spatial.distance import cdist

from rl_core.contracts.data import Array, Arrays
from rl_tasks.articulated.perceiver import UNKNOWN
from rl_tasks.articulated.pictures import Comparison, Picture, unit

# A point's columns: three vectors, and then numbers.
VECTORS = 3
NUMBERS = 7
_NEAR = (56, 32)  # points near the cup: in the present picture, and in the reference
_CHANGED = (36, 36)  # likewise, of points where the two pictures differ
POINTS = sum(_NEAR + _CHANGED)
TOTALS = 4
_SEARCHED = 400  # changed points among which each finds its nearest


def drawn(weights: Array, count: int) -> Array:
    """Return evenly spread indices, as frequent as their weights. It needs no randomness."""
    sums = weights.cumsum(dtype=float)
    return np.asarray(np.searchsorted(sums, (np.arange(count) + 0.5) / count * sums[-1]))


class _Side:
    """One picture's points, seen from the cup."""

    def __init__(self, picture: Picture, changed: Array, cup: Array) -> None:
        self.picture = picture
        self.pixels = np.flatnonzero(picture.shows)
        self.points = picture.points(self.pixels) - cup
        self.squares = np.einsum("ij,ij->i", self.points, self.points)
        self.changed = changed.ravel()[self.pixels]
        moved = self.points[self.changed]
        self.searched = moved[:: len(moved) // _SEARCHED + 1]

    def rows(self, near: int, changed: int) -> tuple[Array, Array]:
        """Return rows of `points`, and which of them are for a change. Near ones are denser."""
        rows = [drawn(1 / (self.squares + 0.04**2), near)]
        if self.changed.any():
            rows.append(drawn(self.changed / np.sqrt(self.squares + 0.08**2), changed))
        chosen = np.concatenate(rows)
        return chosen, np.arange(len(chosen)) >= near


def cloud(comparison: Comparison, cup: Array, axis: Array) -> Arrays:
    """Return the network's inputs. `axis` (3,) is the line that the part last moved on, or 0."""
    now = comparison.now
    steps = comparison.steps
    sides = [_Side(picture, steps != 0, cup) for picture in (now, comparison.reference)]
    points = np.zeros((POINTS, 3 * VECTORS + NUMBERS), np.float16)
    count = 0
    for number, (side, other) in enumerate((sides, sides[::-1])):
        if not len(side.pixels):
            continue
        rows, for_change = side.rows(_NEAR[number], _CHANGED[number])
        pixels = side.pixels[rows]
        at = side.points[rows]
        step = steps.ravel()[pixels]
        to_other = np.zeros_like(at)
        if len(other.searched):
            nearest = other.searched[cdist(at, other.searched, "sqeuclidean").argmin(axis=1)]
            sign = -1 if number else 1  # so that it leads from the present to the reference
            to_other = (nearest - at) * side.changed[rows, None] * sign
        colors = side.picture.image.reshape(-1, 3)
        held = colors[side.pixels[side.squares.argmin()]].astype(np.float32)
        numbers = [
            np.ones(len(rows)),
            np.full(len(rows), number),
            for_change,
            np.tanh(step / 0.02),
            step / 0.15,
            other.picture.depth.ravel()[pixels] == UNKNOWN,
            np.tanh(np.abs(colors[pixels] - held).max(axis=1) / 60),
        ]
        block = np.column_stack([at, side.picture.normals(pixels), to_other, *numbers])
        points[count : count + len(rows)] = block
        count += len(rows)
    area_at_a_metre = np.linalg.norm(np.cross(*now.world_from_pixel[:3, :2].T))
    pixel_area = area_at_a_metre * ((now.eye - cup) ** 2).sum()
    sums = [
        (steps > 0).sum(),
        (steps < 0).sum(),
        10 * steps.clip(0).sum(),
        -10 * steps.clip(max=0).sum(),
    ]
    return {
        "points": points,
        "anchors": np.array([unit(now.eye - cup), axis], np.float32),
        "totals": (np.log1p(1e4 * pixel_area * np.array(sums)) / 3).astype(np.float32),
    }
