"""Draws an episode's object, its pose, its joints and its goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.contracts.errors import InputError, unknown_choice
from rl_tasks.articulated.assets.catalogues import SPLIT_EXAMPLE, SPLIT_FILE, ObjectFiles
from rl_tasks.articulated.assets.generated import categories_of, generate
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import has_goal
from rl_tasks.articulated.sim.collisions import Collisions
from rl_tasks.articulated.splits import SPLITS, TRAIN

RANDOM_TRIES = 6  # objects, before those of a folder are taken in turn
_AT_A_LIMIT = 0.2  # the chance that a joint is at its lower limit, and again at its upper


@dataclass(frozen=True)
class Scene:
    """What an episode begins with."""

    thing: ArticulatedObject  # world frame
    collisions: Collisions
    reference: Array  # (J,) the joints in the goal picture, or else at the start
    # For a goal: starts, (J,), that differ in one joint each. A joint that is blocked has none.
    starts: Sequence[Array]


def draw_object(
    config: ArticulatedConfig, files: ObjectFiles, key: EpisodeKey, passed_over: int = 0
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
    rng = key.rng("object", passed_over)
    if files:
        if not files.get(key.split):
            raise InputError(
                f"The scene has no object in {key.split}, only in {', '.join(files)}. Say which "
                f"objects are for training in a {SPLIT_FILE} in its folder, such as {SPLIT_EXAMPLE}"
            )
        categories = list(files[key.split].values())
        if passed_over >= RANDOM_TRIES:  # chance may have drawn one object each time
            every = [each for instances in categories for each in instances]
            return every[(key.index + passed_over) % len(every)].read(config.scene)[0]
        instances = categories[(key.index + passed_over) % len(categories)]
        return instances[int(rng.integers(len(instances)))].read(config.scene)[0]
    names = categories_of(key.split)
    return generate(names[key.index % len(names)], rng)


def draw_scene(
    config: ArticulatedConfig, thing: ArticulatedObject, key: EpisodeKey, attempt: int = 0
) -> Scene:
    """Place an object and set its joints, anew for each `attempt`."""
    rng = key.rng("scene", attempt)
    thing = thing.moved(_placement(config, thing, rng))
    collisions = Collisions(thing)
    lower, upper = thing.limits
    count = len(thing.joints)
    reference = _reachable(thing, collisions, lower + _shares(rng, count) * (upper - lower))
    starts = []
    for joint in rng.permutation(count) if has_goal(config, key) else ():
        low, high = collisions.free_range(reference, joint)
        least = config.scene.least_goal * (upper - lower)[joint]
        if max(reference[joint] - low, high - reference[joint]) >= least:
            start = reference.copy()
            while abs(start[joint] - reference[joint]) < least:
                start[joint] = np.interp(_shares(rng, 1)[0], (0, 1), (low, high))
            starts.append(start)
    return Scene(thing, collisions, reference, starts)


def _reachable(thing: ArticulatedObject, collisions: Collisions, wanted: Array) -> Array:
    """Return joints (J,) as near to those `wanted` as the parts let each other come from rest."""
    if not collisions.collide(wanted):
        return wanted
    joints = np.clip(0, *thing.limits)
    # Twice, since a rack may come before its door.
    for number in [*range(len(joints))] * 2:
        if joints[number] != wanted[number]:
            joints[number] = np.clip(wanted[number], *collisions.free_range(joints, number))
    return np.asarray(joints)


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
