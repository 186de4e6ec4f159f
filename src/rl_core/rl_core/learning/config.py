"""Settings of the learning methods, importable without PyTorch."""

from pydantic import Field

from rl_core.contracts.config import Section


class NetworkConfig(Section):
    """A network by its registered name, and its width in channels."""

    name: str
    width: int = Field(ge=2, le=256)


class RegressionConfig(Section):
    """How a `RegressionTrainer` fits one network."""

    reuse: float = Field(default=32.0, gt=0, le=10_000)  # samples learned from, per one collected
    batch_size: int = Field(default=64, ge=1, le=4096)
    learning_rate: float = Field(default=1e-3, gt=0, le=0.1)
    weight_decay: float = Field(default=0.1, ge=0, le=1)
    averaging: float = Field(default=0.995, ge=0, lt=1)  # decay of the policy's average of weights
    capacity: int = Field(default=50_000, ge=1, le=1_000_000)  # samples kept
