"""The policy that A2C, PPO and ACKTR all train."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Action, Array, Arrays, Query
from rl_core.learning.on_policy.policy import ActorCriticPolicy, Chosen, Prepared
from rl_tasks.pixels.agent.attention import peaks
from rl_tasks.pixels.agent.networks import FRAMES, as_pictures, networks_of, stacked_frames
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import SEEN, VECTOR
from rl_tasks.pixels.spaces import ACT


class LearnedPolicy(ActorCriticPolicy):
    """Acts on a stack of frames. It draws its actions to explore, and else takes the likeliest."""

    def __init__(self, config: PixelsConfig, device: str, seed: int = 0) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network, self.attention = networks_of(config)
        body = nn.ModuleDict({k: part for k, part in network.named_children() if k != "head"})
        roles: dict[str, nn.Module] = {"body": body, "head": network.head}
        if self.attention:
            roles["attention"] = self.attention
        super().__init__(roles, network, device)
        self._frame_count = stacked_frames(config)
        self._object_count = config.attention.objects

    def _prepare(self, observations: Sequence[Arrays], states: Sequence[Arrays]) -> Prepared:
        stacks = list(map(self._stack_frames, observations, states))
        inputs = {FRAMES: self.as_tensor(stacks)}
        if VECTOR in observations[0]:
            inputs[VECTOR] = self.as_tensor([each[VECTOR] for each in observations])
        return inputs, [{FRAMES: stack} for stack in stacks]

    def _stack_frames(self, observation: Arrays, state: Arrays) -> Array:
        """Return the stack that ends with an observation. It starts an episode with zeros."""
        newest = observation[SEEN]
        if FRAMES not in state:
            blanks = [np.zeros_like(newest)] * (self._frame_count - 1)
            return np.concatenate([*blanks, newest])
        return np.concatenate([state[FRAMES][len(newest) :], newest])

    def _choose(self, queries: Sequence[Query], prepared: Prepared, head: torch.Tensor) -> Chosen:
        drawn, logs = self._draw(queries, head)
        for_reports = self._attention_extras(queries)
        actions = [Action(ACT, {ACT: action}) for action in drawn]
        return actions, {**for_reports, "log_probability": logs}, for_reports

    def _attention_extras(self, queries: Sequence[Query]) -> Arrays:
        """Return the attention's map and its keypoints or objects, unless all queries explore."""
        if not self.attention or all(query.explore for query in queries):
            return {}
        newest = self.as_tensor([query.observation[SEEN] for query in queries])
        maps, places = self.attention.maps(as_pictures(newest))
        attended = maps.amax(1, keepdim=True)
        found = {"attended": attended[:, 0]}
        if places is not None:
            found["keypoints"] = places
        if self._object_count:
            places, heights = peaks(attended, self._object_count)
            found["objects"] = torch.cat([places, heights[..., None]], 2)
        return {name: tensor.cpu().numpy() for name, tensor in found.items()}
