"""The network that on-policy algorithms train: an encoder, a GRU, and two heads."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import nn

from rl_core.learning.on_policy.distributions import HEADS, orthogonal

Observations = Mapping[str, torch.Tensor]


class ActorCriticOutput(NamedTuple):
    """What the network gives for T steps in each of B sequences, in the order of time."""

    parameters: torch.Tensor  # (T B, P) of the head's distribution
    values: torch.Tensor  # (T B,)
    memory: torch.Tensor  # (B, M) after the last step


class _Gru(nn.Module):
    """A GRU of plain layers, which K-FAC can precondition."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.of_input = orthogonal(nn.Linear(features, 3 * width), gain=1)
        self.of_memory = orthogonal(nn.Linear(width, 3 * width), gain=1)

    def forward(
        self, features: torch.Tensor, memories: torch.Tensor, starts: torch.Tensor
    ) -> torch.Tensor:
        memory = memories[0]
        outputs = []
        inputs = self.of_input(features).unflatten(0, starts.shape)
        for given, stored, start in zip(inputs.unbind(), memories, starts, strict=True):
            memory = torch.where(start[:, None], stored, memory)
            input_reset, input_update, input_new = given.chunk(3, 1)
            memory_reset, memory_update, memory_new = self.of_memory(memory).chunk(3, 1)
            reset = torch.sigmoid(input_reset + memory_reset)
            update = torch.sigmoid(input_update + memory_update)
            candidate = torch.tanh(input_new + reset * memory_new)
            memory = torch.lerp(candidate, memory, update)
            outputs.append(memory)
        return torch.cat(outputs)


def _mlp(features: int, width: int) -> nn.Module:
    if not width:
        return nn.Identity()
    first = orthogonal(nn.Linear(features, width))
    second = orthogonal(nn.Linear(width, width))
    return nn.Sequential(first, nn.Tanh(), second, nn.Tanh())


class ActorCritic(nn.Module):
    """Gives an action distribution and a value. All but `head` carries over to other actions."""

    def __init__(
        self, encoder: nn.Module, features: int, actions: tuple[str, int], memory: int, tower: int
    ) -> None:
        """Build it around an encoder.

        Args:
            encoder: Turns `Observations` into (B, features).
            features: See `encoder`.
            actions: A key of `HEADS`, and its size.
            memory: The width of the GRU, or 0 for none.
            tower: The width of two layers that actor and critic each have alone, or 0 for none.
        """
        super().__init__()
        self.encoder = encoder
        self.memory_width = memory
        self.memory = _Gru(features, memory) if memory else None
        shared = memory or features
        self.actor = _mlp(shared, tower)
        self.critic = _mlp(shared, tower)
        self.value = orthogonal(nn.Linear(tower or shared, 1), gain=1)
        kind, size = actions
        self.head = HEADS[kind](tower or shared, size)

    def forward(
        self, observations: Observations, memories: torch.Tensor, starts: torch.Tensor | None = None
    ) -> ActorCriticOutput:
        """Evaluate T steps of B sequences; T is 1 without `starts`.

        Args:
            observations: Each is (T B, ...), in the order of time.
            memories: (T, B, M) before each step. They are read only at first, and at `starts`.
            starts: (T, B) bool, true where a step does not follow the one before it.
        """
        features = self.encoder(observations)
        memory = memories[0]
        if self.memory is not None:
            if starts is None:
                starts = memories.new_ones(memories.shape[:2]).bool()
            features = self.memory(features, memories, starts)
            memory = features[-len(memory) :]
        values = self.value(self.critic(features))[:, 0]
        return ActorCriticOutput(self.head(self.actor(features)), values, memory)
