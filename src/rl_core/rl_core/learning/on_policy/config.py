"""Settings of the on-policy algorithms, importable without PyTorch."""

from pydantic import Field, PositiveInt, model_validator

from rl_core.config.units import Share
from rl_core.contracts.config import Section


class OnPolicyConfig(Section):
    """The settings that all three algorithms share. The defaults are A2C's."""

    environments: int = Field(default=16, ge=1, le=1024)
    rollout_steps: int = Field(default=5, ge=1, le=16_384)  # of each environment, for each update
    discount: Share = 0.99
    gae_lambda: Share = 1.0  # 1 gives plain n-step returns
    learning_rate: float = Field(default=7e-4, gt=0, le=10)
    # The rate, and PPO's clip, fall in a straight line to 0 over so many steps.
    decay_steps: PositiveInt | None = None
    value_weight: float = Field(default=0.5, ge=0, le=100)
    entropy_weight: float = Field(default=0.01, ge=0, le=10)

    @property
    def rollout_size(self) -> int:
        """The steps that one update learns from."""
        return self.environments * self.rollout_steps

    def progress_remaining(self, steps: int) -> float:
        """Return the share of the rate that is left after so many steps."""
        return max(1 - steps / self.decay_steps, 0.0) if self.decay_steps else 1.0


class A2cConfig(OnPolicyConfig):
    """The settings of A2C, which takes one step of RMSprop for each rollout."""

    max_gradient_norm: float = Field(default=0.5, gt=0)


class PpoConfig(A2cConfig):
    """The settings of PPO, which makes several passes of Adam over each rollout."""

    environments: int = Field(default=8, ge=1, le=1024)
    rollout_steps: int = Field(default=128, ge=1, le=16_384)
    gae_lambda: Share = 0.95
    learning_rate: float = Field(default=2.5e-4, gt=0, le=10)
    epochs: int = Field(default=4, ge=1, le=100)
    minibatches: PositiveInt = 4
    clip: float = Field(default=0.1, gt=0, le=1)
    clip_values: bool = False

    @model_validator(mode="after")
    def _has_enough_steps(self) -> "PpoConfig":
        if self.rollout_size < 2 * self.minibatches:
            raise ValueError("each of the minibatches needs two steps or more")
        return self


class AcktrConfig(OnPolicyConfig):
    """The settings of ACKTR, which takes one natural-gradient step for each rollout."""

    environments: int = Field(default=32, ge=1, le=1024)
    rollout_steps: int = Field(default=20, ge=1, le=16_384)
    learning_rate: float = Field(default=0.25, gt=0, le=10)
    trust_region: float = Field(default=0.001, gt=0, le=1)  # a step's size, in the Fisher metric
    damping: float = Field(default=0.01, gt=0, le=100)
    factor_decay: float = Field(default=0.99, ge=0, lt=1)
    decompose_every: PositiveInt = 10  # updates
    momentum: float = Field(default=0.9, ge=0, lt=1)
