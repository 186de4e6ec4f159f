"""Takes the split model through its stages, a rollout at a time."""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays, Episode, Transition, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.algorithms import Ppo
from rl_core.learning.on_policy.rollout import Rollout
from rl_core.learning.on_policy.rollout_buffer import RolloutBuffer, Rows, rollout_of, table
from rl_core.learning.tensors import load_optimiser, optimiser_arrays, prefixed, under
from rl_core.storage.checkpoints import read_checkpoint
from rl_tasks.navigation.actions import choice_of, expert_choices
from rl_tasks.navigation.agent.auxiliary_learner import BATCH, AuxiliaryLearner
from rl_tasks.navigation.agent.learned_policy import LearnedPolicy
from rl_tasks.navigation.agent.networks import BEARINGS, SplitModel
from rl_tasks.navigation.agent.policy_losses import AuxiliaryPpo, BehaviourCloning
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.policies import SPLITNET, WEIGHTS
from rl_tasks.navigation.tracker import NO_EXPERT

_LAST_RATE = 0.1  # of a stage's first, to which its rates fall
_KEPT_PICTURES = 20_000  # from bags
_PICTURE_REUSE = 16  # from bags
_MOST_HELD_OUT = 512  # from bags


class NavigationLearner:
    """An `OnPolicyLearner`. A stage without the policy loss learns from anybody's steps."""

    def __init__(self, config: NavigationConfig, seed: int, device: str) -> None:
        self._config = config
        self._seed = seed
        self._device = device
        self._model = SplitModel(config, seed, device)
        self.environments = config.ppo.environments
        self.rollout_steps = config.ppo.rollout_steps
        self._policy = LearnedPolicy(config, device, self._model)
        self._gathering = RolloutBuffer(
            config.ppo, lambda: (self._version, self._model.fingerprint)
        )
        self._pictures: deque[Transition] = deque(maxlen=_KEPT_PICTURES)
        self._held_out: list[Transition] = []
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._stages = config.planned_stages
        self._version = self._steps = self._unseen = 0
        self._untrained = set(self._model.roles)
        self._enter(0)
        if not config.stages and config.recipe != "staged" and self._model.sees:
            self._transfer_from_shipped()

    def _transfer_from_shipped(self) -> None:
        """A checkpoint replaces these afterwards. It may also have other sizes."""
        path = WEIGHTS / "splitnet.safetensors"
        config = self._config
        if config.recipe != "new_task":  # the policy stays, so it must be this mode's
            path = SPLITNET.shipped_by_mode.get(config.mode, path)
        try:
            self.warm_start(read_checkpoint(path).weights)
        except InputError:
            self._model.load(SplitModel(self._config, self._seed, self._device).arrays())

    def _enter(self, number: int) -> None:
        config = self._config
        model = self._model
        stage = self._stages[number]
        self._number = number
        self._stage = stage
        self._entered = self._steps
        for role, part in model.roles.items():
            part.requires_grad_(stage.trains(role))
        self._seeing: AuxiliaryLearner | None = None
        self._method: Ppo | None = None
        if {"visual", "motion"} & set(stage.losses):
            self._seeing = AuxiliaryLearner(model, stage, config.view.focal_length, self._device)
        if "policy" in stage.losses:
            reached = ["projection"] * model.sees + ["encoder"] * stage.end_to_end
            # A decay over 1 step lets `update` be told the share of the stage that is over.
            ppo = config.ppo.model_copy(
                update={"learning_rate": stage.learning_rate, "decay_steps": 1}
            )
            self._method = (BehaviourCloning if stage.method == "cloning" else AuxiliaryPpo)(
                model.actor_critic, ppo, self._device, [model.roles[role] for role in reached]
            )

    @property
    def _end(self) -> float:
        """The step at which the stage is over."""
        shares = list(accumulate(stage.share for stage in self._stages))
        return self._config.train.steps * shares[self._number] / shares[-1]

    @property
    def _decayed(self) -> float:
        length = max(self._end - self._entered, 1)
        return (1 - _LAST_RATE) * min((self._steps - self._entered) / length, 1)

    def add_steps(self, transitions: Sequence[Transition]) -> bool:
        """Take one step of each environment, and return whether the weights have changed."""
        if rows := self._gathering.add_row(transitions):
            self._learn(rows)
        return bool(rows)

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        self._gathering.add_episode(episode)
        if not self._method:
            self._pictures.extend(episode)
            self._unseen += len(episode)

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes, if they suffice. Return the figures since last time."""
        if self._unseen:
            self._learn([])
        elif rows := self._gathering.episode_rows():
            self._learn(rows)
        figures = {name: float(np.mean(values)) for name, values in self._figures.items()}
        self._figures.clear()
        stale = self._gathering.stale if self._method else 0
        return {"stage": self._number + 1, **figures} | ({"stale_steps": stale} if stale else {})

    def _check_trained(self) -> None:
        needed = {"visual": ["decoder"], "motion": ["motion"], "policy": ["encoder", "policy"]}
        for role in chain.from_iterable(needed[loss] for loss in self._stage.losses):
            if role in self._untrained and not self._stage.trains(role):
                raise InputError(
                    f"Stage {self._number + 1} freezes the {role}, which has never been trained. "
                    "Start anew, with --checkpoint RUN."
                )
        self._untrained = {role for role in self._untrained if not self._stage.trains(role)}

    def _learn(self, rows: Rows) -> None:
        self._check_trained()
        rng = np.random.default_rng([self._seed, self._version])
        figures: dict[str, float] = {}
        steps = list(chain.from_iterable(rows))
        if self._method:  # first, while the cached features are still the encoder's
            figures |= self._method.update(self._rollout(rows), self._decayed, rng)
        if self._seeing:
            count = (len(steps) or _PICTURE_REUSE * self._unseen) * self._stage.pictures
            pictures = steps or list(self._pictures)
            figures |= self._seeing.update(pictures, round(count), 1 - self._decayed, rng)
        for name, value in figures.items():
            self._figures[name].append(value)
        self._steps += len(steps) or self._unseen
        self._version = self._version + 1
        self._unseen = 0
        self._gathering.weights_changed()
        if self._steps >= self._end and self._number + 1 < len(self._stages):
            self._enter(self._number + 1)

    def _rollout(self, rows: Rows) -> Rollout:
        inputs = {"senses": table(rows, lambda step: step.decision.extras["senses"])}
        if self._stage.end_to_end:
            inputs["rgb"] = table(rows, lambda step: step.observation["rgb"])
        elif self._model.sees:
            inputs["features"] = table(rows, lambda step: step.decision.extras["features"])
        turns = table(rows, lambda step: step.truth["expert"])
        bearings = np.rint(turns * self._config.robot.turn / math.tau * BEARINGS).astype(np.int64)
        inputs["bearing"] = np.where(turns == NO_EXPERT, NO_EXPERT, bearings % BEARINGS)
        if self._stage.method == "cloning":
            choices = expert_choices(turns)
        else:
            choices = table(rows, lambda step: choice_of(step.decision.action))
        rewards = table(rows, lambda step: step.next_truth["tally"][0]).astype(np.float32)
        terminal = table(rows, lambda step: step.terminated)
        return rollout_of(rows, inputs, choices, rewards, terminal, self._next_values)

    def _next_values(self, steps: Sequence[Transition]) -> Array:
        after = [step.next_observation for step in steps], [step.decision.state for step in steps]
        return np.asarray(self._policy.judge(*after)[0].values.cpu())

    def hold_out(self, episode: Episode) -> None:
        """Keep pictures that are never learned from."""
        self._held_out += episode[: _MOST_HELD_OUT - len(self._held_out)]

    @torch.no_grad()
    def held_out_losses(self) -> Mapping[str, float]:
        """Return the visual and motion losses on them."""
        if not (self._seeing and self._held_out):
            return {}
        some = self._held_out[:: len(self._held_out) // (4 * BATCH) + 1]
        return {f"{name}_loss": float(loss) for name, loss in self._seeing.losses(some).items()}

    def weights(self) -> Weights:
        """Return every role."""
        return Weights(self._version, self._model.arrays())

    def warm_start(self, weights: Weights) -> None:
        """Start from the roles that `weights` hold. With all, a recipe skips to its last stage."""
        self._model.load(weights.tensors, whole=False)
        self._untrained = {role for role in self._untrained if not under(role, weights.tensors)}
        if not (self._config.stages or self._untrained):
            self._enter(len(self._stages) - 1)

    def state(self) -> Arrays:
        """Return all that an exact resume needs."""
        counts = self._version, self._steps, self._entered, self._number, self._gathering.stale
        state = {
            "counts": np.array(counts),
            "untrained": np.array([role in self._untrained for role in self._model.roles]),
            **prefixed("weights", self._model.arrays()),
        }
        for name, optimiser in self._optimisers().items():
            state |= prefixed(name, optimiser_arrays(optimiser))
        return state

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        parts = {"seeing": self._seeing, "method": self._method}
        return {name: part.optimiser for name, part in parts.items() if part}

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, with those of the newest steps that its weights chose."""
        self._version, self._steps, entered, number, self._gathering.stale = state[
            "counts"
        ].tolist()
        self._model.load(under("weights", state))
        self._enter(number)
        self._entered = entered
        self._unseen = 0
        roles = zip(self._model.roles, state["untrained"], strict=True)
        self._untrained = {role for role, untrained in roles if untrained}
        self._gathering.weights_changed()
        for name, optimiser in self._optimisers().items():
            load_optimiser(optimiser, under(name, state))
