"""The splits, and what they hold out."""

from rl_core.contracts.data import Transition

TRAIN = "train"
UNSEEN_INSTANCES = "unseen_instances"
UNSEEN_CATEGORIES = "unseen_categories"
VARIED = "varied"
SPLITS = (TRAIN, UNSEEN_INSTANCES, UNSEEN_CATEGORIES, VARIED)


def is_held_out(step: Transition) -> bool:
    """Return whether a step must not be learned from.

    A real workcell's episodes bear the default split's name, whatever their object is.
    """
    split = step.episode.split
    is_real = "seen_error" in step.truth
    return split not in (TRAIN, UNSEEN_INSTANCES if is_real else "")
