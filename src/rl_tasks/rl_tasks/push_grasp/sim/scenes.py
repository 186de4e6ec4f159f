"""Draws an episode's blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from rl_core.contracts.data import EpisodeKey, Pose
from rl_core.contracts.errors import unknown_choice
from rl_tasks.push_grasp.assets.arrangements import Arrangement
from rl_tasks.push_grasp.assets.packings import draw_packing
from rl_tasks.push_grasp.assets.shapes import Block, Shape, toy_blocks
from rl_tasks.push_grasp.assets.things import draw_thing
from rl_tasks.push_grasp.config import PushGraspConfig, TargetConfig
from rl_tasks.push_grasp.episode_state import retrieves
from rl_tasks.push_grasp.scaling import full_size

SPLITS = ("random", "packed", "household", "mixed")

# Of the first three splits in `mixed`, by whether the episode retrieves.
_SHARES = {True: (0.2, 0.8, 0.0), False: (0.1, 0.15, 0.75)}
_DENSITIES = (0.15, 1.5)  # factors, for generated things; a log-uniform draw
_FRICTIONS = (0.7, 1.6)  # likewise
_DROP_HEIGHT = 0.2  # metres
_DROP_INSET = 0.1  # metres from the workspace's border
_HUE_GAP = 18  # of 180, between the target's range and every other block


@dataclass(frozen=True)
class Scene:
    """What an episode begins with."""

    blocks: Sequence[Block]
    dropped: bool  # the blocks fall from their poses, one after another
    friction: float  # a factor on the blocks' own


@dataclass(frozen=True)
class Stock:
    """What a user has given to make scenes of, in place of generated ones."""

    arrangements: Sequence[Arrangement] = ()  # episodes take them in turn
    shapes: Sequence[Shape] = ()  # for random piles


def draw_scene(config: PushGraspConfig, stock: Stock, key: EpisodeKey) -> Scene:
    """Return the scene that `key` names."""
    files = stock.arrangements
    if key.split not in SPLITS:
        raise unknown_choice("split", key.split, SPLITS)
    if config.scale != 1 and not (files or stock.shapes):
        scene = draw_scene(full_size(config), stock, key)
        return replace(scene, blocks=[_shrunk(block, config.scale) for block in scene.blocks])
    settings = config.scene
    limits = config.randomisation
    rng = key.rng("scene")
    scale = 1.0
    friction = 1.0
    if limits.applies_to(key):
        scale, friction = key.rng("physics").uniform(*np.transpose([limits.size, limits.friction]))
    split = key.split
    if split == "mixed":
        split = str(rng.choice(SPLITS[:3], p=_SHARES[retrieves(config, key)]))
    packed = split == "packed" and not stock.shapes
    if files:
        jitter = not (config.target.mask and retrieves(config, key))  # a mask stays where it is
        centre = config.centre + jitter * rng.uniform(-settings.shift, settings.shift, 2)
        turn = jitter * rng.uniform(-settings.turn, settings.turn)
        blocks = files[key.index % len(files)].placed(centre, turn)
    elif packed:
        count = int(rng.integers(*settings.packed_blocks, endpoint=True))
        packing = draw_packing(count, scale, config.fingers, config.centre, rng)
        blocks = _painted(packing, config.target, rng)
    elif stock.shapes or split == "household":
        blocks = _things(config, stock.shapes, rng)
        if retrieves(config, key):
            others = [_unlike_target(block, config.target) for block in blocks[:-1]]
            blocks = others + _painted(blocks[-1:], config.target, rng)
    else:  # the target falls last, so that it shows
        blocks = _painted(_toys(config, scale, rng), config.target, rng)[::-1]
    return Scene(blocks, dropped=not (files or packed), friction=friction)


def _shrunk(block: Block, scale: float) -> Block:
    x, y, z = (scale * each for each in block.pose.position)
    return replace(block, pose=replace(block.pose, position=(x, y, z)), scale=scale * block.scale)


def _falling(config: PushGraspConfig, rng: np.random.Generator) -> Pose:
    spread = max(config.scene.workspace / 2 - _DROP_INSET * config.scale, 0)
    x, y = (config.centre + rng.uniform(-spread, spread, 2)).tolist()
    turn = tuple(Rotation.random(rng=rng).as_quat().tolist())
    return Pose((x, y, _DROP_HEIGHT * config.scale), turn)


def _toys(config: PushGraspConfig, scale: float, rng: np.random.Generator) -> list[Block]:
    shapes = list(toy_blocks().values())
    blocks = []
    for _ in range(rng.integers(*config.scene.dropped_blocks, endpoint=True)):
        pose = _falling(config, rng)
        blocks.append(Block(shapes[rng.integers(len(shapes))], None, pose, scale))
    return blocks


def _things(
    config: PushGraspConfig, given: Sequence[Shape], rng: np.random.Generator
) -> list[Block]:
    """Return a pile of generated things, or of `given` ones, which repeat only if too few."""
    settings = config.scene
    count = int(rng.integers(*settings.dropped_things, endpoint=True))
    if given:
        shapes = [given[int(k)] for k in np.resize(rng.permutation(len(given)), count)]
        factors = np.ones((count, 2))
    else:
        shapes = [draw_thing(rng) for _ in range(count)]
        low, high = np.log([_DENSITIES, _FRICTIONS]).T
        factors = np.exp(rng.uniform(low, high, (count, 2)))
    blocks = []
    for shape, (density, friction) in zip(shapes, factors.tolist(), strict=True):
        most = settings.max_mass / (settings.density * shape.volume / config.scale**3)
        blocks.append(Block(shape, None, _falling(config, rng), 1, min(density, most), friction))
    return blocks


def _unlike_target(block: Block, target: TargetConfig) -> Block:
    """Turn those of a block's own colours that are near the target's into their opposites."""
    surface = block.shape.surface
    hsv = cv2.cvtColor(surface.colors.astype(np.uint8)[None], cv2.COLOR_RGB2HSV)[0].astype(int)
    span = (target.high[0] - target.low[0]) % 180
    near = (hsv[:, :1] - target.low[0] + _HUE_GAP) % 180 <= span + 2 * _HUE_GAP
    colors = np.where(near, 255 - surface.colors, surface.colors)
    return replace(block, shape=replace(block.shape, surface=replace(surface, colors=colors)))


def _painted(
    blocks: Sequence[Block], target: TargetConfig, rng: np.random.Generator
) -> list[Block]:
    """Give the first block the target's colour, and the others any other hue, light or dark."""
    span = (target.high[0] - target.low[0]) % 180
    count = len(blocks)
    hues = target.high[0] + rng.uniform(_HUE_GAP, max(180 - span - _HUE_GAP, _HUE_GAP), count)
    saturations = rng.uniform(0, 220, count)
    values = rng.uniform(20, 255, count)
    hsv = np.column_stack([hues, saturations, values])
    hsv[1:, 1] = np.where(hsv[1:, 1] < 40, 0, hsv[1:, 1].clip(120))  # light would shift a pale hue
    target_spans = np.array([span, *np.subtract(target.high, target.low)[1:]])
    # Brighter than the range's middle, since no face is fully lit.
    hsv[0] = target.low + target_spans * (0.5, 0.5, 0.8)
    hsv[:, 0] %= 180
    colors = cv2.cvtColor(hsv.astype(np.uint8)[None], cv2.COLOR_HSV2RGB)[0].astype(float)
    return [replace(block, color=color) for block, color in zip(blocks, colors, strict=True)]
