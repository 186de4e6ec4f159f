"""Gathers the present weights' own steps into rollouts, and learns from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays, Episode, Transition, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.algorithms import METHODS
from rl_core.learning.on_policy.normalisers import RewardScaler
from rl_core.learning.on_policy.rollout import Rollout
from rl_core.learning.on_policy.rollout_buffer import MEMORY, RolloutBuffer, Rows, rollout_of, table
from rl_core.learning.tensors import (
    load_module,
    load_optimiser,
    module_arrays,
    optimiser_arrays,
    prefixed,
    under,
)
from rl_tasks.pixels.agent.attention_trainer import AttentionTrainer
from rl_tasks.pixels.agent.learned_policy import with_frame
from rl_tasks.pixels.agent.networks import ATTENTION, FRAMES, Networks, VectorEncoder
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.perceiver import spaces_of
from rl_tasks.pixels.spaces import ACT, SEEN


class PixelsLearner:
    """An `OnPolicyLearner`. Steps that other weights chose teach only the attention."""

    def __init__(self, config: PixelsConfig, seed: int, device: str) -> None:
        self._config = config
        self._seed = seed
        self._device = device
        learning = config.learning
        self._networks = Networks(config, seed, device)
        spaces = spaces_of(config)
        self.environments = learning.environments
        attention = self._networks.attention
        self.rollout_steps = learning.rollout_steps
        reached = [attention.features, attention.mapper] if attention else []
        reached *= config.attention.policy_gradients
        self._method = METHODS[config.policy](
            self._networks.actor_critic, learning, device, reached
        )
        self._attention = None
        if attention and config.attention.frozen != "all":
            self._attention = AttentionTrainer(
                attention, config.attention, spaces.seen.shape, device
            )
        self._scales = (
            not spaces.is_picture if config.scale_rewards is None else config.scale_rewards
        )
        self._scaler = RewardScaler(learning.environments, learning.discount)
        self._gathering = RolloutBuffer(
            learning, lambda: (self._version, self._networks.fingerprint)
        )
        # Once a policy has acted with these weights, they change only with a rollout.
        self._fingerprints: set[float] = set()
        self._steers = False
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._version = self._steps = 0
        self._lacks_attention = config.attention.frozen != "nothing" and attention is not None

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        """Take one step of each environment, and return whether the weights have changed."""
        self._show_attention(transitions)
        if rows := self._gathering.add_row(transitions):
            self._learn(rows)
        return bool(rows)

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        self._show_attention(episode)
        self._gathering.add_episode(episode)
        self._fingerprints.add(float(self._networks.fingerprint))
        marks = {float(step.decision.extras.get("fingerprint", np.nan)) for step in episode}
        self._steers |= bool(marks & self._fingerprints)

    def _show_attention(self, steps: Sequence[Transition]) -> None:
        for step in steps if self._attention else ():
            assert self._attention
            self._attention.add(step)

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes if they fill a rollout. Return the figures since last time."""
        if rows := self._gathering.episode_rows():
            self._learn(rows)
        elif self._attention and (self._config.attention.between_rollouts or not self._steers):
            self._learn([])
        figures = {name: float(np.mean(values)) for name, values in self._figures.items()}
        self._figures.clear()
        stale = self._gathering.stale
        return figures | ({"stale_steps": stale} if stale else {})

    def _learn(self, rows: Rows) -> None:
        if self._lacks_attention:
            raise InputError(
                "attention.frozen needs a trained one. Start anew, with --warm-start attention=RUN."
            )
        rng = np.random.default_rng([self._seed, self._version])
        figures = {}
        if rows:
            rollout = self._rollout(rows)
            encoder = self._networks.actor_critic.encoder
            figures = self._method.update(rollout, self._steps, rng)
            self._steps += rollout.rewards.size
            if isinstance(encoder, VectorEncoder):
                seen = torch.from_numpy(rollout.observations[FRAMES]).flatten(0, 1)
                encoder.normaliser.update(seen.to(self._device))
        figures |= self._attention.update(rng) if self._attention else {}
        for name, value in figures.items():
            self._figures[name].append(value)
        self._version += bool(figures)
        self._gathering.weights_changed()

    def _rollout(self, rows: Rows) -> Rollout:
        terminal = table(rows, lambda step: step.terminated or step.next_truth["life_lost"])
        rewards = table(rows, lambda step: step.next_truth["reward"])
        if self._scales:
            rewards = self._scaler.scaled_rewards(rewards, table(rows, lambda step: step.last))
        frames = {FRAMES: table(rows, lambda step: step.decision.state[FRAMES])}
        actions = table(rows, lambda step: step.decision.action.parameters[ACT])
        return rollout_of(rows, frames, actions, rewards, terminal, self._next_values)

    @torch.no_grad()
    def _next_values(self, steps: Sequence[Transition]) -> Array:
        frames = np.stack(
            [with_frame(s.decision.state, s.next_observation[SEEN], 0) for s in steps]
        )
        memories = np.stack([step.decision.state[MEMORY] for step in steps])[None]
        seen, memory = (torch.from_numpy(each).to(self._device) for each in (frames, memories))
        return np.asarray(self._networks.actor_critic({FRAMES: seen}, memory).values.cpu())

    def weights(self) -> Weights:
        """Return the networks, with the observations' normaliser."""
        return Weights(self._version, self._networks.arrays())

    def warm_start(self, weights: Weights) -> None:
        """Start from those roles that `weights` hold."""
        self._networks.load(weights.tensors, whole=False)
        self._lacks_attention &= not under(ATTENTION, weights.tensors)

    def state(self) -> Arrays:
        """Return all that an exact resume needs."""
        counts = self._version, self._steps, self._gathering.stale, self._lacks_attention
        return {
            "counts": np.array(counts),
            **prefixed("weights", self._networks.arrays()),
            **prefixed("optimiser", optimiser_arrays(self._method.optimiser)),
            **prefixed("scaler", module_arrays(self._scaler)),
            **prefixed(ATTENTION, self._attention.state() if self._attention else {}),
        }

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, with those of the newest steps that its weights chose."""
        self._version, self._steps, self._gathering.stale, lacks = state["counts"].tolist()
        self._networks.load(under("weights", state))
        self._lacks_attention = bool(lacks)
        self._gathering.weights_changed()
        load_optimiser(self._method.optimiser, under("optimiser", state))
        load_module(self._scaler, under("scaler", state), "reward scaler")
        if self._attention:
            self._attention.restore(under(ATTENTION, state))
