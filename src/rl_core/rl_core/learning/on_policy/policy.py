"""The base of the policies that act with an actor-critic."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Action, Array, Arrays, Chooser, Decision, Query, Weights
from rl_core.contracts.protocols import Policy
from rl_core.learning.on_policy.actor_critic import ActorCritic, Observations
from rl_core.learning.tensors import load_module, module_arrays, prefixed, under

MEMORY = "memory"  # the GRU's: in a decision's extras before the decision, and in its state after
Prepared = tuple[Observations, list[Arrays]]  # the network's input, and each decision's state
Chosen = tuple[list[Action], Arrays, Arrays]  # with extras, (B, ...), for learning and for reports


class ActorCriticPolicy(Policy):
    """An actor-critic and the networks around it. Their tensors are stored as `ROLE.NAME`."""

    def __init__(self, roles: dict[str, nn.Module], actor_critic: ActorCritic, device: str) -> None:
        self.roles = roles
        self.actor_critic = actor_critic
        self.device = device
        self.version = 0
        for network in roles.values():
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @abstractmethod
    def _prepare(self, observations: Sequence[Arrays], states: Sequence[Arrays]) -> Prepared:
        """Make the network's input of observations, and of the states of the decisions before."""

    @abstractmethod
    def _choose(self, queries: Sequence[Query], prepared: Prepared, head: torch.Tensor) -> Chosen:
        """Pick actions by the `head`'s output. Learning needs their `log_probability`."""

    def _draw(self, queries: Sequence[Query], head: torch.Tensor) -> tuple[list[Array], Array]:
        """Return actions, drawn to explore and else the likeliest, and their log-probabilities."""
        distribution = self.actor_critic.head
        drawn = [
            distribution.sample(row, np.random.default_rng(query.seed) if query.explore else None)
            for row, query in zip(head.cpu().numpy(), queries, strict=True)
        ]
        return drawn, distribution.log_probability(head, self.as_tensor(drawn)).cpu().numpy()

    @torch.inference_mode()
    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer each query: with the extras for learning if it explores, else for reports."""
        before = [query.state for query in queries]
        prepared = self._prepare([query.observation for query in queries], before)
        inputs, states = prepared
        memories = self._memories(before)
        output = self.actor_critic(inputs, self.as_tensor(memories)[None])
        actions, for_learning, for_reports = self._choose(queries, prepared, output.parameters)
        values = output.values.cpu().numpy()
        next_memories = output.memory.cpu().numpy()
        fingerprints = np.full(len(queries), self.fingerprint)
        for_learning = {**for_learning, MEMORY: memories, "fingerprint": fingerprints}
        decisions = []
        for k, query in enumerate(queries):
            batched = {"value": values, **(for_learning if query.explore else for_reports)}
            extras = {name: array[k, ...] for name, array in batched.items()}
            state = {**states[k], MEMORY: next_memories[k]}
            decisions.append(Decision(actions[k], Chooser.POLICY, self.version, state, extras))
        return decisions

    @torch.inference_mode()
    def predict_values(self, observations: Sequence[Arrays], states: Sequence[Arrays]) -> Array:
        """Return the critic's values, (B,), of observations that follow decisions with `states`."""
        inputs, _ = self._prepare(observations, states)
        output = self.actor_critic(inputs, self.as_tensor(self._memories(states))[None])
        return np.asarray(output.values.cpu())

    def _memories(self, states: Sequence[Arrays]) -> Array:
        blank = np.zeros(self.actor_critic.memory_width, np.float32)
        return np.array([state.get(MEMORY, blank) for state in states])

    def as_tensor(self, arrays: Array | Sequence[Array]) -> torch.Tensor:
        """Return an array, or a stack of arrays, on the networks' device."""
        return torch.from_numpy(np.asarray(arrays)).to(self.device)

    @property
    def fingerprint(self) -> Array:
        """A number that tells these weights from another run's of the same version."""
        weights = self.actor_critic.value.get_parameter("weight").detach().cpu().numpy()
        return np.array(weights.sum(dtype=float))

    def arrays(self) -> dict[str, Array]:
        """Return a copy of all weights."""
        parts = (prefixed(role, module_arrays(network)) for role, network in self.roles.items())
        return {name: array for part in parts for name, array in part.items()}

    def load(self, weights: Weights) -> None:
        self.load_roles(weights.tensors)
        self.version = weights.version

    def load_roles(self, arrays: Arrays, *, whole: bool = True) -> None:
        """Load every role or, unless `whole`, those that are there."""
        for role, network in self.roles.items():
            if whole or under(role, arrays):
                load_module(network, under(role, arrays), f"{role} of the network")
