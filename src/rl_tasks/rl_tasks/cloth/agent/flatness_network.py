"""A small network that judges a cloth's coverage twice: by its folds, and by its bulk."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from rl_core.contracts.data import Array
from rl_tasks.cloth.agent.flatness_window import FIGURES, PLANES, SIDE, SIZES

SHIPPED_WEIGHTS = Path(__file__).with_name("flatness.safetensors")
BLOCKS = SIDE // 8  # along each side of the map of hidden cloth
MIRRORS = ((), (-1,), (-2,), (-1, -2))  # the axes to flip, for each way that a window may lie

# Bulk counts for nothing from the first coverage up, and for half from the second down.
_SPREAD = 0.9
_HEAPED = 0.7


class Findings(NamedTuple):
    """What the network makes of a batch of cloths."""

    by_folds: Tensor  # (B,) the coverage that follows from `hidden`
    by_bulk: Tensor  # (B,) the coverage that is usual for such an outline and such heights
    hidden: Tensor  # (B, `BLOCKS`, `BLOCKS`) the hidden area per block's area

    @property
    def coverage(self) -> Tensor:
        """The estimate, (B,). Only folds tell flat from nearly flat, but a heap hides its folds."""
        weight = ((_SPREAD - self.by_folds) / (_SPREAD - _HEAPED)).clamp(0, 1) / 2
        return self.by_folds.lerp(self.by_bulk, weight)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="linear")
    return convolution


class FlatnessNetwork(nn.Module):
    """Finds folds locally, and weighs them by the whole cloth's outline, thickness and noise.

    A second branch sees only figures of the whole cloth, so no detail can mislead it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(PLANES, 16, stride=2)
        self.down = nn.ModuleList([_convolution(16, 32, stride=2), _convolution(32, 48, stride=2)])
        self.mix = nn.ModuleList([_convolution(32, 32), _convolution(48, 48)])
        self.outline = _convolution(48, 48, stride=2)
        self.whole = nn.Linear(48 * (BLOCKS // 2) ** 2 + 48 + SIZES, 96)
        self.context = nn.Linear(96, 2 * 48)
        self.local = _convolution(48, 48)
        self.head = nn.Conv2d(48, 1, 1)
        self.bulk = nn.Sequential(
            nn.Linear(FIGURES, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 1)
        )

    def forward(self, planes: Tensor, figures: Tensor) -> Findings:
        """Judge batches of what `Window.inputs` gives."""
        sizes = figures[:, :SIZES]
        features = self.stem(planes.contiguous(memory_format=torch.channels_last)).relu()
        for down, mix in zip(self.down, self.mix, strict=True):
            features = down(features).relu()
            features = features + mix(features).relu()
        summary = [self.outline(features).relu().flatten(1), features.mean((2, 3)), sizes]
        whole = functional.silu(self.whole(torch.cat(summary, dim=1)))
        gain, shift = self.context(whole)[..., None, None].chunk(2, dim=1)
        features = functional.silu(self.local(features) * 2 * gain.sigmoid() + shift)
        cover = functional.avg_pool2d(planes[:, 0], SIDE // BLOCKS)
        hidden = cover * functional.softplus(self.head(features)[:, 0] - 1)
        seen = cover.sum((1, 2))
        by_folds = seen / (seen + hidden.sum((1, 2))).clamp(min=1e-6)
        return Findings(by_folds, self.bulk(figures)[:, 0].sigmoid(), hidden)


def judge(planes: Array, figures: Array) -> float:
    """Return the shipped network's mean estimate over the mirror images of one cloth."""
    views = torch.from_numpy(np.stack([np.flip(planes, axes) for axes in MIRRORS]))
    network = _shipped()
    with torch.inference_mode():
        findings = network(views, torch.from_numpy(figures).expand(len(views), -1))
        return float(findings.coverage.mean())


@cache
def _shipped() -> FlatnessNetwork:
    # Building draws first weights, which must not move the generator of a learner in this process.
    with torch.random.fork_rng(devices=[]):
        network = FlatnessNetwork().eval()
    network.load_state_dict(load_file(SHIPPED_WEIGHTS))
    return network
