"""Normalises observations and rewards. The statistics are buffers, stored with the weights."""

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array

_LIMIT = 10.0  # deviations


class Normaliser(nn.Module):
    """A running mean and variance. Only `update` changes them, so acting and learning agree."""

    count: torch.Tensor
    mean: torch.Tensor
    variance: torch.Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(shape, dtype=torch.float64))

    def update(self, values: torch.Tensor) -> None:
        """Take in a batch, (B, *shape)."""
        variance, mean = torch.var_mean(values.double(), 0, correction=0)
        self.count += len(values)
        share = len(values) / self.count
        shift = mean - self.mean
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())
        self.mean += share * shift

    def _divide(self, values: torch.Tensor) -> torch.Tensor:
        """Return the values over the standard deviation, clipped."""
        return (values * torch.rsqrt(self.variance + 1e-8)).clamp(-_LIMIT, _LIMIT).float()

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Return the values in deviations from the mean."""
        return self._divide(values - self.mean)


class RewardScaler(Normaliser):
    """Divides rewards by the deviation of their discounted sums."""

    sums: torch.Tensor

    def __init__(self, environments: int, discount: float) -> None:
        super().__init__()
        self._discount = discount
        self.register_buffer("sums", torch.zeros(environments, dtype=torch.float64))

    def scale(self, rewards: Array, ends: Array) -> Array:
        """Take in a rollout's rewards and where its episodes end, each (T, N), and scale them."""
        sums = self.sums.numpy()
        history = np.empty(rewards.shape)
        for step, ended in enumerate(ends):
            history[step] = self._discount * sums + rewards[step]
            sums[:] = history[step] * ~ended
        self.update(torch.from_numpy(history).flatten())
        return self._divide(torch.from_numpy(rewards)).numpy()
