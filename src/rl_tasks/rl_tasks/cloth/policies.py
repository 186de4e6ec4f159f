"""The registered cloth policies. PyTorch takes seconds to import, so only its users pay for it."""

from pathlib import Path

from rl_core.contracts.protocols import Learner, Policy, PolicyKind
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.rounds import RandomPolicy


def _dextairity_policy(config: ClothConfig, device: str) -> Policy:
    from rl_tasks.cloth.dextairity import DextairityPolicy

    return DextairityPolicy(config, device)


def _dextairity_learner(config: ClothConfig, seed: int, device: str) -> Learner:
    from rl_tasks.cloth.learner import DextairityLearner

    return DextairityLearner(config, seed, device)


_WEIGHTS = Path(__file__).parent / "weights"

DEXTAIRITY = PolicyKind(
    _dextairity_policy,
    _dextairity_learner,
    _WEIGHTS / "dextairity.safetensors",
    shipped_sections=("dextairity", "perception"),
)
RANDOM = PolicyKind(lambda config, device: RandomPolicy(config))
