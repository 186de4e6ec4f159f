"""The names of the splits."""

TRAIN, UNSEEN_INSTANCES, UNSEEN_CATEGORIES = SPLITS = (
    "train",
    "unseen_instances",
    "unseen_categories",
)
