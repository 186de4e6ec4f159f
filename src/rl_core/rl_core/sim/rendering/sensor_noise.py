"""Adds an RGB-D sensor's noise to a perfect picture: depth ripple, holes and colour grain."""

from dataclasses import dataclass
from functools import cache
from hashlib import blake2b

import cv2
import numpy as np
from numba import njit

from rl_core.contracts.data import Array

REFERENCE_DEPTH = 2.0  # metres; depth noise grows with the square of distance
DEPTH_STEP = 0.001  # metres; drivers report whole millimetres
EDGE_STEP = 0.02  # metres between neighbouring pixels

# Each frame takes its noise from another window of fields that are this much larger than it.
_SLACK = 128  # pixels
_COLOR_UNIT = 32  # of the int8 colour field, per standard deviation


@dataclass(frozen=True)
class SensorNoise:
    """The strength of each kind of noise in one camera."""

    depth: float  # standard deviation at `REFERENCE_DEPTH`, metres
    holes: float  # the share of all pixels that lack depth, in blotches
    edge_holes: float  # the share of pixels at an edge that lack depth; half as many mix its sides
    color: float  # standard deviation, in 8-bit steps
    seed: int = 0

    def apply(self, color: Array, depth: Array, picture: int) -> tuple[Array, Array]:
        """Return noisy copies of (H, W, 3) uint8 colour and (H, W) float32 depth. Holes are 0.

        The noise depends only on `seed` and on the number `picture`.
        """
        ripple, blotch, chance, grain = _fields(*depth.shape)
        # A hash is as good as a generator here, and far quicker to start.
        digest = blake2b(f"{self.seed}/{picture}".encode(), digest_size=8).digest()
        corners = np.frombuffer(digest, np.uint8).reshape(4, 2).astype(np.int64) % _SLACK
        shares = np.array([self.depth / REFERENCE_DEPTH**2, self.holes, self.edge_holes], "f4")
        gain = round(256 * self.color / _COLOR_UNIT)
        noisy_color = _add_grain(color.reshape(len(color), -1), grain, corners[3], gain)
        noisy_depth = _measure_depth(depth, ripple, blotch, chance, corners, shares)
        return noisy_color.reshape(color.shape), noisy_depth


@cache
def _fields(height: int, width: int) -> tuple[Array, Array, Array, Array]:
    """Draw noise once, as that takes longer than all the rest of a picture.

    Returns:
        Normal ripples, uniform blotches and uniform chances, each (H', W') float32, and normal
        colour grain, (H', 3 W') int8.
    """
    rng = np.random.default_rng(0)
    shape = (height + _SLACK, width + _SLACK)

    def smooth(pixels: float) -> Array:
        field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), pixels)
        return np.asarray(field / field.std())

    # Neighbouring pixels of a depth sensor err together, so no filter removes all of it.
    ripple = 0.9 * rng.standard_normal(shape, np.float32) + 0.436 * smooth(2.0)
    ranks = smooth(2.5).argsort(axis=None).argsort().reshape(shape)
    grain = (_COLOR_UNIT * rng.standard_normal((shape[0], 3 * shape[1]))).round().clip(-127, 127)
    blotch = (ranks / ranks.size).astype(np.float32)
    return ripple, blotch, rng.random(shape, np.float32), grain.astype(np.int8)


@njit(cache=True)
def _add_grain(color: Array, grain: Array, corner: Array, gain: int) -> Array:
    """`color` is (H, 3 W), and `gain` is in 256ths."""
    noisy = np.empty_like(color)
    for row in range(len(color)):
        clean = color[row]
        offsets = grain[row + corner[0], 3 * corner[1] :]
        out = noisy[row]
        for i in range(len(clean)):
            shift = np.int32(np.int32(offsets[i] * np.int32(gain) + 128) >> 8)
            out[i] = min(max(np.int32(clean[i] + shift), np.int32(0)), np.int32(255))
    return noisy


@njit(cache=True, error_model="numpy")
def _measure_depth(
    depth: Array, ripple: Array, blotch: Array, chance: Array, corners: Array, shares: Array
) -> Array:
    height, width = depth.shape
    sigma, holes, edge_holes = shares
    step = np.float32(DEPTH_STEP)
    per_step = np.float32(1 / DEPTH_STEP)
    half = np.float32(0.5)
    measured = np.empty_like(depth)
    padded = np.empty(width + 2, np.float32)
    for row in range(height):
        above = depth[max(row - 1, 0)]
        below = depth[min(row + 1, height - 1)]
        for i in range(width):
            padded[i + 1] = depth[row, i]
        padded[0], padded[-1] = padded[1], padded[-2]
        errors = ripple[row + corners[0, 0], corners[0, 1] :]
        blotches = blotch[row + corners[1, 0], corners[1, 1] :]
        chances = chance[row + corners[2, 0], corners[2, 1] :]
        out = measured[row]
        for i in range(width):
            z = padded[i + 1]
            nearest = min(min(padded[i], padded[i + 2]), min(min(above[i], below[i]), z))
            farthest = max(max(padded[i], padded[i + 2]), max(max(above[i], below[i]), z))
            edge = farthest - nearest > np.float32(EDGE_STEP)
            mixed = edge & (chances[i] > np.float32(1) - half * edge_holes)
            z = half * (nearest + farthest) if mixed else z
            z = np.floor((z + sigma * z * z * errors[i]) * per_step + half) * step
            lost = (blotches[i] < holes) | (edge & (chances[i] < edge_holes))
            out[i] = z if (z < np.float32(np.inf)) & ~lost else np.float32(0)
    return measured
