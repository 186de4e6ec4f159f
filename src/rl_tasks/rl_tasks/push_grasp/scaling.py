"""Enlarges a small workcell to the size that the policies know, so that their weights serve."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from rl_core.contracts.config import Section
from rl_core.contracts.data import Action, Arrays, Episode
from rl_tasks.push_grasp.config import PushGraspConfig

_Section = TypeVar("_Section", bound=Section)


def _times(section: _Section, factor: float, *names: str, **parts: object) -> _Section:
    """Return a section with the named lengths multiplied, and with other `parts` replaced."""
    products = {name: np.multiply(getattr(section, name), factor).tolist() for name in names}
    frozen = {k: tuple(v) if isinstance(v, list) else v for k, v in products.items()}
    return section.model_copy(update=frozen | parts)


def full_size(config: PushGraspConfig) -> PushGraspConfig:
    """Return a config with `scale` 1, in which all that a policy or a scene reads is enlarged."""
    if config.scale == 1:
        return config
    by = 1 / config.scale
    fingers = _times(config.fingers, by, "opening", "thickness", "width", "length")
    arm = _times(config.arm, by, "base", "reach", fingers=fingers)
    grid = _times(config.perception.grid, by, "origin", "cell")
    heights = "travel_height", "grasp_depth", "lowest_grasp", "push_height"
    primitives = config.primitives.model_copy(update={"lowest_grasp": config.lowest_tips})
    return config.model_copy(
        update={
            "scale": 1.0,
            "rig": config.rig.model_copy(update={"arms": {config.arm_name: arm}}),
            "scene": _times(config.scene, by, "workspace"),
            "perception": _times(config.perception, by, "min_height", grid=grid),
            "primitives": _times(primitives, by, *heights, "push_length"),
        }
    )


def enlarged(observation: Arrays, scale: float) -> Arrays:
    """Return an observation as it would be at full size."""
    height, area = observation["height"] / scale, observation["area"] / scale**2
    return {**observation, "height": height, "area": area}


def resized(action: Action, factor: float) -> Action:
    """Return an action whose points are multiplied by a factor."""
    points = {name: factor * value for name, value in action.parameters.items() if value.shape}
    return replace(action, parameters={**action.parameters, **points})


def enlarged_episode(episode: Episode, scale: float) -> Episode:
    """Return an episode as it would have been at full size."""
    return [
        replace(
            step,
            observation=enlarged(step.observation, scale),
            executed=resized(step.executed, 1 / scale),
            next_observation=enlarged(step.next_observation, scale),
        )
        for step in episode
    ]
