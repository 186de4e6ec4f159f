"""Draws an episode's object, its pose, its joints and its goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.contracts.errors import InputError, unknown_choice
from rl_tasks.articulated.assets.catalogues import SPLIT_EXAMPLE, SPLIT_FILE, ObjectFiles
from rl_tasks.articulated.assets.categories import CATEGORIES, HELD_OUT, TRAINED
from rl_tasks.articulated.assets.object_builder import ObjectBuilder
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import has_goal
from rl_tasks.articulated.splits import SPLITS, TRAIN, UNSEEN_CATEGORIES

_AT_A_LIMIT = 0.2  # the chance that a joint is at its lower limit, and again at its upper


@dataclass(frozen=True)
class Scene:
    """What an episode begins with."""

    thing: ArticulatedObject  # world frame
    reference: Array  # (J,) the joints in the goal picture, or else at the start
    # For a goal: starts, (J,), that differ in one joint each. The first that shows is taken.
    starts: Sequence[Array]


def categories_of(split: str) -> list[str]:
    """Return the generated categories of a split."""
    return list(HELD_OUT if split == UNSEEN_CATEGORIES else TRAINED)


def draw_object(
    config: ArticulatedConfig, files: ObjectFiles, key: EpisodeKey
) -> ArticulatedObject:
    """Return an episode's object, in its own frame. Episodes take the categories in turn.

    It follows from the key alone, split and stream included, so reuse cannot bring in another's.
    """
    if key.split not in SPLITS:
        raise unknown_choice("split", key.split, SPLITS)
    if key.stream == Stream.TRAIN:
        if key.split != TRAIN:
            raise InputError(f"The split {key.split} is held out. Learn and explore on {TRAIN}.")
        key = replace(key, index=key.index // config.scene.reuse)
    rng = key.rng("object")
    if files:
        if not files.get(key.split):
            raise InputError(
                f"The scene has no object in {key.split}, only in {', '.join(files)}. Say which "
                f"objects are for training in a {SPLIT_FILE} in its folder, such as {SPLIT_EXAMPLE}"
            )
        instances = list(files[key.split].values())[key.index % len(files[key.split])]
        return instances[int(rng.integers(len(instances)))].read(config.scene)[0]
    names = categories_of(key.split)
    name = names[key.index % len(names)]
    builder = ObjectBuilder(rng)
    CATEGORIES[name](builder)
    return builder.finished(name)


def draw_scene(config: ArticulatedConfig, files: ObjectFiles, key: EpisodeKey) -> Scene:
    """Return the scene that `key` names."""
    rng = key.rng("scene")
    thing = draw_object(config, files, key)
    thing = thing.moved(_placement(config, thing, rng))
    lower, upper = thing.limits
    count = len(thing.joints)
    reference = _shares(rng, count)
    starts = []
    for joint in rng.permutation(count) if has_goal(config, key) else ():
        start = reference.copy()
        while abs(start[joint] - reference[joint]) < config.scene.least_goal:
            start[joint] = _shares(rng, 1)[0]
        starts.append(lower + start * (upper - lower))
    return Scene(thing, lower + reference * (upper - lower), starts)


def _shares(rng: np.random.Generator, count: int) -> Array:
    """Return joint values as shares of their ranges, (count,)."""
    return ((rng.uniform(size=count) - _AT_A_LIMIT) / (1 - 2 * _AT_A_LIMIT)).clip(0, 1)


def _placement(
    config: ArticulatedConfig, thing: ArticulatedObject, rng: np.random.Generator
) -> Array:
    settings = config.scene
    camera = config.rig.cameras[config.camera_name].world_from_camera
    assert camera
    x, y = np.subtract(settings.position, camera.position[:2])
    transform = np.eye(4)
    transform[:3, :3] = euler2mat(0, 0, np.arctan2(y, x) + settings.turn * rng.uniform(-1, 1))
    middle = settings.position + settings.shift * rng.uniform(-1, 1, 2)
    transform[:2, 3] = middle - transform[:2, :2] @ thing.bounds.mean(axis=0)[:2]
    return transform
