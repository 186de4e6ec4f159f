"""Fits the two networks on batches that hold each class of sample equally often."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rl_core.contracts.data import Array
from rl_core.learning.regression import Batch
from rl_core.learning.tensors import to_device
from rl_tasks.articulated.agent.imagined_drags import draw_directions, outcomes
from rl_tasks.articulated.agent.labels import (
    AT_REFERENCE,
    MOVED_EITHER_WAY,
    NOT_TRIED,
    STATIC,
    UNKNOWN_LABEL,
)
from rl_tasks.articulated.agent.memory import SURE_TRAVEL
from rl_tasks.articulated.agent.muon_trainer import MuonTrainer
from rl_tasks.articulated.agent.networks import DIRECTION, gap_to_log
from rl_tasks.articulated.agent.planes import without_reference
from rl_tasks.articulated.agent.variants import DISTANCE, SIGNED_DISTANCE, VARIANTS
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.joint_tables import Paths

_DISTANCE_WEIGHT = 4.0
_SIGNED_WEIGHT = 1.0
_GAP_WEIGHT = 4.0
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


class PositionTrainer(MuonTrainer):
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


class DirectionTrainer(MuonTrainer):
    """Fits a variant's outputs, the gap to the reference, and the line that a part moves on."""

    def __init__(
        self, network: nn.Module, config: ArticulatedConfig, device: str, variant: str
    ) -> None:
        agent = config.agent
        super().__init__(DIRECTION, network, agent.direction_learning, device, agent.muon_rate)
        self._variant = VARIANTS[variant]
        self._cup = config.cup

    def _batch_loss(self, rng: np.random.Generator) -> torch.Tensor:
        """Flip or drop the last motion: its sign gives the arrow away, as a policy keeps on."""
        # A known path brings drags of every class.
        kinds = np.where(self.samples["knows_path"], NOT_TRIED, self.samples["kind"])
        samples = self.samples.take(balanced_rows(kinds, self._config.batch_size, rng))
        count = len(samples["kind"])
        factors = rng.choice([1, -1], count) * (rng.random(count) > _FORGOTTEN_AXES)
        samples["anchors"][:, 1] *= factors[:, None]
        paths = Paths(*samples["path"].swapaxes(0, 1))
        directions = draw_directions(paths, rng)
        lengths = np.linalg.norm(samples["stroke"], axis=1)[:, None, None]
        kinds, shares = outcomes(paths, lengths * directions, self._cup.give)
        longest = self._cup.longest_drag
        samples |= {
            "imagined": directions,
            "imagined_kind": np.where(samples["knows_path"][:, None], kinds, NOT_TRIED),
            "imagined_share": shares,
            "aim": paths.chords(paths.ways[:, 2].clip(-longest, longest)),
        }
        return self._loss(self._network, to_device(samples, self._device))

    def _loss(self, network: Any, batch: Batch) -> torch.Tensor:
        context = network.context(batch["points"], batch["anchors"], batch["totals"])
        length = batch["stroke"].norm(dim=1).clamp(1e-6)
        travelled = batch["travel"].norm(dim=1).clamp(1e-6)
        directions = (batch["stroke"] / length[:, None])[:, None]
        kinds = batch["kind"][:, None]
        shares = (travelled / length).clamp(max=1)[:, None]
        gaps = functional.smooth_l1_loss(
            context.log_gap, gap_to_log(batch["gap"].clamp(0)), reduction="none", beta=0.05
        )
        along = (context.vectors[:, 0] * batch["travel"]).sum(1) / travelled
        loss = _GAP_WEIGHT * _mean_where(gaps, batch["gap"] >= 0)
        loss = loss + _mean_where(1 - along.square(), travelled > SURE_TRAVEL)
        if "imagined" in batch:  # held-out samples are judged by what was tried
            directions = torch.cat([directions, batch["imagined"]], 1)
            kinds = torch.cat([kinds, batch["imagined_kind"]], 1)
            shares = torch.cat([shares, batch["imagined_share"]], 1)
            far = batch["aim"].norm(dim=1)
            off = (context.vectors[:, 1] - batch["aim"] / far.clamp(1e-6)[:, None]).norm(dim=1)
            loss = loss + _mean_where(off, far > AT_REFERENCE)
        return loss + self._drag_loss(network(context, directions, length), kinds.long(), shares)

    def _drag_loss(
        self, outputs: torch.Tensor, kinds: torch.Tensor, shares: torch.Tensor
    ) -> torch.Tensor:
        """Judge the outputs (B, K, 5) for drags with these classes and shares, both (B, K)."""
        variant = self._variant
        known = kinds < MOVED_EITHER_WAY
        loss = outputs.new_zeros(())
        if variant.arrow:
            arrows = functional.cross_entropy(outputs[..., :3].mT, kinds * known, reduction="none")
            loss = loss + _mean_where(arrows, known)
        if variant.distance:
            errors = (outputs[..., DISTANCE] - shares).square()
            loss = loss + _DISTANCE_WEIGHT * _mean_where(errors, kinds != NOT_TRIED)
        if variant.signed_distance:
            errors = (outputs[..., SIGNED_DISTANCE] - shares * (kinds - STATIC)).square()
            loss = loss + _SIGNED_WEIGHT * _mean_where(errors, known)
        return loss
