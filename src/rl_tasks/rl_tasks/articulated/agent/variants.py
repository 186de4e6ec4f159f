"""The three variants: what the direction network learns, and how that scores a direction."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from rl_tasks.articulated.agent.labels import BACKWARD, FORWARD, STATIC

DISTANCE = 3  # among the network's outputs, after the arrow's logits
SIGNED_DISTANCE = 4  # among the network's outputs, after the arrow's logits


@dataclass(frozen=True)
class Variant:
    """A score is from -1, straight toward the reference, to 1, straight away from it."""

    score: Callable[[torch.Tensor], torch.Tensor]  # of the network's outputs, (..., 5)
    arrow: bool = False  # which of them are learned
    distance: bool = False
    signed_distance: bool = False


def _arrow(judged: torch.Tensor) -> torch.Tensor:
    chances = judged[..., :3].softmax(-1)
    return (1 - chances[..., STATIC]) * (chances[..., FORWARD] - chances[..., BACKWARD]).sign()


def _arrow_and_distance(judged: torch.Tensor) -> torch.Tensor:
    """The expected class ranks directions even where the likeliest is static for them all."""
    chances = judged[..., :3].softmax(-1)
    return (chances[..., FORWARD] - chances[..., BACKWARD]) * judged[..., DISTANCE].clamp(0.01, 1)


VARIANTS = {
    "sgn": Variant(_arrow, arrow=True),
    "mag": Variant(lambda judged: judged[..., SIGNED_DISTANCE], signed_distance=True),
    "sgn_mag": Variant(_arrow_and_distance, arrow=True, distance=True),
}
