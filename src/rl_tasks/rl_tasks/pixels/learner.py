"""Gathers the present weights' own steps into rollouts, and learns from them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays, Episode, Transition, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.methods import METHODS
from rl_core.learning.on_policy.normalisers import RewardScaler
from rl_core.learning.on_policy.rollout import Rollout, last_steps
from rl_core.learning.tensors import (
    load_module,
    load_optimiser,
    module_arrays,
    optimiser_arrays,
    prefixed,
    under,
)
from rl_tasks.pixels.attention_learning import AttentionLearning
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.encoders import ATTENTION, FRAMES, Networks, VectorEncoder
from rl_tasks.pixels.learned_policy import MEMORY, with_frame
from rl_tasks.pixels.perceiver import spaces_of
from rl_tasks.pixels.spaces import ACT, SEEN

Rows = Sequence[Sequence[Transition]]  # T steps of N environments


def _follows(step: Transition, before: Transition) -> bool:
    return (step.run, step.episode, step.step) == (before.run, before.episode, before.step + 1)


class PixelsLearner:
    """An `OnPolicyLearner`. Steps that other weights chose teach only the attention."""

    def __init__(self, config: PixelsConfig, seed: int, device: str) -> None:
        self._config, self._seed, self._device, learning = config, seed, device, config.learning
        self._networks, spaces = Networks(config, seed, device), spaces_of(config)
        self.environments, attention = learning.environments, self._networks.attention
        reached = [attention.features, attention.mapper] if attention else []
        reached *= config.attention.policy_gradients
        self._method = METHODS[config.policy](
            self._networks.actor_critic, learning, device, reached
        )
        self._attention = None
        if attention and config.attention.frozen != "all":
            self._attention = AttentionLearning(
                attention, config.attention, spaces.seen.shape, device
            )
        self._scales = (
            not spaces.is_picture if config.scale_rewards is None else config.scale_rewards
        )
        self._scaler = RewardScaler(learning.environments, learning.discount)
        self._rows: list[Sequence[Transition]] = []
        self._fresh: list[Transition] = []
        self._recent: deque[Transition] = deque(maxlen=learning.rollout_size)
        # Once a policy has acted with these weights, they change only with a rollout.
        self._fingerprints, self._steers = set[float](), False
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._version = self._steps = self._stale = 0
        self._lacks_attention = config.attention.frozen != "nothing" and attention is not None

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        """Take one step of each environment, and return whether the weights have changed."""
        self._rows.append(transitions)
        self._show_attention(transitions)
        if full := len(self._rows) == self._config.learning.rollout_steps:
            self._learn(self._rows)
            self._rows = []
        return full

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        self._show_attention(episode)
        self._recent.extend(episode)
        self._fingerprints.add(float(self._networks.fingerprint))
        self._fresh += (fresh := self._own(episode))
        self._stale += len(episode) - len(fresh)
        marks = {float(step.decision.extras.get("fingerprint", np.nan)) for step in episode}
        self._steers |= bool(marks & self._fingerprints)

    def _own(self, steps: Iterable[Transition]) -> list[Transition]:
        own = self._version, self._networks.fingerprint
        return [
            step
            for step in steps
            if (step.decision.weights_version, step.decision.extras.get("fingerprint")) == own
        ]

    def _show_attention(self, steps: Sequence[Transition]) -> None:
        for step in steps if self._attention else ():
            assert self._attention
            self._attention.add(step)

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes if they fill a rollout. Return the figures since last time."""
        learning, fresh = self._config.learning, self._fresh
        if len(fresh) >= learning.rollout_size:
            length = len(fresh) // self.environments
            self._learn([fresh[k::length][: self.environments] for k in range(length)])
        elif self._attention and not self._steers:
            self._learn([])
        figures = {name: float(np.mean(values)) for name, values in self._figures.items()}
        self._figures.clear()
        return figures | ({"stale_steps": self._stale} if self._stale else {})

    def _learn(self, rows: Rows) -> None:
        if self._lacks_attention:
            raise InputError(
                "attention.frozen needs a trained one. Start anew, with --warm-start attention=RUN."
            )
        rng, figures = np.random.default_rng([self._seed, self._version]), {}
        if rows:
            rollout, encoder = self._rollout(rows), self._networks.actor_critic.encoder
            figures = self._method.update(rollout, self._steps, rng)
            self._steps += rollout.rewards.size
            if isinstance(encoder, VectorEncoder):
                seen = torch.from_numpy(rollout.observations[FRAMES]).flatten(0, 1)
                encoder.normaliser.update(seen.to(self._device))
        figures |= self._attention.update(rng) if self._attention else {}
        for name, value in figures.items():
            self._figures[name].append(value)
        self._version, self._fresh = self._version + bool(figures), []

    def _rollout(self, rows: Rows) -> Rollout:
        def table(of: Callable[[Transition], object]) -> Array:
            return np.array([[of(step) for step in row] for row in rows])

        follows = [list(map(_follows, row, above)) for above, row in pairwise(rows)]
        starts = ~np.array([[False] * len(rows[0]), *follows])
        terminal = table(lambda step: step.terminated or step.next_truth["life_lost"])
        rewards = table(lambda step: step.next_truth["reward"])
        if self._scales:
            rewards = self._scaler.scaled_rewards(rewards, table(lambda step: step.last))
        final_values, places = np.zeros_like(rewards), np.nonzero(last_steps(starts) & ~terminal)
        if len(places[0]):
            final_values[places] = self._next_values([rows[t][n] for t, n in np.transpose(places)])
        return Rollout(
            {FRAMES: table(lambda step: step.decision.state[FRAMES])},
            table(lambda step: step.decision.extras[MEMORY]),
            starts,
            table(lambda step: step.decision.action.parameters[ACT]),
            table(lambda step: step.decision.extras["log_probability"]),
            table(lambda step: step.decision.extras["value"]),
            rewards,
            terminal,
            final_values,
        )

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
        return {
            "counts": np.array([self._version, self._steps, self._stale, self._lacks_attention]),
            **prefixed("weights", self._networks.arrays()),
            **prefixed("optimiser", optimiser_arrays(self._method.optimiser)),
            **prefixed("scaler", module_arrays(self._scaler)),
            **prefixed(ATTENTION, self._attention.state() if self._attention else {}),
        }

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, with those of the newest steps that its weights chose."""
        self._version, self._steps, self._stale, lacks = state["counts"].tolist()
        self._networks.load(under("weights", state))
        self._fresh, self._lacks_attention = self._own(self._recent), bool(lacks)
        load_optimiser(self._method.optimiser, under("optimiser", state))
        load_module(self._scaler, under("scaler", state), "reward scaler")
        if self._attention:
            self._attention.restore(under(ATTENTION, state))
