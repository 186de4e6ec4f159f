"""A recurrent policy, and SplitNet's perception, which decoders and motion heads teach."""

from collections.abc import Mapping

import torch
from torch import nn

from rl_core.learning.on_policy.actor_critic import ActorCritic, Observations
from rl_core.learning.on_policy.distributions import Categorical, orthogonal
from rl_tasks.navigation.agent.mapper import surroundings_size
from rl_tasks.navigation.agent.senses import SENSES
from rl_tasks.navigation.config import DEPTH, NavigationConfig

CHOICES = 3  # forward, left and right
BEARINGS = 24
RGB = slice(0, 3)  # the decoder's channels of colour
NEARNESS = 3  # its channel of depth, as `nearness_of` gives it
NORMALS = slice(4, 7)  # its channels of surface normals


def _block(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = orthogonal(nn.Conv2d(before, after, side, stride, padding=1))
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


def _layer(before: int, after: int) -> nn.Module:
    return nn.Sequential(orthogonal(nn.Linear(before, after)), nn.ReLU(inplace=True))


def as_encoder_input(rgb: torch.Tensor) -> torch.Tensor:
    """Return (B, H, W, 3) uint8 as (B, 3, H, W) from -1 to 1."""
    return rgb.float().div_(127.5).sub_(1).permute(0, 3, 1, 2)


def _encoder(channels: int) -> nn.Module:
    """Build what gives (B, channels, H / 8, W / 8), normalised to steady the policy's input."""
    wide = 2 * channels
    return nn.Sequential(
        _block(3, channels, side=4, stride=2),
        _block(channels, wide, stride=2),
        _block(wide, wide, stride=2),
        _block(wide, wide),
        nn.Conv2d(wide, channels, 1),
        nn.GroupNorm(1, channels, affine=False),
    )


def _decoder(channels: int) -> nn.Module:
    """Build what gives (B, 7, H, W). The three decoders share all but their last weights."""
    return nn.Sequential(
        _block(channels, 3 * channels),
        _block(3 * channels, 4 * channels),
        nn.PixelShuffle(2),
        _block(channels, 2 * channels),
        nn.Conv2d(2 * channels, 7 * 16, 1),
        nn.PixelShuffle(4),
    )


def _motion_heads(features: int) -> nn.Module:
    """Of two projections, `egomotion` names the choice between, and `change` predicts the later."""
    egomotion = nn.Sequential(_layer(2 * features, features), nn.Linear(features, CHOICES))
    change = nn.Sequential(_layer(features + CHOICES, features), nn.Linear(features, features))
    return nn.ModuleDict({"egomotion": egomotion, "change": change})


class _BearingHead(Categorical):
    """An action head that also predicts the expert's bearing, which only serves learning."""

    def __init__(self, features: int) -> None:
        super().__init__(features, CHOICES)
        self.bearing = orthogonal(nn.Linear(features, BEARINGS), gain=0.01)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return the log-probabilities of both, (B, CHOICES + BEARINGS)."""
        return torch.cat([super().forward(features), self.bearing(features).log_softmax(1)], 1)

    def entropy(self, parameters: torch.Tensor) -> torch.Tensor:
        """Return the entropy of the choices."""
        return super().entropy(parameters[:, :CHOICES])


class _PolicyInput(nn.Module):
    """Joins the senses with visual features. It calls perception, but does not own it."""

    def __init__(
        self, perception: Mapping[str, nn.Module], features: int, width: int, surroundings: int
    ) -> None:
        super().__init__()
        self._perception = perception
        self.senses = _layer(SENSES, features // 2)
        self.surroundings = _layer(surroundings, features) if surroundings else None
        visual_features = features if perception or surroundings else 0
        self.mix = _layer(features // 2 + visual_features, width)

    def forward(self, observations: Observations) -> torch.Tensor:
        """Take `senses` and, unless blind, `surroundings`, cached `features` or `rgb`."""
        parts = [self.senses(observations["senses"])]
        if self.surroundings:
            parts.append(self.surroundings(observations["surroundings"]))
        if self._perception:
            features = observations.get("features")
            if features is None:
                features = self._perception["encoder"](as_encoder_input(observations["rgb"]))
            parts.append(self._perception["projection"](features))
        return self.mix(torch.cat(parts, 1))  # type: ignore[no-any-return]


def networks_of(config: NavigationConfig) -> tuple[dict[str, nn.Module], ActorCritic]:
    """Return perception's networks by role, which only `splitnet` has, and the actor-critic."""
    sizes = config.network
    cells = config.view.width * config.view.height // 64
    perception: dict[str, nn.Module] = {}
    if config.has_encoder:
        projection = nn.Sequential(nn.Flatten(), _layer(cells * sizes.channels, sizes.features))
        perception = {"encoder": _encoder(sizes.channels), "decoder": _decoder(sizes.channels)}
        perception |= {"projection": projection, "motion": _motion_heads(sizes.features)}
    width = 3 * sizes.memory // 2
    surroundings = surroundings_size(config.robot) if config.policy == DEPTH else 0
    inputs = _PolicyInput(perception, sizes.features, width, surroundings)
    actor_critic = ActorCritic(inputs, width, ("discrete", CHOICES), sizes.memory, sizes.memory)
    actor_critic.head = _BearingHead(sizes.memory)
    return perception, actor_critic
