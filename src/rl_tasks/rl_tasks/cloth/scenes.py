"""Draws the cloth, its colours and its heap for an episode."""

from colorsys import hsv_to_rgb
from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array, EpisodeKey
from rl_core.contracts.errors import unknown_choice
from rl_core.sim.cloth.crumple import crumple
from rl_core.sim.cloth.mesh import ClothMesh, rectangle
from rl_core.sim.cloth.solver import Cloth, Material
from rl_tasks.cloth.config import SceneConfig

# The spans, in metres, of a rectangle's two sides, as in FlingBot and DextAIRity.
SPLITS = {
    "normal_rect": ((0.40, 0.65), (0.40, 0.65)),
    "large_rect": ((0.70, 0.75), (0.40, 0.75)),
    "xlarge_rect": ((0.80, 0.95), (0.80, 0.95)),
}


@dataclass(frozen=True)
class Scene:
    """A crumpled cloth on a table. Colours are (3,) RGB, 0 to 255."""

    cloth: Cloth
    cloth_color: Array
    table_color: Array


def draw_scene(config: SceneConfig, key: EpisodeKey, garment: ClothMesh | None) -> Scene:
    """Return the scene that `key` names, with `garment` in place of its split's rectangle."""
    if key.split not in SPLITS:
        raise unknown_choice("split", key.split, SPLITS)
    rng = key.rng("scene")
    width, length = (rng.uniform(*span) for span in SPLITS[key.split])
    material = Material(
        areal_density=rng.uniform(*config.areal_density),
        shear=rng.uniform(*config.shear_stiffness),
        bend=rng.uniform(*config.bend_stiffness),
    )
    cloth = Cloth(garment or rectangle(width, length, config.spacing), material)
    x, y = config.heap_centre + rng.uniform(-config.heap_scatter, config.heap_scatter, 2)
    crumple(cloth, rng, (x, y))
    cloth_color = hsv_to_rgb(rng.uniform(), rng.uniform(0.3, 1), rng.uniform(0.6, 1))
    table_color = hsv_to_rgb(rng.uniform(0.05, 0.15), rng.uniform(0, 0.35), rng.uniform(0.1, 0.95))
    return Scene(cloth, 255 * np.array(cloth_color), 255 * np.array(table_color))
