"""Builds the actor-critic, around an encoder of pictures or of vectors."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import nn

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.actor_critic import ActorCritic
from rl_core.learning.on_policy.distributions import orthogonal
from rl_core.learning.on_policy.normalisers import Normaliser
from rl_core.learning.roles import Roles
from rl_tasks.pixels.agent.attention import Attention, convolutions, describe_objects, peaks
from rl_tasks.pixels.agent.first_layer import of_all_pixels, of_changes
from rl_tasks.pixels.config import PixelsConfig, cells_of
from rl_tasks.pixels.perceiver import spaces_of

FRAMES = "frames"  # the stacked observations, oldest first: (K C, S, S) or (K V,)
BODY, HEAD, ATTENTION = ROLES = "body", "head", "attention"


def stacked_frames(config: PixelsConfig) -> int:
    """Return how many observations the network sees at once."""
    spaces = spaces_of(config)
    by_default = (4 if spaces.seen.shape[0] == 1 else 2) if spaces.is_picture else 1
    return config.network.frames or by_default


def as_pictures(frames: torch.Tensor) -> torch.Tensor:
    """Return uint8 pictures from 0 to 1, in the layout that convolutions are fastest on."""
    return frames.contiguous(memory_format=torch.channels_last).float().div_(255)


def has_native_bfloat16(device_type: str) -> bool:
    """Return whether bfloat16 is faster than float32 there."""
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device_type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class VectorEncoder(nn.Module):
    """It only normalises."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.normaliser = Normaliser(size)

    def forward(self, observations: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Return (B, size)."""
        return self.normaliser(observations[FRAMES])  # type: ignore[no-any-return]


class PictureEncoder(nn.Module):
    """The attention sees only the newest picture. It is no submodule, since it learns apart."""

    def __init__(self, config: PixelsConfig, colors: int, attention: Attention | None) -> None:
        super().__init__()
        self._config = config.attention
        self._colors = colors
        self._attention = [attention]
        channels = config.network.channels
        frames = stacked_frames(config)
        self.own = None if self._config.shared_features else convolutions(frames * colors, channels)
        channels *= 1 if self.own else frames
        size = channels * cells_of(config.network.side) ** 2
        size += self._config.objects * (3 + channels)
        self.linear = orthogonal(nn.Linear(size, config.network.features))
        # K-FAC must see each layer's whole input, and is too sensitive for bfloat16.
        self._first = of_all_pixels if config.policy == "acktr" else of_changes
        self._bfloat16 = "never" if config.policy == "acktr" else config.bfloat16

    def forward(self, observations: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Return (B, features)."""
        frames = observations[FRAMES]
        kind = frames.device.type
        rule = self._bfloat16
        rounds = rule == "always" or (rule == "if_native" and has_native_bfloat16(kind))
        with torch.autocast(kind, torch.bfloat16, rounds):
            return self._encode(frames).float()

    def _encode(self, frames: torch.Tensor) -> torch.Tensor:
        config = self._config
        (attention,) = self._attention
        features = None
        more = []
        if self.own:
            first, _, *others = self.own
            features = self._first(cast(nn.Conv2d, first), frames)
            for layer in others:
                features = layer(features)
        if attention:
            pictures = as_pictures(frames if features is None else frames[:, -self._colors :])
            with torch.set_grad_enabled(torch.is_grad_enabled() and config.policy_gradients):
                attended = attention.maps(pictures[:, -self._colors :])[0].amax(1, keepdim=True)
                if features is None:
                    each = pictures.split(self._colors, 1)  # type: ignore[no-untyped-call]
                    features = torch.cat([attention.features(one) for one in each], 1)
            more = [describe_objects(attended, features, config.objects)] if config.objects else []
            if config.fusion != "none":
                features = features * (attended + (config.fusion == "residual"))
        assert features is not None
        return torch.relu(self.linear(torch.cat([features.flatten(1), *more], 1)))


class Networks(Roles):
    """The actor-critic and any attention."""

    def __init__(self, config: PixelsConfig, seed: int, device: str) -> None:
        self._config = config
        spaces = spaces_of(config)
        sizes = config.network
        size = spaces.seen.shape[0]
        attends = config.attention.form != "none"
        if attends and not spaces.is_picture:
            raise InputError(f"{config.env} shows no pictures. Set attention.form to none.")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.attention = Attention(config.attention, size, sizes.channels) if attends else None
            encoder: nn.Module
            if spaces.is_picture:
                encoder = PictureEncoder(config, size, self.attention)
                width = sizes.features
                tower = 0
            else:
                width = size * stacked_frames(config)
                tower = sizes.tower
                encoder = VectorEncoder(width)
            network = ActorCritic(encoder, width, spaces.actions, sizes.memory, tower)
        body = nn.ModuleDict({k: part for k, part in network.named_children() if k != HEAD})
        roles: dict[str, nn.Module] = {BODY: body, HEAD: network.head}
        roles |= {ATTENTION: self.attention} if self.attention else {}
        super().__init__(roles, network, device)

    def looks(self, newest: torch.Tensor) -> dict[str, Array]:
        """Return, for uint8 pictures, the attention's map and its keypoints or objects."""
        if not self.attention:
            return {}
        maps, places = self.attention.maps(as_pictures(newest))
        attended = maps.amax(1, keepdim=True)
        found = {"attended": attended[:, 0]} | ({} if places is None else {"keypoints": places})
        if count := self._config.attention.objects:
            places, heights = peaks(attended, count)
            found["objects"] = torch.cat([places, heights[..., None]], 2)
        return {name: tensor.cpu().numpy() for name, tensor in found.items()}
