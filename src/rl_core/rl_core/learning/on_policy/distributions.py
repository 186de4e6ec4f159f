"""Action heads. Each turns features into the parameters, (B, P), of a distribution.

The formulas are written out, since those of `torch.distributions` are slower and round otherwise.
"""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rl_core.contracts.data import Array


def orthogonal(layer: nn.Linear | nn.Conv2d, gain: float = 2**0.5) -> nn.Module:
    """Initialise a layer with orthogonal weights and no bias, and return it."""
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class Categorical(nn.Module):
    """The head for one of `size` actions, as an int64. The other heads have its methods."""

    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.linear = orthogonal(nn.Linear(features, size), gain=0.01)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return log-probabilities."""
        return functional.log_softmax(self.linear(features), -1)

    def sample(self, parameters: Array, rng: np.random.Generator | None) -> Array:
        """Draw an action from one row of parameters or, without `rng`, return the likeliest."""
        noise = rng.gumbel(size=len(parameters)) if rng else 0
        return np.asarray((parameters + noise).argmax())

    def log_probability(self, parameters: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """Return the log-probability of each action, (B,)."""
        return parameters.gather(1, actions[:, None])[:, 0]

    def entropy(self, parameters: torch.Tensor) -> torch.Tensor:
        """Return the entropy of each distribution, (B,)."""
        return -(parameters.exp() * parameters).sum(1)


class Bernoulli(Categorical):
    """The head for `size` switches, as float32 zeros and ones."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return logits."""
        return self.linear(features)  # type: ignore[no-any-return]

    def sample(self, parameters: Array, rng: np.random.Generator | None) -> Array:
        thresholds = rng.logistic(size=len(parameters)) if rng else 0
        return np.asarray(parameters > thresholds, "f4")

    def log_probability(self, parameters: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return (actions * parameters - functional.softplus(parameters)).sum(1)

    def entropy(self, parameters: torch.Tensor) -> torch.Tensor:
        return -self.log_probability(parameters, parameters.sigmoid())


class Gaussian(Categorical):
    """The head for `size` numbers, as float32, whose deviations do not depend on the state."""

    def __init__(self, features: int, size: int) -> None:
        super().__init__(features, size)
        # A layer on a constant, and no bare parameter, so that K-FAC preconditions it too.
        self.log_deviation = orthogonal(nn.Linear(1, size, bias=False), gain=0)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return the means, and then the logarithms of the deviations."""
        ones = features.new_ones(len(features), 1)
        return torch.cat([self.linear(features), self.log_deviation(ones)], 1)

    def sample(self, parameters: Array, rng: np.random.Generator | None) -> Array:
        means, log_deviations = parameters.reshape(2, -1)
        return np.asarray(rng.normal(means, np.exp(log_deviations)) if rng else means, "f4")

    def log_probability(self, parameters: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        means, log_deviations = parameters.chunk(2, 1)
        squares = ((actions - means) / log_deviations.exp()).square()
        return -((squares + math.log(2 * math.pi)) / 2 + log_deviations).sum(1)

    def entropy(self, parameters: torch.Tensor) -> torch.Tensor:
        _, log_deviations = parameters.chunk(2, 1)
        return (log_deviations + (1 + math.log(2 * math.pi)) / 2).sum(1)


HEADS = {"discrete": Categorical, "binary": Bernoulli, "continuous": Gaussian}
