"""The position network that sees the whole object, and also says which way each place moves."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from rl_core.learning.tensors import has_native_bfloat16
from rl_tasks.articulated.agent.planes import FULL_SCALE
from rl_tasks.articulated.agent.survey import CHANNELS, NORMAL


@dataclass(frozen=True)
class Places:
    """What the U-Net makes of N places. All but `line` are logits, (N,)."""

    movable: torch.Tensor  # it is on a part that moves
    holds: torch.Tensor  # and a cup seals there
    to_goal: torch.Tensor  # and it is as far from the reference as any such place
    to_explore: torch.Tensor  # a drag from it along `way` goes far
    line: torch.Tensor  # (N, 3) the unit tangent of its path, with either sign
    rooms: torch.Tensor  # (N, 2) how far it can go against `line`, and along it

    @property
    def sign(self) -> torch.Tensor:
        """1 where there is more room along `line` than against it, and else -1."""
        return torch.where(self.rooms[:, 1] > self.rooms[:, 0], 1, -1)

    @property
    def way(self) -> torch.Tensor:
        """The direction with more room, (N, 3)."""
        return self.line * self.sign[:, None]


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation)
    nn.init.kaiming_normal_(convolution.weight)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Most of its work is at coarse levels, and its head runs only where the object shows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * factor for factor in (1, 2, 3, 4)]
        deepest = widths[-1]
        self.first = _layer(CHANNELS, width)
        self.down = nn.ModuleList(_layer(a, b, stride=2) for a, b in pairwise(widths))
        self.across = nn.ModuleList(_layer(each, each) for each in widths[1:])
        self.wide = _layer(deepest, deepest, dilation=2)
        self.overall = nn.Linear(deepest, deepest)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_layer(each, each) for each in widths[:-1])
        self.head = nn.Sequential(
            nn.Linear(CHANNELS + 3 * width, 4 * width),
            nn.ReLU(inplace=True),
            nn.Linear(4 * width, 10),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: torch.Tensor, places: torch.Tensor) -> Places:
        """Judge places, (3, N) as window, row and column, of `survey_planes` (B, C, S, S)."""
        planes = planes.contiguous(memory_format=torch.channels_last) / FULL_SCALE
        window, row, column = places
        device = planes.device.type
        # It learns about half again as fast in bfloat16. A policy always acts in float32.
        with torch.autocast(device, torch.bfloat16, self.training and has_native_bfloat16(device)):
            fine, coarse = self._features(planes)
        given = _at(planes, window, row, column)
        found = _at(fine, window, row, column), _at(coarse, window, row // 2, column // 2)
        outputs = self.head(torch.cat([given, *found], 1))
        # Most parts move along the normal of their face, which this spares it from copying.
        line = outputs[:, 4:7] + (1 + outputs[:, 7:8]) * given[:, NORMAL]
        line = line * torch.rsqrt(line.square().sum(1, keepdim=True) + 1e-4)
        movable, holds, to_goal, to_explore = outputs.T[:4]
        return Places(movable, holds, to_goal, to_explore, line, outputs[:, 8:])

    def _features(self, planes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return maps at the planes' size, and at half of it."""
        levels = [self.first(planes)]
        for down, across in zip(self.down, self.across, strict=True):
            halved = down(levels[-1])
            levels.append((halved + across(halved)) / 2)
        features = levels[-1] + self.wide(levels[-1])
        features = torch.relu(features + self.overall(features.amax((2, 3)))[..., None, None])
        for level in (2, 1, 0):
            coarser = features
            doubled = functional.interpolate(self.narrow[level](coarser), scale_factor=2)
            features = self.up[level](levels[level] + doubled)
        return features, coarser


def _at(
    maps: torch.Tensor, window: torch.Tensor, row: torch.Tensor, column: torch.Tensor
) -> torch.Tensor:
    """Return (N, C) from maps (B, C, S, S)."""
    side = maps.shape[-1]
    return (
        maps.permute(0, 2, 3, 1)
        .flatten(0, 2)
        .index_select(0, (window * side + row) * side + column)
    )
