"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from functools import partial
from pathlib import Path

from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.articulated.agent.dragging_policy import DraggingPolicy
from rl_tasks.articulated.agent.normal_rule import NormalRule
from rl_tasks.articulated.config import ArticulatedConfig


def _policy(name: str, config: ArticulatedConfig, device: str) -> Policy:
    from rl_tasks.articulated.agent.learned_policy import LearnedPolicy
    from rl_tasks.articulated.agent.variants import VARIANTS

    return LearnedPolicy(config, VARIANTS[name], device)


def _learner(name: str, config: ArticulatedConfig, seed: int, device: str) -> Learner:
    from rl_tasks.articulated.agent.learner import ArticulatedLearner
    from rl_tasks.articulated.agent.variants import VARIANTS

    return ArticulatedLearner(config, VARIANTS[name], seed, device)


def _learned(name: str) -> PolicyKind:
    weights = Path(__file__).with_name("weights") / f"{name}.safetensors"
    return PolicyKind(
        partial(_policy, name), partial(_learner, name), weights, ("agent",), needs_own_weights=True
    )


SGN, MAG, SGN_MAG = map(_learned, ("sgn", "mag", "sgn_mag"))
RANDOM = PolicyKind(lambda config, device: DraggingPolicy(config))
NORMAL = PolicyKind(lambda config, device: NormalRule(config))
