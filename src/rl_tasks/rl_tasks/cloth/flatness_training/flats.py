"""Draws flat cloths with what real ones have and simulated ones lack: curves, hems and wrinkles."""

from dataclasses import replace

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.cloth.flatness_training.draws import Rng, chance, field, log_uniform
from rl_tasks.cloth.flatness_training.lays import RADIUS, SIDE, Lay

_FINE = 3  # samples along each side of a pixel


def draw_flat(rng: Rng, *, is_sheet: bool, is_level: bool) -> Lay:
    """Return a sheet or a garment that lies flat, with its axes along the picture's."""
    cut = _sheet if is_sheet else _top if chance(rng, 0.88) else _trousers
    outline = cut(rng)
    middle, radius = cv2.minEnclosingCircle(outline.astype(np.float32))
    corners = ((outline - middle) * RADIUS / radius + SIDE / 2) * _FINE
    canvas = np.zeros((_FINE * SIDE, _FINE * SIDE), np.uint8)
    cv2.fillPoly(canvas, [corners.round().astype(np.int32)], (255,))
    sharp = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / np.float32(255)
    rounding = rng.uniform(0.3, 1.2 if is_sheet else 2.2)
    soft = cv2.GaussianBlur(sharp, (0, 0), rounding)
    cover = ((soft - 0.5) * (1 + 2 * rounding) + 0.5).clip(0, 1)
    thickness = log_uniform(rng, 0.001, 0.007) if is_sheet else log_uniform(rng, 0.002, 0.012)
    longest = log_uniform(rng, 0.24 if is_sheet else 0.33, 1.05)
    pixel = longest / np.ptp(corners, axis=0).max() * _FINE
    lay = Lay(cover, np.zeros_like(cover), cover * thickness, float(pixel))
    if is_level:
        return lay
    return with_relief(lay if is_sheet else _with_bulk(lay, rng), rng, 0.6 if is_sheet else 1)


def with_relief(lay: Lay, rng: Rng, strength: float) -> Lay:
    """Add hems, swells and soft wrinkles, none of which hides any cloth."""
    inward = cv2.distanceTransform((lay.cover > 0.5).view(np.uint8), cv2.DIST_L2, 3) * lay.pixel
    rim = np.exp(-((inward / rng.uniform(0.012, 0.045)) ** 2))
    patchy = (field(rng, SIDE, rng.uniform(15, 50)) + rng.uniform(-0.7, 0.7)).clip(0, 1.5)
    relief = rim * patchy * (0.009 * rng.random() ** 1.5)
    relief += field(rng, SIDE, rng.uniform(8, 40)).clip(-0.3) * (0.002 * rng.random() ** 2)
    wrinkles = np.zeros_like(relief)
    tallest = log_uniform(rng, 0.002, 0.012)
    for _ in range(rng.choice((0, 2, 5, 12))):
        middle = rng.uniform(SIDE / 2 - RADIUS, SIDE / 2 + RADIUS, 2)
        sides = rng.uniform(15, 70), max(rng.uniform(0.008, 0.03) / lay.pixel, 1)
        box = tuple(middle), sides, rng.uniform(0, 180)
        cv2.ellipse(wrinkles, box, (tallest * rng.uniform(0.2, 1),), cv2.FILLED)
    relief += cv2.GaussianBlur(wrinkles, (0, 0), rng.uniform(0.004, 0.009) / lay.pixel)
    return replace(lay, height=(lay.height + strength * relief * lay.cover).clip(0))


