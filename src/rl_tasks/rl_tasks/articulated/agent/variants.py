"""The three variants: what the direction network learns, and how that scores a direction."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from rl_tasks.articulated.agent.labels import BACKWARD, FORWARD, STATIC

DISTANCE = 3  # among the network's outputs, after the arrow's logits
SIGNED_DISTANCE = 4  # the last output


@dataclass(frozen=True)
class Variant:
    """Which outputs are learned, and their score: from -1, toward the reference, to 1, away."""

    score: Callable[[torch.Tensor], torch.Tensor]  # of the network's outputs, (..., 5)
    arrow: bool = False
    distance: bool = False
    signed_distance: bool = False


def _arrow(outputs: torch.Tensor) -> torch.Tensor:
    chances = outputs[..., :3].softmax(-1)
    return (1 - chances[..., STATIC]) * (chances[..., FORWARD] - chances[..., BACKWARD]).sign()


def _arrow_and_distance(outputs: torch.Tensor) -> torch.Tensor:
    """The expected class ranks directions even where the likeliest is static for them all."""
    chances = outputs[..., :3].softmax(-1)
    return (chances[..., FORWARD] - chances[..., BACKWARD]) * outputs[..., DISTANCE].clamp(0.01, 1)


VARIANTS = {
    "sgn": Variant(_arrow, arrow=True),
    "mag": Variant(lambda outputs: outputs[..., SIGNED_DISTANCE], signed_distance=True),
    # It learns every output, so that the others can play with its weights.
    "sgn_mag": Variant(_arrow_and_distance, arrow=True, distance=True, signed_distance=True),
}
