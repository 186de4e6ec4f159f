"""Finds the target in the maps, by its colour or a mask, and follows it through an episode."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.errors import InputError
from rl_core.perception.input_files import read_input
from rl_core.perception.pictures import decode_picture
from rl_tasks.push_grasp.assets.shapes import Block
from rl_tasks.push_grasp.config import PushGraspConfig

_ABSENT = -1
_TOLERANCE = np.array([8, 45, 45])  # of hue, saturation and value, around what a mask covers
_GREY = 40  # the saturation or value under which a hue is only noise
_LEAST_AREA = 0.0002  # m²
_RIVAL_SHARE = 0.4  # of the largest patch; smaller ones are taken for specks
_PLAIN = 24  # 8-bit steps between neighbouring cells of one face
_MOST_PATCHES = 8
_POINTED_AT = 0.008  # metres around a point that the user gave
_NO_COLORS = np.array([[0, 255, 255], [0, 0, 0]])  # a range of HSV that nothing lies in
_SPECK = np.ones((2, 2), np.uint8)
_CRACK = np.ones((5, 5), np.uint8)  # a gap in a mask that still leaves it one patch


@lru_cache(maxsize=4)
def read_mask(path: Path, side: int) -> Array:
    """Return a mask file's white cells, (S, S) bool, indexed as the maps are."""
    picture = decode_picture(read_input(path, "target's mask", 16), path)
    if picture is None or picture.shape[0] != picture.shape[1]:
        raise InputError(f"{path} is not a square picture. Save a PNG of the whole map.")
    layers = np.atleast_3d(picture).astype(np.float32)
    # A transparent pixel counts as black, whatever colour is left in it.
    light = layers[..., :3].mean(axis=2) * layers[..., 3:].prod(axis=2)
    mask = cv2.resize(light[::-1], (side, side), interpolation=cv2.INTER_AREA) > light.max() / 2
    if not 0 < mask.mean() < 0.5:
        raise InputError(f"{path} must be white on the target, and black elsewhere.")
    # The middle of several patches would be a place where none of them is.
    patches = cv2.connectedComponents(cv2.dilate(mask.astype(np.uint8), _CRACK))[0] - 1
    if patches > 1:
        raise InputError(f"{path} has {patches} white patches. Paint one, on the target.")
    return np.asarray(mask)


def _within(hsv: Array, low: Array, high: Array) -> Array:
    hue = (hsv[..., 0] - low[0]) % 180 <= (high[0] - low[0]) % 180
    return np.asarray(hue & ((hsv[..., 1:] >= low[1:]) & (hsv[..., 1:] <= high[1:])).all(axis=-1))


def _hsv(rgb: Array) -> Array:
    return cv2.cvtColor(rgb.astype(np.uint8), cv2.COLOR_RGB2HSV).astype(np.int16)


def _range_around(rgb: Array) -> Array:
    """Return the low and high HSV, (2, 3), of the median of colours (N, 3)."""
    middle = _hsv(np.median(rgb, axis=0)[None, None])[0, 0]
    limits = np.stack([middle - _TOLERANCE, middle + _TOLERANCE])
    if middle[1:].min() < _GREY:
        limits[:, 0] = 0, 179
    if middle[2] < _GREY:
        limits[:, 1] = 0, 255
    return limits


def follow_target(config: PushGraspConfig, observation: Arrays, before: Arrays) -> Arrays:
    """Return `target`, (S, S) bool, and its `target_colors`; `before` is the last such answer.

    Of several patches of its colour, the target is the nearest to where it was.
    """
    occupied = observation["mask"]
    settings = config.target
    was = before.get("target")
    limits = before.get("target_colors", np.array([settings.low, settings.high]))
    if not observation["retrieving"]:
        return {"target": np.zeros_like(occupied), "target_colors": limits}
    if was is None and settings.mask:
        was = read_mask(settings.mask, len(occupied)) & occupied
        if not was.any():
            return {"target": was, "target_colors": limits}
        limits = _range_around(observation["color"][was])
    colored = (_within(_hsv(observation["color"]), *limits) & occupied).astype(np.uint8)
    solid = cv2.dilate(cv2.erode(colored, _SPECK), _SPECK, anchor=(0, 0))
    _, patches, figures, middles = cv2.connectedComponentsWithStats(solid, connectivity=4)
    areas = figures[:, cv2.CC_STAT_AREA] * config.perception.grid.cell**2
    areas[0] = 0
    costs = -areas
    if was is not None and was.any():
        costs = np.linalg.norm(middles - np.argwhere(was).mean(axis=0)[::-1], axis=1)
    rivals = np.flatnonzero(areas >= max(_LEAST_AREA, _RIVAL_SHARE * areas.max()))
    target = patches == (rivals[costs[rivals].argmin()] if len(rivals) else _ABSENT)
    return {"target": target, "target_colors": limits}


def target_at(config: PushGraspConfig, observation: Arrays, point: Array) -> Arrays:
    """Return a `before` for `follow_target` that marks the object at a world point (2 or 3,)."""
    away = np.linalg.norm(config.perception.grid.cell_centres() - point[:2], axis=2)
    target = observation["mask"] & (away < _POINTED_AT)
    colors = _range_around(observation["color"][target]) if target.any() else _NO_COLORS
    return {"target": target, "target_colors": colors}


def other_targets(
    config: PushGraspConfig, observation: Arrays, taken: Array, near: Array
) -> Iterator[Arrays]:
    """Yield answers of `follow_target` for the patches of one colour around a point (2,).

    The nearest come first, and none lies in `taken`, (S, S) bool.
    """
    grid = config.perception.grid
    color = observation["color"]
    inner = np.ones((3, 3), np.uint8)
    plain = cv2.morphologyEx(color, cv2.MORPH_GRADIENT, inner).max(axis=2) < _PLAIN
    away = np.linalg.norm(grid.cell_centres() - near, axis=2)
    left = (cv2.erode(observation["mask"].astype(np.uint8), inner) > 0) & plain & ~taken
    left &= away < config.masks.push_near_target
    for _ in range(_MOST_PATCHES):
        if not left.any():
            return
        seed = away == away[left].min()
        limits = _range_around(color[seed & left])
        found = follow_target(
            config,
            {**observation, "retrieving": np.array(True)},
            {"target": seed & left, "target_colors": limits},
        )
        if (found["target"] & seed).any():
            yield found
        left &= ~_within(_hsv(color), *limits) & ~seed


def target_blocks(config: PushGraspConfig, blocks: Mapping[int, Block]) -> list[int]:
    """Return which simulated blocks could be the target. No policy knows this."""
    settings = config.target
    grid = config.perception.grid
    if settings.mask:
        middle = grid.to_world(np.argwhere(read_mask(settings.mask, grid.size)).mean(axis=0))
        away = {k: np.linalg.norm(block.pose.position[:2] - middle) for k, block in blocks.items()}
        near = [k for k in blocks if away[k] < np.abs(np.concatenate(blocks[k].shape.hulls)).max()]
        return sorted(near, key=away.__getitem__)[:1]
    limits = np.array([settings.low, settings.high])
    colors = {k: block.color for k, block in blocks.items() if block.color is not None}
    return [k for k, color in colors.items() if _within(_hsv(color[None, None]), *limits).all()]
