"""Builds the actor-critic, around an encoder of pictures or of vectors."""

from typing import cast

import torch
from torch import nn

from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.actor_critic import ActorCritic, Observations
from rl_core.learning.on_policy.distributions import orthogonal
from rl_core.learning.on_policy.normalisers import Normaliser
from rl_core.learning.tensors import has_native_bfloat16
from rl_tasks.pixels.agent.attention import Attention, convolutions, describe_objects
from rl_tasks.pixels.agent.first_layer import dense_first_layer, sparse_first_layer
from rl_tasks.pixels.config import PixelsConfig, cells_of
from rl_tasks.pixels.observations import VECTOR
from rl_tasks.pixels.spaces import spaces_of

FRAMES = "frames"  # the stacked observations, oldest first: (K C, S, S) or (K V,)


def stacked_frames(config: PixelsConfig) -> int:
    """Return how many observations the network sees at once."""
    spaces = spaces_of(config)
    if config.network.frames:
        return config.network.frames
    if not spaces.is_picture:
        return 1
    is_grey = spaces.observation.shape[0] == 1
    return 4 if is_grey else 2


def as_pictures(frames: torch.Tensor) -> torch.Tensor:
    """Return uint8 pictures from 0 to 1, in the layout that convolutions are fastest on."""
    return frames.contiguous(memory_format=torch.channels_last).float().div_(255)


class VectorEncoder(nn.Module):
    """Normalises a vector observation, and does nothing else."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.normaliser = Normaliser(size)

    def forward(self, observations: Observations) -> torch.Tensor:
        """Return (B, size)."""
        return self.normaliser(observations[FRAMES])  # type: ignore[no-any-return]


class PictureEncoder(nn.Module):
    """Encodes a stack of pictures, weighted by the attention on the newest one, and any vector."""

    def __init__(self, config: PixelsConfig, colors: int, attention: Attention | None) -> None:
        super().__init__()
        self._config = config.attention
        self._colors = colors
        self._attention = [attention]  # a list, so that it is no submodule: it learns apart
        channels = config.network.channels
        frames = stacked_frames(config)
        self.own = None if self._config.shared_features else convolutions(frames * colors, channels)
        if not self.own:
            channels *= frames
        size = channels * cells_of(config.network.side) ** 2
        size += self._config.objects * (3 + channels)
        vector = spaces_of(config).vector
        self.normaliser = Normaliser(vector.shape[0]) if vector else None
        size += vector.shape[0] if vector else 0
        self.linear = orthogonal(nn.Linear(size, config.network.features))
        # K-FAC must see each layer's whole input, and is too sensitive for bfloat16.
        self._first = dense_first_layer if config.policy == "acktr" else sparse_first_layer
        self._bfloat16 = "never" if config.policy == "acktr" else config.bfloat16

    def forward(self, observations: Observations) -> torch.Tensor:
        """Return (B, features)."""
        frames = observations[FRAMES]
        device_type = frames.device.type
        rule = self._bfloat16
        use_bfloat16 = rule == "always" or (
            rule == "if_native" and has_native_bfloat16(device_type)
        )
        with torch.autocast(device_type, torch.bfloat16, enabled=use_bfloat16):
            features = self._encode(frames)
            if self.normaliser:
                features.append(self.normaliser(observations[VECTOR]))
            return torch.relu(self.linear(torch.cat(features, 1))).float()

    def _encode(self, frames: torch.Tensor) -> list[torch.Tensor]:
        config = self._config
        (attention,) = self._attention
        features = None
        objects = []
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
            if config.objects:
                objects.append(describe_objects(attended, features, config.objects))
            if config.fusion == "multiply":
                features = features * attended
            elif config.fusion == "residual":
                features = features * (attended + 1)
        assert features is not None
        return [features.flatten(1), *objects]


def networks_of(config: PixelsConfig) -> tuple[ActorCritic, Attention | None]:
    """Return the actor-critic, and the attention if the config has one."""
    spaces = spaces_of(config)
    sizes = config.network
    size = spaces.observation.shape[0]
    attends = config.attention.form != "none"
    if spaces.is_picture:
        attention = Attention(config.attention, size, sizes.channels) if attends else None
        encoder = PictureEncoder(config, size, attention)
        return ActorCritic(encoder, sizes.features, spaces.actions, sizes.memory, 0), attention
    if attends:
        raise InputError(f"{config.env} shows no pictures. Set attention.form to none.")
    width = size * stacked_frames(config)
    return ActorCritic(VectorEncoder(width), width, spaces.actions, sizes.memory, sizes.tower), None
