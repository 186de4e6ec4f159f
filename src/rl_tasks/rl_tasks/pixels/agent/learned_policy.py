"""The policy that A2C, PPO and ACKTR all train."""

from collections.abc import Sequence

import numpy as np
import torch

from rl_core.contracts.data import Action, Array, Arrays, Chooser, Decision, Query, Weights
from rl_core.learning.on_policy.rollout_buffer import MEMORY
from rl_tasks.pixels.agent.networks import FRAMES, Networks, stacked_frames
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.spaces import ACT, SEEN


def with_frame(state: Arrays, seen: Array, count: int) -> Array:
    """Return the stack that ends with `seen`. Before an episode's start there are zeros."""
    if FRAMES not in state:
        return np.concatenate([*[np.zeros_like(seen)] * (count - 1), seen])
    return np.concatenate([state[FRAMES][len(seen) :], seen])


class LearnedPolicy:
    """A `Policy`. It draws its actions while it explores, and else takes the likeliest."""

    def __init__(self, config: PixelsConfig, device: str) -> None:
        self._networks = Networks(config, 0, device)
        self._device = device
        self._version = 0
        self._frames = stacked_frames(config)
        self._blank = np.zeros(config.network.memory, np.float32)

    def load(self, weights: Weights) -> None:
        """Act with these weights from now on; raise `InputError` if they do not fit."""
        self._networks.load(weights.tensors)
        self._version = weights.version

    def _tensor(self, arrays: Sequence[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)

    @torch.inference_mode()
    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer each query. A drawn action comes with all that learning from it needs."""
        network = self._networks.actor_critic
        fingerprint = self._networks.fingerprint
        frames = [with_frame(q.state, q.observation[SEEN], self._frames) for q in queries]
        before = [query.state.get(MEMORY, self._blank) for query in queries]
        judged = network({FRAMES: self._tensor(frames)}, self._tensor(before)[None])
        parameters, values, after = (each.cpu().numpy() for each in judged)
        actions = [
            network.head.choose(row, np.random.default_rng(query.seed) if query.explore else None)
            for row, query in zip(parameters, queries, strict=True)
        ]
        chances = (
            network.head.log_probability(judged.parameters, self._tensor(actions)).cpu().numpy()
        )
        shown = {}
        if not all(query.explore for query in queries):
            shown = self._networks.looks(self._tensor([q.observation[SEEN] for q in queries]))
        decisions = []
        for k, query in enumerate(queries):
            extras = {"value": values[k, ...], **{name: each[k] for name, each in shown.items()}}
            if query.explore:
                extras |= {"log_probability": chances[k, ...], MEMORY: before[k]}
                extras["fingerprint"] = fingerprint
            action = Action(ACT, {ACT: actions[k]})
            state = {FRAMES: frames[k], MEMORY: after[k]}
            decisions.append(Decision(action, Chooser.POLICY, self._version, state, extras))
        return decisions
