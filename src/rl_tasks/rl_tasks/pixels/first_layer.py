"""The policy's first convolution, which is most of what learning from pictures costs.

It sees each channel less its mean, or the background's colour would drown what is small.
"""

import torch
from torch import nn
from torch.nn import functional

_GAIN = 4.0 / 255
_STRIDE = 4  # pixels, so that an int32 holds one step along a row; a patch is two steps wide
_FEWEST_PICTURES = 32  # in a batch, below which finding the background costs more than it saves
_MOST_CHANGED = 0.4  # of the patches, likewise


def _means(frames: torch.Tensor) -> torch.Tensor:
    return frames[..., ::_STRIDE, ::_STRIDE].float().mean((2, 3))


def of_all_pixels(layer: nn.Module, frames: torch.Tensor) -> torch.Tensor:
    """Apply the layer to uint8 pictures, (B, C, S, S)."""
    rows = frames.permute(0, 2, 3, 1).flatten(2).float()  # channels last, and long enough for SIMD
    rows = rows.sub_(_means(frames).repeat(1, frames.shape[3])[:, None]).mul_(_GAIN)
    return layer(rows.view(*rows.shape[:2], frames.shape[3], -1).permute(0, 3, 1, 2))  # type: ignore[no-any-return]


def of_changes(layer: nn.Conv2d, frames: torch.Tensor) -> torch.Tensor:
    """Return what `of_all_pixels` does, faster if the camera stands still.

    The layer is linear, so it is applied once to the batch's background, and then only to the
    patches that differ from it.
    """
    if len(frames) < _FEWEST_PICTURES:
        return of_all_pixels(layer, frames)
    background = frames[:: len(frames) // 7].median(0, keepdim=True).values
    words, still = frames.contiguous().view(torch.int32), background.view(torch.int32)
    blocks = (words != still).byte().amax(1).unfold(1, _STRIDE, _STRIDE).amax(3)
    blocks = blocks[:, 1:] | blocks[:, :-1]
    changed = blocks[..., 1:] | blocks[..., :-1]
    picture, row, column = changed.nonzero(as_tuple=True)
    if len(picture) > _MOST_CHANGED * changed.numel():
        return of_all_pixels(layer, frames)

    def patches(of: torch.Tensor, at: torch.Tensor | int) -> torch.Tensor:
        windows = of.unfold(2, 2 * _STRIDE, _STRIDE).unfold(3, 2, 1).permute(0, 2, 3, 1, 4, 5)
        return windows[at, row, column].flatten(1).view(torch.uint8).float()

    weight = _GAIN * layer.weight
    common = functional.conv2d(background.float(), weight, layer.bias, _STRIDE).permute(0, 2, 3, 1)
    result = common.contiguous() + (-_means(frames) @ weight.sum((2, 3)).T)[:, None, None]
    changes = patches(words, picture).sub_(patches(still, 0)) @ weight.flatten(1).T
    return result.index_put_((picture, row, column), changes, accumulate=True).permute(0, 3, 1, 2)
