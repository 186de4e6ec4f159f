"""Trains the attention on pairs of recent pictures."""

from collections.abc import Sequence

import numpy as np
import torch

from rl_core.contracts.data import Arrays, Transition
from rl_tasks.pixels.agent.attention import Attention
from rl_tasks.pixels.agent.networks import as_pictures
from rl_tasks.pixels.config import AttentionConfig
from rl_tasks.pixels.observations import SEEN


class AttentionTrainer:
    """Keeps recent pictures, and trains the attention on pairs that are of one episode."""

    def __init__(
        self, attention: Attention, config: AttentionConfig, shape: tuple[int, ...], device: str
    ) -> None:
        self._attention = attention
        self._config = config
        self._device = device
        self._trained = [each for each in attention.parameters() if each.requires_grad]
        self.optimiser = torch.optim.Adam(self._trained, config.learning_rate)
        self._pictures = np.zeros((config.capacity, *shape), np.uint8)
        self._episodes = np.zeros(config.capacity, np.int64)
        self._added = 0
        self._batches = 0

    def add(self, steps: Sequence[Transition]) -> None:
        """Keep the steps' pictures, in place of the oldest."""
        for step in steps:
            slot = self._added % len(self._pictures)
            self._pictures[slot] = step.observation[SEEN]
            self._episodes[slot] = step.episode.seed << 31 ^ step.episode.index
            self._added += 1

    def draw_pairs(self, rng: np.random.Generator) -> tuple[list[int], list[int]]:
        """Return slots of sources, and other slots of the same episodes; none if there are none."""
        episodes = self._episodes[: self._added]
        _, groups, sizes = np.unique(episodes, return_inverse=True, return_counts=True)
        paired = np.flatnonzero(sizes[groups] > 1)
        sources = rng.choice(paired, self._config.batch_size).tolist() if len(paired) else []
        mates = (np.setdiff1d(np.flatnonzero(episodes == episodes[k]), k) for k in sources)
        return sources, [int(rng.choice(each)) for each in mates]

    def train(self, rng: np.random.Generator) -> dict[str, float]:
        """Learn from as many batches as the pictures so far have earned."""
        config = self._config
        losses = []
        while self._batches < int(self._added * config.reuse / config.batch_size):
            self._batches += 1
            sources, targets = self.draw_pairs(rng)
            if sources:
                loss = self._attention.loss(self._batch(sources), self._batch(targets))
                self.optimiser.zero_grad()
                torch.autograd.backward(loss)
                torch.nn.utils.clip_grad_norm_(self._trained, 0.5)
                self.optimiser.step()
                losses.append(loss.item())
        return {"attention_loss": float(np.mean(losses))} if losses else {}

    def _batch(self, slots: list[int]) -> torch.Tensor:
        return as_pictures(torch.from_numpy(self._pictures[slots]).to(self._device))

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the weights and the optimiser."""
        return {
            "counts": np.array([self._added, self._batches]),
            "pictures": self._pictures.copy(),
            "episodes": self._episodes.copy(),
        }

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        self._added, self._batches = state["counts"].tolist()
        self._pictures[:] = state["pictures"]
        self._episodes[:] = state["episodes"]
