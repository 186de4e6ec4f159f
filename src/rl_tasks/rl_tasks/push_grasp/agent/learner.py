"""The push-and-grasp learner: it fits the two value networks to the rewards of `labels`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Weights
from rl_core.learning.replay_buffer import ReplayBuffer
from rl_core.learning.tensors import under
from rl_tasks.arms.learner import RegressionLearner
from rl_tasks.push_grasp.agent.candidates import TurnedScene
from rl_tasks.push_grasp.agent.labels import PushResult, label_weight, push_label, rule_of
from rl_tasks.push_grasp.agent.networks import EXPLORATION, build_networks, masked_values
from rl_tasks.push_grasp.agent.samples import derive_samples, pretraining_samples, scenes_of
from rl_tasks.push_grasp.agent.value_trainer import ValueTrainer
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.scaling import enlarged_episode, full_size

_PRETRAINING_SCENES = 100
_GOOD_GRASP = 0.8  # a push is seldom worth more than this, and costs more to value


class PushGraspLearner(RegressionLearner[ValueTrainer]):
    """Pre-trains each network on geometry, and then trains it on what its actions achieved."""

    def __init__(
        self, config: PushGraspConfig, roles: Sequence[str], seed: int, device: str
    ) -> None:
        self._scale = config.scale
        config = full_size(config)
        agent = config.agent
        settings = {GRASP: agent.grasp_learning, PUSH: agent.push_learning}
        trainers = [
            ValueTrainer(role, network, settings[role], device, agent.surprising_share)
            for role, network in build_networks(config, roles, seed).items()
        ]
        super().__init__(config.policy, trainers, partial(derive_samples, config), seed)
        self._config = config
        self._scenes: list[Array] = []  # the first few, for pre-training
        self._progress |= {"actions": 0, "labelled": 0, "relabelled": 0}
        self._progress |= {f"untrained_{role}": True for role in roles}
        self._progress["first_exploration"] = agent.first_exploration

    def add(self, episode: Episode) -> None:
        episode = enlarged_episode(episode, self._scale)
        super().add(episode)
        self._progress["actions"] += sum(step.executed.primitive != STOP for step in episode)
        if len(self._scenes) < _PRETRAINING_SCENES:
            self._scenes += [before for _, before, _ in scenes_of(self._config, episode)]

    def hold_out(self, episode: Episode) -> None:
        super().hold_out(enlarged_episode(episode, self._scale))

    def held_out_losses(self) -> Mapping[str, float]:
        """Label the held-out pushes, and return the loss of each network that has samples."""
        if PUSH in self._trainers:
            pushes = self._trainers[PUSH].held_out
            self._label(pushes, range(len(pushes)))
        return super().held_out_losses()

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        if PUSH in self._trainers and not self._trainers[PUSH].has_labels_in(under(PUSH, state)):
            self._progress |= {"labelled": 0, "relabelled": 0}

    def _train(self, rng: np.random.Generator) -> dict[str, float]:
        """Update each network. The grasp network comes first, since its values label pushes."""
        figures = {"executed": float(self._progress["actions"]), **self._schedule()}
        for role, trainer in self._trainers.items():
            if self._progress[f"untrained_{role}"] and self._scenes:
                samples = pretraining_samples(self._config, role, self._scenes, rng)
                trainer.pretrain(samples, self._config.agent.pretraining_batches, rng)
                self._progress[f"untrained_{role}"] = False
            if role == PUSH:
                self._label_pushes(trainer.samples)
            figures |= trainer.update(rng)
        return figures

    def _schedule(self) -> Mapping[str, float]:
        agent = self._config.agent
        first = self._progress["first_exploration"]
        done = min(self._progress["actions"] / agent.exploration_actions, 1)
        return {EXPLORATION: (1 - done) * first + done * agent.final_exploration}

    def _skip_ahead(self, roles: Sequence[str], weights: Weights) -> None:
        self._progress |= {f"untrained_{role}": False for role in roles}
        if len(roles) == len(self._trainers):
            self._progress["first_exploration"] = self._config.agent.final_exploration

    def _label_pushes(self, pushes: ReplayBuffer) -> None:
        """Label the new ones, and in turn half as many old ones, since the networks change."""
        new = range(self._progress["labelled"], pushes.added)
        old = range(self._progress["relabelled"], self._progress["relabelled"] + len(new) // 2)
        self._label(pushes, sorted({count % len(pushes) for count in (*new, *old)}))
        self._progress["labelled"] = new.stop
        self._progress["relabelled"] = old.stop % max(len(pushes), 1) if new.start else 0

    def _label(self, pushes: ReplayBuffer, rows: Iterable[int]) -> None:
        """Write the labels of some pushes, from what the networks now see before and after each."""
        settings = self._config.agent.labels
        for row in rows:
            retrieving = bool(pushes["retrieving"][row])
            rule = rule_of(self._config, retrieving)
            result = PushResult(bool(pushes["changed"][row]), float(pushes["spread"][row]))
            if result.changed and not pushes["ended"][row]:
                before = TurnedScene(self._config, pushes["before"][row], retrieving)
                after = TurnedScene(self._config, pushes["after"][row], retrieving)
                result.grasp_before = self._best_value(GRASP, before)
                result.grasp_after = self._best_value(GRASP, after)
                looks_ahead = rule == "goal" or not settings.push_rewards
                if looks_ahead and result.grasp_after < _GOOD_GRASP:
                    result.push_after = self._best_value(PUSH, after)
            label = push_label(settings, rule, result)
            pushes["label"][row] = label
            pushes["weight"][row] = label_weight(rule, PUSH, label)

    def _best_value(self, role: str, scene: TurnedScene) -> float:
        if scene.is_empty:
            return 0.0
        candidates = scene.grasps if role == GRASP else scene.pushes
        values = masked_values(self._config, self._trainers[role].average, scene, candidates)
        return min(float(values.max(initial=0)), 1)
