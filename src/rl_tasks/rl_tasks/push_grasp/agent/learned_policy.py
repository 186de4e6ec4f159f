"""The policy that takes whichever allowed action its networks value most."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array, Chooser, Query, Weights
from rl_core.learning.tensors import load_networks, to_device
from rl_tasks.push_grasp.agent.candidates import Candidates, TurnedScene
from rl_tasks.push_grasp.agent.grasps import GraspFinder
from rl_tasks.push_grasp.agent.lookahead import PushSearch
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES, Choice, MaskedPolicy
from rl_tasks.push_grasp.agent.networks import EXPLORATION, build_networks, inputs_of, masked_values
from rl_tasks.push_grasp.agent.value_maps import value_maps
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

_LOOK_AHEAD_SHARE = 0.85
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
        offers: dict[str, Candidates] = {}
        for role in candidates:
            listed = candidates[role]
            if best and not explores and values[GRASP][best[GRASP]] >= self.config.agent.sure_grasp:
                break
            network = self._networks[role]
            failed = futile[futile[:, 0] == PRIMITIVES.index(role), 1:]
            if len(failed) and self.config.agent.learn_in_test:
                network = self._unlearn(network, scene, listed, failed, rng)
            values[role] = masked_values(self.config, network, scene, listed)
            if scene.retrieving and role == PUSH:
                listed, values[role] = self._look_ahead(scene, listed, values[role], futile, query)
            offers[role] = listed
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
            drawn = self.first_in(order, offers[role], scene, query)
            index = best[role] if drawn is None else drawn
        maps = value_maps(self.config.perception.grid, offers[role], values[role])
        extras = {"value": np.array(values[role][index]), "values": maps}
        return Choice(role, offers[role].poses[index], chooser, extras)

    def _look_ahead(
        self, scene: TurnedScene, pushes: Candidates, values: Array, futile: Array, query: Query
    ) -> tuple[Candidates, Array]:
        """Give the best pushes lengths, and mix their chance to free the target into `values`.

        After an action that changed nothing, the search is not trusted: it predicted otherwise.
        Training leaves PyBullet out of it, and gathers several times as many pushes for that.
        """
        agent = self.config.agent
        if len(futile) or not agent.imagined_pushes:
            return pushes, values
        best = np.argsort(-values, kind="stable")[
            : agent.imagined_pushes // (1 + 3 * query.explore)
        ]
        simulated = 0 if query.explore else agent.simulated_pushes
        chances, found = PushSearch(self.config, scene.planes).chances(
            pushes.poses[best], simulated
        )
        mixed = (1 - _LOOK_AHEAD_SHARE) * values
        mixed[best] += _LOOK_AHEAD_SHARE * agent.labels.discount * chances
        lengths = np.full(len(pushes), self.config.primitives.push_length)
        lengths[best] = found
        return replace(pushes, poses=np.column_stack([pushes.poses, lengths])), mixed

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
        network = deepcopy(network)
        measures = None
        if listed.primitive == GRASP:
            measures = GraspFinder(self.config, scene.planes).measured(poses).measures
        inputs = inputs_of(self.config, scene.planes, listed.primitive, poses, measures)
        batch = to_device(inputs, self._device)
        labels = network(**batch)[:, 0, 0, 0].detach().clone()
        labels[: len(failed)] = 0
        optimiser = torch.optim.Adam(network.parameters(), _UNLEARNING_RATE)
        for _ in range(_UNLEARNING_STEPS):
            errors = (network(**batch)[:, 0, 0, 0] - labels) ** 2
            optimiser.zero_grad()
            (errors[: len(failed)].mean() + errors[len(failed) :].mean()).backward()
            optimiser.step()
        return network
