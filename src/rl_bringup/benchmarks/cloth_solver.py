"""The vectorised grid path against the general path, crumpling the same rectangles."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.mesh import rectangle
from rl_core.sim.cloth.solver import Cloth, Material


def measure(episodes: int) -> dict[str, Any]:
    """Return the CPU seconds per heap of each path, and their ratio."""
    grid = rectangle(0.6, 0.6, 0.02)
    meshes = {"grid_path": grid, "general_path": replace(grid, grid=None)}
    crumple(Cloth(grid, Material()), np.random.default_rng(0), (0, 0))  # compiles the kernels
    seconds = dict.fromkeys(meshes, 0.0)
    for seed in range(episodes):
        for name, mesh in meshes.items():
            cloth = Cloth(mesh, Material())
            start = time.process_time()
            crumple(cloth, np.random.default_rng(seed), (0, 0))
            seconds[name] += (time.process_time() - start) / episodes
    ratio = seconds["general_path"] / seconds["grid_path"]
    return {"ratios": {"general_path": ratio}, "cpu_seconds_per_heap": seconds}
