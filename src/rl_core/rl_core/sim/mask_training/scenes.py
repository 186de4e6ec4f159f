"""Composes a random scene, and passes it through perception to make one training example."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, CameraFrame
from rl_core.geometry.poses import pose_from_matrix, rigid_transform
from rl_core.perception.cloth.overhead import look_down
from rl_core.perception.cloth.planes import input_planes, window_on
from rl_core.perception.config import MapGrid, PerceptionConfig
from rl_core.perception.projection import SAMPLES_PER_CELL
from rl_core.perception.surface import sample_surface
from rl_core.sim.mask_training import surroundings
from rl_core.sim.mask_training.canvas import Canvas, Rng, chance, log_uniform
from rl_core.sim.mask_training.cloths import add_cloth
from rl_core.sim.mask_training.photographs import measure_height, photograph

_CELL = 0.01  # metres


@dataclass(frozen=True)
class Scene:
    """One picture, and the truth about it."""

    frame: CameraFrame
    config: PerceptionConfig
    robot: list[Array] | None  # the pixels of the arms, if their joints are known
    cloth: Array  # (N, N) bool, on the samples of the config's grid


def draw_scene(rng: Rng) -> Scene:
    """Return a random view of a table, which mostly has a cloth on it."""
    rendered = chance(rng, 0.2)  # as plain as a simulator's picture
    canvas = _compose(rng, rendered)
    clean, descent = _camera(canvas, rng)
    lens_height = clean.world_from_camera.position[2]
    tallest = 0.7 * lens_height
    measured = np.minimum(measure_height(canvas, rng, rendered), tallest)
    step = log_uniform(rng, 0.0002, 0.004) if chance(rng, 0.6) else 1e-5
    depth = np.nan_to_num(np.rint((lens_height - measured) / descent / step) * step)
    frame = replace(clean, color=photograph(canvas, rng, rendered), depth=depth)

    side = float(canvas.size.max() * canvas.pixel * rng.uniform(0.88, 1.05))
    grid = MapGrid(origin=(-side / 2, -side / 2), cell=_CELL, size=round(side / _CELL))
    robot = None
    if canvas.arms.any() and chance(rng, 0.8 if rendered else 0.25):
        robot = [cv2.dilate(canvas.arms.view(np.uint8), np.ones((9, 9))).view(bool)]
    # The truth takes the same way to the map as the picture does, but with perfect depth.
    marks = cv2.merge([canvas.cloth.view(np.uint8)] * 3)
    true_depth = (lens_height - np.minimum(canvas.height, tallest)) / descent
    truth = sample_surface([replace(clean, color=marks, depth=true_depth)], grid, robot)
    cloth = (truth.color[..., 0] > 0) & truth.known
    cloth.flat[truth.hidden] = cloth.flat[truth.beside_hidden]
    return Scene(frame, PerceptionConfig(grid=grid), robot, cloth)


def example_of(scene: Scene) -> Array:
    """Return the network's input planes and then the share of cloth, (`PLANES` + 1, H, W)."""
    view = look_down([scene.frame], scene.config, scene.robot)
    window = window_on(view.seen, _CELL / SAMPLES_PER_CELL)
    cloth = window.pad(window.shrink((scene.cloth & view.seen).astype(np.float32))[None])
    return np.concatenate([input_planes(view, window), cloth])


def _compose(rng: Rng, rendered: bool) -> Canvas:
    width = rng.uniform(0.6, 1.45) if chance(rng, 0.95) else rng.uniform(1.45, 2)
    extent = np.array([width, width * rng.choice([0.6, 0.75, 0.75, 1])])
    if rendered and chance(rng, 0.5):
        extent = np.full(2, rng.uniform(1.25, 1.45))
    pixel = rng.uniform(0.004, 0.0052) if chance(rng, 0.85) else rng.uniform(0.0052, 0.009)
    shape = tuple((extent[::-1] / pixel).astype(int).tolist())
    table = surroundings.table_color(rng)
    color = surroundings.surface(rng, shape, table, pixel)
    nothing = np.zeros(shape, bool)
    canvas = Canvas(pixel, color, np.zeros(shape, np.float32), nothing, nothing.copy())

    has_cloth = chance(rng, 0.92)
    free = canvas.size  # the pixels across and down on which a cloth may lie
    centre = canvas.size / 2
    has_mat = not rendered and chance(rng, 0.14)
    if has_mat:
        free = canvas.size * rng.uniform(0.6, 1.2, 2)
        if not has_cloth:  # a bare mat that is wholly in view could be a cloth itself
            free[rng.integers(2)] = 2 * canvas.size.max()
        centre = centre + canvas.size * rng.normal(0, 0.04, 2)
        table = surroundings.add_mat(canvas, rng, free, centre)
        free = 0.8 * np.minimum(free, canvas.size)
    if not rendered:
        surroundings.add_marks(canvas, rng, table)
    if chance(rng, 0.1 if rendered else 0.45):
        spare = canvas.size * rng.uniform(0.05, 0.22 if width < 1.45 else 0.3)
        surroundings.add_edges(canvas, rng, spare)
        free = np.minimum(free, canvas.size - spare)
    if has_cloth:
        spread_out = not has_mat and chance(rng, 0.25 if rendered else 0.06)
        place = centre + free * rng.uniform(-0.25, 0.25, 2) * rng.random()
        add_cloth(canvas, rng, table, float(np.sqrt(free.prod())) * pixel, place, spread_out)
    for _ in range(0 if rendered else rng.choice([0, 0, 0, 1, 2, 3, 6])):
        surroundings.add_clutter(canvas, rng)
    for _ in range(rng.choice(3, p=(0.65, 0.22, 0.13))):
        surroundings.add_arm(canvas, rng)
    return canvas


def _camera(canvas: Canvas, rng: Rng) -> tuple[CameraFrame, Array]:
    """Return a frame without pictures, and how far each ray sinks per metre of depth, (H, W)."""
    distance = canvas.size[0] * canvas.pixel * rng.uniform(0.8, 1.7) + 0.15
    focal = distance / canvas.pixel
    middle = (canvas.size - 1) / 2
    intrinsics = np.array([[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]])
    tilt = rng.uniform(-0.12, 0.12, 2) if chance(rng, 0.8) else rng.uniform(-0.45, 0.45, 2)
    heading = rng.choice([0, rng.normal(0, 0.05), rng.uniform(0, np.pi)], p=(0.5, 0.4, 0.1))
    rotation = euler2mat(np.pi + tilt[0], tilt[1], heading)
    pose = pose_from_matrix(rigid_transform(rotation, -distance * rotation[:, 2]))
    by_column, by_row, at_origin = -rotation[2] @ np.linalg.inv(intrinsics)
    rows, columns = (np.arange(side) for side in canvas.shape)
    descent = np.add.outer(by_row * rows + at_origin, by_column * columns).astype(np.float32)
    return CameraFrame("camera", np.empty(0), np.empty(0), intrinsics, pose), descent
