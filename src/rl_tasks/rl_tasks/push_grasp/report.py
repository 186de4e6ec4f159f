"""Draws an episode for its report: a row of pictures for each action."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, Episode
from rl_core.contracts.protocols import Panel, ReportRow
from rl_core.runs.reporting.map_picture import MapPicture, score_colors
from rl_tasks.push_grasp.agent.candidates import pose_of
from rl_tasks.push_grasp.agent.value_maps import rotation_grid
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH
from rl_tasks.push_grasp.scoring import result

_FINGER_COLOR = (255, 150, 40)
_TARGET_COLOR = (255, 255, 255)


def report_rows(episode: Episode, config: PushGraspConfig) -> list[ReportRow]:
    """Draw each action of a whole or interrupted episode."""
    rows = []
    for step in episode:
        panels = decision_panels(step.observation, step.decision, config, step.executed)
        after = MapPicture(config.perception.grid, step.next_observation["color"])
        panels.append(Panel("Afterwards", after.image))
        rows.append(ReportRow(f"Action {step.step + 1}, {result(config, step)}", panels))
    return rows


def decision_panels(
    seen: Arrays, decision: Decision, config: PushGraspConfig, executed: Action | None = None
) -> list[Panel]:
    """Draw what was seen, the action on it, and the values that it was chosen by."""
    grid = config.perception.grid
    action = executed or decision.action
    camera = MapPicture(grid, seen["color"])
    if action.primitive == PUSH:
        camera.arrow(np.stack([action.parameters["start"], action.parameters["end"]]))
    elif action.primitive == GRASP:
        x, y, yaw = pose_of(action)
        ends = (x, y) + np.outer([-1, 1], [np.cos(yaw), np.sin(yaw)]) * config.fingers.opening / 2
        camera.line(ends)
        for end in ends:
            camera.dot(end, _FINGER_COLOR)
    heights = score_colors(seen["height"].ravel()).reshape(seen["color"].shape).copy()
    target = decision.state.get("target", np.zeros_like(seen["mask"]))
    heights[target] = _TARGET_COLOR
    caption = f"Height, up to {1000 * seen['height'].max():.0f} mm"
    if target.any():
        caption += "; the target in white"
    panels = [
        Panel(f"Camera, and the {action.primitive}", camera.image),
        Panel(caption, MapPicture(grid, heights).image),
    ]
    if "values" in decision.extras:
        chosen = decision.action
        value = float(decision.extras["value"])
        picture = rotation_grid(grid, seen["color"], decision.extras["values"], pose_of(chosen))
        best = (decision.extras["values"].max() - 1) / 254
        scale = f"from blue at 0 to red at {best:.2f}; chosen at {value:.2f}"
        panels.append(Panel(f"{chosen.primitive.title()} values by rotation, {scale}", picture))
    return panels
