"""The policy loss: PPO's, or that of cloning the expert in the states that the policy reaches."""

import torch
from torch.nn import functional

from rl_core.learning.on_policy.actor_critic import ActorCriticOutput
from rl_core.learning.on_policy.algorithms import Ppo, Terms
from rl_core.learning.on_policy.rollout import Batch
from rl_tasks.navigation.agent.networks import CHOICES
from rl_tasks.navigation.tracker import NO_EXPERT

_BEARING_WEIGHT = 0.25
_VALUE_SHARE = 0.1  # the critic learns while cloning, so that PPO does not start from a blank one


def _surprise(logs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return functional.nll_loss(logs, labels, ignore_index=NO_EXPERT, reduction="sum") / len(labels)


class AuxiliaryPpo(Ppo):
    """The policy also guesses the expert's `bearing`, which teaches doors sooner than rewards do.

    It need not follow its guess. The expert knows what lies behind walls, and a policy that copies
    it dithers wherever it cannot know.
    """

    def _loss_terms(self, judged: ActorCriticOutput, batch: Batch) -> Terms:
        guess = _surprise(judged.parameters[:, CHOICES:], batch.observations["bearing"])
        terms = self._own_terms(judged, batch)
        return terms | {"bearing_loss": guess, "extra_loss": _BEARING_WEIGHT * guess}

    def _own_terms(self, judged: ActorCriticOutput, batch: Batch) -> Terms:
        return super()._loss_terms(judged, batch)


class BehaviourCloning(AuxiliaryPpo):
    """A rollout's `actions` are the expert's. It keeps PPO's passes, batches and optimiser."""

    def _own_terms(self, judged: ActorCriticOutput, batch: Batch) -> Terms:
        return {
            "policy_loss": _surprise(judged.parameters, batch.actions),
            "value_loss": _VALUE_SHARE * (judged.values - batch.returns).square().mean(),
            "entropy": self._network.head.entropy(judged.parameters).mean().detach(),
        }
