"""The cloth's reward: the labels that its networks learn to predict.

All are coverages: the area that perception saw, over the area of the cloth when it lies flat.
"""

import numpy as np

from rl_core.contracts.data import Array, Transition

# A move gains a few hundredths, which would drown in the noise of the optimiser's steps.
MOVE_GAIN_SCALE = 4


def grasp_label(grasp: Transition, place: Transition) -> Array:
    """Return a grasp's reward and the coverage before it, (2,). `place` ended its round.

    A lift undoes the heap, so its reward is the final coverage. A pick-and-place leaves most of
    the heap, so its reward is the gain. The coverage before teaches a policy to tell a flat cloth.
    """
    before = grasp.observation["area"]
    reward = place.next_observation["area"]
    if grasp.executed.primitive == "pick_and_place":
        reward = MOVE_GAIN_SCALE * (reward - before)
    return np.asarray(np.array([reward, before]) / place.next_truth["flat_area"])


def blow_label(blow: Transition, place: Transition) -> Array:
    """Return a blow's reward: the mean of its gain at once and the gain left after placing."""
    after = (blow.next_observation["area"] + place.next_observation["area"]) / 2
    return np.asarray((after - blow.observation["area"]) / place.next_truth["flat_area"])
