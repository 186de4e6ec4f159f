"""Builds the actor-critic, around an encoder of pictures or of vectors."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Arrays
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.actor_critic import ActorCritic
from rl_core.learning.on_policy.heads import orthogonal
from rl_core.learning.on_policy.normalisers import Normaliser
from rl_core.learning.tensors import load_module, module_arrays, prefixed, under
from rl_tasks.pixels.attention import Attention, convolutions, describe_objects, peaks
from rl_tasks.pixels.config import PixelsConfig, cells_of
from rl_tasks.pixels.perceiver import spaces_of

FRAMES = "frames"  # the stacked observations, oldest first: (K C, S, S) or (K V,)
BODY, HEAD, ATTENTION = ROLES = "body", "head", "attention"
_GAIN = 4.0


def stacked_frames(config: PixelsConfig) -> int:
    """Return how many observations the network sees at once."""
    spaces = spaces_of(config)
    by_default = (4 if spaces.seen.shape[0] == 1 else 2) if spaces.is_picture else 1
    return config.network.frames or by_default


def as_pictures(frames: torch.Tensor) -> torch.Tensor:
    """Return uint8 pictures from 0 to 1, in the layout that convolutions are fastest on."""
    return frames.contiguous(memory_format=torch.channels_last).float().div_(255)


def _contrasts(pictures: torch.Tensor) -> torch.Tensor:
    """Take each channel's mean away, or the background's colour would drown what is small."""
    return _GAIN * (pictures - pictures[..., ::4, ::4].mean((2, 3), keepdim=True))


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
        self._config, self._colors, self._attention = config.attention, colors, [attention]
        channels, frames = config.network.channels, stacked_frames(config)
        self.own = None if self._config.shared_features else convolutions(frames * colors, channels)
        channels *= 1 if self.own else frames
        size = channels * cells_of(config.network.side) ** 2
        size += self._config.objects * (3 + channels)
        self.linear = orthogonal(nn.Linear(size, config.network.features))

    def forward(self, observations: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Return (B, features)."""
        pictures, config, (attention,) = (
            as_pictures(observations[FRAMES]),
            self._config,
            self._attention,
        )
        features, more = self.own(_contrasts(pictures)) if self.own else None, []
        if attention:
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


class Networks:
    """The actor-critic and any attention. A tensor is named `ROLE.NAME`."""

    def __init__(self, config: PixelsConfig, seed: int, device: str) -> None:
        self._config, spaces, sizes = config, spaces_of(config), config.network
        size, attends = spaces.seen.shape[0], config.attention.form != "none"
        if attends and not spaces.is_picture:
            raise InputError(f"{config.env} shows no pictures. Set attention.form to none.")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.attention = Attention(config.attention, size, sizes.channels) if attends else None
            encoder: nn.Module
            if spaces.is_picture:
                encoder, width, tower = (
                    PictureEncoder(config, size, self.attention),
                    sizes.features,
                    0,
                )
            else:
                width, tower = size * stacked_frames(config), sizes.tower
                encoder = VectorEncoder(width)
            self.actor_critic = ActorCritic(encoder, width, spaces.actions, sizes.memory, tower)
        body = {k: part for k, part in self.actor_critic.named_children() if k != HEAD}
        self.roles: dict[str, nn.Module] = {BODY: nn.ModuleDict(body), HEAD: self.actor_critic.head}
        self.roles |= {ATTENTION: self.attention} if self.attention else {}
        for part in self.roles.values():
            part.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def fingerprint(self) -> Array:
        """A number that tells these weights from another run's of the same version."""
        weights = self.actor_critic.value.get_parameter("weight").detach().cpu().numpy()
        return np.array(weights.sum(dtype=float))

    def arrays(self) -> dict[str, Array]:
        """Return a copy of all weights."""
        parts = (prefixed(role, module_arrays(part)) for role, part in self.roles.items())
        return {name: array for part in parts for name, array in part.items()}

    def load(self, arrays: Arrays, *, whole: bool = True) -> None:
        """Take every role or, unless `whole`, those that are there."""
        for role, part in self.roles.items():
            if whole or under(role, arrays):
                load_module(part, under(role, arrays), f"{role} of the network")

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
