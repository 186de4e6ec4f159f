"""Draws what the robot saw and made of it, what it meant to do, and where it went."""

from collections.abc import Iterator

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays, Decision, Episode
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.geometry.planar import placed_in, seen_from
from rl_tasks.navigation.actions import NAMES, choice_of
from rl_tasks.navigation.agent.mapper import MAP
from rl_tasks.navigation.agent.obstacle_map import points_of
from rl_tasks.navigation.agent.surfaces import nearness_of, normals_of
from rl_tasks.navigation.config import NavigationConfig

_TILE = 160, 100  # pixels across and down
_LARGE = 240, 150
_MAP = 2 * _TILE[0], 2 * _TILE[1]
_ROWS = 3
_MOST_FRAMES = 200
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PAPER = (245, 245, 240)
_INK = (60, 60, 70)
_TRAIL = (0, 114, 178)
_GOAL = (0, 158, 115)
_MAPPED = (230, 60, 150)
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


def _pictures(seen: Arrays, decision: Decision, config: NavigationConfig) -> dict[str, Array]:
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
    return panels


def _resized(picture: Array, size: tuple[int, int]) -> Array:
    shrinks = picture.shape[1] > size[0]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_NEAREST)


def decision_panels(seen: Arrays, decision: Decision, config: NavigationConfig) -> list[Panel]:
    """Return what the policy saw, made of it, and chose."""
    pictures = _pictures(seen, decision, config)
    return [Panel(name, _resized(picture, _TILE)) for name, picture in pictures.items()]


def _tile(name: str, picture: Array, size: tuple[int, int] = _TILE) -> Array:
    tile = _resized(picture, size)
    cv2.putText(tile, name, (4, 13), _FONT, 0.4, (0, 0, 0), 3, cv2.LINE_AA)  # an outline
    cv2.putText(tile, name, (4, 13), _FONT, 0.4, (255, 255, 255), 1, cv2.LINE_AA)
    return tile


class _TopDown:
    """The trail and the policy's own map, on the building's plan if a simulator has told it."""

    def __init__(self, episode: Episode, has_goal: bool) -> None:
        self._episode = episode
        truth = episode[0].truth
        moments = [(episode[0].observation, truth)]
        moments += [(step.next_observation, step.next_truth) for step in episode]
        self._poses = [known.get("pose", seen["odometry"]) for seen, known in moments]
        # Of the odometry's frame, which drifts.
        self._origins = [
            placed_in(pose, seen_from(seen["odometry"], (0, 0, 0)))
            for pose, (seen, _) in zip(self._poses, moments, strict=True)
        ]
        goal = placed_in(self._origins[-1], (*moments[-1][0]["goal"], 0))
        places = np.array([*self._poses, goal])[:, :2]
        low, high = places.min(0) - 1, places.max(0) + 1
        if "plan" in truth:
            low, high = np.zeros(2), np.array(truth["plan"].shape) / truth["plan_scale"]
        # The longer side runs across the picture, and the middles meet.
        turn = np.array([[1, 0], [0, -1]] if np.argmax(high - low) == 0 else [[0, 1], [1, 0]])
        linear = turn * (np.array(_MAP) / np.abs(turn @ (high - low))).min()
        self._to_pixels = np.column_stack([linear, np.divide(_MAP, 2) - linear @ (low + high) / 2])
        solid = np.zeros(_MAP[::-1])
        if "plan" in truth:
            warp = self._to_pixels / [truth["plan_scale"], truth["plan_scale"], 1]
            solid = cv2.warpAffine(np.ascontiguousarray(truth["plan"].T), warp, _MAP) / 255
        self._floor = (_PAPER + solid[..., None] * np.subtract(_INK, _PAPER)).astype(np.uint8)
        *self._trail, goal_pixel = self._pixels(places)
        cv2.circle(self._floor, self._trail[0], 4, _TRAIL, -1, cv2.LINE_AA)
        if has_goal:
            cv2.drawMarker(self._floor, goal_pixel, _GOAL, cv2.MARKER_STAR, 12, 2, cv2.LINE_AA)

    def _pixels(self, places: Array) -> list[list[int]]:
        pixels = places @ self._to_pixels[:, :2].T + self._to_pixels[:, 2]
        return list(pixels.round().astype(int).tolist())

    def draw(self, steps: int) -> Array:
        canvas = self._floor.copy()
        if (obstacles := self._episode[steps - 1].decision.state.get(MAP)) is not None:
            x, y, heading = self._origins[steps - 1]
            points = points_of(obstacles) @ [1, 1j] * np.exp(1j * heading) + complex(x, y)
            for pixel in self._pixels(np.column_stack([points.real, points.imag])):
                cv2.circle(canvas, pixel, 0, _MAPPED)
        pose = self._poses[steps]
        cv2.polylines(canvas, [np.array(self._trail[: steps + 1])], False, _TRAIL, 1, cv2.LINE_AA)
        reach = 12 / np.abs(self._to_pixels[:, :2]).max()
        (tip,) = self._pixels(placed_in(pose, (reach, 0, 0))[None, :2])
        cv2.arrowedLine(canvas, self._trail[steps], tip, _ROBOT, 2, cv2.LINE_AA, tipLength=0.5)
        return np.asarray(canvas)


def video_frames(episode: Episode, config: NavigationConfig) -> Iterator[tuple[Array, int]]:
    """Yield pictures, each with the steps since the one before."""
    top_down = _TopDown(episode, config.mode == "pointnav")
    stride = len(episode) // _MOST_FRAMES + 1
    for number in sorted({*range(0, len(episode), stride), len(episode) - 1}):
        panels = _pictures(episode[number].observation, episode[number].decision, config)
        trail = top_down.draw(number + 1)
        if "Predicted depth" in panels:
            tiles = [_tile(*each) for each in panels.items()]
            margin = np.full((_MAP[1], _TILE[0] // 2, 3), _PAPER, np.uint8)
            rows = [tiles[:3], tiles[3:], [margin, trail, margin]]
        else:
            below = np.full((*_TILE[::-1], 3), _PAPER, np.uint8)
            beside = np.vstack([_tile("Choice", panels["Choice"]), below])
            rows = [[_tile(name, panels[name], _LARGE) for name in ("Camera", "Depth")]]
            rows.append([trail, beside])
        yield np.vstack([np.hstack(row) for row in rows]), stride


def report_rows(episode: Episode, config: NavigationConfig) -> list[ReportRow]:
    """Draw the whole trail, and a few steps."""
    trail = _TopDown(episode, config.mode == "pointnav").draw(len(episode))
    rows = [ReportRow(f"{len(episode)} steps", [Panel("From above", trail)])]
    for number in np.unique(np.linspace(0, len(episode) - 1, _ROWS).astype(int)):
        step = episode[number]
        panels = decision_panels(step.observation, step.decision, config)
        rows.append(ReportRow(f"Step {step.step}", panels))
    return rows
