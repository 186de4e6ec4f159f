"""A small U-Net that says of each pixel how likely it is to be cloth."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from rl_core.contracts.data import Array
from rl_core.perception.cloth.planes import PLANES

SHIPPED_WEIGHTS = Path(__file__).with_name("mask.safetensors")

_WIDTHS = (8, 16, 32, 48, 64)  # channels at each scale; the finest costs most of the time


class _Layer(nn.Sequential):
    """There is no batch normalisation, whose statistics would depend on the size of the view."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="linear")
        super().__init__(convolution, nn.ReLU(inplace=True))


class _Residual(_Layer):
    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + change


class MaskNetwork(nn.Module):
    """Takes (B, `PLANES`, H, W) to logits, (B, 1, H, W). H and W are multiples of `STRIDE`."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(_WIDTHS))
        deepest = _WIDTHS[-1]
        self.stem = _Layer(PLANES, _WIDTHS[0])
        # The stem is narrow, so the next scale gets the planes themselves too.
        inputs = (PLANES + _WIDTHS[0], *_WIDTHS[1:-1])
        self.down = nn.ModuleList(
            nn.Sequential(_Layer(fine, coarse, stride=2), _Residual(coarse, coarse))
            for fine, coarse in zip(inputs, _WIDTHS[1:], strict=True)
        )
        self.context = nn.Conv2d(2 * deepest, deepest, 1)
        self.bottom = _Layer(deepest, deepest)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(_Layer(fine, fine) for fine, _ in steps)
        self.head = nn.Conv2d(_WIDTHS[0], 1, 1)

    def forward(self, planes: Tensor) -> Tensor:
        scales = [self.stem(planes)]
        features = torch.cat([planes, scales[0]], dim=1)
        for down in self.down:
            features = down(features)
            scales.append(features)
        # Whether a patch is a mat or a cloth depends on what else is in view.
        overall = [features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)]
        features = features + self.bottom(features + self.context(torch.cat(overall, dim=1)))
        for scale in reversed(range(len(self.up))):
            enlarged = functional.interpolate(self.narrow[scale](features), scale_factor=2.0)
            features = self.up[scale](scales[scale] + enlarged)
        logits: Tensor = self.head(features)
        return logits


def cloth_chances(planes: Array, weights: Path = SHIPPED_WEIGHTS) -> Array:
    """Return each pixel's chance of being cloth, (H, W) float32, from (`PLANES`, H, W)."""
    batch = torch.from_numpy(planes)[None].contiguous(memory_format=torch.channels_last)
    network = _load(weights)
    with torch.inference_mode():
        return np.asarray(network(batch).sigmoid()[0, 0].numpy())


@cache
def _load(weights: Path) -> MaskNetwork:
    # Building draws first weights, which must not move the generator of a learner in this process.
    with torch.random.fork_rng(devices=[]):
        network = MaskNetwork().eval()
    network.load_state_dict(load_file(weights))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]
