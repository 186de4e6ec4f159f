"""Fits the mask network to painted examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rl_core.contracts.data import Array
from rl_core.perception.cloth.planes import PLANES, SEEN, TINT
from rl_core.perception.muon import muon_step
from rl_core.sim.mask_training.canvas import Rng, chance

_BATCH = 8
_KERNEL_RATE = 0.004  # at three times this, activations grow until the deepest units die
_OTHER_RATE = 0.001
_KERNEL_DECAY = 0.06
_WARM_UP = 50  # steps
_LAST_SHARE = 0.25  # of the rates, to which they fall
_SMALL_CLOTH = 50.0  # pixels; keeps the overlap defined on a bare table


def fit(network: nn.Module, examples: Sequence[Array], steps: int, rng: Rng) -> Iterator[float]:
    """Train on `examples`, each (`PLANES` + 1, H, W), and yield the loss of each step."""
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    trained = [each for each in network.parameters() if each.requires_grad]
    kernels = [each for each in trained if each.ndim == 4 and len(each) > 1]
    others = [each for each in trained if each.ndim != 4 or len(each) == 1]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    adam = torch.optim.Adam(others)
    for step, batch in zip(range(steps), _batches(examples, rng), strict=False):
        share = min((step + 1) / _WARM_UP, 1 - (1 - _LAST_SHARE) * step / steps)
        loss = _loss(network(batch[:, :PLANES]), batch)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(trained, 2.0)
        adam.param_groups[0]["lr"] = share * _OTHER_RATE
        adam.step()
        muon_step(kernels, momenta, share * _KERNEL_RATE, _KERNEL_DECAY)
        yield loss.item()


def _batches(examples: Sequence[Array], rng: Rng) -> Iterator[Tensor]:
    """Yield examples of one shape at a time, mirrored and with another hue; (B, C, H, W)."""
    by_shape = defaultdict(list)
    for example in examples:
        wide = example if example.shape[1] <= example.shape[2] else example.swapaxes(1, 2)
        by_shape[wide.shape].append(wide)
    groups = list(by_shape.values())
    shares = [len(group) / len(examples) for group in groups]
    while True:
        group = groups[rng.choice(len(groups), p=shares)]
        drawn = [_varied(group[index], rng) for index in rng.integers(len(group), size=_BATCH)]
        batch = torch.stack(drawn)
        batch = _distorted(batch, rng) if chance(rng, 0.7) else batch
        batch = batch.transpose(2, 3) if chance(rng, 0.5) else batch
        yield batch.contiguous(memory_format=torch.channels_last)


def _varied(example: Array, rng: Rng) -> Tensor:
    planes = torch.from_numpy(example).flip([axis for axis in (1, 2) if chance(rng, 0.5)]).float()
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn[0] *= rng.choice([-1, 1])
    turn *= rng.uniform(0.75, 1.2)
    planes[TINT] = torch.tensordot(torch.from_numpy(turn).float(), planes[TINT], dims=1)
    gains = rng.uniform(0.8, 1.2, (SEEN - 1, 1, 1))
    gains[TINT] = 1
    planes[: SEEN - 1] *= torch.from_numpy(gains).float()
    return planes


def _distorted(batch: Tensor, rng: Rng) -> Tensor:
    """Stretch, shear and shift each example, or the network would learn them by heart."""
    matrices = np.eye(2, 3) + rng.uniform(-1, 1, (len(batch), 2, 3)) * (0.15, 0.15, 0.1)
    grid = functional.affine_grid(torch.from_numpy(matrices).float(), list(batch.shape), False)
    mode = "bilinear" if chance(rng, 0.6) else "nearest"
    return functional.grid_sample(batch, grid, mode, align_corners=False)


def _loss(logits: Tensor, batch: Tensor) -> Tensor:
    """Add the overlap to the cross-entropy, so that a small cloth counts as much as a large one."""
    truth = batch[:, PLANES]
    seen = batch[:, SEEN]
    entropy = functional.binary_cross_entropy_with_logits(logits[:, 0], truth, seen)
    chances = logits[:, 0].sigmoid() * seen
    wrong = (chances - truth).square().sum((1, 2))
    either = (chances.square() + truth.square()).sum((1, 2))
    return 2 * entropy + (wrong / (either + _SMALL_CLOTH)).mean()
