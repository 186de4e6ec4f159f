"""Draws what the policy saw, with its attention and keypoints."""

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.runs.reporting.map_picture import SIDE
from rl_tasks.pixels.config import CELL, FIRST_CELL
from rl_tasks.pixels.observations import SEEN

_PANELS = 12
_GLOW = np.array([60, 255, 120])
_MARKS = {"keypoints": cv2.MARKER_CROSS, "objects": cv2.MARKER_SQUARE}


def over_pixels(attended: Array, side: int) -> Array:
    """Return a map of attention, (M, M), for each pixel of the picture, (side, side)."""
    to_pixels = np.array([[CELL, 0, FIRST_CELL], [0, CELL, FIRST_CELL]])
    return cv2.warpAffine(attended, to_pixels, (side, side), borderMode=cv2.BORDER_REPLICATE)


def draw(seen: Array, extras: Arrays) -> Array:
    """Return the first channels of (C, S, S) as (SIDE, SIDE, 3), green where the attention is."""
    side = seen.shape[-1]
    shown = seen[: 3 if len(seen) >= 3 else 1]
    picture = np.broadcast_to(shown.transpose(1, 2, 0), (side, side, 3)).astype(np.float32)
    if "attended" not in extras:
        return cv2.resize(picture.astype(np.uint8), (SIDE, SIDE))
    attended = extras["attended"]
    strength = over_pixels(attended / (attended.max() or 1), side)
    picture += 0.5 * strength[..., None] * (_GLOW - picture)
    canvas = cv2.resize(picture.astype(np.uint8), (SIDE, SIDE))
    for name, marker in _MARKS.items():
        for row, column, *height in extras.get(name, ()):
            cell = (np.array([column, row]) + 1) / 2 * (len(attended) - 1)
            at = (FIRST_CELL + 0.5 + CELL * cell) * SIDE / side
            if all(height):
                cv2.drawMarker(canvas, at.astype(int).tolist(), (255, 255, 255), marker, 12, 2)
    return canvas


def report_rows(episode: Episode) -> list[ReportRow]:
    """Draw a few steps, evenly spread."""
    numbers = np.unique(np.linspace(0, len(episode) - 1, _PANELS).round().astype(int))
    panels = [
        Panel(f"Step {step.step}", draw(step.observation[SEEN], step.decision.extras))
        for step in (episode[number] for number in numbers.tolist())
        if step.observation[SEEN].ndim == 3
    ]
    total = float(episode[-1].next_truth["return"])
    return [ReportRow(f"{len(episode)} steps, with a return of {total:.3g}", panels)]
