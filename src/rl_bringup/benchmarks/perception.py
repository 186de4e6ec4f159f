"""A 640×480 RGB-D frame to a heightmap: our projection against plain NumPy."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, CameraFrame, EpisodeKey, Stream
from rl_core.contracts.errors import RobotLearningError
from rl_core.geometry.poses import matrix_from_pose
from rl_core.perception import MapGrid, top_down_maps
from rl_core.perception.projection import MERIT_STEPS, OFF_CENTRE_PENALTY, SAMPLES_PER_CELL, project
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.world import ClothWorld

TOLERANCE = 1e-6  # metres; the two round their last bits differently
_SCENES = 3


def _back_project(frame: CameraFrame, grid: MapGrid) -> tuple[Array, Array, Array, Array]:
    """Return the pixel, fractional cell row and column, and z of each point on the map."""
    (fx, _, cx), (_, fy, cy), _ = frame.intrinsics
    depth = frame.depth
    height, width = frame.depth.shape
    x = (np.arange(width) - cx) / fx * depth
    y = (np.arange(height)[:, None] - cy) / fy * depth
    pose = matrix_from_pose(frame.world_from_camera)
    x, y, z = pose[:3, :3] @ np.stack([x, y, depth]).reshape(3, -1) + pose[:3, 3:]
    row, column = (y - grid.origin[1]) / grid.cell, (x - grid.origin[0]) / grid.cell
    inside = (row >= 0) & (row < grid.size) & (column >= 0) & (column < grid.size)
    pixels = np.flatnonzero(inside & (depth.ravel() > 0))
    return pixels, row[pixels], column[pixels], z[pixels]


def numpy_maps(frame: CameraFrame, grid: MapGrid) -> tuple[Array, Array, Array]:
    """Return `top`, `z` and `color` of a `Projection`: back-project, sort by height, scatter."""
    pixels, row, column, z = _back_project(frame, grid)
    top = np.full(grid.size**2, -np.inf)
    np.maximum.at(top, row.astype(int) * grid.size + column.astype(int), z)

    side = SAMPLES_PER_CELL * grid.size
    y = SAMPLES_PER_CELL * row
    x = SAMPLES_PER_CELL * column
    row, column = y.astype(int), x.astype(int)
    off_centre = np.maximum(np.abs(y - row - 0.5), np.abs(x - column - 0.5))
    merit = z - OFF_CENTRE_PENALTY * grid.cell / SAMPLES_PER_CELL * off_centre
    # Ties are broken within the key, since a stable sort is several times slower.
    order = np.argsort(np.rint(merit * MERIT_STEPS) * frame.depth.size + pixels)
    samples = (row * side + column)[order]
    heights = np.zeros(side**2, np.float32)
    colors = np.zeros((side**2, 3), np.uint8)
    heights[samples] = z[order]
    colors[samples] = frame.color.reshape(-1, 3)[pixels[order]]
    return top.reshape(grid.size, -1), heights.reshape(side, side), colors.reshape(side, side, 3)


def numpy_top(frame: CameraFrame, grid: MapGrid) -> Array:
    """Return only the z of each cell's highest point, (S, S), which needs no colour."""
    _, row, column, z = _back_project(frame, grid)
    order = np.argsort(z)
    top = np.full(grid.size**2, -np.inf, np.float32)
    top[(row.astype(int) * grid.size + column.astype(int))[order]] = z[order]
    return top.reshape(grid.size, grid.size)


def equal_output(frame: CameraFrame, grid: MapGrid) -> bool:
    """Return whether both baselines give what `project` does, in every cell and sample."""
    ours = project([frame], grid)
    theirs = *numpy_maps(frame, grid), numpy_top(frame, grid)
    pairs = zip((ours.top, ours.z, ours.color, ours.top), theirs, strict=True)
    return all(np.allclose(one, other, rtol=0, atol=TOLERANCE) for one, other in pairs)


def measure(episodes: int) -> dict[str, Any]:
    """Time `episodes` frames of heaps, seen through a noisy camera that spans the map."""
    # A round focal length would put points exactly on cell borders, for rounding to settle.
    defaults = ClothConfig().model_dump()
    defaults["rig"]["cameras"]["overhead"] |= {"width": 640, "height": 480, "focal_length": 741.3}
    config = ClothConfig.model_validate(defaults | {"randomisation": {"episodes": "all"}})
    world = ClothWorld(config)
    frames: list[CameraFrame] = []
    grid = config.perception.grid
    for index in range(min(episodes, _SCENES)):
        world.reset(EpisodeKey(Stream.VALIDATION, "large_rect", 0, index))
        frames += world.capture()

    if not all(equal_output(frame, grid) for frame in frames):
        raise RobotLearningError("The heightmaps differ, so their times cannot be compared.")
    methods: dict[str, Callable[[CameraFrame], object]] = {
        "ours": lambda frame: project([frame], grid),
        "numpy": lambda frame: numpy_maps(frame, grid),
        "numpy_heights_only": lambda frame: numpy_top(frame, grid),
        "ours_with_table_and_mask": lambda frame: top_down_maps([frame], config.perception),
    }
    top_down_maps(frames[:1], config.perception)  # compiles the kernels
    seconds: dict[str, list[float]] = {name: [] for name in methods}
    for index in range(episodes):
        for name, method in methods.items():
            start = time.process_time()
            method(frames[index % len(frames)])
            seconds[name].append(time.process_time() - start)
    medians = {name: 1000 * float(np.median(times)) for name, times in seconds.items()}
    return {
        "ratios": {name: medians[name] / medians["ours"] for name in methods if "numpy" in name},
        "median_cpu_ms_per_frame": medians,
        "equal_output": True,
    }
