"""The policy's first convolution, which is most of what learning from pictures costs.

It sees each channel less its mean, or the background's colour would drown what is small.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import nn
from torch.nn import functional

from rl_core.contracts.data import Array

_GAIN = 4.0 / 255
_STRIDE = 4  # pixels, and a patch is two strides wide
_FEWEST_PICTURES = 32  # in a batch, below which finding the background costs more than it saves
_MOST_CHANGED = 0.1  # of the pixels, likewise
_SAMPLED = 7  # pictures, whose median is the background


def _means(frames: torch.Tensor) -> torch.Tensor:
    return frames[..., ::_STRIDE, ::_STRIDE].float().mean((2, 3))


def dense_first_layer(layer: nn.Module, frames: torch.Tensor) -> torch.Tensor:
    """Apply the layer and a ReLU to uint8 pictures, (B, C, S, S)."""
    rows = frames.permute(0, 2, 3, 1).flatten(2).float()  # channels last, and long enough for SIMD
    rows = rows.sub_(_means(frames).repeat(1, frames.shape[3])[:, None]).mul_(_GAIN)
    return torch.relu(layer(rows.view(*rows.shape[:2], frames.shape[3], -1).permute(0, 3, 1, 2)))


@njit(inline="always")
def _pass_changes(
    picture: Array, background: Array, weights: Array, cells: Array, backward: bool
) -> None:
    """Add a picture's changes times `weights` to `cells` or, backward, the other way round."""
    words = picture.view(np.uint32)
    still = background.view(np.uint32)
    side = len(cells)
    for color, y in np.ndindex(words.shape[:2]):
        differs = np.uint32(0)
        for word in range(words.shape[2]):
            differs |= words[color, y, word] ^ still[color, y, word]
        for x in range(picture.shape[2] if differs else 0):
            change = np.float32(picture[color, y, x]) - np.float32(background[color, y, x])
            if change == 0:
                continue
            for row in range(max(y // _STRIDE - 1, 0), min(y // _STRIDE + 1, side)):
                for column in range(max(x // _STRIDE - 1, 0), min(x // _STRIDE + 1, side)):
                    down = y - _STRIDE * row
                    along = x - _STRIDE * column
                    for k in range(cells.shape[2]):
                        if backward:
                            weights[color, down, along, k] += change * cells[row, column, k]
                        else:
                            cells[row, column, k] += change * weights[color, down, along, k]


@njit(cache=True, fastmath=True)
def _forward(
    frames: Array, background: Array, weights: Array, common: Array, offsets: Array, out: Array
) -> None:
    for picture in range(len(frames)):
        cells = out[picture]
        offset = offsets[picture]
        for row, column in np.ndindex(cells.shape[:2]):
            for k in range(len(offset)):
                cells[row, column, k] = common[row, column, k] + offset[k]
        _pass_changes(frames[picture], background, weights, cells, False)
        flat = cells.reshape(-1)
        for k in range(len(flat)):
            flat[k] = max(flat[k], np.float32(0))


@njit(cache=True, fastmath=True)
def _backward(
    frames: Array, background: Array, out: Array, grads: Array, sums: tuple[Array, Array, Array]
) -> None:
    """Add to the `sums` of the gradients of the weights, the common part and the offsets."""
    cells = np.empty_like(sums[1])
    flat = cells.reshape(-1)
    common = sums[1].reshape(-1)
    for picture in range(len(frames)):
        activations = out[picture].reshape(-1)
        grad = grads[picture].reshape(-1)
        for k in range(len(flat)):
            flat[k] = grad[k] * np.float32(activations[k] > 0)
            common[k] += flat[k]
        offset = sums[2][picture]
        for row, column in np.ndindex(cells.shape[:2]):
            for k in range(len(offset)):
                offset[k] += cells[row, column, k]
        _pass_changes(frames[picture], background, sums[0], cells, True)


class _SparseConvolution(torch.autograd.Function):
    """Gives (B, M, M, K) from weights (C, 8, 8, K), the background's (M, M, K), and (B, K)."""

    @staticmethod
    def forward(ctx: Any, frames: Array, background: Array, *terms: torch.Tensor) -> torch.Tensor:
        out = torch.empty(len(frames), *terms[1].shape)
        weights, common, offsets = (each.detach().contiguous().numpy() for each in terms)
        _forward(frames, background, weights, common, offsets, out.numpy())
        ctx.pictures = (frames, background)
        ctx.shapes = [each.shape for each in terms]
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        frames, background = ctx.pictures
        weights, common, offsets = (np.zeros(shape, np.float32) for shape in ctx.shapes)
        out = ctx.saved_tensors[0].detach().numpy()
        grad = grads[0].contiguous().numpy()
        _backward(frames, background, out, grad, (weights, common, offsets))
        return None, None, *map(torch.from_numpy, (weights, common, offsets))


def sparse_first_layer(layer: nn.Conv2d, frames: torch.Tensor) -> torch.Tensor:
    """Return what `dense_first_layer` does, faster on a CPU if the camera stands still.

    The layer is linear, so it is applied once to the batch's background, and then only to the
    pixels that differ from it.
    """
    if len(frames) < _FEWEST_PICTURES or frames.device.type != "cpu":
        return dense_first_layer(layer, frames)
    pictures = frames.contiguous().numpy()
    sample = list(pictures[:: len(pictures) // _SAMPLED][:_SAMPLED])
    for turn in range(_SAMPLED):  # an odd-even sort, which is far faster than NumPy's median
        for k in range(turn % 2, _SAMPLED - 1, 2):
            sample[k : k + 2] = np.minimum(*sample[k : k + 2]), np.maximum(*sample[k : k + 2])
    background = sample[_SAMPLED // 2]
    if np.mean(pictures[1 :: len(pictures) // _SAMPLED] != background) > _MOST_CHANGED:
        return dense_first_layer(layer, frames)
    with torch.autocast("cpu", enabled=False):
        weight = _GAIN * layer.weight
        still = torch.from_numpy(background).float()
        common = functional.conv2d(still, weight, layer.bias, _STRIDE).permute(1, 2, 0)
        terms = weight.permute(1, 2, 3, 0), common, -_means(frames) @ weight.sum((2, 3)).T
    out: torch.Tensor = _SparseConvolution.apply(pictures, background, *terms)  # type: ignore[no-untyped-call]
    return out.permute(0, 3, 1, 2)
