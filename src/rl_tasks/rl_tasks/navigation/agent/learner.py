"""Trains the networks through their stages, a rollout at a time."""

import math
from collections import deque
from collections.abc import Mapping
from itertools import accumulate, chain

import numpy as np
import torch

from rl_core.capabilities import HoldsOutEpisodes, ReportsHeldOutLosses
from rl_core.contracts.data import Arrays, Episode, Transition, Weights
from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.learner import ActorCriticLearner
from rl_core.learning.on_policy.rollout_buffer import Rollout, Rows, stack_extras, stack_steps
from rl_core.storage.checkpoints import read_checkpoint
from rl_tasks.navigation.actions import choice_of, expert_choices
from rl_tasks.navigation.agent.auxiliary_trainer import BATCH, AuxiliaryTrainer
from rl_tasks.navigation.agent.learned_policy import LearnedPolicy
from rl_tasks.navigation.agent.networks import BEARINGS
from rl_tasks.navigation.agent.policy_losses import AuxiliaryPPO, BehaviourCloning
from rl_tasks.navigation.config import BLIND, DEPTH, NavigationConfig
from rl_tasks.navigation.shipped_weights import weights_path
from rl_tasks.navigation.tracker import NO_EXPERT, episode_stats

_LAST_RATE = 0.1  # of a stage's first, to which its rates fall
_KEPT_PICTURES = 20_000  # from bags
_PICTURE_REUSE = 16  # from bags
_MOST_HELD_OUT = 512  # from bags
_DETOUR_COST = 0.5  # of a metre. At 2, the policy learns to turn on the spot wherever it is unsure


def _detour(step: Transition) -> float:
    """Return the metres of a step forward that brought the goal no nearer, as all of a bump's."""
    gained = episode_stats(step.truth)["distance"] - episode_stats(step.next_truth)["distance"]
    return max(float(step.decision.action.parameters["forward"]) - gained, 0.0)


