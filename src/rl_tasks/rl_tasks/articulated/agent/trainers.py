"""Fits the two networks on batches that hold each class of sample equally often."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rl_core.contracts.data import Array
from rl_core.learning.config import RegressionConfig
from rl_core.learning.regression import Batch, RegressionTrainer
from rl_core.learning.tensors import to_device
from rl_tasks.articulated.agent.labels import MOVED_EITHER_WAY, STATIC, UNKNOWN_LABEL
from rl_tasks.articulated.agent.memory import SURE_TRAVEL
from rl_tasks.articulated.agent.networks import DIRECTION, gap_to_log
from rl_tasks.articulated.agent.planes import without_reference
from rl_tasks.articulated.agent.variants import DISTANCE, SIGNED_DISTANCE, VARIANTS

_DISTANCE_WEIGHT = 6.0
_GAP_WEIGHT = 2.0
_HIDDEN_REFERENCES = 0.4
_FORGOTTEN_AXES = 0.25  # the share of samples that must do without the last motion


def balanced_rows(kinds: Array, count: int, rng: np.random.Generator) -> Array:
    """Return up to `count` different rows of `kinds`, (N,), in equal shares for each kind.

    A scarce kind gives what it has.
    """
    classes = [np.flatnonzero(kinds == kind) for kind in np.flatnonzero(np.bincount(kinds))]
    share = max(count // len(classes), 1)
    drawn = [rng.choice(rows, min(share, len(rows)), replace=False) for rows in classes]
    return np.concatenate(drawn)


def _mean_where(losses: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    return (losses * known).sum() / known.sum().clamp(1)


class PositionTrainer(RegressionTrainer):
    """Fits by cross-entropy at the executed pixel, in crops that are mirrored at random."""

    def _batch_loss(self, rng: np.random.Generator) -> torch.Tensor:
        """Hide some references: a goal gives the moving part away, and exploring has none."""
        rows = balanced_rows(self.samples["kind"], self._config.batch_size, rng)
        samples = self.samples.take(rows)
        hidden = rng.random(len(rows)) < _HIDDEN_REFERENCES
        crops = [
            (without_reference(crop) if hide else crop)[..., :: rng.choice([1, -1])]
            for crop, hide in zip(samples["crop"], hidden, strict=True)
        ]
        apart = np.where(hidden, np.float32(UNKNOWN_LABEL), samples["apart"])
        samples |= {"crop": np.stack(crops), "apart": apart}
        return self._loss(self._network, to_device(samples, self._device))

    def _loss(self, network: nn.Module, batch: Batch) -> torch.Tensor:
        labels = torch.stack([batch["kind"], batch["apart"]], 1)
        logits = network(batch["crop"].contiguous(memory_format=torch.channels_last)).flatten(1)
        losses = functional.binary_cross_entropy_with_logits(
            logits, labels.clamp(0), reduction="none"
        )
        return _mean_where(losses, labels >= 0)


class DirectionTrainer(RegressionTrainer):
    """Fits a variant's outputs, the gap to the reference, and the line that a part moves on."""

    def __init__(
        self, network: nn.Module, config: RegressionConfig, device: str, variant: str
    ) -> None:
        super().__init__(DIRECTION, network, config, device)
        self._variant = VARIANTS[variant]

    def _batch_loss(self, rng: np.random.Generator) -> torch.Tensor:
        """Flip or drop the last motion: its sign gives the arrow away, as a policy keeps on."""
        rows = balanced_rows(self.samples["kind"], self._config.batch_size, rng)
        samples = self.samples.take(rows)
        factors = rng.choice([1, -1], len(rows)) * (rng.random(len(rows)) > _FORGOTTEN_AXES)
        samples["anchors"][:, 1] *= factors[:, None]
        return self._loss(self._network, to_device(samples, self._device))

    def _loss(self, network: Any, batch: Batch) -> torch.Tensor:
        context = network.context(batch["points"], batch["anchors"], batch["totals"])
        length = batch["stroke"].norm(dim=1).clamp(1e-6)
        travelled = batch["travel"].norm(dim=1).clamp(1e-6)
        direction = batch["stroke"] / length[:, None]
        outputs = network(context, direction[:, None], length)[:, 0]
        kind = batch["kind"].long()
        share = (travelled / length).clamp(max=1)
        known = kind != MOVED_EITHER_WAY
        variant = self._variant
        gaps = functional.smooth_l1_loss(
            context.log_gap, gap_to_log(batch["gap"].clamp(0)), reduction="none", beta=0.1
        )
        along = (context.vectors[:, 0] * batch["travel"]).sum(1) / travelled
        loss = _GAP_WEIGHT * _mean_where(gaps, batch["gap"] >= 0)
        loss = loss + _mean_where(1 - along.square(), travelled > SURE_TRAVEL)
        if variant.arrow:
            arrows = functional.cross_entropy(outputs[:, :3], kind * known, reduction="none")
            loss = loss + _mean_where(arrows, known)
        if variant.distance:
            loss = loss + _DISTANCE_WEIGHT * functional.mse_loss(outputs[:, DISTANCE], share)
        if variant.signed_distance:
            errors = (outputs[:, SIGNED_DISTANCE] - share * (kind - STATIC)).square()
            loss = loss + _DISTANCE_WEIGHT * _mean_where(errors, known)
        return loss
