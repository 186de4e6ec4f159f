"""Teaches the grasp and push networks."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Weights
from rl_core.learning.regressions import RegressionTrainers
from rl_core.learning.replay_buffer import ReplayBuffer
from rl_tasks.push_grasp.agent.candidates import TurnedScene
from rl_tasks.push_grasp.agent.labels import PushResult, label_weight, push_label
from rl_tasks.push_grasp.agent.learned_policy import EXPLORATION
from rl_tasks.push_grasp.agent.networks import build_networks, masked_values
from rl_tasks.push_grasp.agent.pretraining import geometric_samples
from rl_tasks.push_grasp.agent.samples import derive_samples, rule_of, scenes_of
from rl_tasks.push_grasp.agent.value_trainer import ValueTrainer
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP

_PRETRAINING_SCENES = 100
_COUNTS = ("_updates", "_actions", "_labelled", "_relabelled")


class PushGraspLearner:
    """A `Learner`."""

    def __init__(
        self, config: PushGraspConfig, roles: Sequence[str], seed: int, device: str
    ) -> None:
        self._config = config
        self._seed = seed
        agent = config.agent
        methods = {GRASP: agent.grasp_learning, PUSH: agent.push_learning}
        self._parts = RegressionTrainers(
            {
                role: ValueTrainer(role, network, methods[role], agent.surprising_share, device)
                for role, network in build_networks(config, roles, seed).items()
            }
        )
        self._untrained = dict.fromkeys(roles, True)
        self._scenes: list[Array] = []  # the first few, for pre-training
        self._first_exploration = agent.first_exploration
        self._updates = self._actions = self._labelled = self._relabelled = 0

    def add(self, episode: Episode) -> None:
        """Derive samples from a whole or interrupted episode."""
        self._parts.add(derive_samples(self._config, episode))
        self._actions += sum(step.executed.primitive != STOP for step in episode)
        if len(self._scenes) < _PRETRAINING_SCENES:
            self._scenes += [before for _, before, _ in scenes_of(self._config, episode)]

    def hold_out(self, episode: Episode) -> None:
        """Derive samples that only `held_out_losses` sees."""
        self._parts.add(derive_samples(self._config, episode), held_out=True)

    def held_out_losses(self) -> Mapping[str, float]:
        """Return the loss of each network that has held-out samples."""
        if PUSH in self._parts:
            pushes = self._parts[PUSH].held_out
            self._label(pushes, range(len(pushes)))
        return self._parts.held_out_losses()

    def update(self) -> Mapping[str, float]:
        """Learn in proportion to what was added. Grasps come first, since they label pushes."""
        self._updates += 1
        rng = np.random.default_rng([self._seed, self._updates])
        config = self._config
        figures = {"executed": float(self._actions), EXPLORATION: self._exploration}
        for role, part in self._parts.items():
            if self._untrained[role] and self._scenes:
                samples = geometric_samples(config, role, self._scenes, rng)
                part.pretrain(samples, config.agent.pretraining_batches, rng)
                self._untrained[role] = False
            if role == PUSH:
                self._label_pushes(part.samples)
            figures |= part.update(rng)
        return figures

    def _label_pushes(self, pushes: ReplayBuffer) -> None:
        """Label the new ones, and in turn half as many old ones, since the networks change."""
        new = range(self._labelled, pushes.added)
        old = range(self._relabelled, self._relabelled + len(new) // 2)
        self._label(pushes, sorted({count % len(pushes) for count in (*new, *old)}))
        self._labelled = new.stop
        self._relabelled = old.stop % max(len(pushes), 1) if new.start else 0

    def _label(self, pushes: ReplayBuffer, rows: Iterable[int]) -> None:
        config = self._config
        settings = self._config.agent.labels
        for row in rows:
            retrieving = bool(pushes["retrieving"][row])
            changed = bool(pushes["changed"][row])
            rule = rule_of(config, retrieving)
            values = [0.0, 0.0, 0.0]
            if changed and not pushes["ended"][row]:
                before, after = (
                    TurnedScene(config, pushes[k][row], retrieving) for k in ("before", "after")
                )
                values[:2] = self._best(GRASP, before), self._best(GRASP, after)
                # A push is seldom worth more than a good grasp, and costs more to value.
                if (rule == "goal" or not settings.push_rewards) and values[1] < 0.8:
                    values[2] = self._best(PUSH, after)
            label = push_label(
                settings, rule, PushResult(changed, float(pushes["spread"][row]), *values)
            )
            pushes["label"][row] = label
            pushes["weight"][row] = label_weight(rule, PUSH, label)

    def _best(self, role: str, scene: TurnedScene) -> float:
        if scene.is_empty:
            return 0.0
        listed = scene.grasps if role == GRASP else scene.pushes
        return min(float(masked_values(self._parts[role].average, scene, listed).max(initial=0)), 1)

    def weights(self) -> Weights:
        """Return each network, and the exploration rate."""
        tensors = {EXPLORATION: np.array(self._exploration, np.float32)}
        return Weights(self._updates, tensors | self._parts.weights())

    def warm_start(self, weights: Weights) -> None:
        """Start from those networks that `weights` hold, which need no pre-training."""
        given = self._parts.warm_start(weights, self._config.policy)
        for role in given:
            self._untrained[role] = False
        if len(given) == len(self._parts):
            self._first_exploration = self._config.agent.final_exploration

    def state(self) -> Arrays:
        """Return all that an exact resume needs, apart from the episodes."""
        state = {name.lstrip("_"): np.array(getattr(self, name)) for name in _COUNTS}
        state["first_exploration"] = np.array(self._first_exploration)
        for role in self._parts:
            state[f"untrained_{role}"] = np.array(self._untrained[role])
        return state | self._parts.state()

    def restore(self, state: Arrays) -> None:
        """Resume from `state`."""
        for name in _COUNTS:
            setattr(self, name, int(state[name.lstrip("_")]))
        self._first_exploration = float(state["first_exploration"])
        self._parts.restore(state)
        for role in self._parts:
            self._untrained[role] = bool(state[f"untrained_{role}"])

    @property
    def _exploration(self) -> float:
        agent = self._config.agent
        done = min(self._actions / agent.exploration_actions, 1)
        return (1 - done) * self._first_exploration + done * agent.final_exploration
