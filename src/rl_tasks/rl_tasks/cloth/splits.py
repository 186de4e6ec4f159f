"""The sets of cloths that `--split` names."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rl_core.sim.cloth.mesh import ClothMesh, rectangle
from rl_tasks.cloth.assets.patterns import dress, shirt

Span = tuple[float, float]


def _rectangle(widths: Span, lengths: Span, rng: np.random.Generator, spacing: float) -> ClothMesh:
    return rectangle(rng.uniform(*widths), rng.uniform(*lengths), spacing)


# Each draws a cloth with a given particle spacing. Sides are in metres, as in DextAIRity.
SPLITS: dict[str, Callable[[np.random.Generator, float], ClothMesh]] = {
    "normal_rect": partial(_rectangle, (0.40, 0.65), (0.40, 0.65)),
    "large_rect": partial(_rectangle, (0.70, 0.75), (0.40, 0.75)),
    "xlarge_rect": partial(_rectangle, (0.80, 0.95), (0.80, 0.95)),
    "shirt": shirt,
    "dress": dress,
}
