"""The policy loss: PPO's, or that of cloning the expert in the states that the policy reaches."""

import torch
from torch.nn import functional

from rl_core.learning.on_policy.actor_critic import ActorCriticOutput
from rl_core.learning.on_policy.algorithms import PPO, LossTerms
from rl_core.learning.on_policy.rollout_buffer import Batch
from rl_tasks.navigation.agent.networks import CHOICES
from rl_tasks.navigation.tracker import NO_EXPERT

_BEARING_WEIGHT = 0.25
_VALUE_SHARE = 0.1  # the critic learns while cloning, so that PPO does not start from a blank one


def _cross_entropy(logs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return functional.nll_loss(logs, labels, ignore_index=NO_EXPERT, reduction="sum") / len(labels)


class AuxiliaryPPO(PPO):
    """PPO, plus a loss on the expert's `bearing`, which teaches doors sooner than rewards do.

    The policy need not follow its guess. The expert knows what lies behind walls, and a policy that
    copies it dithers wherever it cannot know.
    """

    def _loss_terms(self, output: ActorCriticOutput, batch: Batch) -> LossTerms:
        bearing = _cross_entropy(output.parameters[:, CHOICES:], batch.observations["bearing"])
        terms = self._main_terms(output, batch)
        return terms | {"bearing_loss": bearing, "extra_loss": _BEARING_WEIGHT * bearing}

    def _main_terms(self, output: ActorCriticOutput, batch: Batch) -> LossTerms:
        return super()._loss_terms(output, batch)


class BehaviourCloning(AuxiliaryPPO):
    """Imitates a rollout's `actions`, which are the expert's, with PPO's batches and optimiser."""

    def _main_terms(self, output: ActorCriticOutput, batch: Batch) -> LossTerms:
        return {
            "policy_loss": _cross_entropy(output.parameters, batch.actions),
            "value_loss": _VALUE_SHARE * (output.values - batch.returns).square().mean(),
            "entropy": self._network.head.entropy(output.parameters).mean().detach(),
        }
