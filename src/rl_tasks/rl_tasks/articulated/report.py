"""Draws an episode for its report: a row of pictures for each action."""

from collections.abc import Sequence

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Decision, Episode
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.runs.reporting.map_picture import SIDE
from rl_tasks.articulated.perceiver import EMPTY, UNKNOWN
from rl_tasks.articulated.pictures import Picture
from rl_tasks.articulated.primitives import ATTACH, DRAG, STOP
from rl_tasks.articulated.scoring import result

_BACKGROUND = (226, 228, 232)
_HIDDEN = (170, 174, 182)
_OUTLINED = (((20, 20, 20), 4), ((255, 255, 255), 2))  # inks and thicknesses: white on black
_SCORE_COLORS = np.array([(30, 90, 255), (150, 150, 150), (255, 50, 30)])  # at -1, 0 and 1
_TINTS = np.array([(255, 140, 20), (30, 110, 255)])
_LEAST_STEP = 8  # millimetres
_ARROW_LENGTH = 0.3  # metres, at a score of 1


def _shown(seen: Arrays, prefix: str = "") -> Array:
    image = seen[f"{prefix}image"].copy()
    depth = seen[f"{prefix}depth"]
    image[depth == EMPTY] = _BACKGROUND
    image[depth == UNKNOWN] = _HIDDEN
    return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)


def _blend(first: Arrays, prefix: str, second: Arrays) -> Array:
    """Mix two pictures, and tint a surface that only one of them has."""
    depths = first[f"{prefix}depth"].astype(int), second["depth"].astype(int)
    images = [
        np.where(depth[..., None] == EMPTY, _BACKGROUND, image)
        for depth, image in zip(depths, (first[f"{prefix}image"], second["image"]), strict=True)
    ]
    known = np.array(depths) != UNKNOWN
    mixed = (images * known[..., None]).sum(axis=0) / known.sum(axis=0).clip(1)[..., None]
    mixed[~known.any(axis=0)] = _HIDDEN
    for tint, (own, other) in zip(_TINTS, (depths, depths[::-1]), strict=True):
        nearer = known.all(axis=0) & (own + _LEAST_STEP < other)
        mixed[nearer] = (mixed[nearer] + 2 * tint) / 3
    return np.asarray(cv2.resize(mixed.astype(np.uint8), (SIDE, SIDE)))


def report_rows(episode: Episode) -> list[ReportRow]:
    """Draw each action of a whole or interrupted episode, but for the one that ends it."""
    rows: list[ReportRow] = []
    for step in episode:
        seen = step.observation
        primitive = step.executed.primitive
        if primitive == STOP and rows:
            continue
        panels = decision_panels(seen, step.decision, step.executed)
        after = step.next_observation
        name = "goal" if seen["has_goal"] else "start"
        if primitive == DRAG:
            panels.append(Panel("Before in orange, and after in blue", _blend(seen, "", after)))
        if primitive != ATTACH:
            panels.append(Panel(f"The {name}, and after", _blend(seen, "reference_", after)))
        if not rows and seen["has_goal"]:
            panels.insert(0, Panel("The goal; grey is the arm", _shown(seen, "reference_")))
        rows.append(ReportRow(f"Action {step.step + 1}, {result(step)}", panels))
    return rows


def decision_panels(
    seen: Arrays, decision: Decision, executed: Action | None = None
) -> list[Panel]:
    """Draw what was seen, the action on it, and the scores that it was chosen by."""
    action = executed or decision.action
    canvas = _shown(seen)
    if action.primitive == ATTACH:
        return _attach_panels(canvas, _pixel(seen, action.parameters["position"]), decision.extras)
    if action.primitive == DRAG:
        return [_drag_panel(canvas, seen, action.parameters["stroke"], decision.extras)]
    return [Panel("Camera", canvas)]


def _pixel(seen: Arrays, point: Array) -> list[int]:
    picture = Picture(seen["image"], seen["depth"], seen["world_from_pixel"])
    at = (picture.project(point) + 0.5) * SIDE / len(picture.depth)
    return list(at.clip(-SIDE, 2 * SIDE).astype(int).tolist())


def _attach_panels(canvas: Array, position: Sequence[int], extras: Arrays) -> list[Panel]:
    panels = [Panel("Camera, and the position", canvas)]
    if "heat" in extras:
        levels = cv2.resize(extras["heat"], (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        colors = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
        heat = np.where(levels[..., None] > 0, cv2.addWeighted(canvas, 0.3, colors, 0.7, 0), canvas)
        panels.append(Panel("Position scores, from blue at 0 to red at 1", heat))
    for panel in panels:
        for ink, thickness in _OUTLINED:
            cv2.circle(panel.image, position, 6, ink, thickness, cv2.LINE_AA)
    return panels


def _drag_panel(canvas: Array, seen: Arrays, stroke: Array, extras: Arrays) -> Panel:
    def arrow(vector: Array, color: Sequence[int], thickness: int) -> None:
        ends = _pixel(seen, seen["cup"]), _pixel(seen, seen["cup"] + vector)
        cv2.arrowedLine(canvas, *ends, color, thickness, cv2.LINE_AA, 0, 0.15)

    scored = extras.get("scored", np.empty((0, 4))).astype(float)
    for *direction, score in scored[np.argsort(np.abs(scored[:, 3]))]:
        color = [round(np.interp(score, (-1, 0, 1), channel)) for channel in _SCORE_COLORS.T]
        vector = np.multiply(direction, _ARROW_LENGTH * max(abs(score), 0.1))
        arrow(vector, color, thickness=2 if abs(score) > 0.5 else 1)
    for ink, thickness in _OUTLINED:
        arrow(stroke, ink, thickness)
    legend = "; blue leads toward the reference, and red away" if len(scored) else ""
    return Panel(f"The drag in white{legend}", canvas)
