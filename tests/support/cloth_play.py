"""Observations and episodes for the tests of the cloth policies."""

import cv2
import numpy as np
from setups import fresh_setup

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.loop import play_episodes
from rl_tasks.cloth.config import ClothConfig

CONFIG = ClothConfig()
GRID = CONFIG.perception.grid
SQUARE = np.array([(-0.25, -0.2), (0.25, -0.2), (0.25, 0.3), (-0.25, 0.3)])


def fresh(policy, *overrides):
    """The setup of a policy that has learned nothing."""
    return fresh_setup("cloth", policy=policy, overrides=overrides)


def play(setup, count, split="normal_rect", explore=False):
    episodes = []
    keys = [EpisodeKey(Stream.VALIDATION, split, 0, index) for index in range(count)]
    environments = [setup.make_environment()]
    policy = setup.make_policy()
    spec = setup.task.spec
    play_episodes(
        environments, policy, keys, spec=spec, run="t", explore=explore, on_episode=episodes.append
    )
    return episodes


def seeing(corners, moves=0, holding=(False, False)):
    """The observation of a flat polygon of cloth."""
    mask = np.zeros((GRID.size, GRID.size), np.uint8)
    if len(corners):
        cv2.fillPoly(mask, [GRID.to_cells(corners)[:, ::-1].round().astype(np.int32)], 1)
    return {
        "mask": mask > 0,
        "height": mask * np.float32(0.01),
        "area": np.float32(mask.sum() * GRID.cell**2),
        "holding": np.array(holding),
        "grippers": np.array([(-0.3, -0.3, 0.12), (0.3, -0.3, 0.12)]),
        "moves": np.int32(moves),
    }


def on_cloth(seen, points):
    cells = GRID.to_cells(points).round().astype(int)
    return seen["mask"][cells[..., 0], cells[..., 1]]
