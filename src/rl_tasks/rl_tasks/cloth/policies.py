"""The registered cloth policies. PyTorch takes seconds to import, so only its users pay for it."""

from pathlib import Path

from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.cloth.agent.round_policy import RandomPolicy, RoundPolicy
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.variants import CORNERS, VARIANTS


def _learned(name: str) -> PolicyKind:
    def make_policy(config: ClothConfig, device: str) -> Policy:
        from rl_tasks.cloth.agent.learned_policy import LearnedPolicy

        return LearnedPolicy(config, VARIANTS[name], device)

    def make_learner(config: ClothConfig, seed: int, device: str) -> Learner:
        from rl_tasks.cloth.agent.learner import ClothLearner

        return ClothLearner(config, VARIANTS[name], seed, device)

    weights = Path(__file__).with_name("weights") / f"{name}.safetensors"
    return PolicyKind(make_policy, make_learner, weights, shipped_sections=("agent", "perception"))


DEXTAIRITY = _learned("dextairity")
DEXTAIRITY_RANDOM_GRASP = _learned("dextairity_random_grasp")
DEXTAIRITY_FIXED = _learned("dextairity_fixed")
FLINGBOT = _learned("flingbot")
FLINGBOT_PLUS = _learned("flingbot_plus")
PICK_AND_PLACE = _learned("pick_and_place")
FARTHEST_CORNERS = PolicyKind(lambda config, device: RoundPolicy(config, CORNERS))
RANDOM = PolicyKind(lambda config, device: RandomPolicy(config))
