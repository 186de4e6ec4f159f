"""PPO on any task's observation, taken as one vector."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Action, Array, Arrays, Episode, Query
from rl_core.contracts.specs import TaskSpec
from rl_core.learning.on_policy.actor_critic import ActorCritic, Observations
from rl_core.learning.on_policy.algorithms import ALGORITHMS
from rl_core.learning.on_policy.config import PpoConfig
from rl_core.learning.on_policy.learner import ActorCriticLearner
from rl_core.learning.on_policy.policy import ActorCriticPolicy, Chosen, Prepared
from rl_core.learning.on_policy.rollout_buffer import Rows, stack_steps

_VECTOR = "vector"
_WIDTH = 64


def _as_vector(observation: Arrays) -> Array:
    arrays = [observation[name].ravel() for name in sorted(observation)]
    scaled = [each / 255 if each.dtype == np.uint8 else each for each in arrays]
    return np.concatenate(scaled, dtype=np.float32)


class _Encoder(nn.Module):
    def forward(self, observations: Observations) -> torch.Tensor:
        return observations[_VECTOR]


class PlainPolicy(ActorCriticPolicy):
    """Chooses the one parameter of a task's one primitive."""

    def __init__(self, spec: TaskSpec, head: tuple[str, int], device: str, seed: int) -> None:
        ((self._primitive, (self.parameter,)),) = spec.primitives.items()
        features = sum(math.prod(each.shape) for each in spec.observation.values())
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = ActorCritic(_Encoder(), features, head, memory=0, tower=_WIDTH)
        super().__init__({"network": network}, network, device)

    def _prepare(self, observations: Sequence[Arrays], states: Sequence[Arrays]) -> Prepared:
        return {_VECTOR: self.as_tensor([*map(_as_vector, observations)])}, [{} for _ in states]

    def _choose(self, queries: Sequence[Query], prepared: Prepared, head: torch.Tensor) -> Chosen:
        drawn, logs = self._draw(queries, head)
        actions = [Action(self._primitive, {self.parameter: each}) for each in drawn]
        return actions, {"log_probability": logs}, {}


class PlainLearner(ActorCriticLearner):
    """Trains a `PlainPolicy` on the reward that the truth holds under a name."""

    def __init__(self, policy: PlainPolicy, config: PpoConfig, reward: str, seed: int) -> None:
        super().__init__(policy, config, seed)
        self._config = config
        self._reward = reward
        self._parameter = policy.parameter
        self._algorithm = ALGORITHMS["ppo"](policy.actor_critic, config, policy.device)

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph."""
        self._buffer.add_episode(episode)

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes if they fill a rollout. Return the figures since last time."""
        if rows := self._buffer.episode_rows():
            self._learn(rows)
        return self._pop_figures(self._buffer.stale)

    def _train(self, rows: Rows, rng: np.random.Generator) -> dict[str, float]:
        rollout = self._buffer.make_rollout(
            rows,
            {_VECTOR: stack_steps(rows, lambda step: _as_vector(step.observation))},
            stack_steps(rows, lambda step: step.decision.action.parameters[self._parameter]),
            stack_steps(rows, lambda step: step.next_truth[self._reward]).astype(np.float32),
            stack_steps(rows, lambda step: step.terminated),
        )
        figures = self._algorithm.train(rollout, self._config.progress_remaining(self._steps), rng)
        self._steps += rollout.rewards.size
        self._policy.version += 1
        return figures

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        return {"optimiser": self._algorithm.optimiser}

    def state(self) -> Arrays:
        counts = self._policy.version, self._steps, self._buffer.stale
        return {"counts": np.array(counts), **super().state()}

    def restore(self, state: Arrays) -> None:
        self._policy.version, self._steps, self._buffer.stale = state["counts"].tolist()
        super().restore(state)
