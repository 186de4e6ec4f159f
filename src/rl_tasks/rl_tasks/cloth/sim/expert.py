"""A scripted expert that knows where the hem is. It measures the physics, and is no policy."""

import numpy as np
from scipy.spatial.distance import cdist

from rl_core.contracts.data import Action, Array, EpisodeKey
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.primitives import aim, lift_by
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp
from rl_tasks.cloth.sim.world import ClothWorld

_SWEEP = (0.0, 0.6, -0.6, 0.0)  # shares of the greatest yaw
_FLAT_ENOUGH = 0.99  # coverage
# Metres from the fingertips, within which a pinch may take a particle.
_PINCH_RADIUS = 0.02
_PINCH_HEIGHTS = (-0.01, 0.025)
# Costs, in shares of a side. The first is for each metre along the cloth to what else is pinched.
_STRAY_COST = 2.0
_TWIST_COST = 0.2


def corner_grasp(world: ClothWorld, config: ClothConfig) -> Action | None:
    """Return the lift by two points of one side of a rectangle, if any pair is in reach.

    They are as near to its corners as they can be without pinching distant parts of the cloth too.
    It prefers points that lie far apart with the cloth beyond them, since those twist it least.
    """
    mesh = world.cloth.mesh
    assert mesh.grid is not None, "only rectangles have corners"
    vertices = world.cloth.vertices.astype(np.float64)
    index = np.arange(len(vertices)).reshape(mesh.grid)
    pairs = []
    scores = []
    for side in (index[0], index[-1], index[:, 0], index[:, -1]):
        tips = vertices[side]
        tips[:, 2] = tips[:, 2].clip(*GRASP_HEIGHTS)
        strays = (cdist(mesh.rest[side], mesh.rest) * _is_pinched(tips, vertices)).max(axis=1)
        ends = np.argwhere(np.ones((len(side), len(side))))
        left, right = ends[can_grasp(config.rig, tips[ends])].T
        width = np.abs(right - left) / (len(side) - 1)
        twist = tips[left, 0] - tips[right, 0] + (tips[left, 1] + tips[right, 1]) / 2
        pairs.append(np.stack([tips[left], tips[right]], axis=1))
        scores.append(width - _STRAY_COST * (strays[left] + strays[right]) - _TWIST_COST * twist)
    candidates = np.concatenate(pairs)
    return lift_by(candidates[np.concatenate(scores).argmax()]) if len(candidates) else None


def _is_pinched(tips: Array, vertices: Array) -> Array:
    """Return which `vertices` (N, 3) fingers at each of `tips` (K, 3) would take, (K, N)."""
    heights = vertices[:, 2] - tips[:, 2:]
    is_level = heights == heights.clip(*_PINCH_HEIGHTS)
    return np.asarray(is_level & (cdist(tips[:, :2], vertices[:, :2]) < _PINCH_RADIUS))


def play_expert(config: ClothConfig, key: EpisodeKey, then: str = "blow") -> list[float]:
    """Return the coverage at the start and after each round of lift, `then`, and place."""
    world = ClothWorld(config)
    coverages = [float(world.reset(key).truth["coverage"])]
    follow_up = {
        "blow": [aim(config, 0, share * config.primitives.blow_yaw) for share in _SWEEP],
        "fling": [Action("fling")],
        "nothing": [],
    }[then]
    for _ in range(config.rounds):
        if coverages[-1] < _FLAT_ENOUGH and (grasp := corner_grasp(world, config)):
            for action in (grasp, *follow_up):
                world.execute(action)
        coverages.append(float(world.execute(Action("place")).truth["coverage"]))
    return coverages
