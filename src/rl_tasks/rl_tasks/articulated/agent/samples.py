"""Turns episodes into training samples. Each has a class, `kind`, by which batches are balanced."""

from collections.abc import Iterator

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.articulated.agent.clouds import cloud
from rl_tasks.articulated.agent.networks import BACKWARD, DIRECTION, FORWARD, POSITION, STATIC
from rl_tasks.articulated.agent.planes import crop, make_planes
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.motion import has_moved, part_travel
from rl_tasks.articulated.pictures import Comparison, unit
from rl_tasks.articulated.primitives import ATTACH, DRAG

MOVED_EITHER_WAY = 3  # a drag's class if a real cell could not tell its arrow
UNKNOWN_LABEL = -1.0
_AT_REFERENCE = 0.001  # metres
_FAR = 0.25  # metres from the reference at which a position's second label is 1
_TRULY_MOVED = 0.015  # metres in one drag, or else half of its stroke


def derive_samples(config: ArticulatedConfig, episode: Episode) -> Iterator[tuple[str, Arrays]]:
    """Yield (network, sample). A position is labelled by all the drags that follow it."""
    attachment: Transition | None = None
    moved: list[bool] = []
    for step in (*episode, None):
        if step is not None and step.next_truth.get("refused"):
            continue  # the arm never pulled, so the part was not tried
        if step and step.executed.primitive == DRAG:
            travel = part_travel(config.view, step.observation["depth"], step.next_observation)
            least = min(_TRULY_MOVED, np.linalg.norm(step.executed.parameters["stroke"]) / 2)
            moved.append(bool(np.linalg.norm(travel) > least))
            yield DIRECTION, _direction_sample(config, step, travel)
            continue
        if attachment and (any(moved) or (moved and step)):
            yield POSITION, _position_sample(config, attachment, any(moved))
        attachment = step if step and step.executed.primitive == ATTACH else None
        moved = []


def _gap(truth: Arrays) -> float:
    known = truth["knows_reference"]
    return float(np.linalg.norm(truth["to_reference"])) if known else UNKNOWN_LABEL


def _position_sample(config: ArticulatedConfig, step: Transition, moved: bool) -> Arrays:
    comparison = Comparison(config.view, step.observation)
    gap = _gap(step.next_truth)
    pixel = comparison.now.project(step.executed.parameters["position"]).tolist()
    return {
        "crop": crop(make_planes(comparison), *pixel),
        "kind": np.array(moved, np.int8),
        "apart": np.array(UNKNOWN_LABEL if gap < 0 else min(gap / _FAR, 1) ** 0.5, np.float32),
    }


def _direction_sample(config: ArticulatedConfig, step: Transition, travel: Array) -> Arrays:
    seen = step.observation
    stroke = step.executed.parameters["stroke"]
    gap = _gap(step.truth)
    if not has_moved(stroke, travel):
        kind = STATIC
    elif gap < 0:
        kind = MOVED_EITHER_WAY
    else:
        closer = gap > _AT_REFERENCE and travel @ step.truth["to_reference"] > 0
        kind = BACKWARD if closer else FORWARD
    labels = {"stroke": stroke, "travel": travel, "gap": np.array(gap)}
    axis = unit(step.decision.state.get("axis", np.zeros(3)))
    return {
        **cloud(Comparison(config.view, seen), seen["cup"], axis),
        **{name: value.astype(np.float32) for name, value in labels.items()},
        "kind": np.array(kind, np.int8),
    }
