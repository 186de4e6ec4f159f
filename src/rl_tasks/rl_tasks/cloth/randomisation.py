"""What differs between one real cell and the next, drawn anew for each episode."""

from math import radians
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rl_core.contracts.config import Section
from rl_core.contracts.data import EpisodeKey, Stream
from rl_core.contracts.units import ordered

_Share = Annotated[float, Field(ge=0, le=1)]
_Factor = Annotated[float, Field(ge=0.1, le=2)]
Factors = Annotated[tuple[_Factor, _Factor], AfterValidator(ordered)]


class AppearanceConfig(Section):
    """Cloth, table and light. Each episode draws its own strength up to each limit."""

    patterned_cloths: _Share = 0.6  # the share with stripes, checks or blotches
    table_texture: float = Field(default=0.15, ge=0, le=0.5)  # of the table's brightness
    uneven_light: float = Field(default=0.12, ge=0, le=0.5)  # from the middle of the view to a side
    light_tint: float = Field(default=0.1, ge=0, le=0.5)  # of each colour channel
    light_tilt: float = Field(default=radians(60), ge=0, le=radians(90))  # from straight above


class SensorConfig(Section):
    """The cameras. Each episode draws its noise from a third of each limit up to all of it."""

    depth_noise: float = Field(default=0.003, ge=0, le=0.02)  # standard deviation at 2 m, metres
    depth_holes: float = Field(default=0.02, ge=0, le=0.5)  # the share of all pixels
    edge_holes: float = Field(default=0.6, ge=0, le=0.66)  # the share of pixels at depth edges
    color_noise: float = Field(default=5.0, ge=0, le=30)  # standard deviation, in 8-bit steps
    # The most by which the true pose is off the calibrated one, along and about each axis.
    position_error: float = Field(default=0.003, ge=0, le=0.05)  # metres
    angle_error: float = Field(default=radians(0.2), ge=0, le=radians(2))


class PhysicsConfig(Section):
    """Spans of factors on the nominal values."""

    table_friction: Factors = (0.7, 1.3)
    cloth_friction: Factors = (0.8, 1.3)
    jet_speed: Factors = (0.85, 1.15)


class RandomisationConfig(Section):
    """How far appearance, sensing and physics stray from the ideal."""

    episodes: Literal["training", "all", "none"] = "training"  # which are randomised
    unseen_table: bool = False  # outside training, tables have hues that training never draws
    appearance: AppearanceConfig = AppearanceConfig()
    sensors: SensorConfig = SensorConfig()
    physics: PhysicsConfig = PhysicsConfig()

    def applies_to(self, key: EpisodeKey) -> bool:
        """Return whether an episode is randomised."""
        training = key.stream == Stream.TRAIN
        return self.episodes == "all" or (self.episodes == "training" and training)
