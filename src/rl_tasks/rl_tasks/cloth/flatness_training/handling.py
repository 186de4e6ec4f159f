"""Leaves simulated cloths as a robot's rounds and a person's hands do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from transforms3d.axangles import axangle2mat

from rl_core.contracts.data import Action, Array, EpisodeKey, Stream
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh, rectangle
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_tasks.cloth.assets.patterns import baby_top
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.flatness_training.draws import Rng, log_uniform
from rl_tasks.cloth.primitives import aim, lift_by
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp
from rl_tasks.cloth.sim.scenes import StartState, draw_material
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.splits import SPLITS

_GRAVITY = 9.81  # m/s²
_HAND_SPEED = 0.6  # m/s, on average
_SQUEEZE_SECONDS = 0.5
_PLUCK_SECONDS = 0.5
_SETTLE_SECONDS = 1.0  # at most
_SAG_SECONDS = 0.3
_GRASP_ERROR = 0.015  # metres
_WIDEST_GRASP = 0.8  # metres, which the arms reach
_SMALL_TOP_SHARE = 0.35
_FINE_SHARE = 0.2  # of training's cloths, which have the spacing that scores are taken at


def spread_world(config: ClothConfig, key: EpisodeKey) -> ClothWorld:
    """Return a world in which a cloth of the key's split lies flat."""
    rng = key.rng("scene")
    scene = config.scene
    is_fine = key.stream != Stream.TRAIN or rng.random() < _FINE_SHARE
    spacing = None if is_fine else scene.training_spacing
    mesh = SPLITS[key.split](rng, spacing or scene.spacing)
    return _world_with(mesh, draw_material(scene, rng), config, key)


def small_world(config: ClothConfig, key: EpisodeKey) -> ClothWorld:
    """Return a world with a small, stiff cloth. It billows as real ones do, and costs little."""
    rng = key.rng("scene")
    length = rng.uniform(0.25, 0.42)
    if rng.random() < _SMALL_TOP_SHARE:
        mesh = baby_top(rng, 0.035)
    else:
        mesh = rectangle(length, length * min(rng.uniform(0.55, 1.2), 1), length / 13)
    material = draw_material(config.scene, rng)
    bending_length = rng.uniform(0.014, 0.03)  # metres, as in the cantilever test
    material = replace(
        material,
        bending_rigidity=material.areal_density * _GRAVITY * bending_length**3,
        shear=log_uniform(rng, 10, 200),  # N/m, from jersey to a tight weave
        table_friction=rng.uniform(0.2, 0.9),  # up to that of a mat, on which a push makes ridges
        cloth_friction=rng.uniform(0.5, 1),
    )
    return _world_with(mesh, material, config, key)


def _world_with(
    mesh: ClothMesh, material: Material, config: ClothConfig, key: EpisodeKey
) -> ClothWorld:
    colors = np.array([(200.0, 60, 60), (120, 120, 120)])
    start = StartState(mesh, material, Cloth(mesh, material).vertices, *colors)
    world = ClothWorld(config, lambda key: start)
    world.reset(key)
    return world


def by_robot(world: ClothWorld, rng: Rng) -> Iterator[None]:
    """Play rounds that grasp near two corners, as a good policy does, and pause after each."""
    cloth = world.cloth
    flat = cloth.vertices
    for number in range(3):
        ends = _corner_pair(flat, rng)
        if number == 1:
            crumple(cloth, rng, (0, 0))
            yield
        elif number == 0 or rng.random() < 0.5:
            cloth.put(flat)
        pair = _face_arms(cloth, ends) + rng.normal(0, _GRASP_ERROR, (2, 3)) * (0.5, 0.5, 0)
        pair[:, 2] = pair[:, 2].clip(*GRASP_HEIGHTS)
        if can_grasp(world.config.rig, pair[None])[0]:
            _play_round(world, pair, rng)
            yield


def by_dropping(world: ClothWorld, rng: Rng) -> Iterator[None]:
    """Drop the cloth, and then pull the heap about by hand; pause after each."""
    crumple(world.cloth, rng, (0, 0))
    yield
    yield from islice(by_hand(world, rng), 1)


def by_plucking(world: ClothWorld, rng: Rng) -> Iterator[None]:
    """Raise a flat cloth by one point and let go, twice, and pause after each.

    What is left is a tent: tall, and mostly air. Friction between its fibres keeps a real one up,
    whereas the simulated one is elastic and slowly sinks, so it is not left to settle.
    """
    cloth = world.cloth
    flat = cloth.vertices
    for _ in range(2):
        # A perfectly flat sheet would hang in unnaturally symmetric folds.
        cloth.put(flat + rng.uniform(0, 0.001, flat.shape))
        start = flat[rng.integers(len(flat))] * 0.8 + flat.mean(axis=0) * 0.2
        reach = np.linalg.norm(flat - start, axis=1).max()
        travel = reach * np.array([*rng.normal(0, 0.2, 2), rng.uniform(0.4, 1.1)])
        cloth.grip(0, start, cloth.spacing)
        cloth.follow((start + _eased(round(_PLUCK_SECONDS / PERIOD)) * travel)[:, None])
        cloth.settle(_SAG_SECONDS + np.sqrt(2 * travel[2] / _GRAVITY))
        yield


