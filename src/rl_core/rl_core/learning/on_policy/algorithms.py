"""A2C, PPO and ACKTR: how each changes an actor-critic, given a rollout."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from rl_core.contracts.errors import RobotLearningError
from rl_core.learning.on_policy.actor_critic import ActorCritic, ActorCriticOutput
from rl_core.learning.on_policy.config import AcktrConfig, PpoConfig
from rl_core.learning.on_policy.kfac import Kfac
from rl_core.learning.on_policy.rollout_buffer import Batch, Rollout

# `policy_loss`, `value_loss`, `entropy`, perhaps an `extra_loss`, and any others to log.
LossTerms = dict[str, torch.Tensor]


class A2C:
    """Advantage actor-critic: the plain policy gradient (Mnih et al., 2016, arXiv 1602.01783)."""

    def __init__(
        self, network: ActorCritic, config: Any, device: str, shared: Sequence[nn.Module] = ()
    ) -> None:
        """The `shared` modules are trained too: the network calls them, but does not own them."""
        self._network = network
        self._config = config
        self._device = device
        self._modules = nn.ModuleList([network, *shared])
        self._trained = [each for each in self._modules.parameters() if each.requires_grad]
        self.optimiser = self._make_optimiser()
        self._remaining = 1.0

    def _make_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(self._trained, alpha=0.99, eps=1e-5, foreach=True)

    def train(
        self, rollout: Rollout, remaining: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Learn at the `remaining` share of the rate and the clip. Return the terms' means."""
        config = self._config
        logged = []
        self._remaining = remaining
        rate = config.learning_rate * remaining
        self.optimiser.param_groups[0]["lr"] = rate
        for batch in self._batches(rollout, rng):
            terms = self._loss_terms(self._forward(batch, rng), batch)
            terms["loss"] = (
                terms["policy_loss"]
                + config.value_weight * terms["value_loss"]
                - config.entropy_weight * terms["entropy"]
                + terms.pop("extra_loss", 0)
            )
            self.optimiser.zero_grad()
            torch.autograd.backward(terms["loss"])
            self._step()
            logged.append(torch.stack([*terms.values()]).detach())
        means = torch.stack(logged).mean(0)
        if not means.isfinite().all():
            raise RobotLearningError(
                "Learning diverged: a loss is not finite. Lower learning_rate."
            )
        return dict(zip(terms, means.tolist(), strict=True)) | {"learning_rate": rate}

    def _batches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Batch]:
        advantages = rollout.advantages(self._config.discount, self._config.gae_lambda)
        return rollout.batches(advantages, 1, rng, self._device)

    def _forward(self, batch: Batch, rng: np.random.Generator) -> ActorCriticOutput:
        return self._network.forward(batch.observations, batch.memories, batch.starts)

    def _loss_terms(self, output: ActorCriticOutput, batch: Batch) -> LossTerms:
        head = self._network.head
        log_probabilities = head.log_probability(output.parameters, batch.actions)
        return {
            "policy_loss": -(batch.advantages * log_probabilities).mean(),
            "value_loss": (output.values - batch.returns).square().mean(),
            "entropy": head.entropy(output.parameters).mean(),
        }

    def _step(self) -> None:
        nn.utils.clip_grad_norm_(self._trained, self._config.max_gradient_norm, foreach=True)
        self.optimiser.step()


class PPO(A2C):
    """Proximal policy optimisation, with clipping (Schulman et al., 2017, arXiv 1707.06347)."""

    _config: PpoConfig

    def _make_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self._trained, eps=1e-5, fused=True)

    def _batches(self, rollout: Rollout, rng: np.random.Generator) -> Iterator[Batch]:
        config = self._config
        advantages = rollout.advantages(config.discount, config.gae_lambda)
        for _ in range(config.epochs):
            yield from rollout.batches(advantages, config.minibatches, rng, self._device)

    def _loss_terms(self, output: ActorCriticOutput, batch: Batch) -> LossTerms:
        head = self._network.head
        clip = self._config.clip * self._remaining
        advantages = batch.advantages
        if len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        log_probabilities = head.log_probability(output.parameters, batch.actions)
        log_ratios = log_probabilities - batch.log_probabilities
        ratios = log_ratios.exp()
        errors = (output.values - batch.returns).square()
        unclipped = advantages * ratios
        surrogate = torch.minimum(unclipped, advantages * ratios.clamp(1 - clip, 1 + clip))
        if self._config.clip_values:
            clipped = batch.values + (output.values - batch.values).clamp(-clip, clip)
            errors = torch.maximum(errors, (clipped - batch.returns).square())
        return {
            "policy_loss": -surrogate.mean(),
            "value_loss": errors.mean(),
            "entropy": head.entropy(output.parameters).mean(),
            "kl": (ratios - 1 - log_ratios).mean(),
            "clipped": ((ratios - 1).abs() > clip).float().mean(),
        }


class ACKTR(A2C):
    """A2C's loss, with K-FAC's steps (Wu et al., 2017, arXiv 1708.05144)."""

    _config: AcktrConfig
    optimiser: Kfac

    def _make_optimiser(self) -> Kfac:
        return Kfac(self._modules, self._config)

    def _forward(self, batch: Batch, rng: np.random.Generator) -> ActorCriticOutput:
        """Estimate the curvature too, with the critic as a Gaussian of deviation 1."""
        with self.optimiser.recording():
            output = super()._forward(batch, rng)
        noise = output.values.new_tensor(rng.normal(size=len(output.values)))
        log_probabilities = self._network.head.log_probability(output.parameters, batch.actions)
        self.optimiser.estimate(log_probabilities + noise * output.values)
        return output

    def _step(self) -> None:
        self.optimiser.step()


ALGORITHMS = {"a2c": A2C, "ppo": PPO, "acktr": ACKTR}
