"""Trains the policy on its own rollouts, and its attention on any pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from rl_core.contracts.data import Arrays, Episode, Transition
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.algorithms import ALGORITHMS
from rl_core.learning.on_policy.learner import ActorCriticLearner
from rl_core.learning.on_policy.normalisers import RewardScaler
from rl_core.learning.on_policy.rollout_buffer import Rollout, Rows, stack_steps
from rl_core.learning.tensors import load_module, module_arrays, prefixed, under
from rl_tasks.pixels.agent.attention_trainer import AttentionTrainer
from rl_tasks.pixels.agent.learned_policy import LearnedPolicy
from rl_tasks.pixels.agent.networks import FRAMES, PictureEncoder, VectorEncoder
from rl_tasks.pixels.config import PixelsConfig
from rl_tasks.pixels.observations import VECTOR
from rl_tasks.pixels.spaces import ACT, spaces_of


class PixelsLearner(ActorCriticLearner):
    """Runs A2C, PPO or ACKTR. Steps that other weights chose teach only the attention."""

    def __init__(self, config: PixelsConfig, seed: int, device: str) -> None:
        policy = LearnedPolicy(config, device, seed)
        learning = config.learning
        super().__init__(policy, learning, seed)
        self._config = config
        spaces = spaces_of(config)
        attention = policy.attention
        shared = []
        if attention and config.attention.policy_gradients:
            shared = [attention.features, attention.mapper]
        self._algorithm = ALGORITHMS[config.policy](policy.actor_critic, learning, device, shared)
        self._attention = None
        if attention and config.attention.frozen != "all":
            shape = spaces.observation.shape
            self._attention = AttentionTrainer(attention, config.attention, shape, device)
        self._scales_rewards = (
            not spaces.is_picture if config.scale_rewards is None else config.scale_rewards
        )
        self._scaler = RewardScaler(learning.environments, learning.discount)
        # Once a policy has acted with these weights, they change only with a rollout.
        self._fingerprints: set[float] = set()
        self._policy_is_live = False
        self._untrained = set()  # only the attention can be frozen
        if attention and config.attention.frozen != "nothing":
            self._untrained.add("attention")

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        if self._attention:
            self._attention.add(transitions)
        return super().add_steps(transitions)

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        if self._attention:
            self._attention.add(episode)
        self._buffer.add_episode(episode)
        self._fingerprints.add(float(self._policy.fingerprint))
        acted_with = {float(step.decision.extras.get("fingerprint", np.nan)) for step in episode}
        if acted_with & self._fingerprints:
            self._policy_is_live = True

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes if they fill a rollout. Return the figures since last time."""
        rows = self._buffer.episode_rows()
        may_learn_alone = self._config.attention.between_rollouts or not self._policy_is_live
        if rows or (self._attention and may_learn_alone):
            self._learn(rows)
        return self._pop_figures(self._buffer.stale)

    def _train(self, rows: Rows, rng: np.random.Generator) -> dict[str, float]:
        if self._untrained:
            raise InputError(
                "attention.frozen needs a trained one. Start anew, with --warm-start attention=RUN."
            )
        figures = {}
        if rows:
            rollout = self._rollout(rows)
            remaining = self._config.learning.progress_remaining(self._steps)
            figures = self._algorithm.train(rollout, remaining, rng)
            self._steps += rollout.rewards.size
            encoder = self._policy.actor_critic.encoder
            if isinstance(encoder, VectorEncoder | PictureEncoder) and encoder.normaliser:
                name = FRAMES if isinstance(encoder, VectorEncoder) else VECTOR
                vectors = self._policy.as_tensor(rollout.observations[name])
                encoder.normaliser.update(vectors.flatten(0, 1))
        if self._attention:
            figures |= self._attention.train(rng)
        if figures:
            self._policy.version += 1
        return figures

    def _rollout(self, rows: Rows) -> Rollout:
        terminal = stack_steps(rows, lambda step: step.terminated or step.next_truth["life_lost"])
        rewards = stack_steps(rows, lambda step: step.next_truth["reward"])
        if self._scales_rewards:
            rewards = self._scaler.scale(rewards, stack_steps(rows, lambda step: step.last))
        inputs = {FRAMES: stack_steps(rows, lambda step: step.decision.state[FRAMES])}
        if VECTOR in rows[0][0].observation:
            inputs[VECTOR] = stack_steps(rows, lambda step: step.observation[VECTOR])
        actions = stack_steps(rows, lambda step: step.decision.action.parameters[ACT])
        return self._buffer.make_rollout(rows, inputs, actions, rewards, terminal)

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        trainers = {"optimiser": self._algorithm, "attention.optimiser": self._attention}
        return {name: trainer.optimiser for name, trainer in trainers.items() if trainer}

    def state(self) -> Arrays:
        counts = self._policy.version, self._steps, self._buffer.stale, len(self._untrained)
        return {
            "counts": np.array(counts),
            **super().state(),
            **prefixed("scaler", module_arrays(self._scaler)),
            **prefixed("attention", self._attention.state() if self._attention else {}),
        }

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, with those of the newest steps that its weights chose."""
        self._policy.version, self._steps, self._buffer.stale, lacks = state["counts"].tolist()
        self._untrained = {"attention"} if lacks else set()
        super().restore(state)
        load_module(self._scaler, under("scaler", state), "reward scaler")
        if self._attention:
            self._attention.restore(under("attention", state))
