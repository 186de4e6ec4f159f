"""The position network and the direction network."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn

from rl_core.learning.dilated import DilatedConvNet
from rl_core.learning.tensors import new_networks
from rl_tasks.articulated.agent.clouds import NUMBERS, TOTALS, VECTORS
from rl_tasks.articulated.agent.planes import CHANNELS, FULL_SCALE, RADIUS
from rl_tasks.articulated.config import ArticulatedConfig

POSITION = "position"
DIRECTION = "direction"
_ANCHORS = 2  # vectors given with a cloud: toward the camera, and along the last motion
_POOLED = 4  # vectors that each round pools from the points
_MIXED = 3  # vectors that are mixed from all of those


class PositionNetwork(DilatedConvNet):
    """Gives two logits: that a drag here will move a part, and how far it is from the reference."""

    def __init__(self, width: int) -> None:
        super().__init__([1 / FULL_SCALE] * CHANNELS, width, RADIUS, 2)


@dataclass(frozen=True)
class Context:
    """What the direction network makes of B clouds, before it is given any direction."""

    features: torch.Tensor  # (B, F)
    vectors: torch.Tensor  # (B, V, 3); the first is the line that the part moves on
    log_gap: torch.Tensor  # (B,) see `gap_to_log`


def gap_to_log(metres: torch.Tensor) -> torch.Tensor:
    """Return the scale on which the held point's distance from the reference is learned."""
    return torch.log1p(metres / 0.003) / 2


def log_to_gap(log_gap: torch.Tensor) -> torch.Tensor:
    """Invert `gap_to_log`."""
    return 0.003 * torch.expm1(2 * log_gap.clamp(0, 4))


def _squashed(vectors: torch.Tensor, scale: float) -> torch.Tensor:
    return vectors * torch.rsqrt(vectors.square().sum(-1, keepdim=True) + scale**2)


def _layers(*widths: int) -> nn.Sequential:
    pairs = pairwise(widths)
    return nn.Sequential(*(part for a, b in pairs for part in (nn.Linear(a, b), nn.SiLU())))


class DirectionNetwork(nn.Module):
    """Scores directions to drag in. It is equivariant, as it sees only lengths and dot products.

    What it learns of a door thus holds for a lid. Two rounds weigh the points' vectors into a few,
    and a direction is judged by its dot products with those.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _layers(NUMBERS + 7 + VECTORS * _ANCHORS, width, width)
        self.summary = nn.Linear(width + TOTALS, width)
        self.second = nn.Linear(width + VECTORS * _POOLED, width)
        self.weighings = nn.ModuleList(nn.Linear(width, VECTORS * _POOLED) for _ in range(2))
        count = _ANCHORS + 2 * _POOLED
        self.trunk = _layers(3 * width + TOTALS + count**2, 2 * width, 2 * width)
        self.mixing = nn.Linear(2 * width, _MIXED * count)
        self.gap = nn.Linear(2 * width, 1)
        self.given = nn.Linear(2 * width, 2 * width)
        self.asked = nn.Linear(2 * (count + _MIXED) + 1, 2 * width)
        self.head = nn.Sequential(_layers(2 * width, 2 * width), nn.Linear(2 * width, 5))

    def context(self, points: torch.Tensor, anchors: torch.Tensor, totals: torch.Tensor) -> Context:
        """Encode a batch of what `clouds.cloud` gives."""
        at, normal, to_other = torch.split(points[..., : 3 * VECTORS], 3, -1)
        numbers = points[..., 3 * VECTORS :]
        used = points[..., 3 * VECTORS, None]
        place = _squashed(at, 0.15)
        shift = _squashed(to_other, 0.04)
        vectors = torch.cat([place, normal, shift], -1)  # (B, N, 9)
        height = (at * normal).sum(-1)
        own = [
            (at.square().sum(-1) + 0.02**2).log() / 4 + 1,
            torch.tanh(height / 0.012),
            height / 0.15,
            (place * shift).sum(-1),
            (normal * shift).sum(-1),
            shift.square().sum(-1),
            to_other.norm(dim=-1) / 0.15,
        ]
        inputs = [numbers, torch.stack(own, -1), self._dots(vectors, anchors)]
        first = self.first(torch.cat(inputs, -1)) * used
        mean = first.mean(1)
        early = self._pooled(0, first, vectors)
        second = self.second(torch.cat([first, self._dots(vectors, early)], -1))
        second = nn.functional.silu(second + self.summary(torch.cat([mean, totals], 1))[:, None])
        second = second * used
        found = torch.cat([anchors, early, self._pooled(1, second, vectors)], 1)
        gram = (found @ found.mT).flatten(1)
        summaries = [mean, second.mean(1), second.max(1).values, totals, gram]
        features = self.trunk(torch.cat(summaries, 1))
        mixed = _squashed(self.mixing(features).unflatten(1, (_MIXED, -1)) @ found, 0.3)
        return Context(features, torch.cat([mixed, found], 1), self.gap(features)[:, 0])

    @staticmethod
    def _dots(vectors: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
        """Return (B, N, 3 K), for three vectors of each point, (B, N, 9), and others (B, K, 3)."""
        return (vectors.view(len(vectors), -1, 3) @ others.mT).view(*vectors.shape[:2], -1)

    def _pooled(self, turn: int, features: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        weights = self.weighings[turn](features).view(len(vectors), -1, _POOLED)
        sums = weights.mT @ vectors.view(len(vectors), -1, 3)
        return _squashed(sums / vectors.shape[1], 0.1)

    def forward(
        self, context: Context, directions: torch.Tensor, lengths: torch.Tensor
    ) -> torch.Tensor:
        """Judge unit directions (B, K, 3) for strokes of (B,) metres.

        Returns:
            (B, K, 5): the arrow's three logits, and the share of the stroke that the part will
            move, without and with the arrow's sign.
        """
        dots = directions @ context.vectors.mT
        length = gap_to_log(lengths).view(-1, 1, 1).expand(-1, dots.shape[1], 1)
        asked = self.asked(torch.cat([2 * dots, 3 * dots.square(), length - 1], -1))
        given = self.given(context.features)[:, None]
        outputs: torch.Tensor = self.head(nn.functional.silu(asked + given))
        return outputs


def build_networks(config: ArticulatedConfig, seed: int) -> dict[str, nn.Module]:
    """Return both networks, new."""
    settings = {POSITION: config.agent.position_network, DIRECTION: config.agent.direction_network}
    chosen = {role: (each.name, each.width) for role, each in settings.items()}
    return new_networks("articulated", chosen, seed)
