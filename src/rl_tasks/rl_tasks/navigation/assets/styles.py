"""How buildings look. A style is the spans from which each surface's colours are drawn."""

from dataclasses import dataclass

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.navigation.assets.building import FURNITURE, ROOMS

TEXELS = 32  # of a pattern's side
WALLS = FURNITURE.stop  # the ceiling's row; a room's walls have this plus the row of its floor


def _patterns() -> Array:
    """Return (P, TEXELS, TEXELS) from 0 to 1."""
    u, v = np.mgrid[:TEXELS, :TEXELS]
    rng = np.random.default_rng(0)
    grain = rng.random((TEXELS, TEXELS))
    planks = 0.7 * rng.random((8, 2))[u // 4, (v + 5 * (u // 4)) % TEXELS // 16] + 0.3 * grain
    stripes = u // 4 % 2
    dots = (u % 8 - 3.5) ** 2 + (v % 8 - 3.5) ** 2 < 5
    panels = (u % 16 == 0) | (v % 16 == 0)
    bricks = (v % 8 == 0) | ((u + 8 * (v // 8)) % 16 == 0)
    checks = (u // 16 + v // 16) % 2
    hazard = (u + v) // 8 % 2
    return np.array([grain, planks, stripes, dots, panels, bricks, checks, hazard], np.float32)


PATTERNS = _patterns()
_GRAIN, _PLANKS, _STRIPES, _DOTS, _PANELS, _BRICKS, _CHECKS, _HAZARD = range(len(PATTERNS))
_Span = tuple[float, float]


@dataclass(frozen=True)
class _Material:
    patterns: tuple[int, ...]
    hue: _Span
    saturation: _Span
    value: _Span
    contrast: _Span  # the pattern's brightness, over that of the ground


_STYLES = {
    "home": (
        _Material((_PLANKS, _PLANKS, _GRAIN), (0.03, 0.12), (0.3, 0.7), (0.4, 0.75), (0.6, 0.85)),
        _Material((_GRAIN, _STRIPES, _DOTS), (0, 1), (0.02, 0.3), (0.75, 0.98), (0.8, 0.95)),
        _Material((_GRAIN, _PANELS, _PLANKS), (0, 1), (0.1, 0.8), (0.25, 0.9), (0.6, 0.9)),
    ),
    "factory": (
        _Material((_CHECKS, _PANELS), (0.4, 0.65), (0.02, 0.25), (0.6, 0.9), (0.55, 0.8)),
        _Material((_BRICKS, _BRICKS, _PANELS), (0, 0.1), (0.3, 0.8), (0.25, 0.55), (1.4, 1.8)),
        _Material((_HAZARD, _STRIPES, _PANELS), (0.1, 0.65), (0.5, 1), (0.4, 0.9), (0.2, 0.6)),
    ),
    "varied": (_Material(tuple(range(len(PATTERNS))), (0, 1), (0, 1), (0.1, 1), (0.2, 1.8)),) * 3,
}


def draw_appearance(style: str, rng: np.random.Generator) -> Array:
    """Return, for each kind of surface, (K, 6) float32: RGB, contrast, pattern, texels a metre."""
    floor, wall, furniture = _STYLES[style]
    rows = []
    for each, count in ((floor, ROOMS.stop), (furniture, len(FURNITURE)), (wall, ROOMS.stop)):
        spans = np.array([each.hue, each.saturation, each.value, each.contrast, (20, 45)])
        drawn = rng.uniform(spans[:, 0], spans[:, 1], (count, len(spans))).astype(np.float32)
        colors = 255 * cv2.cvtColor(
            drawn[None, :, :3] * np.array([360, 1, 1], "f4"), cv2.COLOR_HSV2RGB
        )
        patterns = rng.choice(each.patterns, count)
        rows.append(np.column_stack([colors[0], drawn[:, 3], patterns, drawn[:, 4]]))
    appearance = np.concatenate(rows).astype(np.float32)
    appearance[:, :3] *= rng.uniform(0.8, 1.05) * rng.uniform(0.93, 1.07, 3)  # the lamps
    return appearance
