"""Lays a random cloth on a canvas: flat, folded, heaped or lifted."""

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.sim.mask_training.canvas import (
    Canvas,
    Rng,
    any_angle,
    any_color,
    blur,
    chance,
    depth_inside,
    field,
    log_uniform,
    ramp,
)
from rl_core.sim.mask_training.fabrics import draw_outline, draw_print

_ROOM = 1.25  # the side of the square on which a cloth is folded, against its length
_LARGEST_SHARE = 0.6  # of the room on the table
_SMALLEST_AREA = 0.02  # m²


def add_cloth(
    canvas: Canvas, rng: Rng, table: Array, room: float, centre: Array, spread_out: bool
) -> None:
    """Lay a cloth at `centre` on a table of colour (3,) with `room` metres to spare.

    One that is `spread_out` is a large, nearly flat sheet, which is the hardest to tell from a mat.
    """
    length = min(max(room * rng.uniform(0.2, 1.15), 0.2), 1.25) / canvas.pixel
    thickness = log_uniform(rng, 0.0007, 0.006) if chance(rng, 0.9) else rng.uniform(0.006, 0.02)
    folds = int(rng.choice(5, p=(0.35, 0.3, 0.15, 0.1, 0.1)))
    heaped = chance(rng, 0.15 + 0.17 * folds)
    if spread_out:
        length = room * rng.uniform(0.55, 0.8) / canvas.pixel
        folds = int(rng.choice([0, 0, 1]))
        heaped = False
    ground = _ground_color(rng, table, stands_out=heaped or thickness > 0.004)
    largest = _LARGEST_SHARE * (room / canvas.pixel) ** 2
    outline = draw_outline(rng, int(_ROOM * length) + 2, length, largest, spread_out)
    color = draw_print(rng, outline, ground, table, canvas.pixel)
    layers = cv2.merge([*color, outline * np.float32(thickness)])
    for _ in range(folds):
        folded = _fold(layers, rng, length, canvas.pixel)
        if np.count_nonzero(folded[..., 3]) * canvas.pixel**2 > _SMALLEST_AREA:
            layers = folded
    hanging = not spread_out and chance(rng, 0.03)
    if hanging:
        layers = cv2.resize(layers, None, None, 1, rng.uniform(0.08, 0.3), cv2.INTER_NEAREST)
    *colors, height = cv2.split(_place(canvas, rng, layers, centre, heaped))
    cloth = height > 0
    if heaped or chance(rng, 0.4 if spread_out else 0.7):
        height += _wrinkles(rng, cloth, canvas.pixel, heaped)
    if hanging:
        height += rng.uniform(0.2, 0.55) * (1 + 0.1 * field(rng, cloth.shape, 8))
    elif chance(rng, 0.09):
        height += _lift(rng, cloth, centre, length)
    canvas.paint(cloth, np.array(colors), np.maximum(canvas.height, 0) + height)
    canvas.cloth |= cloth


def _ground_color(rng: Rng, table: Array, stands_out: bool) -> Array:
    """Return RGB, (3,). Only cloth that shows in depth may have the table's very colour."""
    color = any_color(rng)
    if chance(rng, 0.72) and np.abs(np.log((color + 30) / (table + 30))).max() > 0.1:
        return color
    if stands_out and chance(rng, 0.35):
        return table
    away = rng.normal(size=3) + rng.normal()
    change = log_uniform(rng, 0.1, 0.5) * away / np.linalg.norm(away)
    if table.min() > 215:  # nothing shows as brighter than white
        change = -np.abs(change)
    return np.asarray(np.abs((table + 30) * np.exp(change) - 30).clip(0, 255))


def _fold(layers: Array, rng: Rng, length: float, pixel: float) -> Array:
    """Fold (n, n, 4) colour and height along a random line."""
    side = len(layers)
    degrees = any_angle(rng)
    normal = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    on_line = side / 2 + normal * length * rng.uniform(0.02, 0.4)
    mirror = np.eye(2) - 2 * np.outer(normal, normal)
    matrix = np.column_stack([mirror, on_line - mirror @ on_line])
    flap = cv2.warpAffine(layers, matrix, (side, side), flags=cv2.INTER_NEAREST)
    beyond = ramp((side, side), degrees, on_line)
    on_top = flap[..., 3] > 0
    crease = np.exp(np.minimum(beyond, 0) * pixel / 0.015) * log_uniform(rng, 0.001, 0.015)
    height = (layers[..., 3] + flap[..., 3] + on_top * crease) * (beyond < 0)
    back = cv2.convertScaleAbs(flap, alpha=rng.uniform(0.85, 1.1)).astype(np.float32)
    folded = cv2.copyTo(back, on_top.view(np.uint8), layers)
    folded[..., 3] = height
    return np.asarray(folded)


def _place(canvas: Canvas, rng: Rng, layers: Array, centre: Array, heaped: bool) -> Array:
    """Turn and distort (h, w, 4) layers onto the canvas, (H, W, 4)."""
    degrees = any_angle(rng)
    scale = rng.uniform(0.06, 0.25) / canvas.pixel
    wander = scale * (rng.uniform(0.05, 0.25) if heaped else rng.choice([0, 0.02, 0.04, 0.08]))
    sources = [
        ramp(canvas.shape, degrees + turn, centre) * (rng.uniform(1, 1.4) if heaped else 1)
        + float(wander) * field(rng, canvas.shape, scale)
        + side / 2
        for turn, side in ((0, layers.shape[1]), (90, layers.shape[0]))
    ]
    return np.asarray(cv2.remap(layers, sources[0], sources[1], cv2.INTER_NEAREST))


def _wrinkles(rng: Rng, cloth: Array, pixel: float, heaped: bool) -> Array:
    """Return the heights of ridges in metres, (H, W) float32."""
    ridges = np.zeros(cloth.shape, np.float32)
    for _ in range(2):
        waves = field(rng, cloth.shape, rng.uniform(0.03, 0.12) / pixel, rng.uniform(1.5, 5))
        sharpness = rng.uniform(0.8, 2) if heaped else rng.uniform(2, 5)
        crests = np.exp(-np.square(sharpness * waves))
        reach = field(rng, cloth.shape, 0.15 / pixel) + (0.9 if heaped else 0.1)
        ridges = np.maximum(ridges, crests * reach.clip(0, 1.3))
    if heaped:
        ridges = 0.6 * ridges + rng.uniform(0, 0.7) * blur(ridges, 0.03 / pixel)
    tallest = log_uniform(rng, 0.012, 0.12) if heaped else log_uniform(rng, 0.001, 0.02)
    taper = np.minimum(depth_inside(cloth) * pixel / log_uniform(rng, 0.005, 0.06), 1)
    return np.asarray(tallest * ridges * np.sqrt(taper))


def _lift(rng: Rng, cloth: Array, centre: Array, length: float) -> Array:
    """Return the heights of cloth that hangs from one edge or floats on air, (H, W) float32."""
    height = log_uniform(rng, 0.05, 0.6)
    if chance(rng, 0.25):
        return np.full(cloth.shape, height, np.float32)
    along = ramp(cloth.shape, rng.uniform(0, 360), centre) / length
    rise = (along * rng.uniform(1, 4) + rng.uniform(0, 0.7)).clip(0, 1)
    billow = 1 + rng.uniform(0, 0.25) * field(rng, cloth.shape, length / 3)
    return np.asarray(height * rise ** rng.uniform(1, 2.5) * billow.clip(0.2, 1.3))