def _with_bulk(lay: Lay, rng: Rng) -> Lay:
    """Raise a garment's upper end, where collar, shoulder seams and sleeves hold air."""
    rows = np.flatnonzero(lay.cover.max(axis=1) > 0.5)
    down = (rows[-1] - np.arange(SIDE, dtype=np.float32))[:, None] / len(rows)
    across = np.abs(np.arange(SIDE, dtype=np.float32) - SIDE / 2) / len(rows)
    shoulders = np.exp(-((down / rng.uniform(0.08, 0.3)) ** 2))
    hem = lay.cover[rows[len(rows) // 5]].sum() / len(rows) / 2
    sleeves = ((across - hem * rng.uniform(0.6, 1.1)) * 8).clip(0, 1) * (1.6 - 2 * down).clip(0, 1)
    collar = np.exp(-((np.hypot(down, across) / 0.2) ** 4))
    weights = rng.uniform(0.2, 1, 3).tolist()
    bulk = np.maximum(shoulders * weights[0] + collar * weights[1] / 2, sleeves * weights[2])
    tallest = min(0.032 * len(rows) * lay.pixel, 0.02)  # metres; a small garment holds less
    bulk *= (1 + 0.4 * field(rng, SIDE, rng.uniform(8, 25))).clip(0) * rng.uniform(0, tallest)
    return replace(lay, height=lay.height + bulk * lay.cover)


def _sheet(rng: Rng) -> Array:
    """Return the outline, (4, 2), of a square or an oblong. Outlines have no unit."""
    width = 1 if chance(rng, 0.3) else 1 - 0.7 * rng.random() ** 1.4
    corners = np.array([(0, 0), (1, 0), (1, width), (0, width)])
    return np.asarray(corners + rng.normal(0, rng.uniform(0, 0.015), (4, 2)))


def _top(rng: Rng) -> Array:
    """Return the outline, (K, 2), of anything from a vest to a gown, with sleeves at any angle."""
    chest = rng.uniform(0.18, 0.3) if chance(rng, 0.25) else rng.uniform(0.28, 0.46)
    flare = rng.uniform(1, 1.9) if chest < 0.27 else rng.uniform(0.9, 1.15)
    waist = chest * rng.uniform(0.8 if chest < 0.27 else 0.92, 1.05)
    armhole = chest * rng.uniform(0.55, 0.95)
    slope = chest * rng.uniform(0.05, 0.3)
    reach = (0, rng.uniform(0.08, 0.36), rng.uniform(0.36, 0.9))[rng.choice(3, p=(0.12, 0.68, 0.2))]
    droop = rng.uniform(0, 1.1)  # radians below level
    taper = rng.uniform(0.65, 1) if reach < 0.36 else rng.uniform(0.4, 0.7)
    neck = chest * rng.uniform(0.25, 0.45)
    dip = rng.uniform(-0.03, 0.05) if chance(rng, 0.75) else rng.uniform(0.05, 0.14)
    body = [(0, rng.uniform(-0.03, 0.01)), (chest * flare, 0), (waist, 0.7 * (1 - slope - armhole))]
    armpit = np.array([chest, 1 - slope - armhole])
    shoulder = np.array([chest * (rng.uniform(0.9, 1.05) if reach else 0.75), 1 - slope])
    halves = []
    for side in (1, -1):
        angle = droop + rng.normal(0, 0.12)
        along = np.array([np.cos(angle), -np.sin(angle)])
        tip = shoulder + reach * along
        cuff = tip + armhole * taper * np.cos(angle * 0.7) * np.array([along[1], -along[0]])
        cuff[0] = max(cuff[0], chest)
        sleeve = [cuff, tip] if reach else []
        half = [*body, armpit, *sleeve, shoulder, (neck, 1), (0.6 * neck, 1 - dip), (0, 1 - dip)]
        halves.append(np.array(half)[::side] * (side, 1))
    outline = np.vstack(halves)
    return np.asarray(outline + rng.normal(0, rng.uniform(0, 0.012), outline.shape))


def _trousers(rng: Rng) -> Array:
    """Return the outline, (K, 2), of shorts or trousers."""
    legs = rng.uniform(0.3, 0.72)
    waist = (1 - legs) * rng.uniform(0.6, 0.85)
    inner = legs * rng.uniform(0.05, 0.3)
    half = np.array([(0, legs), (inner, 0), (inner + waist * rng.uniform(0.7, 1.1), 0), (waist, 1)])
    return np.vstack([half, half[::-1] * (-1, 1)])
