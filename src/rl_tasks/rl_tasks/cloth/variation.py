"""Draws an episode's appearance, sensing and physics within the limits of `randomisation`."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass, replace

import cv2
import numpy as np
from transforms3d.euler import euler2mat

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.sim.camera import Conditions, Light
from rl_core.sim.cloth.solver import Material
from rl_core.sim.sensor_noise import SensorNoise
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.randomisation import AppearanceConfig, SensorConfig
from rl_tasks.cloth.scenes import StartState

# Spans of hue, saturation and value. Training has red, wood, green, blue, grey, white and black.
TRAINING_TABLES = ((0.0, 0.67), (0.0, 0.7), (0.1, 0.9))
UNSEEN_TABLES = ((0.75, 0.9), (0.4, 0.9), (0.3, 0.9))  # violet to magenta

_PATTERN_PERIODS = (0.08, 0.25)  # metres; a pattern is held by the particles, so none is finer
_TEXTURE_SIDE = 160  # texels


@dataclass(frozen=True)
class Variation:
    """One episode's cell. Colours are RGB, 0 to 255."""

    material: Material
    jet_speed: float  # m/s
    cloth_colors: Array  # (3,), or (N, 3) by vertex
    table_color: Array  # (3,)
    cameras: dict[str, Conditions]


def draw_variation(config: ClothConfig, start: StartState, key: EpisodeKey) -> Variation:
    """Return the cell that `key` names. It leaves the heap as it is, so that runs can be paired."""
    settings, cameras = config.randomisation, sorted(config.rig.cameras)
    varied = settings.applies_to(key)
    table = start.table_color
    if settings.unseen_table and key.stream != Stream.TRAIN:
        table = _color(UNSEEN_TABLES, key.rng("table"))
    elif varied:
        table = _color(TRAINING_TABLES, key.rng("table"))
    if not varied:
        ideal = dict.fromkeys(cameras, Conditions(table[None, None]))
        return Variation(start.material, config.scene.jet_speed, start.cloth_color, table, ideal)

    rng, physics, nominal = key.rng("physics"), settings.physics, start.material
    material = replace(
        nominal,
        table_friction=nominal.table_friction * rng.uniform(*physics.table_friction),
        cloth_friction=nominal.cloth_friction * rng.uniform(*physics.cloth_friction),
    )
    jet_speed = config.scene.jet_speed * rng.uniform(*physics.jet_speed)
    rng, looks = key.rng("appearance"), settings.appearance
    light, texture = _light(looks, rng), _texture(looks, rng)[..., None] * table.astype(np.float32)
    patterned = rng.uniform() < looks.patterned_cloths
    colors = _pattern(start, rng) if patterned else start.cloth_color
    rng = key.rng("sensors")
    conditions = {
        name: Conditions(texture, light, *_sensor(settings.sensors, rng)) for name in cameras
    }
    return Variation(material, jet_speed, colors, table, conditions)


def _color(spans: tuple[tuple[float, float], ...], rng: np.random.Generator) -> Array:
    return np.multiply(255, hsv_to_rgb(*(rng.uniform(*span) for span in spans)))


def _light(config: AppearanceConfig, rng: np.random.Generator) -> Light:
    tilt, heading = rng.uniform(0, config.light_tilt), rng.uniform(0, 2 * np.pi)
    toward = euler2mat(0, tilt, heading)[:, 2]
    return Light(toward, rng.uniform(0.3, 0.7), 1 + config.light_tint * rng.uniform(-1, 1, 3))


def _texture(config: AppearanceConfig, rng: np.random.Generator) -> Array:
    """Return the table's brightness, about 1: grain or mottle, under uneven light."""
    coarse = rng.uniform(
        -1, 1, np.geomspace(3, _TEXTURE_SIDE, 8)[rng.integers(8, size=2)].astype(int)
    )
    grain = cv2.resize(coarse.astype(np.float32), (_TEXTURE_SIDE, _TEXTURE_SIDE))
    across = np.linspace(-1, 1, _TEXTURE_SIDE, dtype=np.float32)
    by_row, by_column = (config.uneven_light * rng.uniform(-1, 1, 2) / np.sqrt(2)).tolist()
    strength = rng.uniform(0, config.table_texture)
    return np.asarray(1 + strength * grain + np.add.outer(by_row * across, by_column * across))


def _pattern(start: StartState, rng: np.random.Generator) -> Array:
    """Return the colours, (N, 3), of stripes, checks or blotches in any second colour."""
    turn = euler2mat(0, 0, rng.uniform(0, np.pi))
    phases = 2 * np.pi * start.mesh.rest @ turn[:, :2] / rng.uniform(*_PATTERN_PERIODS)
    u, v = np.sin(phases + rng.uniform(0, 2 * np.pi, 2)).T
    printed = (u > 0, u * v > 0, u + v > 0.7)[rng.integers(3)]
    return np.where(printed[:, None], _color(((0, 1), (0, 1), (0.05, 1)), rng), start.cloth_color)


def _sensor(config: SensorConfig, rng: np.random.Generator) -> tuple[Array, SensorNoise]:
    """Return a camera's pose error, (4, 4), and its noise."""
    error = np.eye(4)
    error[:3, :3] = euler2mat(*config.angle_error * rng.uniform(-1, 1, 3))
    error[:3, 3] = config.position_error * rng.uniform(-1, 1, 3)
    limits = config.depth_noise, config.depth_holes, config.edge_holes, config.color_noise
    depth, holes, edge_holes, color = (limits * rng.uniform(1 / 3, 1, 4)).tolist()
    return error, SensorNoise(depth, holes, edge_holes, color, int(rng.integers(2**63)))
