"""The policies `depth`, `splitnet` and `blind`."""

from collections.abc import Sequence

import numpy as np
import torch

from rl_core.contracts.data import Arrays, Query
from rl_core.learning.on_policy.policy import ActorCriticPolicy, Chosen, Prepared
from rl_tasks.navigation.actions import actions_of, drawn_choices
from rl_tasks.navigation.agent.mapper import MAP, Mapper
from rl_tasks.navigation.agent.networks import (
    CHOICES,
    NEARNESS,
    NORMALS,
    as_encoder_input,
    networks_of,
)
from rl_tasks.navigation.agent.senses import BUMPED, LAST_CHOICE, TRAIL, sense_all
from rl_tasks.navigation.config import DEPTH, NavigationConfig


class LearnedPolicy(ActorCriticPolicy):
    """Acts on odometry and on the scan (`depth`), the colour picture (`splitnet`) or neither."""

    def __init__(self, config: NavigationConfig, device: str, seed: int = 0) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            perception, actor_critic = networks_of(config)
        super().__init__({**perception, "policy": actor_critic}, actor_critic, device)
        self._config = config
        self._actions = actions_of(config.robot)
        self._mapper = Mapper(config) if config.policy == DEPTH else None

    def _prepare(self, observations: Sequence[Arrays], states: Sequence[Arrays]) -> Prepared:
        senses, trails = sense_all(observations, states, self._config)
        inputs = {"senses": self.as_tensor(senses)}
        if "encoder" in self.roles:
            rgb = self.as_tensor([each["rgb"] for each in observations])
            inputs["features"] = self.roles["encoder"](as_encoder_input(rgb))
        if not (mapper := self._mapper):
            return inputs, [{TRAIL: trail} for trail in trails]
        maps = list(map(mapper.updated, states, observations, senses[:, BUMPED] > 0))
        around = list(map(mapper.surroundings, maps, observations, trails))
        inputs["surroundings"] = self.as_tensor(around)
        return inputs, [{TRAIL: trail, MAP: each} for trail, each in zip(trails, maps, strict=True)]

    def _choose(self, queries: Sequence[Query], prepared: Prepared, head: torch.Tensor) -> Chosen:
        inputs, states = prepared
        logs = head.cpu().numpy()[:, :CHOICES]
        temperatures = [1 if query.explore else self._config.temperature for query in queries]
        choices = drawn_choices(logs, temperatures, queries)
        for state, choice in zip(states, choices, strict=True):
            state[TRAIL][LAST_CHOICE] = choice
        for_learning = {name: tensor.cpu().numpy() for name, tensor in inputs.items()}
        for_learning["log_probability"] = logs[np.arange(len(logs)), choices]
        for_reports = {"probabilities": np.exp(logs)}
        if "decoder" in self.roles and not all(query.explore for query in queries):
            decoded = self.roles["decoder"](inputs["features"]).half().cpu().numpy()
            for_reports |= {"nearness": decoded[:, NEARNESS], "normals": decoded[:, NORMALS]}
        return [self._actions[choice] for choice in choices], for_learning, for_reports