class NavigationLearner(ActorCriticLearner, HoldsOutEpisodes, ReportsHeldOutLosses):
    """Trains any learned policy. A stage without the policy loss learns from anybody's steps."""

    _policy: LearnedPolicy

    def __init__(self, config: NavigationConfig, seed: int, device: str) -> None:
        super().__init__(LearnedPolicy(config, device, seed), config.ppo, seed)
        self._config = config
        self._pictures: deque[Transition] = deque(maxlen=_KEPT_PICTURES)
        self._new_pictures = 0  # since the last update
        self._held_out: list[Transition] = []
        self._stages = config.planned_stages
        self._begin_stage(0)
        if not config.stages and config.recipe != "staged" and config.policy != BLIND:
            self._transfer_from_shipped()

    def _transfer_from_shipped(self) -> None:
        """Start from the shipped weights if their sizes fit. A checkpoint replaces them later."""
        config = self._config
        # Other recipes keep the policy, so it must be this mode's.
        mode = "pointnav" if config.recipe == "new_task" else config.mode
        initial = self.weights()
        try:
            self.warm_start(read_checkpoint(weights_path(config.policy, mode)).weights)
        except InputError:
            self._policy.load(initial)

    def _begin_stage(self, index: int) -> None:
        """Freeze what the stage freezes, and give each of its losses a new optimiser."""
        config = self._config
        policy = self._policy
        stage = self._stages[index]
        self._stage_index = index
        self._stage = stage
        self._stage_start = self._steps
        for role, network in policy.roles.items():
            network.requires_grad_(stage.trains(role))
        self._auxiliary: AuxiliaryTrainer | None = None
        self._algorithm: AuxiliaryPPO | None = None
        if {"visual", "motion"} & set(stage.losses):
            self._auxiliary = AuxiliaryTrainer(policy, stage, config.view.focal_length)
        if "policy" in stage.losses:
            shared = []
            if config.has_encoder:
                shared.append(policy.roles["projection"])
            if stage.end_to_end:
                shared.append(policy.roles["encoder"])
            ppo = config.ppo.model_copy(update={"learning_rate": stage.learning_rate})
            algorithm = BehaviourCloning if stage.method == "cloning" else AuxiliaryPPO
            self._algorithm = algorithm(policy.actor_critic, ppo, policy.device, shared)

    @property
    def _stage_end(self) -> float:
        """The step at which the stage is over."""
        shares = list(accumulate(stage.share for stage in self._stages))
        return self._config.train.steps * shares[self._stage_index] / shares[-1]

    def add(self, episode: Episode) -> None:
        """Take an episode of a graph or a bag."""
        self._buffer.add_episode(episode)
        if not self._algorithm:
            self._pictures.extend(episode)
            self._new_pictures += len(episode)

    def update(self) -> Mapping[str, float]:
        """Learn from added episodes, if they suffice. Return the figures since last time."""
        if self._new_pictures:
            self._learn([])
        elif rows := self._buffer.episode_rows():
            self._learn(rows)
        stale_steps = self._buffer.stale if self._algorithm else 0
        return {"stage": self._stage_index + 1, **self._pop_figures(stale_steps)}

    def _check_trained(self) -> None:
        needed = {"visual": ["decoder"], "motion": ["motion"], "policy": ["encoder", "policy"]}
        for role in chain.from_iterable(needed[loss] for loss in self._stage.losses):
            if role in self._untrained and not self._stage.trains(role):
                raise InputError(
                    f"Stage {self._stage_index + 1} freezes the {role}, which has never been "
                    "trained. Start anew, with --checkpoint RUN."
                )
        self._untrained = {role for role in self._untrained if not self._stage.trains(role)}

    def _train(self, rows: Rows, rng: np.random.Generator) -> dict[str, float]:
        self._check_trained()
        figures: dict[str, float] = {}
        steps = list(chain.from_iterable(rows))
        progress = (self._steps - self._stage_start) / max(self._stage_end - self._stage_start, 1)
        remaining = 1 - (1 - _LAST_RATE) * min(progress, 1)
        if self._algorithm:  # first, while the cached features are still the encoder's
            figures |= self._algorithm.train(self._rollout(rows), remaining, rng)
        if self._auxiliary:
            count = (len(steps) or _PICTURE_REUSE * self._new_pictures) * self._stage.pictures
            pictures = steps or list(self._pictures)
            figures |= self._auxiliary.train(pictures, round(count), remaining, rng)
        self._steps += len(steps) or self._new_pictures
        self._policy.version += 1
        self._new_pictures = 0
        if self._steps >= self._stage_end and self._stage_index + 1 < len(self._stages):
            self._begin_stage(self._stage_index + 1)
        return figures

    def _rollout(self, rows: Rows) -> Rollout:
        inputs = {"senses": stack_extras(rows, "senses")}
        if self._stage.end_to_end:
            inputs["rgb"] = stack_steps(rows, lambda step: step.observation["rgb"])
        elif self._config.has_encoder:
            inputs["features"] = stack_extras(rows, "features")
        elif self._config.policy == DEPTH:
            inputs["surroundings"] = stack_extras(rows, "surroundings")
        turns = stack_steps(rows, lambda step: step.truth["expert"])
        bearings = np.rint(turns * self._config.robot.turn / math.tau * BEARINGS).astype(np.int64)
        inputs["bearing"] = np.where(turns == NO_EXPERT, NO_EXPERT, bearings % BEARINGS)
        if self._stage.method == "cloning":
            choices = expert_choices(turns)
        else:
            choices = stack_steps(rows, lambda step: choice_of(step.decision.action))
        rewards = stack_steps(rows, lambda step: step.next_truth["tally"][0]).astype(np.float32)
        if (self._config.policy, self._config.mode) == (DEPTH, "pointnav"):
            rewards -= _DETOUR_COST * stack_steps(rows, _detour)
        terminal = stack_steps(rows, lambda step: step.terminated)
        return self._buffer.make_rollout(rows, inputs, choices, rewards, terminal)

    def hold_out(self, episode: Episode) -> None:
        self._held_out += episode[: _MOST_HELD_OUT - len(self._held_out)]

    @torch.no_grad()
    def held_out_losses(self) -> Mapping[str, float]:
        """Return the visual and motion losses on the pictures that were held out."""
        if not (self._auxiliary and self._held_out):
            return {}
        some = self._held_out[:: len(self._held_out) // (4 * BATCH) + 1]
        return {f"{name}_loss": float(loss) for name, loss in self._auxiliary.losses(some).items()}

    def warm_start(self, weights: Weights) -> None:
        """Start from the roles that `weights` hold. With all, a recipe skips to its last stage."""
        super().warm_start(weights)
        if not (self._config.stages or self._untrained):
            self._begin_stage(len(self._stages) - 1)

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        # Checkpoints store the optimisers under these names.
        trainers = {"seeing": self._auxiliary, "method": self._algorithm}
        return {name: trainer.optimiser for name, trainer in trainers.items() if trainer}

    def state(self) -> Arrays:
        version = self._policy.version
        counts = [version, self._steps, self._stage_start, self._stage_index, self._buffer.stale]
        untrained = np.array([role in self._untrained for role in self._policy.roles])
        return {"counts": np.array(counts), "untrained": untrained, **super().state()}

    def restore(self, state: Arrays) -> None:
        """Resume from `state`, with those of the newest steps that its weights chose."""
        counts = state["counts"].tolist()
        self._policy.version, self._steps, stage_start, stage_index, self._buffer.stale = counts
        self._begin_stage(stage_index)
        self._stage_start = stage_start
        self._new_pictures = 0
        roles = zip(self._policy.roles, state["untrained"], strict=True)
        self._untrained = {role for role, untrained in roles if untrained}
        super().restore(state)
