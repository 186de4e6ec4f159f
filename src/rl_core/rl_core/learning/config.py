"""Settings of the learning methods, importable without PyTorch."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rl_core.contracts.config import Section


class RegressionConfig(Section):
    """How one network learns."""

    reuse: PositiveFloat = 32.0  # samples learned from, per sample collected
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.1
    averaging: float = Field(
        default=0.995, ge=0, lt=1
    )  # the policy gets this moving average of weights
    capacity: PositiveInt = 50_000  # samples kept
