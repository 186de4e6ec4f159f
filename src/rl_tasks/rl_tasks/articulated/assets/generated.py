"""Which generated objects each split has."""

import numpy as np

from rl_core.geometry.poses import rigid_transform
from rl_tasks.articulated import splits
from rl_tasks.articulated.assets.categories import HELD_OUT, TRAINED
from rl_tasks.articulated.assets.object_builder import ObjectBuilder
from rl_tasks.articulated.assets.object_fitting import scale_for
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.assets.varied_builder import VariedBuilder
from rl_tasks.articulated.assets.varied_categories import VARIED

_PLAIN = TRAINED | HELD_OUT
CATEGORIES = [*_PLAIN, *VARIED]  # stored episodes give a category by its place here
# Recipes that give more kinds of thing come more often.
_VARIED_TURNS = [*VARIED, *["cupboard", "appliance", "chest", "opening"] * 2, "appliance", "chest"]
_TURNS = {
    splits.TRAIN: [*TRAINED, *_VARIED_TURNS, *_VARIED_TURNS],
    splits.UNSEEN_INSTANCES: [*TRAINED],
    splits.UNSEEN_CATEGORIES: [*HELD_OUT],
    splits.VARIED: _VARIED_TURNS,
}
_SIZES = (0.36, 0.54)  # metres, of a varied object's longest side


def categories_of(split: str) -> list[str]:
    """Return the categories that a split's episodes take in turn. Some come more than once."""
    return _TURNS.get(split, [*TRAINED])


def generate(category: str, rng: np.random.Generator) -> ArticulatedObject:
    """Build an object of a category."""
    if category in _PLAIN:
        _PLAIN[category](plain := ObjectBuilder(rng))
        return plain.finished(category)
    VARIED[category](build := VariedBuilder(rng))
    thing = build.finished(category)
    scale = scale_for(thing, build.draw(*_SIZES))
    return thing.moved(rigid_transform(np.eye(3), (0, 0, -scale * thing.bounds[0, 2])), scale)
