"""Turns a canvas into what a real camera reports: lit colour, and depth with its faults."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.mask_training.canvas import (
    Canvas,
    Rng,
    as_planes,
    blur,
    box,
    chance,
    field,
    log_uniform,
    ramp,
    stroke,
)


def photograph(canvas: Canvas, rng: Rng, rendered: bool) -> Array:
    """Return RGB, (H, W, 3) uint8. A picture that is `rendered` has no shadows and no lens."""
    light = _shading(canvas, rng)
    if not rendered:
        light *= _shadows(canvas, rng)
    color = canvas.color * light
    if not rendered or chance(rng, 0.5):
        color *= _uneven_light(canvas, rng)
    picture = cv2.merge(list(color))
    if not rendered:
        picture = _through_lens(picture, rng)
    if not rendered or chance(rng, 0.6):
        grain = rng.random(picture.shape, np.float32) - 0.5
        picture += log_uniform(rng, 2, 18) * grain
    if not rendered and chance(rng, 0.12):
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray(picture.clip(0, 255).astype(np.uint8))


def _shading(canvas: Canvas, rng: Rng) -> Array:
    """Return the brightness of each slope under one lamp, (H, W); 1 where it is level."""
    by_row, by_column = np.gradient(canvas.height / canvas.pixel)
    toward = rng.normal(0, 0.6, 2).tolist()
    facing = 1 - toward[0] * by_row - toward[1] * by_column
    facing /= np.sqrt(1 + by_row * by_row + by_column * by_column)
    # A step between two surfaces is no slope that a camera sees.
    is_step = np.maximum(np.abs(by_row), np.abs(by_column)) > 2.5
    facing[is_step if chance(rng, 0.6) else is_step | ~canvas.cloth] = 1
    ambient = rng.uniform(0.3, 0.9)
    return np.asarray(ambient + (1 - ambient) * facing.clip(0, 1.3))


def _shadows(canvas: Canvas, rng: Rng) -> Array:
    """Return the share of light left by what is in view and what is not, (H, W)."""
    shape = canvas.shape
    pixel = canvas.pixel
    height = canvas.height.clip(0, 0.06)
    hollow = (blur(height, rng.uniform(1, 3)) - height) / log_uniform(rng, 0.002, 0.02)
    light = 1 - rng.uniform(0, 0.45) * hollow.clip(0, 1)
    slant = rng.normal(0, 0.5, 2)
    for level in (0.012, 0.05, 0.15) if chance(rng, 0.6) else ():
        cast = _shifted((canvas.height > level).astype(np.float32), slant * level / pixel)
        shade = blur(cast, level * rng.uniform(0, 0.2) / pixel) * (canvas.height < level)
        light *= 1 - rng.uniform(0.05, 0.4) * shade
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        start = canvas.rim_point(rng, 0.02)
        if chance(rng, 0.6):
            path = np.vstack([start, start + (rng.normal(0, 0.25, (2, 2)) / pixel).cumsum(axis=0)])
            cast = stroke(shape, path, log_uniform(rng, 0.03, 0.3) / pixel)
        else:
            cast = box(shape, start, rng.uniform(0.2, 1.2, 2) / pixel, rng.uniform(0, 90))
        light *= 1 - rng.uniform(0.08, 0.55) * blur(cast, log_uniform(rng, 0.004, 0.06) / pixel)
    return np.asarray(light)


def _uneven_light(canvas: Canvas, rng: Rng) -> Array:
    """Return gains, (3, H, W): gradients, dark corners, casts of colour and glare."""
    shape = canvas.shape
    side = max(shape)
    centre = canvas.size * rng.uniform(0.3, 0.7, 2)
    outward = (ramp(shape, 0, centre) ** 2 + ramp(shape, 90, centre) ** 2) * (4 / side**2)
    level = log_uniform(rng, 0.01, 0.2) * field(rng, shape, side * rng.uniform(0.3, 1))
    level -= log_uniform(rng, 0.01, 0.35) * outward
    if chance(rng, 0.25):
        spot = rng.random(2) * canvas.size
        away = ramp(shape, 0, spot) ** 2 + ramp(shape, 90, spot) ** 2 * rng.uniform(0.3, 3)
        radius = log_uniform(rng, 0.04, 0.3) / canvas.pixel
        level += log_uniform(rng, 0.1, 0.8) / (1 + np.square(away / radius**2))
    cast = log_uniform(rng, 0.003, 0.06)
    drift = as_planes(rng.normal(0, cast, 3)) * field(rng, shape, side / 2)
    return np.asarray(np.exp(level + drift + as_planes(rng.normal(0, cast, 3)) * outward))


def _through_lens(picture: Array, rng: Rng) -> Array:
    """Expose, and blur or sharpen, (H, W, 3) float32."""
    picture = picture * rng.uniform(0.7, 1.2) + log_uniform(rng, 0.5, 20)
    soft = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.4, 1.1))
    share = rng.uniform(-0.5, 1)
    return np.asarray(cv2.addWeighted(soft, share, picture, 1 - share, 0))


def measure_height(canvas: Canvas, rng: Rng, rendered: bool) -> Array:
    """Return heights as a depth camera finds them, (H, W) float32 metres; NaN in holes."""
    shape = canvas.shape
    pixel = canvas.pixel
    height = canvas.height.copy()
    if rendered and chance(rng, 0.35):
        return height
    brightness = canvas.color.max(axis=0)
    darkness = (1 - brightness / rng.uniform(50, 110)).clip(0, 1)
    is_edge = cv2.morphologyEx(height, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0.02
    if not rendered and chance(rng, 0.6):
        height = np.asarray(cv2.GaussianBlur(height, (0, 0), log_uniform(rng, 0.5, 2)))
        is_far_off = np.abs(height - canvas.height) > 0.015
        np.copyto(height, canvas.height, where=is_far_off & (rng.random(shape) < 0.9))
    noise = log_uniform(rng, 0.0003, 0.003) * field(rng, shape, 1)
    noise += log_uniform(rng, 0.0002, 0.002) * field(rng, shape, log_uniform(rng, 1.5, 5))
    noise += log_uniform(rng, 0.0002, 0.002) * field(rng, shape, log_uniform(rng, 5, 20))
    if not rendered and chance(rng, 0.4):  # dark things return little light
        noise *= 1 + rng.uniform(1, 6) * darkness
        noise += rng.normal(0, 0.002) * darkness
    height += noise
    height += log_uniform(rng, 0.0003, 0.005) * field(rng, shape, rng.uniform(0.25, 0.9) / pixel)
    if chance(rng, 0.3):
        bands = rng.normal(0, 0.0008, 12)
        height += bands[np.arange(shape[1]) * 12 // shape[1]]

    lost = is_edge & (rng.random(shape, np.float32) < rng.uniform(0, 0.8))
    lost |= field(rng, shape, log_uniform(rng, 1.5, 10)) > rng.uniform(1.5, 4)
    if not rendered:
        lost |= _large_holes(canvas, rng, darkness)
    height[lost] = np.nan
    if not rendered and chance(rng, 0.6):  # depth that is not quite registered to colour
        height = _shifted(height, rng.normal(0, 0.004, 2) / pixel)
    return height


def _large_holes(canvas: Canvas, rng: Rng, darkness: Array) -> Array:
    """Return where the dark, the projector's shadows or the end of its beam leave no depth."""
    shape = canvas.shape
    lost = np.zeros(shape, bool)
    if chance(rng, 0.3):
        weakness = 0.3 * field(rng, shape, max(shape) / 2) + 0.1 * field(rng, shape, 1.5)
        lost |= (darkness > 0.1) & (darkness + weakness > rng.uniform(0.3, 0.9))
    if chance(rng, 0.4):
        lost |= _shifted(canvas.height, rng.normal(0, 3, 2)) > canvas.height + 0.04
    if chance(rng, 0.35):
        centre = canvas.size * rng.uniform(0.45, 0.55, 2)
        lost |= ~box(shape, centre, canvas.size * rng.uniform(0.8, 1, 2), rng.normal(0, 2))
    if chance(rng, 0.2):
        lost |= np.abs(canvas.height) > log_uniform(rng, 0.12, 0.6)
    return lost


def _shifted(values: Array, pixels: Array) -> Array:
    matrix = np.column_stack([np.eye(2), pixels])
    size = values.shape[::-1]
    nearest = cv2.INTER_NEAREST
    return np.asarray(cv2.warpAffine(values, matrix, size, None, nearest, cv2.BORDER_REPLICATE))
