"""Gives a task of another package the built-in PPO."""

from typing import Any

from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.protocols import Learner, PolicyKind
from rl_core.contracts.specs import TaskSpec
from rl_core.learning.on_policy.config import PpoConfig


def ppo_policy(task_type: Any, *, reward: str, choices: int | None = None) -> PolicyKind:
    """Return a policy to register for your task, which the built-in PPO trains.

    The network is two layers on all of the observation's numbers, so let the perceiver keep them
    near -1 to 1. Arrays of uint8 are divided by 255. The task's config needs a field `ppo`, a
    `PpoConfig`, and its `metrics` must need only an episode's last transition.

    Args:
        task_type: The task's class. It has one primitive, with one parameter.
        reward: The array of the spec's `learning_truth` that is a step's reward.
        choices: The parameter is an int64 scalar, from 0 to one less than this. Without it, the
            parameter is a float32 vector, which is drawn from a Gaussian and is not clipped.
    """

    def make_policy(config: Any, device: str, seed: int = 0) -> Any:
        from rl_core.learning.on_policy.plain import PlainPolicy  # it imports PyTorch

        spec = task_type(config).spec
        return PlainPolicy(spec, _head(spec, choices), device, seed)

    def make_learner(config: Any, seed: int, device: str) -> Learner:
        from rl_core.learning.on_policy.plain import PlainLearner

        truth = task_type(config).spec.learning_truth
        if reward not in truth:
            raise unknown_choice("reward", reward, truth)
        if not isinstance(getattr(config, "ppo", None), PpoConfig):
            raise InputError(
                "PPO has no settings. Add `ppo: PpoConfig = PpoConfig()` to the config."
            )
        return PlainLearner(make_policy(config, device, seed), config.ppo, reward, seed)

    return PolicyKind(make_policy, make_learner, on_policy=True)


def _head(spec: TaskSpec, choices: int | None) -> tuple[str, int]:
    parameters = [each for specs in spec.primitives.values() for each in specs.values()]
    if len(spec.primitives) == len(parameters) == 1:
        (only,) = parameters
        if choices and (only.dtype, only.shape) == ("int64", ()):
            return "discrete", choices
        if choices is None and only.dtype == "float32" and len(only.shape) == 1:
            return "continuous", only.shape[0]
    raise InputError(
        "PPO needs one primitive with one parameter: a float32 vector, or with `choices` an int64."
    )
