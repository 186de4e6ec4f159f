"""A trainer whose hidden layers learn by Muon, which needs far fewer samples than Adam does."""

import torch
from torch import nn

from rl_core.contracts.data import Arrays
from rl_core.learning.config import RegressionConfig
from rl_core.learning.regression import RegressionTrainer
from rl_core.perception.muon import muon_step

_NARROW = 12  # outputs; a layer with no more is a head, and Adam's
_HALF_RATE = 3000  # batches. The rate falls by a rule that needs no end, since a run may be resumed


class MuonTrainer(RegressionTrainer):
    """Adam fits the biases and the heads or, if `muon_rate` is 0, everything."""

    def __init__(
        self, role: str, network: nn.Module, config: RegressionConfig, device: str, muon_rate: float
    ) -> None:
        super().__init__(role, network, config, device)
        self._muon_rate = muon_rate
        hidden = [each for each in self._parameters if each.ndim > 1 and len(each) > _NARROW]
        self._matrices = hidden if muon_rate else []
        self._momenta = [torch.zeros_like(each) for each in self._matrices]
        self._optimiser.register_step_pre_hook(lambda *_: self._step_matrices())

    def _step_matrices(self) -> None:
        rate = self._muon_rate / (1 + self._batches / _HALF_RATE)
        muon_step(self._matrices, self._momenta, rate, self._config.weight_decay)
        for matrix in self._matrices:
            matrix.grad = None  # so that Adam passes it over

    def state(self) -> Arrays:
        momenta = {
            f"momentum.{k}": each.cpu().numpy().copy() for k, each in enumerate(self._momenta)
        }
        return {**super().state(), **momenta}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        for number, momentum in enumerate(self._momenta):
            # A run that is resumed with a new `muon_rate` may have stored none.
            momentum.copy_(torch.tensor(state.get(f"momentum.{number}", 0.0)))
