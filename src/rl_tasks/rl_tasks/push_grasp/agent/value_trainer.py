"""Fits one value network to crops, with a weighted Huber loss and surprise-ranked replay."""

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Arrays
from rl_core.learning.config import RegressionConfig
from rl_core.learning.regression import RegressionTrainer
from rl_core.learning.replay_buffer import ReplayBuffer
from rl_core.learning.tensors import to_device
from rl_tasks.push_grasp.agent.samples import JITTER
from rl_tasks.push_grasp.primitives import GRASP

_RANK_POWER = 2
_HEIGHT_FACTORS = (0.85, 1.2)
_CHANGING = ("label", "weight", "surprise")  # the arrays of a sample that learning rewrites


class ValueTrainer(RegressionTrainer):
    """Trains on the samples of `samples.make_sample`, with prioritised replay."""

    def __init__(
        self, role: str, network: nn.Module, config: RegressionConfig, device: str, ranked: float
    ) -> None:
        """`ranked` is the share of a batch that is drawn by rank of surprise, its last error."""
        super().__init__(role, network, config, device)
        self._measured = ("measures",) if role == GRASP else ()  # the network's other arguments
        self._surprising = round(ranked * config.batch_size)

    def pretrain(self, samples: Arrays, batches: int, rng: np.random.Generator) -> None:
        """Learn from stacked samples that are not kept."""
        if not samples:
            return
        for _ in range(batches):
            rows = rng.integers(len(samples["label"]), size=self._config.batch_size)
            self._descend(self._rows_loss(samples, rows, rng))

    def _batch_loss(self, rng: np.random.Generator) -> torch.Tensor:
        count = len(self.samples)
        ranked = np.argsort(self.samples["surprise"], kind="stable")
        rows = rng.integers(count, size=self._config.batch_size)
        ranks = (count * rng.power(_RANK_POWER, self._surprising)).astype(int)
        rows[: self._surprising] = ranked[ranks.clip(max=count - 1)]
        return self._rows_loss(self.samples, rows, rng)

    def _rows_loss(
        self, samples: ReplayBuffer | Arrays, rows: Array, rng: np.random.Generator
    ) -> torch.Tensor:
        """Return the loss on shifted and mirrored crops. A mirror along a push flips its sense."""
        stored = samples["crop"]
        side = samples["crop"].shape[-1] - 2 * JITTER
        shifts = rng.integers(2 * JITTER + 1, size=(len(rows), 2))
        signs = rng.choice([1, -1], (len(rows), 2))
        crops = [
            stored[row, :, top : top + side, left : left + side][:, ::across, ::along]
            for row, (top, left), (across, along) in zip(rows, shifts, signs, strict=True)
        ]
        arrays = {name: samples[name][rows] for name in ("label", "weight", *self._measured)}
        arrays |= {"crop": np.stack(crops), "factor": rng.uniform(*_HEIGHT_FACTORS, len(rows))}
        batch = to_device(arrays, self._device)
        batch["crop"][:, 0] *= batch["factor"].view(-1, 1, 1)
        senses = self._network(batch["crop"], **{k: batch[k] for k in self._measured}).flatten(1)
        mirrored = torch.from_numpy(signs[:, 1] < 0).to(self._device)
        values = torch.where(mirrored, senses[:, -1], senses[:, 0])
        samples["surprise"][rows] = (values.detach() - batch["label"]).abs().cpu().numpy()
        losses = nn.functional.huber_loss(values, batch["label"], reduction="none")
        return (batch["weight"] * losses).mean()

    @torch.no_grad()
    def held_out_loss(self) -> float:
        """Return the averaged network's mean squared error on the held-out samples."""
        crops = self.held_out["crop"][..., JITTER:-JITTER, JITTER:-JITTER]
        arrays = {name: self.held_out[name] for name in ("label", *self._measured)}
        batch = to_device({"crop": crops, **arrays}, self._device)
        values = self.average(batch["crop"], **{k: batch[k] for k in self._measured})[:, 0, 0, 0]
        return float(nn.functional.mse_loss(values, batch["label"]))

    def state(self) -> Arrays:
        kept = {name: self.samples[name].copy() for name in _CHANGING if len(self.samples)}
        return {**super().state(), **kept}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        if self.has_labels_in(state):
            for name in _CHANGING:
                self.samples[name][:] = state[name]

    def has_labels_in(self, state: Arrays) -> bool:
        """Return whether a state is of these very samples. Other masks derive another number."""
        return 0 < len(self.samples) == len(state.get("label", ()))
