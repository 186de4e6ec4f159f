"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES, MaskedPolicy
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP


def _policy(primitives: Sequence[str], config: PushGraspConfig, device: str) -> Policy:
    from rl_tasks.push_grasp.agent.learned_policy import LearnedPolicy

    return LearnedPolicy(config, primitives, device)


def _learner(primitives: Sequence[str], config: PushGraspConfig, seed: int, device: str) -> Learner:
    from rl_tasks.push_grasp.agent.learner import PushGraspLearner

    return PushGraspLearner(config, primitives, seed, device)


def _learned(name: str, *primitives: str) -> PolicyKind:
    weights = Path(__file__).with_name("weights") / f"{name}.safetensors"
    return PolicyKind(
        partial(_policy, primitives), partial(_learner, primitives), weights, ("agent",)
    )


PUSH_GRASP = _learned("push_grasp", *PRIMITIVES)
GRASP_ONLY = _learned("grasp_only", GRASP)
RANDOM = PolicyKind(lambda config, device: MaskedPolicy(config))
