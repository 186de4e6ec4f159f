"""Fits the network to examples."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rl_core.perception.muon import muon_step
from rl_tasks.cloth.agent.flatness_network import MIRRORS, FlatnessNetwork
from rl_tasks.cloth.flatness_training.draws import Rng
from rl_tasks.cloth.flatness_training.examples import Example

_BATCH = 64
_MATRIX_RATE = 0.012
_OTHER_RATE = 0.002
_MATRIX_DECAY = 0.03
_WARM_UP = 50  # steps
_NEAR_FLAT = 0.1  # errors count most within about this much of a coverage of 1


def fit(
    network: FlatnessNetwork, examples: Sequence[Example], steps: int, rng: Rng
) -> Iterator[float]:
    """Train on `examples`, and yield the mean error of the coverage at each step."""
    network.train()
    matrices = [each for each in network.parameters() if each.ndim > 1 and len(each) > 1]
    others = [each for each in network.parameters() if each.ndim == 1 or len(each) == 1]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    adam = torch.optim.Adam(others)
    for step in range(steps):
        share = min((step + 1) / _WARM_UP, 1, 1.4 * (1 - step / steps))
        drawn = [examples[index] for index in rng.integers(len(examples), size=_BATCH)]
        planes, figures, coverage, hidden = (
            torch.from_numpy(np.stack(arrays)).float() for arrays in zip(*drawn, strict=True)
        )
        mirror = MIRRORS[step % len(MIRRORS)]
        found = network(planes.flip(mirror), figures)
        # Absolute errors make the estimate a median, so a flat cloth that is in some doubt gets 1.
        loss = functional.l1_loss(_stretched(found.by_folds), _stretched(coverage))
        loss = loss + functional.l1_loss(found.by_bulk, coverage)
        loss = loss + functional.smooth_l1_loss(
            found.hidden.log1p(), hidden.flip(mirror).log1p(), beta=0.05
        )
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        adam.param_groups[0]["lr"] = share * _OTHER_RATE
        adam.step()
        muon_step(matrices, momenta, share * _MATRIX_RATE, _MATRIX_DECAY)
        yield functional.l1_loss(found.coverage.detach(), coverage).item()


def _stretched(coverage: Tensor) -> Tensor:
    return coverage - 0.3 * torch.log(1 + _NEAR_FLAT - coverage)