def by_squeezing(world: ClothWorld, rng: Rng) -> Iterator[None]:
    """Push a cloth together between two hands, twice, and pause after each."""
    cloth = world.cloth
    for _ in range(2):
        vertices = cloth.vertices
        along = vertices[:, :2] @ rng.normal(size=2)
        ranks = np.array([rng.uniform(0, 0.2), rng.uniform(0.8, 1)]) * len(vertices)
        starts = vertices[along.argsort()[ranks.astype(np.int64)]]
        ends = starts + (starts[::-1] - starts) * rng.uniform(0.15, 0.42)
        ends += rng.uniform((-0.03, -0.03, 0), (0.03, 0.03, 0.02), (2, 3))
        for hand, start in enumerate(starts):
            cloth.grip(hand, start, cloth.spacing)
        cloth.follow(np.linspace(starts, ends, round(_SQUEEZE_SECONDS / PERIOD)))
        cloth.put(cloth.vertices)
        cloth.settle(_SETTLE_SECONDS)
        yield


def by_hand(world: ClothWorld, rng: Rng) -> Iterator[None]:
    """Fold or push a flat cloth a few times, and pause after each."""
    cloth = world.cloth
    for _ in range(3):
        vertices = cloth.vertices
        middle = vertices.mean(axis=0)
        corners = vertices[_corners(vertices)]
        # A person takes a free corner, and not the crease of an earlier fold.
        start = corners[(corners[:, 2] + rng.uniform(0, 0.01, len(corners))).argmin()]
        is_fold = rng.random() < 0.6
        if not is_fold and rng.random() < 0.6:
            start = vertices[rng.integers(len(vertices))]
        turn = axangle2mat((0, 0, 1), rng.normal(0, 0.35))
        travel = turn @ (middle - start) * (1, 1, 0) * rng.uniform(0.5, 2 if is_fold else 1.5)
        length = float(np.linalg.norm(travel))
        rise = length * rng.uniform(0.15, 0.4) if is_fold else rng.uniform(0.002, 0.02)
        done = _eased(max(round(length / _HAND_SPEED / PERIOD), 10))
        lift = rise * np.sin(np.pi * done) ** 0.7 + 0.015 * done
        cloth.grip(0, start, cloth.spacing)
        cloth.follow((start + done * travel + lift * (0, 0, 1))[:, None])
        cloth.settle(_SETTLE_SECONDS)
        yield


def _eased(steps: int) -> Array:
    """Return the share of a move, (steps, 1), that is done at each step."""
    return np.asarray((1 - np.cos(np.linspace(0, np.pi, steps)))[:, None] / 2)


def _corners(vertices: Array) -> Array:
    """Return the vertices, (K,), at which the convex outline turns, anticlockwise."""
    points = np.ascontiguousarray(vertices[:, :2], np.float32)
    corners = cv2.approxPolyDP(cv2.convexHull(points), 0.02, closed=True)
    return np.asarray(np.linalg.norm(points - corners, axis=2).argmin(axis=1))


def _corner_pair(flat: Array, rng: Rng) -> Array:
    """Return two vertices, (2,), at or near the ends of one side. Long sides are likelier."""
    corners = _corners(flat)
    sides = np.column_stack([corners, np.roll(corners, -1)])
    lengths = np.linalg.norm(flat[sides[:, 0]] - flat[sides[:, 1]], axis=1)
    ends = flat[rng.choice(sides, p=lengths**2 / (lengths**2).sum())]
    span = ends[1] - ends[0]
    inward = max(1 - _WIDEST_GRASP / float(np.linalg.norm(span)), 0) / 2
    ends += inward * np.array([span, -span]) + rng.normal(0, _GRASP_ERROR, (2, 3))
    return np.asarray(np.linalg.norm(flat - ends[:, None], axis=2).argmin(axis=1))


def _face_arms(cloth: Cloth, ends: Array) -> Array:
    """Move the cloth so that its vertices `ends` lie left and right; return them, (2, 3) metres."""
    vertices = cloth.vertices.astype(np.float64)
    x, y, _ = vertices[ends[1]] - vertices[ends[0]]
    vertices = vertices @ axangle2mat((0, 0, 1), np.arctan2(y, x))
    vertices[:, :2] -= vertices[ends, :2].mean(axis=0) + np.array([0, 0.1])
    cloth.put(vertices)
    return np.asarray(vertices[ends])


def _play_round(world: ClothWorld, pair: Array, rng: Rng) -> None:
    config = world.config
    world.execute(lift_by(pair))
    if rng.random() < 0.15:
        world.execute(Action("fling"))
    else:
        for share in rng.uniform(-0.5, 0.5, rng.integers(1, 4)):
            world.execute(aim(config, 0, share * config.primitives.blow_yaw))
    world.execute(Action("place"))
