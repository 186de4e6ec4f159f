"""Draws an episode's appearance, sensing and physics within the limits of `randomisation`."""

from dataclasses import dataclass, replace

import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.sim.cloth.material import Material
from rl_core.sim.rendering.randomisation import TRAINING_TABLES, draw_color, draw_conditions
from rl_tasks.arms.world import Appearance, ideal_appearance
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.scenes import StartState

UNSEEN_TABLES = ((0.75, 0.9), (0.4, 0.9), (0.3, 0.9))  # violet to magenta

_PATTERN_PERIODS = (0.08, 0.25)  # metres; a pattern is held by the particles, so none is finer


@dataclass(frozen=True)
class Variation:
    """One episode's physics and appearance."""

    material: Material
    jet_speed: float  # m/s
    cloth_colors: Array  # (3,), or (N, 3) by vertex; RGB, 0 to 255
    appearance: Appearance


def draw_variation(config: ClothConfig, start: StartState, key: EpisodeKey) -> Variation:
    """Return the variation that `key` names. The start stays as it is, so runs can be paired."""
    settings = config.randomisation
    cameras = sorted(config.rig.cameras)
    varied = settings.applies_to(key)
    table = start.table_color
    if settings.unseen_table and key.stream != Stream.TRAIN:
        table = draw_color(UNSEEN_TABLES, key.rng("table"))
    elif varied:
        table = draw_color(TRAINING_TABLES, key.rng("table"))
    if not varied:
        ideal = ideal_appearance(config.rig, table)
        return Variation(start.material, config.scene.jet_speed, start.cloth_color, ideal)

    rng = key.rng("physics")
    physics = settings.physics
    nominal = start.material
    material = replace(
        nominal,
        table_friction=nominal.table_friction * rng.uniform(*physics.table_friction),
        cloth_friction=nominal.cloth_friction * rng.uniform(*physics.cloth_friction),
    )
    jet_speed = config.scene.jet_speed * rng.uniform(*physics.jet_speed)
    rng = key.rng("appearance")
    looks = settings.appearance
    conditions = draw_conditions(settings, table, cameras, rng, key.rng("sensors"))
    patterned = rng.uniform() < looks.patterned_cloths
    colors = _pattern(start, rng) if patterned else start.cloth_color
    return Variation(material, jet_speed, colors, Appearance(table, conditions))


def _pattern(start: StartState, rng: np.random.Generator) -> Array:
    """Return the colours, (N, 3), of stripes, checks or blotches in any second colour."""
    turn = euler2mat(0, 0, rng.uniform(0, np.pi))
    phases = 2 * np.pi * start.mesh.rest @ turn[:, :2] / rng.uniform(*_PATTERN_PERIODS)
    u, v = np.sin(phases + rng.uniform(0, 2 * np.pi, 2)).T
    printed = (u > 0, u * v > 0, u + v > 0.7)[rng.integers(3)]
    second_color = draw_color(((0, 1), (0, 1), (0.05, 1)), rng)
    return np.where(printed[:, None], second_color, start.cloth_color)
