"""The registered policies. PyTorch takes seconds to import, so only its users pay for it."""

from pathlib import Path

from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.push_grasp.agent.geometric_policy import GeometricPolicy
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES, MaskedPolicy
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP


def _learned(name: str, *primitives: str) -> PolicyKind:
    def make_policy(config: PushGraspConfig, device: str) -> Policy:
        from rl_tasks.push_grasp.agent.learned_policy import LearnedPolicy

        return LearnedPolicy(config, primitives, device)

    def make_learner(config: PushGraspConfig, seed: int, device: str) -> Learner:
        from rl_tasks.push_grasp.agent.learner import PushGraspLearner

        return PushGraspLearner(config, primitives, seed, device)

    weights = Path(__file__).with_name("weights") / f"{name}.safetensors"
    return PolicyKind(make_policy, make_learner, weights, shipped_sections=("agent",))


PUSH_GRASP = _learned("push_grasp", *PRIMITIVES)
GRASP_ONLY = _learned("grasp_only", GRASP)
GEOMETRIC = PolicyKind(lambda config, device: GeometricPolicy(config))
RANDOM = PolicyKind(lambda config, device: MaskedPolicy(config))
