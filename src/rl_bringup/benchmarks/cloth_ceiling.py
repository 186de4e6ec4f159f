"""Coverage round by round when a script grasps the true hem: what the physics allows."""

from typing import Any

import numpy as np

from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.runs.reporting.scores import estimate
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.expert import play_expert


def measure(episodes: int) -> dict[str, Any]:
    """Play large rectangles with blows, with a fling, and for one round with neither."""
    keys = [EpisodeKey(Stream.VALIDATION, "large_rect", 0, index) for index in range(episodes)]
    figures = {}
    for then, rounds in (("blow", 5), ("fling", 5), ("nothing", 1)):
        played = np.array([play_expert(ClothConfig(rounds=rounds), key, then) for key in keys])
        figures[then] = {f"round_{n}": estimate(played[:, n].tolist()) for n in {1, rounds}}
    return {"coverage": figures}
