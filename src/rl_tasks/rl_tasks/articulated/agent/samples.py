"""Turns episodes into training samples. Each has a class, `kind`, by which batches are balanced."""

from collections.abc import Iterator

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.articulated.agent.clouds import cloud
from rl_tasks.articulated.agent.labels import direction_labels, position_labels, shows_movable
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION
from rl_tasks.articulated.agent.planes import crop, make_planes
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.motion import part_travel
from rl_tasks.articulated.pictures import Comparison, unit
from rl_tasks.articulated.primitives import ATTACH, DRAG


def derive_samples(config: ArticulatedConfig, episode: Episode) -> Iterator[tuple[str, Arrays]]:
    """Yield (role, sample). A position is labelled by all the drags that follow it."""
    attachment: Transition | None = None
    moved: list[bool] = []
    for step in (*episode, None):
        if step is not None and step.next_truth.get("refused"):
            continue  # the arm never pulled, so the part was not tried
        if step and step.executed.primitive == DRAG:
            travel = part_travel(config.view, step.observation["depth"], step.next_observation)
            moved.append(shows_movable(step.executed.parameters["stroke"], travel))
            yield DIRECTION, _direction_sample(config, step, travel)
            continue
        failed = bool(moved) and step is not None  # not if the episode was cut off meanwhile
        if attachment and (any(moved) or failed):
            yield POSITION, _position_sample(config, attachment, any(moved))
        attachment = step if step and step.executed.primitive == ATTACH else None
        moved = []


def _position_sample(config: ArticulatedConfig, step: Transition, movable: bool) -> Arrays:
    comparison = Comparison(config.view, step.observation)
    pixel = comparison.now.project(step.executed.parameters["position"]).tolist()
    return {"crop": crop(make_planes(comparison), *pixel), **position_labels(step, movable)}


def _direction_sample(config: ArticulatedConfig, step: Transition, travel: Array) -> Arrays:
    axis = unit(step.decision.state.get("axis", np.zeros(3)))
    inputs = cloud(Comparison(config.view, step.observation), step.observation["cup"], axis)
    return {**inputs, **direction_labels(step, travel)}
