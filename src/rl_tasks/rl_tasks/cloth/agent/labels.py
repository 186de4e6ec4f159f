"""The cloth's reward: the labels that its networks learn to predict.

All are coverages: the area that perception saw, over the area of the cloth when it lies flat.
"""

import numpy as np

from rl_core.contracts.data import Array, Transition

# A move gains a few hundredths, which would drown in the noise of the optimiser's steps.
MOVE_GAIN_SCALE = 4


def grasp_label(grasp: Transition, place: Transition) -> Array:
    """Return a grasp's reward and the coverage before it, (2,). `place` ended its round.

    A lift undoes the heap, so its reward is the final coverage's `worth`. A pick-and-place leaves
    most of the heap, so its reward is the gain. Judging the coverage before is an auxiliary task.
    """
    flat_area = place.next_truth["flat_area"]
    before = grasp.observation["area"] / flat_area
    after = place.next_observation["area"] / flat_area
    is_move = grasp.executed.primitive == "pick_and_place"
    return np.array([MOVE_GAIN_SCALE * (after - before) if is_move else worth(after), before])


def worth(coverage: Array) -> Array:
    """Return 0 for no coverage and 1 for a flat cloth, and count the last tenth most.

    A flat cloth is left alone, and any other is lifted again. So an even chance of flat or of
    three quarters is worth more than a sure seven eighths.
    """
    coverage = np.minimum(coverage, 1)
    return np.asarray((coverage + coverage**6) / 2)


def blow_label(blow: Transition, place: Transition) -> Array:
    """Return a blow's reward: the mean of its gain at once and the gain left after placing."""
    after = (blow.next_observation["area"] + place.next_observation["area"]) / 2
    return np.asarray((after - blow.observation["area"]) / place.next_truth["flat_area"])
