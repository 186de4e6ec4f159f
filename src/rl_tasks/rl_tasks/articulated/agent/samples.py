"""Turns episodes into training samples. Each has a class, `kind`, by which batches are balanced."""

from collections.abc import Iterator

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.articulated.agent.clouds import cloud, drawn
from rl_tasks.articulated.agent.labels import (
    AT_REFERENCE,
    direction_labels,
    position_labels,
    shows_movable,
    untried_labels,
)
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION
from rl_tasks.articulated.agent.place_labels import moving_places, surveyed_sample, tried_sample
from rl_tasks.articulated.agent.planes import crop, make_planes
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.motion import part_travel
from rl_tasks.articulated.pictures import Comparison, unit
from rl_tasks.articulated.primitives import ATTACH, DRAG

_UNTRIED = (3, 1)  # places for the direction network: in an episode's first picture, and later


def derive_samples(
    config: ArticulatedConfig, episode: Episode, *, surveys: bool = True
) -> Iterator[tuple[str, Arrays]]:
    """Yield (role, sample). The position network is one that `surveys` whole pictures, or not."""
    is_labelled = any("parts" in step.truth for step in episode)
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
        if attachment and (any(moved) or failed) and not (surveys and is_labelled):
            yield from _tried_samples(config, attachment, any(moved), surveys)
        attachment = step if step and step.executed.primitive == ATTACH else None
        moved = []
        if step and "parts" in step.truth:
            yield from _untried_samples(config, step, surveys)


def _tried_samples(
    config: ArticulatedConfig, attach: Transition, movable: bool, surveys: bool
) -> Iterator[tuple[str, Arrays]]:
    """Label a position by all the drags that followed it."""
    comparison = Comparison(config.view, attach.observation)
    if not surveys:
        pixel = comparison.now.project(attach.executed.parameters["position"]).tolist()
        planes = crop(make_planes(comparison), *pixel)
        yield POSITION, {"crop": planes, **position_labels(attach, movable)}
    elif comparison.now.shows.any():
        yield POSITION, tried_sample(config.view, comparison, attach, movable)


def _untried_samples(
    config: ArticulatedConfig, step: Transition, surveys: bool
) -> Iterator[tuple[str, Arrays]]:
    """Learn from a picture with the arm parked, as if the cup were at some of its places."""
    comparison = Comparison(config.view, step.observation)
    picture = comparison.now
    if not picture.shows.any():
        return
    if surveys:
        yield POSITION, surveyed_sample(config.view, comparison, step.truth)
    pixels, paths, seals = moving_places(picture, step.truth)
    gaps = np.abs(paths.ways[:, 2]) * seals
    if gaps.max(initial=0) > AT_REFERENCE:
        count = _UNTRIED[bool(step.step)]
        for row in np.unique(drawn(gaps**2, count)):
            inputs = cloud(comparison, picture.points(pixels[row]), np.zeros(3))
            labels = untried_labels(paths.packed()[row], config.cup.longest_drag)
            yield DIRECTION, {**inputs, **labels}


def _direction_sample(config: ArticulatedConfig, step: Transition, travel: Array) -> Arrays:
    axis = unit(step.decision.state.get("axis", np.zeros(3)))
    inputs = cloud(Comparison(config.view, step.observation), step.observation["cup"], axis)
    return {**inputs, **direction_labels(step, travel)}
