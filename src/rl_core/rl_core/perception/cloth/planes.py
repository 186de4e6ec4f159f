"""The network's input: the part of an overhead view that was seen, at a fixed scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.perception.cloth.overhead import Overhead

PLANES = 8
COLOR = slice(0, 3)  # against the table's
TINT = slice(1, 3)  # two planes that turn together as the hue does
HEIGHT = 4
MEASURED = 6
SEEN = 7
STRIDE = 16  # the sides of the input are multiples of this

_PIXEL = 0.01  # metres; the network knows the sizes of things at this scale
_MAX_SIDE = 256  # pixels; a wider view is shrunk
_DARK = 12.0  # 8-bit steps; beneath this, the ratios of colours are noise
_OPPONENTS = np.array([[1, 1, 1], [2.12, -2.12, 0], [1.22, 1.22, -2.44]], np.float32) / 3
# Each plane is linear within its unit and logarithmic beyond it, so that faint edges count.
_BRIGHTNESS_UNIT = 0.15  # of the logarithm of brightness
_TINT_UNIT = 0.06
_HEIGHT_UNIT = 0.004  # metres
_STEP_UNIT = 0.002  # metres
_MAX_STEP = 0.025  # metres
_STEP_BLUR = (9, 9)  # pixels


@dataclass(frozen=True)
class Window:
    """Where the network's pixels lie among the samples."""

    samples: tuple[slice, slice]  # rows and columns
    size: tuple[int, int]  # the pixels across and down, before padding

    def shrink(self, samples: Array) -> Array:
        """Return the means over each pixel of (N, N) or (N, N, 3) samples."""
        return np.asarray(
            cv2.resize(samples[self.samples], self.size, interpolation=cv2.INTER_AREA)
        )

    def pad(self, planes: Array) -> Array:
        """Return (C, h, w) planes with zeros added up to the next multiples of `STRIDE`."""
        across, down = self.size
        return np.pad(planes, ((0, 0), (0, -down % STRIDE), (0, -across % STRIDE)))

    def spread(self, pixels: Array, side: int) -> Array:
        """Return one padded plane as (`side`, `side`) float32 samples, 0 outside the window."""
        across, down = self.size
        samples = np.zeros((side, side), np.float32)
        inside = samples[self.samples]
        inside[:] = cv2.resize(pixels[:down, :across], inside.shape[::-1])
        return samples


def window_on(seen: Array, pitch: float) -> Window:
    """Return the window around the `seen` samples, (N, N) bool, which are `pitch` metres apart."""
    left, top, width, height = cv2.boundingRect(seen.view(np.uint8))
    # Even bounds make each pixel one whole cell of the default grid.
    rows = slice(top - top % 2, top + height + (top + height) % 2)
    columns = slice(left - left % 2, left + width + (left + width) % 2)
    extent = np.array(seen[rows, columns].shape[::-1]) * pitch
    pixel = max(_PIXEL, extent.max() / _MAX_SIDE)
    across, down = np.maximum(np.rint(extent / pixel), 1).astype(int).tolist()
    return Window((rows, columns), (across, down))


def input_planes(view: Overhead, window: Window) -> Array:
    """Return (`PLANES`, H, W) float32, which is 0 where nothing was seen.

    The planes are brightness and tint against the table's, plain brightness, height, height
    against the surroundings, and the shares of samples that were measured and seen.
    """
    color = window.shrink(view.color).astype(np.float32)
    ratios = cv2.log(color + _DARK)
    table = _OPPONENTS @ np.log(view.table.color + _DARK).astype(np.float32)
    light, red, yellow = cv2.split(cv2.transform(ratios, _OPPONENTS))
    red = (red - table[1]) / _TINT_UNIT
    yellow = (yellow - table[2]) / _TINT_UNIT
    tint = np.sqrt(red * red + yellow * yellow) + 1e-6
    gain = np.log1p(tint) / tint

    low = window.shrink(view.above.clip(-_MAX_STEP, _MAX_STEP))
    step = low - cv2.blur(low, _STEP_BLUR)
    # Closing hides the gaps between coarse pixels, which are no holes.
    measured = cv2.morphologyEx(view.measured.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    seen = window.shrink(view.seen.astype(np.float32))
    planes = [
        _compress((light - table[0]) / _BRIGHTNESS_UNIT),
        gain * red,
        gain * yellow,
        light - np.float32(np.log(128)),
        _compress(window.shrink(view.above) / _HEIGHT_UNIT),
        _compress(step / (_STEP_UNIT + view.table.height_noise / 2)),
        window.shrink(measured.astype(np.float32)),
        seen,
    ]
    return window.pad(np.array(planes, np.float32) * (seen > 0))


def table_contrast(view: Overhead, window: Window) -> Array:
    """Return each pixel's distance from the table's colour in 8-bit RGB, (H, W) float32."""
    channels = np.array(cv2.split(window.shrink(view.color)), np.float32)
    difference = channels - view.table.color.astype(np.float32)[:, None, None]
    return np.asarray(window.pad(np.sqrt(np.square(difference).sum(axis=0))[None])[0])


def _compress(values: Array) -> Array:
    return np.asarray(np.copysign(np.log(1 + np.abs(values)), values))
