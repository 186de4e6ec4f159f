"""Data augmentation: cloth has no fixed size, and most workcells are mirror-symmetric."""

import numpy as np
import torch

from rl_core.learning.regression import Batch

_ZOOM = (0.85, 1.25)  # more would hide that the air lifts less of a large cloth
_THICKNESS = (0.65, 1.5)
_JITTER = 0.5  # pixels


def augment_grasps(batch: Batch, rng: np.random.Generator, mirrors: bool = True) -> Batch:
    """Mirror and jitter a batch of `features.grasp_inputs`, and vary size and thickness."""
    mirror, zoom = _draw(batch["label"], rng, mirrors)
    close_ups = batch["close_ups"]
    close_ups = torch.where(mirror.view(-1, 1, 1, 1, 1) < 0, close_ups.flip(1), close_ups)
    ones = torch.ones_like(zoom)
    same = ones.repeat(2)
    close_ups = _warp(close_ups.flatten(0, 1), same, same, rng).view_as(close_ups)
    log_factor = rng.uniform(np.log(_THICKNESS[0]), np.log(_THICKNESS[1]), size=len(zoom))
    factor = zoom.new_tensor(np.exp(log_factor))
    return batch | {
        "overview": _thicken(_warp(batch["overview"], ones, mirror, rng), factor),
        "close_ups": _thicken(close_ups, factor[:, None]),
        "pose": batch["pose"] * torch.stack([ones, zoom, ones, mirror, ones, ones, mirror], dim=1),
    }


def augment_moves(batch: Batch, rng: np.random.Generator) -> Batch:
    """Zoom and jitter a batch of `features.move_inputs`, which mirroring would leave the same."""
    _, zoom = _draw(batch["label"], rng, mirrors=True)
    zoom = zoom.sqrt()  # these pictures have a fixed scale, and more would crop the cloth
    ones = torch.ones_like(zoom)
    return batch | {
        "overview": _warp(batch["overview"], zoom, zoom, rng),
        "close_ups": _warp(batch["close_ups"], ones, ones, rng),
        "pose": batch["pose"] * zoom[:, None],
    }


def augment_blows(batch: Batch, rng: np.random.Generator, mirrors: bool = True) -> Batch:
    """Mirror and jitter a batch of `features.blow_inputs`. The jet has a size, so none zooms."""
    mirror, _ = _draw(batch["label"], rng, mirrors)
    return batch | {
        "view": _warp(batch["view"], torch.ones_like(mirror), mirror, rng),
        "aim": batch["aim"] * mirror[:, None],
        "previous": batch["previous"] * mirror[:, None],
    }


def _draw(
    like: torch.Tensor, rng: np.random.Generator, mirrors: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a sign and a zoom for each sample."""
    signs = rng.choice([-1, 1] if mirrors else [1], len(like))
    zooms = rng.uniform(*_ZOOM, len(like))
    return like.new_tensor(signs), like.new_tensor(zooms)


def _thicken(images: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    """Multiply the heights in pictures (..., 3, S, S) by `factor` (...); they hold their root."""
    scales = torch.stack([torch.ones_like(factor), factor.sqrt(), factor], dim=-1)
    return (images * scales[..., None, None]).clamp_(max=255)


def _warp(
    images: torch.Tensor, down: torch.Tensor, across: torch.Tensor, rng: np.random.Generator
) -> torch.Tensor:
    """Jitter square images (B, ..., S, S), and enlarge them by a factor (B,) along each axis.

    A negative factor mirrors. Nothing turns, so bilinear sampling is a product with one matrix for
    each axis, which is several times faster than `grid_sample`.
    """
    count = len(images)
    side = images.shape[-1]
    ticks = torch.arange(side, device=images.device) - (side - 1) / 2
    shifts = images.new_tensor(rng.uniform(-_JITTER, _JITTER, (2, count, 1)))
    sources = ticks / torch.stack([down, across])[..., None] + shifts
    rows, columns = (1 - (sources[..., None] - ticks).abs_()).clamp_(min=0)
    warped = images.reshape(count, -1, side) @ columns.mT
    return torch.matmul(rows[:, None], warped.view(count, -1, side, side)).view(images.shape)
