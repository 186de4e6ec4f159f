"""Domain randomisation of the table, the light and the cameras' noise and calibration."""

from collections.abc import Iterable
from colorsys import hsv_to_rgb
from dataclasses import replace
from math import radians
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field
from transforms3d.euler import euler2mat

from rl_core.config.units import within
from rl_core.contracts.config import Section
from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.geometry.poses import rigid_transform
from rl_core.sim.rendering.camera import CameraConditions, Light
from rl_core.sim.rendering.sensor_noise import DEPTH_STEP, SensorNoise

# Spans of hue, saturation and value: red, wood, green, blue, grey, white and black.
TRAINING_TABLES = ((0.0, 0.67), (0.0, 0.7), (0.1, 0.9))
_TEXTURE_SIDE = 160  # texels


class LightConfig(Section):
    """Table and light. Each episode draws its own strength up to each limit."""

    table_texture: float = Field(default=0.15, ge=0, le=0.5)  # of the table's brightness
    uneven_light: float = Field(default=0.12, ge=0, le=0.5)  # from the middle of the view to a side
    light_tint: float = Field(default=0.1, ge=0, le=0.5)  # of each colour channel
    # From straight above.
    light_tilt: Annotated[float, within(0, radians(90), "radians")] = radians(60)


class SensorConfig(Section):
    """The cameras. Each episode draws its noise from a third of each limit up to all of it."""

    # Standard deviation at 2 m, metres.
    depth_noise: Annotated[float, within(0, 0.02, "metres")] = 0.003
    depth_holes: float = Field(default=0.02, ge=0, le=0.5)  # the share of all pixels
    edge_holes: float = Field(default=0.6, ge=0, le=0.66)  # the share of pixels at depth edges
    color_noise: float = Field(default=5.0, ge=0, le=30)  # standard deviation, in 8-bit steps
    # The most by which the true pose is off the calibrated one, along and about each axis.
    position_error: Annotated[float, within(0, 0.05, "metres")] = 0.003
    angle_error: Annotated[float, within(0, radians(2), "radians")] = radians(0.2)

    def draw_noise(self, rng: np.random.Generator) -> SensorNoise:
        """Return one camera's noise for one episode."""
        limits = self.depth_noise, self.depth_holes, self.edge_holes, self.color_noise
        depth, holes, edge_holes, color = (limits * rng.uniform(1 / 3, 1, 4)).tolist()
        return SensorNoise(depth, holes, edge_holes, color, int(rng.integers(2**63)))


class FineSensorConfig(SensorConfig):
    """Adds the errors that matter where heights of a few millimetres do.

    Each episode draws them from none up to each limit. With the defaults, the depth of a bare
    table at 2 m has a standard deviation of 0.7 to 3.3 mm, as real tables have.
    """

    former_defaults = {"depth_mottle": 0.0, "depth_warp": 0.0, "depth_step": DEPTH_STEP}

    # Standard deviations at 2 m, metres.
    depth_noise: Annotated[float, within(0, 0.02, "metres")] = 0.002
    depth_mottle: Annotated[float, within(0, 0.02, "metres")] = 0.0016
    depth_warp: Annotated[float, within(0, 0.02, "metres")] = 0.002
    depth_step: Annotated[float, within(DEPTH_STEP, 0.02, "metres")] = 0.003

    def draw_noise(self, rng: np.random.Generator) -> SensorNoise:
        noise = super().draw_noise(rng)
        # A child generator leaves the draws for the next camera as they are without these errors.
        (own,) = rng.spawn(1)
        return replace(
            noise,
            mottle=own.uniform(0, self.depth_mottle),
            warp=own.uniform(0, self.depth_warp),
            step=own.uniform(DEPTH_STEP, self.depth_step),
        )


class SensingRandomisation(Section):
    """The randomisation of appearance and sensors, which every arm task's config has."""

    episodes: Literal["training", "all", "none"] = "training"  # which are randomised
    appearance: LightConfig = LightConfig()
    sensors: SensorConfig = SensorConfig()

    def applies_to(self, key: EpisodeKey) -> bool:
        """Return whether an episode is randomised."""
        training = key.stream == Stream.TRAIN
        return self.episodes == "all" or (self.episodes == "training" and training)


def draw_color(spans: tuple[tuple[float, float], ...], rng: np.random.Generator) -> Array:
    """Return RGB (3,), 0 to 255, from spans of hue, saturation and value."""
    return np.multiply(255, hsv_to_rgb(*(rng.uniform(*span) for span in spans)))


def draw_conditions(
    settings: SensingRandomisation,
    table: Array,
    cameras: Iterable[str],
    looks: np.random.Generator,
    sensors: np.random.Generator,
) -> dict[str, CameraConditions]:
    """Return each camera's conditions over a table of one colour, (3,)."""
    light = _light(settings.appearance, looks)
    texture = _texture(settings.appearance, looks)[..., None] * table.astype(np.float32)
    return {
        name: CameraConditions(texture, light, *_sensor(settings.sensors, sensors))
        for name in cameras
    }


def _light(config: LightConfig, rng: np.random.Generator) -> Light:
    tilt = rng.uniform(0, config.light_tilt)
    heading = rng.uniform(0, 2 * np.pi)
    toward = euler2mat(0, tilt, heading)[:, 2]
    ambient = rng.uniform(0.3, 0.7)
    tint = 1 + config.light_tint * rng.uniform(-1, 1, 3)
    return Light(toward, ambient, tint)


def _texture(config: LightConfig, rng: np.random.Generator) -> Array:
    """Return the table's brightness, about 1: grain or mottle, under uneven light."""
    sides = np.geomspace(3, _TEXTURE_SIDE, 8)
    shape = sides[rng.integers(8, size=2)].astype(int)
    coarse = rng.uniform(-1, 1, shape)
    grain = cv2.resize(coarse.astype(np.float32), (_TEXTURE_SIDE, _TEXTURE_SIDE))
    across = np.linspace(-1, 1, _TEXTURE_SIDE, dtype=np.float32)
    by_row, by_column = (config.uneven_light * rng.uniform(-1, 1, 2) / np.sqrt(2)).tolist()
    strength = rng.uniform(0, config.table_texture)
    return np.asarray(1 + strength * grain + np.add.outer(by_row * across, by_column * across))


def _sensor(config: SensorConfig, rng: np.random.Generator) -> tuple[Array, SensorNoise]:
    """Return a camera's pose error, (4, 4), and its noise."""
    rotation = euler2mat(*config.angle_error * rng.uniform(-1, 1, 3))
    error = rigid_transform(rotation, config.position_error * rng.uniform(-1, 1, 3))
    return error, config.draw_noise(rng)
