"""Draws what the robot saw and made of it, what it meant to do, and where it went."""

from collections.abc import Iterator

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays, Decision, Episode, Transition
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.geometry.planar import placed_in
from rl_tasks.navigation.actions import NAMES, choice_of
from rl_tasks.navigation.agent.surfaces import nearness_of, normals_of
from rl_tasks.navigation.config import NavigationConfig

_TILE = 160, 100  # pixels across and down
_MAP = 2 * _TILE[0], 2 * _TILE[1]
_ROWS = 3
_MOST_FRAMES = 200
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PAPER = (245, 245, 240)
_INK = (60, 60, 70)
_TRAIL = (0, 114, 178)
_GOAL = (0, 158, 115)
_ROBOT = (213, 94, 0)


def _draw_depth(nearness: Array) -> Array:
    levels = (300 * nearness.astype(np.float32)).clip(0, 255).astype(np.uint8)
    return cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]


def _draw_normals(normals: Array) -> Array:
    unit = normals / np.maximum(np.linalg.norm(normals.astype(np.float32), axis=0), 1e-3)
    return np.asarray(127.5 * (1 + unit.transpose(1, 2, 0)), np.float32).astype(np.uint8)


def _draw_choice(decision: Decision) -> Array:
    canvas = np.full((*_TILE[::-1], 3), _PAPER, np.uint8)
    chosen = choice_of(decision.action)
    chances = decision.extras.get("probabilities", np.arange(len(NAMES)) == chosen)
    for k, (name, chance) in enumerate(zip(NAMES, chances, strict=True)):
        top = 22 + 25 * k
        color = _ROBOT if k == chosen else _TRAIL
        cv2.rectangle(canvas, (62, top), (62 + round(90 * float(chance)), top + 18), color, -1)
        cv2.putText(canvas, name, (4, top + 14), _FONT, 0.42, _INK, 1, cv2.LINE_AA)
    return canvas


def _panels(step: Transition, config: NavigationConfig) -> dict[str, Array]:
    return decision_pictures(step.observation, step.decision, config)


def decision_pictures(
    seen: Arrays, decision: Decision, config: NavigationConfig
) -> dict[str, Array]:
    """Return by caption what the policy saw, made of it, and chose."""
    depth = seen["depth"]
    extras = decision.extras
    panels = {
        "Camera": seen["rgb"],
        "Depth": _draw_depth(nearness_of(depth) * (depth > 0)),
    }
    panels["Normals"] = _draw_normals(normals_of(depth, config.view.focal_length))
    panels["Choice"] = _draw_choice(decision)
    if "nearness" in extras:
        panels["Predicted depth"] = _draw_depth(extras["nearness"])
        panels["Predicted normals"] = _draw_normals(extras["normals"])
    return {
        k: cv2.resize(each, _TILE, interpolation=cv2.INTER_NEAREST) for k, each in panels.items()
    }


class _TopDown:
    """The trail by odometry, on the building's plan if a simulator has told it."""

    def __init__(self, episode: Episode, has_goal: bool) -> None:
        truth = episode[0].truth
        seen = [episode[0].observation, *(s.next_observation for s in episode)]
        start = truth.get("pose", np.zeros(3))
        poses = [placed_in(start, each["odometry"]) for each in seen]
        places = np.array([*poses, placed_in(start, (*seen[-1]["goal"], 0))])[:, :2]
        low, high = places.min(0) - 1, places.max(0) + 1
        if "plan" in truth:
            low, high = np.zeros(2), np.array(truth["plan"].shape) / truth["plan_scale"]
        scale = (np.array(_MAP) / (high - low)).min()
        to_pixels = np.array([[scale, 0, -scale * low[0]], [0, -scale, _MAP[1] + scale * low[1]]])
        solid = np.zeros(_MAP[::-1])
        if "plan" in truth:
            warp = to_pixels / [truth["plan_scale"], truth["plan_scale"], 1]
            solid = cv2.warpAffine(np.ascontiguousarray(truth["plan"].T), warp, _MAP) / 255
        self._floor = (_PAPER + solid[..., None] * np.subtract(_INK, _PAPER)).astype(np.uint8)
        pixels = (places @ to_pixels[:, :2].T + to_pixels[:, 2]).round().astype(int).tolist()
        self._pixels = pixels[:-1]
        goal = pixels[-1]
        self._headings = [pose[2] for pose in poses]
        cv2.circle(self._floor, self._pixels[0], 4, _TRAIL, -1, cv2.LINE_AA)
        if has_goal:
            cv2.drawMarker(self._floor, goal, _GOAL, cv2.MARKER_STAR, 12, 2, cv2.LINE_AA)

    def draw(self, steps: int) -> Array:
        canvas = self._floor.copy()
        x, y = self._pixels[steps]
        heading = self._headings[steps]
        cv2.polylines(canvas, [np.array(self._pixels[: steps + 1])], False, _TRAIL, 1, cv2.LINE_AA)
        tip = round(x + 12 * np.cos(heading)), round(y - 12 * np.sin(heading))
        cv2.arrowedLine(canvas, (x, y), tip, _ROBOT, 2, cv2.LINE_AA, tipLength=0.5)
        return np.asarray(canvas)


def video_frames(episode: Episode, config: NavigationConfig) -> Iterator[tuple[Array, int]]:
    """Yield pictures, each with the steps since the one before."""
    top_down = _TopDown(episode, config.mode == "pointnav")
    stride = len(episode) // _MOST_FRAMES + 1
    for number in sorted({*range(0, len(episode), stride), len(episode) - 1}):
        tiles = []
        for name, tile in _panels(episode[number], config).items():
            cv2.putText(tile, name, (4, 13), _FONT, 0.4, (0, 0, 0), 3, cv2.LINE_AA)  # an outline
            cv2.putText(tile, name, (4, 13), _FONT, 0.4, (255, 255, 255), 1, cv2.LINE_AA)
            tiles.append(tile)
        tiles += [np.full_like(tiles[0], _PAPER)] * (6 - len(tiles))
        margin = np.full((_MAP[1], _TILE[0] // 2, 3), _PAPER, np.uint8)
        below = np.hstack([margin, top_down.draw(number + 1), margin])
        yield np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:]), below]), stride


def report_rows(episode: Episode, config: NavigationConfig) -> list[ReportRow]:
    """Draw the whole trail, and a few steps."""
    trail = _TopDown(episode, config.mode == "pointnav").draw(len(episode))
    rows = [ReportRow(f"{len(episode)} steps", [Panel("From above", trail)])]
    for number in np.unique(np.linspace(0, len(episode) - 1, _ROWS).astype(int)):
        panels = [Panel(*each) for each in _panels(episode[number], config).items()]
        rows.append(ReportRow(f"Step {episode[number].step}", panels))
    return rows
