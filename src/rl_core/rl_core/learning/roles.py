"""An actor-critic and the networks around it, by the roles under which they are stored."""

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Arrays
from rl_core.learning.on_policy.actor_critic import ActorCritic
from rl_core.learning.tensors import load_module, module_arrays, prefixed, under


class Roles:
    """A tensor is named `ROLE.NAME`."""

    def __init__(self, roles: dict[str, nn.Module], actor_critic: ActorCritic, device: str) -> None:
        self.roles = roles
        self.actor_critic = actor_critic
        for part in roles.values():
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
