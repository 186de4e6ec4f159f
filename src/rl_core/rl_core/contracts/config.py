"""The configuration that every task shares. Tasks extend `TaskConfig` with their own sections."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt


class Section(BaseModel):
    """A frozen, validated group of settings that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # For keys that earlier releases lacked: the values that behave as those releases did.
    former_defaults: ClassVar[Mapping[str, Any]] = {}


class TrainConfig(Section):
    """Training alternates between collecting episodes and learning: one iteration."""

    steps: PositiveInt = 60_000  # transitions to collect, unless --steps or --minutes is given
    episodes_per_iteration: PositiveInt = 16
    checkpoint_every: PositiveInt = 10  # iterations
    keep_checkpoints: PositiveInt = 5
    report_episodes: NonNegativeInt = 8  # greedy validation episodes at each checkpoint
    # Training from bags: the episodes that are set aside for a validation loss,
    held_out_share: float = Field(default=0.1, ge=0, lt=1)
    most_held_out: NonNegativeInt = 100
    # and the greatest share of all episodes that --replay may add.
    replay_share: float = Field(default=0.5, ge=0, lt=1)


class TaskConfig(Section):
    """Everything that decides how a task is simulated, perceived, played and learned."""

    policy: str
    mode: str = "default"
    train: TrainConfig = TrainConfig()
