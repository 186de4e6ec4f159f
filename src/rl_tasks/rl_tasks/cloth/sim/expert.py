"""A scripted expert that knows where the corners are. It measures the physics, and is no policy."""

import numpy as np

from rl_core.contracts.data import Action, EpisodeKey
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.primitives import aim, lift_by
from rl_tasks.cloth.rules import GRASP_HEIGHTS, can_grasp
from rl_tasks.cloth.sim.world import ClothWorld

_SWEEP = (0.0, 0.6, -0.6, 0.0)  # shares of the greatest yaw


def corner_grasp(world: ClothWorld, config: ClothConfig) -> Action | None:
    """Return the lift by two adjacent corners of a rectangle, buried or not, if any is in reach.

    It prefers corners that lie far apart with the cloth beyond them, since those twist it least.
    """
    cloth = world.cloth
    assert cloth.mesh.grid is not None, "only rectangles have corners"
    vertices = cloth.vertices.astype(np.float64)
    corners = vertices.reshape(*cloth.mesh.grid, 3)[[0, 0, -1, -1], [0, -1, -1, 0]]
    corners[:, 2] = corners[:, 2].clip(*GRASP_HEIGHTS)
    pairs = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    pairs = pairs[can_grasp(config.rig, pairs)]
    if not len(pairs):
        return None
    widths = pairs[:, 1, 0] - pairs[:, 0, 0]
    mean_y = pairs[:, :, 1].mean(axis=1)
    return lift_by(pairs[np.argmax(widths - mean_y)])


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
        if grasp := corner_grasp(world, config):
            for action in (grasp, *follow_up):
                world.execute(action)
        coverages.append(float(world.execute(Action("place")).truth["coverage"]))
    return coverages
