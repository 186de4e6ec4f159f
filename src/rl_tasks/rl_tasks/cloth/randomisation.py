"""What differs between one real cell and the next, drawn anew for each episode."""

from typing import Annotated

from pydantic import AfterValidator, Field

from rl_core.config.units import Share, ordered
from rl_core.contracts.config import Section
from rl_core.sim.rendering.randomisation import LightConfig, SensingRandomisation

_Factor = Annotated[float, Field(ge=0.1, le=2)]
Factors = Annotated[tuple[_Factor, _Factor], AfterValidator(ordered)]


class AppearanceConfig(LightConfig):
    """Cloth, table and light. Each episode draws its own strength up to each limit."""

    patterned_cloths: Share = 0.6  # the share with stripes, checks or blotches


class PhysicsConfig(Section):
    """Spans of factors on the nominal values."""

    table_friction: Factors = (0.7, 1.3)
    cloth_friction: Factors = (0.8, 1.3)
    jet_speed: Factors = (0.85, 1.15)


class RandomisationConfig(SensingRandomisation):
    """How far appearance, sensing and physics stray from the ideal."""

    unseen_table: bool = False  # outside training, tables have hues that training never draws
    appearance: AppearanceConfig = AppearanceConfig()
    physics: PhysicsConfig = PhysicsConfig()
