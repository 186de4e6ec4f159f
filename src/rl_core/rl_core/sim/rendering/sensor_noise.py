"""Adds an RGB-D sensor's noise to a perfect picture: depth errors, holes and colour grain."""

from dataclasses import dataclass
from functools import cache, lru_cache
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
_FARTHEST = 10.0  # metres; keeps the error finite where the depth is not
_COLOR_UNIT = 32  # of the int8 colour field, per standard deviation
_MOTTLE_BLURS = (1.0, 2.5, 6.0)  # pixels; real tables show about as much error at each scale
_WARP_KNOTS = 4  # along each side of the picture
_BANDS = 12  # structured-light cameras err alike in bands of whole columns
_BAND_SHARE = 0.3  # of the warp's standard deviation


@dataclass(frozen=True)
class SensorNoise:
    """The strength of each kind of noise in one camera."""

    depth: float  # standard deviation at `REFERENCE_DEPTH`, metres
    holes: float  # the share of all pixels that lack depth, in blotches
    edge_holes: float  # the share of pixels at an edge that lack depth; half as many mix its sides
    color: float  # standard deviation, in 8-bit steps
    seed: int = 0
    # Standard deviations at `REFERENCE_DEPTH`, in metres, of errors that no small filter removes:
    mottle: float = 0.0  # patches of 3 to 20 pixels, new in each picture
    warp: float = 0.0  # a bend of the whole picture, the same in each
    step: float = DEPTH_STEP  # metres between the depths that can be reported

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
        if self.mottle or self.warp:
            depth = self._bent(depth, corners[0, ::-1])
        noisy_depth = _measure_depth(depth, ripple, blotch, chance, corners, shares, self.step)
        return noisy_color.reshape(color.shape), noisy_depth

    def _bent(self, depth: Array, corner: Array) -> Array:
        """Add the warp, and the window of mottle that starts at `corner`, (row, column)."""
        height, width = depth.shape
        mottle = _mottle(height, width)[corner[0] :, corner[1] :][:height, :width]
        error = self.mottle * mottle + self.warp * _warp(self.seed, height, width)
        distance = np.minimum(depth, _FARTHEST) / REFERENCE_DEPTH
        return np.asarray(depth + error * distance * distance, np.float32)


@cache
def _mottle(height: int, width: int) -> Array:
    """Return patches with a standard deviation of 1, (H', W') float32."""
    rng = np.random.default_rng(1)
    shape = (height + _SLACK, width + _SLACK)
    total = np.sum([_smooth(shape, pixels, rng) for pixels in _MOTTLE_BLURS], axis=0)
    return np.asarray(total / total.std())


@lru_cache(maxsize=16)
def _warp(seed: int, height: int, width: int) -> Array:
    """Return one camera's bend, with a mean of 0 and a standard deviation of 1; (H, W) float32."""
    rng = np.random.default_rng(seed)
    knots = rng.standard_normal((_WARP_KNOTS, _WARP_KNOTS), np.float32)
    bend = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    bands = rng.standard_normal(_BANDS, np.float32)[np.arange(width) * _BANDS // width]
    total = bend / bend.std() + _BAND_SHARE * bands
    return np.asarray((total - total.mean()) / total.std())


def _smooth(shape: tuple[int, int], pixels: float, rng: np.random.Generator) -> Array:
    """Return normal noise that is blurred by `pixels`, with a standard deviation of 1."""
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), pixels)
    return np.asarray(field / field.std())


@cache
def _fields(height: int, width: int) -> tuple[Array, Array, Array, Array]:
    """Draw noise once, as that takes longer than all the rest of a picture.

    Returns:
        Normal ripples, uniform blotches and uniform chances, each (H', W') float32, and normal
        colour grain, (H', 3 W') int8.
    """
    rng = np.random.default_rng(0)
    shape = (height + _SLACK, width + _SLACK)
    # Neighbouring pixels of a depth sensor err together, so no filter removes all of it.
    ripple = 0.9 * rng.standard_normal(shape, np.float32) + 0.436 * _smooth(shape, 2.0, rng)
    ranks = _smooth(shape, 2.5, rng).argsort(axis=None).argsort().reshape(shape)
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
    depth: Array,
    ripple: Array,
    blotch: Array,
    chance: Array,
    corners: Array,
    shares: Array,
    depth_step: float,
) -> Array:
    height, width = depth.shape
    sigma, holes, edge_holes = shares
    step = np.float32(depth_step)
    per_step = np.float32(1 / depth_step)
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
