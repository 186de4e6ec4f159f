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
from rl_tasks.push_grasp.assets.shapes import Block, toy_blocks
from rl_tasks.push_grasp.config import PushGraspConfig, TargetConfig
from rl_tasks.push_grasp.episode_state import retrieves
from rl_tasks.push_grasp.scaling import full_size

SPLITS = ("random", "packed", "mixed")

_PACKED_SHARE = 0.8  # of `mixed`
_DROP_HEIGHT = 0.2  # metres
_DROP_INSET = 0.1  # metres from the workspace's border
_HUE_GAP = 18  # of 180, between the target's range and every other block


@dataclass(frozen=True)
class Scene:
    """What an episode begins with."""

    blocks: Sequence[Block]
    dropped: bool  # the blocks fall from their poses, one after another
    friction: float  # a factor on the blocks' own


def draw_scene(config: PushGraspConfig, files: Sequence[Arrangement], key: EpisodeKey) -> Scene:
    """Return the scene that `key` names. Episodes take `files`, if there are any, in turn."""
    if key.split not in SPLITS:
        raise unknown_choice("split", key.split, SPLITS)
    if config.scale != 1 and not files:
        scene = draw_scene(full_size(config), files, key)
        return replace(scene, blocks=[_shrunk(block, config.scale) for block in scene.blocks])
    settings = config.scene
    limits = config.randomisation
    rng = key.rng("scene")
    scale = 1.0
    friction = 1.0
    if limits.applies_to(key):
        scale, friction = key.rng("physics").uniform(*np.transpose([limits.size, limits.friction]))
    packed = key.split == "packed" or (key.split == "mixed" and rng.uniform() < _PACKED_SHARE)
    if files:
        jitter = not (config.target.mask and retrieves(config, key))  # a mask stays where it is
        centre = config.centre + jitter * rng.uniform(-settings.shift, settings.shift, 2)
        turn = jitter * rng.uniform(-settings.turn, settings.turn)
        blocks = files[key.index % len(files)].placed(centre, turn)
    elif packed:
        count = int(rng.integers(*settings.packed_blocks, endpoint=True))
        packing = draw_packing(count, scale, config.fingers, config.centre, rng)
        blocks = _painted(packing, config.target, rng)
    else:  # the target falls last, so that it shows
        blocks = _painted(_falling(config, scale, rng), config.target, rng)[::-1]
    return Scene(blocks, dropped=not (files or packed), friction=friction)


def _shrunk(block: Block, scale: float) -> Block:
    x, y, z = (scale * each for each in block.pose.position)
    return replace(block, pose=replace(block.pose, position=(x, y, z)), scale=scale * block.scale)


def _falling(config: PushGraspConfig, scale: float, rng: np.random.Generator) -> list[Block]:
    shapes = list(toy_blocks().values())
    spread = max(config.scene.workspace / 2 - _DROP_INSET, 0)
    blocks = []
    for _ in range(rng.integers(*config.scene.dropped_blocks, endpoint=True)):
        x, y = (config.centre + rng.uniform(-spread, spread, 2)).tolist()
        pose = Pose((x, y, _DROP_HEIGHT), tuple(Rotation.random(rng=rng).as_quat().tolist()))
        blocks.append(Block(shapes[rng.integers(len(shapes))], np.zeros(3), pose, scale))
    return blocks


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
