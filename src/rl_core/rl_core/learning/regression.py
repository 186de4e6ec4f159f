"""Fits a network to labelled samples, with updates in proportion to the samples that arrive."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Arrays
from rl_core.contracts.errors import RobotLearningError
from rl_core.learning.config import RegressionConfig
from rl_core.learning.replay_buffer import ReplayBuffer
from rl_core.learning.tensors import (
    load_module,
    load_optimiser,
    module_arrays,
    optimiser_arrays,
    prefixed,
    to_device,
    under,
)

Batch = dict[str, torch.Tensor]
Augment = Callable[[Batch, np.random.Generator], Batch]


class RegressionTrainer:
    """Fits one network to its replay buffer, and keeps a moving `average` for the policy.

    By default, batches are uniform and the loss is the squared error to their `label`.
    """

    def __init__(
        self,
        role: str,
        network: nn.Module,
        config: RegressionConfig,
        device: str,
        augment: Augment | None = None,
    ) -> None:
        self.role = role
        self.samples = ReplayBuffer(config.capacity)
        self.held_out = ReplayBuffer(config.capacity)
        self._augment = augment
        self._config = config
        self._device = device
        self._network = network.to(device).train()
        self.average = deepcopy(self._network).requires_grad_(False).eval()
        # Listed once: for small networks, walking the modules costs as much as a step of Adam.
        self._parameters: list[torch.Tensor] = list(self._network.parameters())
        self._averaged: list[torch.Tensor] = list(self.average.parameters())
        self._buffers = list(zip(self.average.buffers(), self._network.buffers(), strict=True))
        self._optimiser = torch.optim.AdamW(
            self._parameters, config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        self._batches = 0

    def update(self, rng: np.random.Generator) -> dict[str, float]:
        """Train until the samples have been used `reuse` times on average; return figures."""
        config = self._config
        before = self._batches
        due = int(self.samples.added * config.reuse / config.batch_size)
        losses = torch.zeros((), device=self._device)
        norms = torch.zeros((), device=self._device)
        while self._batches < due:
            self._batches += 1
            loss = self._batch_loss(rng)
            norms += self._descend(loss)
            losses += loss.detach()
        figures = {"samples": float(len(self.samples))}
        if not norms.isfinite():  # read only now, since reading a number waits for the device
            raise RobotLearningError(
                f"Learning diverged: the {self.role} network's gradient is not finite. "
                "Lower its learning_rate."
            )
        if self._batches > before:
            figures["loss"] = losses.item() / (self._batches - before)
        return {f"{self.role}/{key}": value for key, value in figures.items()}

    def _batch_loss(self, rng: np.random.Generator) -> torch.Tensor:
        """Draw a batch, and return the network's loss on it."""
        rows = rng.integers(len(self.samples), size=self._config.batch_size)
        batch = to_device(self.samples.take(rows), self._device)
        return self._loss(self._network, self._augment(batch, rng) if self._augment else batch)

    def _loss(self, network: nn.Module, batch: Batch) -> torch.Tensor:
        """Return the squared error of a network that takes all but the label as keywords."""
        label = batch.pop("label")
        return nn.functional.mse_loss(network(**batch), label)

    def _descend(self, loss: torch.Tensor) -> torch.Tensor:
        """Take one step of gradient descent, and return the gradient's norm."""
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        norm = nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self._optimiser.step()
        self._update_average()
        return norm

    @torch.no_grad()
    def held_out_loss(self) -> float:
        """Return the averaged network's mean loss on the held-out samples."""
        count = len(self.held_out)
        total = 0.0
        for start in range(0, count, self._config.batch_size):
            rows = np.arange(start, min(start + self._config.batch_size, count))
            batch = to_device(self.held_out.take(rows), self._device)
            total += len(rows) * self._loss(self.average, batch).item()
        return total / count

    def weights(self) -> Arrays:
        """Return the averaged weights."""
        return module_arrays(self.average)

    def warm_start(self, weights: Arrays) -> None:
        """Start from `weights`; raise `InputError` if they do not fit."""
        for module in (self._network, self.average):
            load_module(module, weights, f"{self.role} network")

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the samples."""
        return {
            "batches": np.array(self._batches),
            **prefixed("network", module_arrays(self._network)),
            **prefixed("average", self.weights()),
            **prefixed("optimiser", optimiser_arrays(self._optimiser)),
        }

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._batches = int(state["batches"])
        for name, module in ("network", self._network), ("average", self.average):
            load_module(module, under(name, state), f"{self.role} network")
        load_optimiser(self._optimiser, under("optimiser", state))

    @torch.no_grad()
    def _update_average(self) -> None:
        # The average starts short, or it would hold on to the random first weights.
        keep = min(self._config.averaging, self._batches / (self._batches + 9))
        torch._foreach_lerp_(self._averaged, self._parameters, 1 - keep)
        for kept, latest in self._buffers:
            kept.copy_(latest)
