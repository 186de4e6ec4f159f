"""Makes more samples from each one: the cell is mirror-symmetric, and cloth has no fixed size."""

import numpy as np
import torch
from torch.nn import functional

from rl_core.learning.regression import Batch

# Mostly enlarging, since users' cloths are often larger than those trained on.
_ZOOM = (0.85, 1.35)
_JITTER = 0.5  # pixels


def augment_grasps(batch: Batch, rng: np.random.Generator) -> Batch:
    """Mirror, zoom and jitter a batch of `features.grasp_inputs`."""
    mirror, zoom = _draw(batch["label"], rng)
    close_ups = batch["close_ups"]
    close_ups = torch.where(mirror.view(-1, 1, 1, 1, 1) < 0, close_ups.flip(1), close_ups)
    ones, each = torch.ones_like(zoom), close_ups.flatten(0, 1)
    same = ones.repeat(2)
    return batch | {
        "overview": _warp(batch["overview"], mirror, zoom, rng),
        "close_ups": _warp(each, same, same, rng).view_as(close_ups),
        "pose": batch["pose"] * torch.stack([zoom, zoom, zoom, mirror, ones, ones, mirror], dim=1),
    }


def augment_moves(batch: Batch, rng: np.random.Generator) -> Batch:
    """Mirror a batch of `features.move_inputs` about the line of the move; zoom and jitter it."""
    mirror, zoom = _draw(batch["label"], rng)
    ones, close_ups = torch.ones_like(zoom), batch["close_ups"]
    both = mirror.repeat_interleave(2)
    # Swapping rows and columns lets `_warp` mirror the rows.
    warped = _warp(close_ups.flatten(0, 1).mT, both, ones.repeat(2), rng).mT
    return batch | {
        "overview": _warp(batch["overview"].mT, mirror, zoom, rng).mT,
        "close_ups": warped.reshape(close_ups.shape),
        "pose": batch["pose"] * zoom[:, None],
    }


def augment_blows(batch: Batch, rng: np.random.Generator) -> Batch:
    """Mirror and jitter a batch of `features.blow_inputs`. The jet has a size, so none zooms."""
    mirror, _ = _draw(batch["label"], rng)
    return batch | {
        "view": _warp(batch["view"], mirror, torch.ones_like(mirror), rng),
        "aim": batch["aim"] * mirror[:, None],
        "previous": batch["previous"] * mirror[:, None],
    }


def _draw(like: torch.Tensor, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a sign and a zoom for each sample."""
    signs, zooms = rng.choice([-1, 1], len(like)), rng.uniform(*_ZOOM, len(like))
    return like.new_tensor(signs), like.new_tensor(zooms)


def _warp(
    images: torch.Tensor, mirror: torch.Tensor, zoom: torch.Tensor, rng: np.random.Generator
) -> torch.Tensor:
    shift = rng.uniform(-1, 1, (len(images), 2, 1)) * _JITTER * 2 / images.shape[-1]
    scale = torch.diag_embed(torch.stack([mirror / zoom, 1 / zoom], dim=1))
    transform = torch.cat([scale, images.new_tensor(shift)], dim=2)
    grid = functional.affine_grid(transform, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)
