"""A picture with heights that is being painted, and the random draws that all painters share."""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.rendering.randomisation import draw_color

Rng = np.random.Generator
Shape = tuple[int, ...]


@dataclass
class Canvas:
    """What each pixel of a camera shows, before light and noise. Positions are (column, row)."""

    pixel: float  # metres of table
    color: Array  # (3, H, W) float32, RGB, 0 to 255
    height: Array  # (H, W) float32, metres above the table
    cloth: Array  # (H, W) bool
    arms: Array  # (H, W) bool

    @property
    def shape(self) -> Shape:
        return self.height.shape

    @property
    def size(self) -> Array:
        """The width and height in pixels, (2,)."""
        return np.array(self.shape[::-1], np.float64)

    def paint(self, where: Array, color: Array, height: Array | float | None = None) -> None:
        """Cover `where`, (H, W) bool, with what is not cloth. `color` is (3,) or (3, H, W)."""
        np.copyto(self.color, as_planes(color), where=where)
        self.cloth &= ~where
        if height is not None:
            np.copyto(self.height, height, where=where)

    def rim_point(self, rng: Rng, inward: float) -> Array:
        """Return a position, (2,), at most `inward` metres inside the picture's edge."""
        point = rng.random(2) * self.size
        axis = rng.integers(2)
        depth = rng.uniform(-0.02, inward) / self.pixel
        point[axis] = depth if chance(rng, 0.5) else self.size[axis] - depth
        return np.asarray(point)


def as_planes(color: Array) -> Array:
    """Return a colour, (3,) or (3, H, W), as float32 that broadcasts over (3, H, W)."""
    return np.asarray(color if color.ndim == 3 else color[:, None, None], np.float32)


def chance(rng: Rng, share: float) -> bool:
    """Return True in `share` of the calls."""
    return bool(rng.random() < share)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Draw a number, as often from each octave as from any other."""
    return float(low * (high / low) ** rng.random())


def any_color(rng: Rng) -> Array:
    """Return RGB, (3,). White, grey and black are as common as they are in a lab."""
    spans = (
        ((0, 1), (0, 0.12), (0.7, 1)),
        ((0, 1), (0, 0.15), (0.2, 0.7)),
        ((0, 1), (0, 0.3), (0.02, 0.2)),
        ((0, 1), (0.1, 0.5), (0.3, 1)),
        ((0, 1), (0.4, 1), (0.15, 1)),
    )
    return draw_color(spans[rng.choice(5, p=(0.18, 0.12, 0.12, 0.28, 0.3))], rng)


def field(rng: Rng, shape: Shape, scale: float, stretch: float = 1.0) -> Array:
    """Return smooth noise of about unit spread, (H, W) float32, with features of `scale` pixels.

    They are `stretch` times as long in one random direction.
    """
    scale = max(scale, 1.0)
    if stretch == 1:
        knots = rng.standard_normal([int(side / scale) + 2 for side in shape], np.float32)
        return np.asarray(cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC))
    side = int(np.linalg.norm(shape)) + 2
    counts = (int(side / scale) + 2, int(side / scale / stretch) + 2)
    knots = rng.standard_normal(counts, np.float32)
    streaks = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), any_angle(rng), 1)
    turn[:, 2] -= (side - np.array(shape[::-1])) / 2
    return np.asarray(cv2.warpAffine(streaks, turn, shape[::-1]))


def any_angle(rng: Rng) -> float:
    """Return degrees, which are often nearly square to the picture."""
    if chance(rng, 0.4):
        return float(90 * rng.integers(4) + rng.normal(0, 3))
    return rng.uniform(0, 360)


def ramp(shape: Shape, degrees: float, origin: Array) -> Array:
    """Return each pixel's distance from `origin` along a direction, (H, W) float32."""
    angle = np.radians(degrees)
    down = ((np.arange(shape[0]) - origin[1]) * np.sin(angle)).astype(np.float32)
    across = ((np.arange(shape[1]) - origin[0]) * np.cos(angle)).astype(np.float32)
    return np.asarray(np.add.outer(down, across))


def polygon(shape: Shape, corners: Array) -> Array:
    """Return the inside of `corners`, (K, 2), as (H, W) bool."""
    inside = np.zeros(shape, np.uint8)
    cv2.fillPoly(inside, [np.rint(corners).astype(np.int32)], (1,))
    return inside.view(bool)


def box(shape: Shape, centre: Array, sides: Array, degrees: float) -> Array:
    """Return the inside of a turned rectangle, (H, W) bool."""
    return polygon(shape, cv2.boxPoints((centre.tolist(), sides.tolist(), degrees)))


def stroke(shape: Shape, points: Array, width: float) -> Array:
    """Return a line with round ends through `points`, (K, 2), as (H, W) bool."""
    line = np.zeros(shape, np.uint8)
    cv2.polylines(line, [np.rint(points).astype(np.int32)], False, (1,), max(round(width), 1))
    return line.view(bool)


def blur(values: Array, pixels: float) -> Array:
    """Return (H, W) values, blurred by about `pixels`, as float32. Its cost is the same for any."""
    side = 2 * round(pixels) + 1
    return np.asarray(cv2.blur(cv2.blur(values.astype(np.float32), (side, side)), (side, side)))


def depth_inside(region: Array) -> Array:
    """Return each pixel's distance to the outside of `region`, (H, W) float32, in pixels."""
    distance = cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(np.minimum(distance, max(region.shape)))
