"""Every setting of the pixels task. Metres and seconds."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, model_validator

from rl_core.config.rig import Rig
from rl_core.config.rig_file import OneArmConfig, rig_beside
from rl_core.config.units import Speed, up_to, within
from rl_core.contracts.config import Section, TrainConfig
from rl_core.learning.on_policy.config import A2cConfig, AcktrConfig, OnPolicyConfig, PpoConfig

REACH = "reach"  # the `env` that is our own
FIRST_CELL = 17.5  # pixels to the middle of what a map's first cell sees
CELL = 8  # pixels from one cell to the next


def cells_of(side: int) -> int:
    """Return how many cells the convolutions make of so many pixels."""
    return (side - 28) // CELL


class ReachConfig(Section):
    """The scene of `reach`, where an arm's tip follows a rolling ball among fixed blocks."""

    side: Annotated[float, within(0.35, 0.5, "metres")] = 0.46  # of the fenced square
    distractors: int = Field(default=4, ge=0, le=6)
    ball_speed: Speed = 0.1
    # The level distance from the ball's middle that counts as reaching it.
    touch: Annotated[float, up_to(0.5, "metres")] = 0.04
    max_steps: PositiveInt = 40  # of 0.1 s


class NetworkConfig(Section):
    """The policy's input, and the sizes of its network."""

    side: int = Field(default=84, ge=44, le=260)  # pixels, to which every picture is scaled
    # How many observations are stacked. By default 4 grey pictures, 2 coloured ones or 1 vector.
    frames: int | None = Field(default=None, ge=1, le=16)
    channels: int = Field(default=16, ge=4, le=128, multiple_of=2)  # of the first convolution
    features: int = Field(default=128, ge=8, le=4096)  # of a picture
    tower: int = Field(default=64, ge=8, le=1024)  # the width of actor and critic, for vectors
    memory: int = Field(default=0, ge=0, le=1024)  # the width of a GRU, or 0 for none

    @model_validator(mode="after")
    def _strides_fit(self) -> "NetworkConfig":
        if self.side % 8 != 4:
            raise ValueError("side must be 4 more than a multiple of 8, as 84 is")
        return self


class AttentionConfig(Section):
    """The attention, which learns where to look from how pairs of pictures differ."""

    form: Literal["none", "mask", "keypoints"] = "none"
    keypoints: int = Field(default=10, ge=1, le=64)
    spread: float = Field(default=0.17, gt=0, le=2)  # of a keypoint; the map is 2 wide
    # What the policy's features are multiplied by: the map, 1 + the map, or 1.
    fusion: Literal["multiply", "residual", "none"] = "multiply"
    shared_features: bool = False  # the attention's encoder replaces the policy's own
    objects: int = Field(default=0, ge=0, le=32)  # peaks of the map, described to the policy
    frozen: Literal["nothing", "map", "all"] = "nothing"
    policy_gradients: bool = False  # whether they reach what is not frozen
    reuse: float = Field(default=0.2, ge=0, le=1000)  # pairs learned from, per step collected
    batch_size: int = Field(default=16, ge=1, le=1024)
    capacity: int = Field(default=1024, ge=2, le=100_000)  # pictures
    learning_rate: float = Field(default=1e-3, gt=0, le=0.1)
    # The loss's weight of the changed cells that no map covers.
    coverage: float = Field(default=0.05, ge=0, le=10)
    # It learns between rollouts too, which would make the steps of a live policy stale.
    between_rollouts: bool = False
    sparsity: float = Field(default=0.02, ge=0, le=10)  # the loss's weight of the map itself


class PixelsConfig(OneArmConfig):
    """The settings of the pixels task."""

    former_defaults = {"find_pictures": False}

    policy: str = "ppo"
    mode: Literal["default"] = "default"
    env: str = REACH  # or the id of a Gymnasium environment
    max_steps: PositiveInt = 27_000  # of an episode of a Gymnasium environment
    # If false, only a bare uint8 array with its channels last is a picture. The rest is flattened.
    find_pictures: bool = True
    # Rewards are divided by the deviation of the returns. By default, only with vectors.
    scale_rewards: bool | None = None
    # Whether A2C and PPO encode pictures in bfloat16. Weights and losses stay float32.
    bfloat16: Literal["never", "if_native", "always"] = "never"
    train: TrainConfig = TrainConfig(steps=150_000, checkpoint_every=10, report_episodes=20)
    rig: Rig = rig_beside(__file__)
    reach: ReachConfig = ReachConfig()
    network: NetworkConfig = NetworkConfig()
    attention: AttentionConfig = AttentionConfig()
    a2c: A2cConfig = A2cConfig()
    # For the robot, whose reward comes at once. config/ has the settings for games.
    ppo: PpoConfig = PpoConfig(
        discount=0.8, gae_lambda=0.7, learning_rate=7e-4, entropy_weight=0, minibatches=8, clip=0.2
    )
    acktr: AcktrConfig = AcktrConfig()

    @property
    def learning(self) -> OnPolicyConfig:
        """The section of the algorithm that `policy` names."""
        section: OnPolicyConfig = getattr(self, self.policy)
        return section

    @model_validator(mode="after")
    def _fits_together(self) -> "PixelsConfig":
        attention = self.attention
        network = self.network
        if attention.form == "none" and (attention.objects or attention.shared_features):
            raise ValueError("attention.objects and shared_features need an attention.form")
        if attention.objects > cells_of(network.side) ** 2:
            raise ValueError("attention.objects is more than the map has cells")
        if len(self.rig.arms) != 1 or not self.rig.cameras:
            raise ValueError("the rig needs one arm and a camera")
        return self
