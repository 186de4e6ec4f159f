"""The policy that takes whichever allowed action its networks value most."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Chooser, Query, Weights
from rl_core.learning.tensors import load_networks
from rl_tasks.push_grasp.agent.candidates import Candidates, TurnedScene
from rl_tasks.push_grasp.agent.lookahead import chances_to_free
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES, Choice, MaskedPolicy
from rl_tasks.push_grasp.agent.networks import EXPLORATION, build_networks, masked_values
from rl_tasks.push_grasp.agent.value_maps import value_maps
from rl_tasks.push_grasp.agent.views import crop
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

_LOOK_AHEAD_SHARE = 0.6
_RANK_POWER = 2.0  # an exploring choice favours the better candidates by this much
_UNLEARNING_STEPS = 12
_UNLEARNING_RATE = 5e-4
_ANCHORS = 24  # other candidates, whose values are held while a failure is unlearned


class LearnedPolicy(MaskedPolicy):
    """Values the candidates with one network for each primitive."""

    def __init__(self, config: PushGraspConfig, primitives: Sequence[str], device: str) -> None:
        super().__init__(config, primitives)
        self._device = device
        self._exploration = 1.0
        networks = build_networks(config, primitives, seed=0)
        self._networks = {role: network.to(device) for role, network in networks.items()}

    def load(self, weights: Weights) -> None:
        load_networks(self._networks, weights.tensors)
        self._exploration = float(weights.tensors.get(EXPLORATION, 0))
        self.version = weights.version

    def choose(
        self, scene: TurnedScene, candidates: Mapping[str, Candidates], futile: Array, query: Query
    ) -> Choice | None:
        """Choose greedily or, while exploring, sometimes any primitive and a candidate by rank."""
        rng = np.random.default_rng(query.seed)
        values: dict[str, Array] = {}
        best: dict[str, int] = {}  # of the primitives that have a candidate which the rig can make
        explores = query.explore and rng.random() < self._exploration
        for role, listed in candidates.items():
            if best and not explores and values[GRASP][best[GRASP]] >= self.config.agent.sure_grasp:
                break
            network = self._networks[role]
            failed = futile[futile[:, 0] == PRIMITIVES.index(role), 1:]
            if len(failed) and self.config.agent.learn_in_test:
                network = self._unlearn(network, scene, listed, failed, rng)
            values[role] = masked_values(network, scene, listed)
            if scene.retrieving and role == PUSH:
                values[role] = self._with_look_ahead(scene, listed, values[role], futile)
            order = np.argsort(-values[role], kind="stable")
            if (index := self.first_in(order, listed, scene, query)) is not None:
                best[role] = index
        if not best:
            return None
        role = max(best, key=lambda each: values[each][best[each]])
        index = best[role]
        chooser = Chooser.POLICY
        if explores:
            role = list(best)[rng.integers(len(best))]
            chooser = Chooser.EXPLORATION
            rank = int(len(values[role]) * rng.random() ** _RANK_POWER)
            order = np.argsort(-values[role], kind="stable")[rank:]
            drawn = self.first_in(order, candidates[role], scene, query)
            index = best[role] if drawn is None else drawn
        maps = value_maps(self.config.perception.grid, candidates[role], values[role])
        extras = {"value": np.array(values[role][index]), "values": maps}
        return Choice(role, index, chooser, extras)

    def _with_look_ahead(
        self, scene: TurnedScene, pushes: Candidates, values: Array, futile: Array
    ) -> Array:
        """Mix the values of the best pushes with their simulated chance to free the target.

        After an action that changed nothing, the model is not trusted: it predicted otherwise.
        """
        agent = self.config.agent
        if len(futile) or not agent.imagined_pushes:
            return values
        best = np.argsort(-values, kind="stable")[: agent.imagined_pushes]
        chances = chances_to_free(self.config, scene.planes, pushes.poses[best])
        mixed = (1 - _LOOK_AHEAD_SHARE) * values
        mixed[best] += _LOOK_AHEAD_SHARE * agent.labels.discount * chances
        return mixed

    def _unlearn(
        self,
        network: nn.Module,
        scene: TurnedScene,
        listed: Candidates,
        failed: Array,
        rng: np.random.Generator,
    ) -> nn.Module:
        """Return a copy that has learned that the poses `failed`, (F, 3), are worth nothing.

        Other candidates keep their values, or it would only lower them all alike.
        """
        poses = np.vstack([failed, listed.poses[rng.integers(len(listed), size=_ANCHORS)]])
        grid = self.config.perception.grid
        network = deepcopy(network)
        crops = np.stack([crop(scene.planes, grid, listed.primitive, pose) for pose in poses])
        pictures = torch.from_numpy(crops).to(self._device).float()
        labels = network(pictures)[:, 0, 0, 0].detach().clone()
        labels[: len(failed)] = 0
        optimiser = torch.optim.Adam(network.parameters(), _UNLEARNING_RATE)
        for _ in range(_UNLEARNING_STEPS):
            errors = (network(pictures)[:, 0, 0, 0] - labels) ** 2
            optimiser.zero_grad()
            (errors[: len(failed)].mean() + errors[len(failed) :].mean()).backward()
            optimiser.step()
        return network
