"""The split model: perception, which decoders and motion heads teach, and a recurrent policy."""

from collections.abc import Mapping

import torch
from torch import nn

from rl_core.learning.on_policy.actor_critic import ActorCritic
from rl_core.learning.on_policy.distributions import Categorical, orthogonal
from rl_core.learning.roles import Roles
from rl_tasks.navigation.agent.senses import SENSES
from rl_tasks.navigation.config import BLIND, NavigationConfig

CHOICES = 3  # forward, left and right
BEARINGS = 24
RGB = slice(0, 3)  # the decoder's channels
NEARNESS = 3  # the decoder's channels
NORMALS = slice(4, 7)  # the decoder's channels


def _block(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Module:
    convolution = orthogonal(nn.Conv2d(before, after, side, stride, 1))
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


def _layer(before: int, after: int) -> nn.Module:
    return nn.Sequential(orthogonal(nn.Linear(before, after)), nn.ReLU(inplace=True))


def as_pictures(rgb: torch.Tensor) -> torch.Tensor:
    """Return (B, H, W, 3) uint8 as (B, 3, H, W) from -1 to 1."""
    return rgb.float().div_(127.5).sub_(1).permute(0, 3, 1, 2)


def _encoder(channels: int) -> nn.Module:
    """It gives (B, channels, H / 8, W / 8). The normalisation keeps the policy's input steady."""
    wide = 2 * channels
    return nn.Sequential(
        _block(3, channels, 4, 2),
        _block(channels, wide, 3, 2),
        _block(wide, wide, 3, 2),
        _block(wide, wide),
        nn.Conv2d(wide, channels, 1),
        nn.GroupNorm(1, channels, affine=False),
    )


def _decoder(channels: int) -> nn.Module:
    """It gives (B, 7, H, W). The three decoders share all but their last weights."""
    return nn.Sequential(
        _block(channels, 3 * channels),
        _block(3 * channels, 4 * channels),
        nn.PixelShuffle(2),
        _block(channels, 2 * channels),
        nn.Conv2d(2 * channels, 7 * 16, 1),
        nn.PixelShuffle(4),
    )


class MotionHeads(nn.Module):
    """`egomotion` names the choice between two projections; `change` predicts the second."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.egomotion = nn.Sequential(_layer(2 * features, features), nn.Linear(features, CHOICES))
        self.change = nn.Sequential(
            _layer(features + CHOICES, features), nn.Linear(features, features)
        )


class _GuessingHead(Categorical):
    """After the choices' log-probabilities come those of the expert's bearing, which only teach."""

    def __init__(self, features: int) -> None:
        super().__init__(features, CHOICES)
        self.bearing = orthogonal(nn.Linear(features, BEARINGS), 0.01)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Return (B, CHOICES + BEARINGS)."""
        return torch.cat([super().forward(features), self.bearing(features).log_softmax(1)], 1)

    def entropy(self, parameters: torch.Tensor) -> torch.Tensor:
        """Return that of the choices."""
        return super().entropy(parameters[:, :CHOICES])


class _PolicyInput(nn.Module):
    """It calls the encoder and the projection, but does not own them."""

    def __init__(self, eyes: Mapping[str, nn.Module], features: int, width: int) -> None:
        super().__init__()
        self._eyes = eyes
        self.senses = _layer(SENSES, features // 2)
        self.mix = _layer(features // 2 + features * bool(eyes), width)

    def forward(self, observations: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Take `senses`, and cached `features` or else `rgb`."""
        parts = [self.senses(observations["senses"])]
        if self._eyes:
            features = observations.get("features")
            if features is None:
                features = self._eyes["encoder"](as_pictures(observations["rgb"]))
            parts.append(self._eyes["projection"](features))
        return self.mix(torch.cat(parts, 1))  # type: ignore[no-any-return]


class SplitModel(Roles):
    """Its roles are encoder, decoder, projection, motion and policy. `blind` has only the last."""

    def __init__(self, config: NavigationConfig, seed: int, device: str) -> None:
        sizes = config.network
        cells = config.view.width * config.view.height // 64
        eyes: dict[str, nn.Module] = {}
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            if config.policy != BLIND:
                projection = nn.Sequential(
                    nn.Flatten(), _layer(cells * sizes.channels, sizes.features)
                )
                eyes = {"encoder": _encoder(sizes.channels), "decoder": _decoder(sizes.channels)}
                eyes |= {"projection": projection, "motion": MotionHeads(sizes.features)}
            width = 3 * sizes.memory // 2
            inputs = _PolicyInput(eyes, sizes.features, width)
            policy = ActorCritic(inputs, width, ("discrete", CHOICES), sizes.memory, sizes.memory)
            policy.head = _GuessingHead(sizes.memory)
        self.sees = bool(eyes)
        super().__init__({**eyes, "policy": policy}, policy, device)
