"""What the flatness network is shown: a cloth's maps, cut out and stretched to a square."""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array

SIDE = 48  # pixels of the picture that the network sees
PLANES = 4  # cover, height, height above the cloth's low parts, and slope
SIZES = 2  # the cloth's length and width
_QUANTILES = np.array([0.05, 0.2, 0.5, 0.8, 0.95])
# The sizes, two measures of the outline, and each other plane's mean and quantiles.
FIGURES = SIZES + 2 + (PLANES - 1) * (1 + len(_QUANTILES))

_FILLED = 0.92  # the share of each side of the picture that the cloth spans
_LOW = 0.3  # the quantile of the heights that stands for cloth with no fold
_HEIGHT_UNIT = 0.002  # metres; much greater heights count by their logarithm
_USUAL_HEIGHT = 0.008  # metres
_USUAL_SIZE = 0.5  # metres


@dataclass(frozen=True)
class Window:
    """The tightest rectangle around a cloth. It is stretched to a square, long side across."""

    cloth: Array  # (S, S) bool
    sides: Array  # (2,) cells: length and width
    middle: Array  # (2,) column and row
    axes: Array  # (2, 2): the directions of the length and the width, as columns

    @classmethod
    def around(cls, mask: Array) -> "Window":
        """Frame the largest patch of `mask`, (S, S) bool. The others are arms, tools or noise."""
        # A line of cells with no depth must not cut the cloth in two.
        joined = cv2.dilate(mask.astype(np.uint8), np.ones((2, 2), np.uint8))
        patches = cv2.connectedComponents(joined)[1]
        cloth = mask & (patches == np.bincount(patches[mask]).argmax())
        middle, (length, width), degrees = cv2.minAreaRect(cv2.findNonZero(cloth.astype(np.uint8)))
        angle = np.radians(degrees if length >= width else degrees + 90)
        axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return cls(cloth, np.sort([length, width])[::-1] + 1, np.array(middle), axes)

    def cut(self, values: Array) -> Array:
        """Return the cloth's part of a map, (S, S), as (`SIDE`, `SIDE`) float32 with 0 around."""
        fine = 2 * SIDE  # or a large cloth's narrow ridges would fall between the pixels
        steps = self.axes * self.sides / (_FILLED * fine)
        corner = self.middle - steps.sum(axis=1) * (fine - 1) / 2
        picture = cv2.warpAffine(
            np.where(self.cloth, values, 0).astype(np.float32),
            np.column_stack([steps, corner]),
            (fine, fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return np.asarray(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA))

    def inputs(self, height: Array, cell: float) -> tuple[Array, Array]:
        """Return planes, (`PLANES`, `SIDE`, `SIDE`), and figures, (`FIGURES`,), given metres."""
        heights = np.sort(height[self.cloth])
        low = heights[int(_LOW * len(heights))]
        absolute = np.log((height.clip(0) + _HEIGHT_UNIT) / _USUAL_HEIGHT)
        relative = np.arcsinh((height - low) / _HEIGHT_UNIT) / 2
        # A slope tells how much surface a cell holds, which stretching the picture would hide.
        own = np.where(self.cloth, height, 0).astype(np.float32)
        rises = (cv2.Sobel(own, -1, *order, scale=1 / (8 * cell)) for order in ((1, 0), (0, 1)))
        slope = np.arcsinh(3 * np.hypot(*rises))
        planes = np.stack([self.cut(each) for each in (self.cloth, absolute, relative, slope)])
        sizes = np.log(self.sides * cell / _USUAL_SIZE)
        return planes, np.concatenate([sizes, _bulk(planes)], dtype=np.float32)


def _bulk(planes: Array) -> Array:
    """Sum up the outline and the heights, in numbers near 1 that mirroring does not change."""
    cover = planes[0]
    is_cloth = cover >= cover.max() / 2
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(is_cloth.astype(np.uint8))))
    solidity = is_cloth.sum() / max(hull, is_cloth.sum())
    outline = 8 * (cover.mean() - 0.65), 12 * (solidity - 0.9)
    values = np.sort(planes[1:, is_cloth] / cover[is_cloth].clip(1e-6), axis=1)
    quantiles = values[:, (_QUANTILES * values.shape[1]).astype(np.int64)]
    return np.concatenate([outline, values.mean(axis=1), quantiles.ravel()])
