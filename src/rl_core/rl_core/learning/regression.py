"""Fits a network to one-step labels, in step with the samples that arrive."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.errors import RobotLearningError
from rl_core.learning.config import RegressionConfig
from rl_core.learning.samples import SampleBuffer
from rl_core.learning.tensors import load_module, module_arrays, prefixed, to_device, under

Batch = dict[str, torch.Tensor]
Augment = Callable[[Batch, np.random.Generator], Batch]


class Regression:
    """A network with its samples and optimiser. A sample's `label` is the target."""

    def __init__(
        self, name: str, network: nn.Module, augment: Augment, config: RegressionConfig, device: str
    ) -> None:
        """`network` takes a batch's other arrays as keywords, and returns (B,) values."""
        self.samples = SampleBuffer(config.capacity)
        self._name, self._augment, self._config, self._device = name, augment, config, device
        self._network = network.to(device)
        self._average = deepcopy(self._network).requires_grad_(False)
        self._optimiser = torch.optim.AdamW(
            network.parameters(), config.learning_rate, weight_decay=config.weight_decay
        )
        self._batches = 0

    def update(self, rng: np.random.Generator) -> dict[str, float]:
        """Learn from as many batches as the samples so far have earned."""
        config, losses = self._config, []
        while self._batches < int(self.samples.added * config.reuse / config.batch_size):
            self._batches += 1
            drawn = self.samples.draw(config.batch_size, rng)
            batch = self._augment(to_device(drawn, self._device), rng)
            label = batch.pop("label")
            loss = nn.functional.mse_loss(self._network(**batch), label)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            if not nn.utils.clip_grad_norm_(self._network.parameters(), 1.0).isfinite():
                raise RobotLearningError(
                    f"Learning diverged: the {self._name} network's gradient is not finite. "
                    "Lower its learning_rate."
                )
            self._optimiser.step()
            self._follow()
            losses.append(loss.item())
        figures = {"samples": len(self.samples)} | ({"loss": np.mean(losses)} if losses else {})
        return {f"{self._name}/{key}": float(value) for key, value in figures.items()}

    def weights(self) -> Arrays:
        """Return the averaged weights."""
        return module_arrays(self._average)

    def warm_start(self, weights: Arrays) -> None:
        """Start from `weights`; raise `InputError` if they do not fit."""
        for module in (self._network, self._average):
            load_module(module, weights, f"{self._name} network")

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the samples."""
        state: dict[str, Array] = {
            "batches": np.array(self._batches),
            **prefixed("network", module_arrays(self._network)),
            **prefixed("average", self.weights()),
        }
        for index, moments in self._optimiser.state_dict()["state"].items():
            arrays = {name: tensor.cpu().numpy().copy() for name, tensor in moments.items()}
            state.update(prefixed(f"optimiser.{index}", arrays))
        return state

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._batches = int(state["batches"])
        load_module(self._network, under("network", state), f"{self._name} network")
        load_module(self._average, under("average", state), f"{self._name} network")
        optimiser = self._optimiser.state_dict()
        for key, array in under("optimiser", state).items():
            index, name = key.split(".")
            optimiser["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        self._optimiser.load_state_dict(optimiser)

    @torch.no_grad()
    def _follow(self) -> None:
        # The average starts short, or it would hold on to the random first weights.
        keep = min(self._config.averaging, self._batches / (self._batches + 9))
        for mean, new in zip(self._average.parameters(), self._network.parameters(), strict=True):
            mean.lerp_(new, 1 - keep)
        for kept, latest in zip(self._average.buffers(), self._network.buffers(), strict=True):
            kept.copy_(latest)
