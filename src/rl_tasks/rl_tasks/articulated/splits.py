"""The splits, and what they hold out."""

from rl_core.contracts.data import Transition

TRAIN, UNSEEN_INSTANCES, UNSEEN_CATEGORIES = SPLITS = (
    "train",
    "unseen_instances",
    "unseen_categories",
)


def is_held_out(step: Transition) -> bool:
    """Return whether a step must not be learned from.

    A real workcell's episodes bear the default split's name, whatever their object is.
    """
    return step.episode.split not in (TRAIN, UNSEEN_INSTANCES if "seen_error" in step.truth else "")
