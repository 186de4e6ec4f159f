"""A small fully convolutional network that learns on crops and acts on whole maps."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

STRIDE = 2  # pixels between the places that it values


class DilatedConvNet(nn.Module):
    """Values each place of pictures (B, C, H, W), which have `radius` spare pixels on every side.

    The layers stride over one crop, and dilate over a map. Both give the same value, so a sample
    costs a small crop while a decision shares its work among all places.
    """

    def __init__(self, scales: Sequence[float], width: int, radius: int, outputs: int) -> None:
        """`scales` bring each of the C channels to about 1. `radius` is 16 or 32."""
        super().__init__()
        self._scales = list(scales)
        depth = radius.bit_length() - 2
        widths = [width * halves // 2 for halves in (2, 2, 3, 4, 6)[: depth + 1]]
        self.first = nn.Conv2d(len(scales), width, 5, STRIDE)
        self.layers = nn.ModuleList(nn.Conv2d(a, b, 3) for a, b in pairwise(widths))
        self.head = nn.Sequential(
            nn.Conv2d(widths[-1], widths[-1], 1), nn.SiLU(), nn.Conv2d(widths[-1], outputs, 1)
        )
        for layer in (self.first, *self.layers, self.head[0]):
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def forward(self, pictures: torch.Tensor, whole: bool = False) -> torch.Tensor:
        """Return values (B, outputs, 1, 1) of crops, or of every second pixel of `whole` maps."""
        scaled = self.first.weight * pictures.new_tensor(self._scales).view(-1, 1, 1)
        summed = nn.functional.conv2d(pictures, scaled, self.first.bias, STRIDE)
        features = nn.functional.silu(summed)
        for level, layer in enumerate(self.layers):
            stride, dilation = (1, 2**level) if whole else (2, 1)
            summed = nn.functional.conv2d(features, layer.weight, layer.bias, stride, 0, dilation)  # type: ignore[arg-type]
            features = nn.functional.silu(summed)
        values: torch.Tensor = self.head(features)
        return values
