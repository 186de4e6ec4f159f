"""How a cloth lies, as exact pictures from above, and the lays that the simulator gives."""

from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.sim.rendering.raster import draw_mesh
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.flatness_training.handling import (
    by_dropping,
    by_hand,
    by_plucking,
    by_robot,
    by_squeezing,
    small_world,
    spread_world,
)
from rl_tasks.cloth.sim.world import ClothWorld

SIDE = 128  # pixels
RADIUS = 52  # pixels from the middle within which a cloth lies, before it is folded

_CAMERA_HEIGHT = 20.0  # metres; from so far there is no perspective
_ROBOT_SHARE = 0.55
_BY_PERSON = (by_dropping, by_plucking, by_squeezing, by_plucking, by_hand)
_SPRUNG_BACK = 0.97  # the coverage from which a handling is taken to have failed


@dataclass(frozen=True)
class Lay:
    """Pictures, each (`SIDE`, `SIDE`) float32, that are 0 on the bare table."""

    cover: Array  # the share of each pixel that is cloth
    hidden: Array  # the area, in pixels, that would be gained by spreading what lies there
    height: Array  # metres, times `cover`
    pixel: float  # metres

    @property
    def low_height(self) -> float:
        """The height in metres of the cloth's low parts, which mostly have no fold."""
        return float(np.quantile(self.height[self.cover >= self.cover.max() * 0.99], 0.1))

    @property
    def coverage(self) -> float:
        """The area that is covered, over the flat area."""
        return float(self.cover.sum() / (self.cover.sum() + self.hidden.sum()))


def simulate_lays(seed: int, index: int) -> list[Lay]:
    """Return how one cloth of the split `varied` lies: flat, and then after each handling."""
    key = EpisodeKey(Stream.TRAIN, "varied", seed, index)
    world = spread_world(ClothConfig(), key)
    rng = key.rng("handling")
    handle = by_robot if rng.random() < _ROBOT_SHARE else by_hand
    return [_lay_in(world) for _ in chain([None], handle(world, rng))]


def simulate_small_lays(seed: int, index: int) -> list[Lay]:
    """Return how one small, stiff cloth lies after each handling by a person."""
    key = EpisodeKey(Stream.TRAIN, "small", seed, index)
    world = small_world(ClothConfig(), key)
    rng = key.rng("handling")
    handle = _BY_PERSON[index % len(_BY_PERSON)]
    flat_surface = _surface(world)
    lays = [_unshrunk(_lay_in(world), _surface(world) / flat_surface) for _ in handle(world, rng)]
    return [lay for lay in lays if lay.coverage < _SPRUNG_BACK]


def _surface(world: ClothWorld) -> float:
    """Return the area of the cloth's triangles as they are now, in m²."""
    first, second, third = world.cloth.vertices[world.cloth.mesh.triangles.T]
    return float(np.linalg.norm(np.cross(second - first, third - first), axis=1).sum()) / 2


def _unshrunk(lay: Lay, kept: float) -> Lay:
    """Count only the share `kept` of the flat area, which is what the mesh still has.

    A mesh in a heap shrinks by up to a tenth. Stiff cloth does not, so that area is not hidden.
    """
    hidden = max(min(kept, 1) / lay.coverage - 1, 0) * float(lay.cover.sum())
    return replace(lay, hidden=lay.hidden * (hidden / max(float(lay.hidden.sum()), 1e-6)))


def _lay_in(world: ClothWorld) -> Lay:
    (top,) = world.surfaces()
    middle, radius = cv2.minEnclosingCircle(np.ascontiguousarray(top.vertices[:, :2]))
    pixel = radius / RADIUS
    vertices = top.vertices - np.array([*middle, 0])
    focal = _CAMERA_HEIGHT / pixel
    intrinsics = np.array([[focal, 0, SIDE / 2], [0, focal, SIDE / 2], [0, 0, 1]])
    camera_from_world = np.diag([1.0, 1, -1, 1])
    camera_from_world[2, 3] = _CAMERA_HEIGHT
    depth = np.full((SIDE, SIDE), _CAMERA_HEIGHT, np.float32)
    color = np.zeros((SIDE, SIDE, 3), np.uint8)
    draw_mesh(color, depth, intrinsics, camera_from_world, vertices, top.triangles, top.colors)
    height = _CAMERA_HEIGHT - depth
    cover = (height > 0).astype(np.float32)

    coverage = float(world.outcome().truth["coverage"])
    layers = np.zeros_like(cover)
    corners = vertices[top.triangles, :2] / pixel + SIDE / 2
    for weights in np.random.default_rng(0).dirichlet((1, 1, 1), 32):
        columns, rows = (weights @ corners).round().astype(np.int64).T
        np.add.at(layers, (rows, columns), 1)
    layers *= cover.sum() / coverage / layers.sum()
    # This tells only roughly where cloth is hidden. How much is hidden is known exactly.
    hidden = (cv2.GaussianBlur(layers - cover, (0, 0), 3).clip(0) + 1e-6) * cover
    hidden *= cover.sum() * (1 / coverage - 1) / hidden.sum()
    return Lay(cover, hidden, height, pixel)
