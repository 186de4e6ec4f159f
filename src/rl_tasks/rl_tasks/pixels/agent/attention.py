"""Self-supervised attention (Wu, Khetarpal and Precup, 2021), and the objects at its peaks.

Pictures are (B, C, S, S) from 0 to 1. Places are (row, column), from -1 to 1 over a map.
"""

import torch
from torch import nn
from torch.nn import functional

from rl_core.learning.on_policy.distributions import orthogonal
from rl_tasks.pixels.config import CELL, FIRST_CELL, AttentionConfig, cells_of

_NOTICED = 0.01  # the squared error of a pixel under which it counts as rebuilt
_SPECK = 3  # changed pixels in a cell, up to which they are noise
_OBJECT_SPREAD = 0.1
_BLUR = torch.softmax(-torch.tensor([1.0, 0, 1]) / (2 * 0.5**2), 0)


def convolutions(colors: int, channels: int, *, normed: bool = False) -> nn.Sequential:
    """Return the three layers that take 84 pixels to 7 cells of `channels`."""
    sizes = (colors, channels, 8, 4), (channels, 2 * channels, 4, 2), (2 * channels, channels, 3, 1)
    layers: list[nn.Module] = []
    for before, after, side, stride in sizes:
        layers.append(orthogonal(nn.Conv2d(before, after, side, stride)))
        if normed:
            layers.append(nn.GroupNorm(1, after, affine=False))
        layers.append(nn.ReLU())
    return nn.Sequential(*layers)


def _axis(like: torch.Tensor) -> torch.Tensor:
    return torch.linspace(-1, 1, like.shape[-1], device=like.device)


def _gaussians(places: torch.Tensor, spread: float, like: torch.Tensor) -> torch.Tensor:
    """Return maps (B, K, M, M) that are 1 at places (B, K, 2)."""
    rows, columns = torch.exp(-(((_axis(like) - places[..., None]) / spread) ** 2)).unbind(2)
    return rows[..., None] * columns[..., None, :]


def _changed(sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return in which cells, (B, M, M), two pictures differ."""
    side = sources.shape[-1]
    pixels = torch.arange(side, device=sources.device)
    nearest = ((pixels - FIRST_CELL) / CELL).round().clamp(0, cells_of(side) - 1)
    within = functional.one_hot(nearest.long()).float()
    differ = ((sources - targets).square().amax(1) > _NOTICED).float()
    return within.T @ differ @ within > _SPECK


def peaks(attended: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the places, (B, K, 2), and heights, (B, K), of the local maxima of (B, 1, M, M).

    The highest come first. If there are fewer than K, the others have a height of 0.
    """
    kernel = torch.outer(_BLUR, _BLUR).to(attended)[None, None]
    blurred = functional.conv2d(attended, kernel, padding=1)
    tops = blurred * (blurred == functional.max_pool2d(blurred, 3, 1, 1))
    heights, cells = tops.flatten(1).topk(count)
    side = attended.shape[-1]
    return _axis(attended)[torch.stack([cells // side, cells % side], 2)], heights


def describe_objects(attended: torch.Tensor, features: torch.Tensor, count: int) -> torch.Tensor:
    """Return each peak's place, height and features, (B, K (3 + F)); zeros for a missing one."""
    places, heights = peaks(attended, count)
    weights = _gaussians(places, _OBJECT_SPREAD, features).flatten(2)
    described = functional.normalize(weights, 1, 2) @ features.flatten(2).mT
    rows = torch.cat([places, heights[..., None], described], 2)
    return (rows * (heights > 0)[..., None]).flatten(1)


class Attention(nn.Module):
    """Maps where to look. It learns by rebuilding a picture from another and what it marks."""

    def __init__(self, config: AttentionConfig, colors: int, channels: int) -> None:
        super().__init__()
        self._config = config
        count = config.keypoints if config.form == "keypoints" else 1
        self.features = convolutions(colors, channels).requires_grad_(config.frozen != "all")
        self.mapper = convolutions(colors, channels, normed=True)
        self.mapper.append(nn.Conv2d(channels, count, 1))
        self.mapper.requires_grad_(config.frozen == "nothing")
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(channels, 2 * channels, 3),
            nn.ReLU(),
            nn.ConvTranspose2d(2 * channels, channels, 4, 2),
            nn.ReLU(),
            nn.ConvTranspose2d(channels, channels // 2, 8, 4),
            nn.ReLU(),
            nn.Conv2d(channels // 2, colors, 3, padding=1),
        )

    def maps(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Return the mask or each keypoint's map, (B, K, M, M), and any keypoints, (B, K, 2)."""
        scores = self.mapper(pictures)
        if self._config.form == "mask":
            return scores.sigmoid(), None
        probabilities = torch.stack([scores.mean(3), scores.mean(2)], 2).softmax(3)
        places = probabilities @ _axis(scores)
        # Between two cells, a narrower keypoint would light neither.
        spread = max(self._config.spread, 1 / max(scores.shape[-1] - 1, 1))
        return _gaussians(places, spread, scores), places

    def loss(self, sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Return how badly the targets are rebuilt, and how much attention that takes.

        A change that neither map covers costs too. That teaches before the decoder is any good.
        """
        with torch.no_grad():
            mixed = self.features(sources)
            left, _ = self.maps(sources)
        features = self.features(targets)
        entered, _ = self.maps(targets)
        for old, new in zip(left.unbind(1), entered.unbind(1), strict=True):
            mixed = torch.lerp((1 - old[:, None]) * mixed, features, new[:, None])
        rebuilt = self.decoder(torch.cat([mixed, features])).unflatten(0, (2, -1))
        moved, alone = (rebuilt - targets) ** 2  # from the mix, and from the targets' own features
        loss: torch.Tensor = (moved * (moved > _NOTICED)).mean() + alone.mean()
        missed = _changed(sources, targets) * (1 - left).prod(1) * (1 - entered).prod(1)
        return loss + self._config.coverage * missed.mean() + self._config.sparsity * entered.mean()
