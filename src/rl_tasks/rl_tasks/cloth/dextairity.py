"""DextAIRity's policy (Xu et al., 2022): a learned edge grasp, then learned closed-loop blows."""

import numpy as np
import torch

from rl_core.contracts.data import Array, Chooser, Query, Weights
from rl_core.learning.tensors import load_module, to_device, under
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.features import blow_inputs, grasp_inputs
from rl_tasks.cloth.networks import build_networks
from rl_tasks.cloth.rounds import BlowingPolicy, Choice


class DextairityPolicy(BlowingPolicy):
    """Takes the candidate that its networks value most."""

    def __init__(self, config: ClothConfig, device: str) -> None:
        super().__init__(config)
        self._device = device
        self._networks = {
            role: network.to(device).eval() for role, network in build_networks(config, 0).items()
        }
        self._exploration = 1.0

    def load(self, weights: Weights) -> None:
        """Act with these weights from now on; raise `InputError` if they do not fit."""
        for role, network in self._networks.items():
            load_module(network, under(role, weights.tensors), f"{role} network")
        self._exploration = float(weights.tensors.get("exploration", 0))
        self.version = weights.version

    def choose(
        self, role: str, candidates: Array, query: Query, rng: np.random.Generator
    ) -> Choice:
        """Choose greedily, or at random as often as the weights ask for while exploring."""
        if query.explore and rng.random() < self._exploration:
            return Choice(int(rng.integers(len(candidates))), Chooser.EXPLORATION)
        if role == "grasp":
            inputs = grasp_inputs(query.observation, candidates, self.config.perception.grid)
        else:
            inputs = blow_inputs(query.observation, candidates, self.config)
        with torch.inference_mode():
            values = self._networks[role](**to_device(inputs, self._device)).cpu().numpy()
        return Choice(int(values.argmax()), values=values)
