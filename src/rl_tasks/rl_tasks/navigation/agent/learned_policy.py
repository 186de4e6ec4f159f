"""The policy of the split model, and of its blind twin."""

from collections.abc import Sequence

import numpy as np
import torch

from rl_core.contracts.data import Array, Arrays, Chooser, Decision, Query, Weights
from rl_core.learning.on_policy.actor_critic import ActorCriticOutput
from rl_core.learning.on_policy.rollout_buffer import MEMORY
from rl_tasks.navigation.actions import actions_of, drawn_choices
from rl_tasks.navigation.agent.networks import CHOICES, NEARNESS, NORMALS, SplitModel, as_pictures
from rl_tasks.navigation.agent.senses import blank_trail, note_choices, sense
from rl_tasks.navigation.config import NavigationConfig

TRAIL = "trail"


class LearnedPolicy:
    """A `Policy`. It never reads the depth."""

    def __init__(
        self, config: NavigationConfig, device: str, model: SplitModel | None = None
    ) -> None:
        self._config = config
        self._device = device
        self._version = 0
        self._model = model or SplitModel(config, 0, device)
        self._actions = actions_of(config.robot)
        self._blank = {TRAIL: blank_trail(), MEMORY: np.zeros(config.network.memory, np.float32)}

    def load(self, weights: Weights) -> None:
        """Act with these weights from now on; raise `InputError` if they do not fit."""
        self._model.load(weights.tensors)
        self._version = weights.version

    @torch.inference_mode()
    def judge(
        self, observations: Sequence[Arrays], states: Sequence[Arrays]
    ) -> tuple[ActorCriticOutput, dict[str, torch.Tensor], Array]:
        """Return the network's judgement, its inputs, and the trails with these steps in them."""

        def stacked(each: Sequence[Arrays], name: str) -> Array:
            return np.array([arrays[name] for arrays in each])

        config = self._config
        model = self._model
        states = [each or self._blank for each in states]
        trails = stacked(states, TRAIL)
        has_goal = config.mode == "pointnav"
        poses = stacked(observations, "odometry")
        goals = stacked(observations, "goal")
        senses = sense(trails, poses, goals, has_goal, config.robot.step)
        arrays = {"senses": senses, MEMORY: stacked(states, MEMORY)}
        inputs = {name: torch.from_numpy(each).to(self._device) for name, each in arrays.items()}
        if model.sees:
            rgb = torch.from_numpy(stacked(observations, "rgb")).to(self._device)
            inputs["features"] = model.roles["encoder"](as_pictures(rgb))
        return model.actor_critic(inputs, inputs[MEMORY][None]), inputs, trails

    @torch.inference_mode()
    def act(self, queries: Sequence[Query]) -> list[Decision]:
        """Answer each query, with what learning needs or, in a score, with what it sees."""
        judged, inputs, trails = self.judge(
            [q.observation for q in queries], [q.state for q in queries]
        )
        logs, values, after = (each.cpu().numpy() for each in judged)
        logs = logs[:, :CHOICES]
        temperatures = [1 if query.explore else self._config.temperature for query in queries]
        choices = drawn_choices(logs, temperatures, queries)
        note_choices(trails, choices)
        taught = {name: each.cpu().numpy() for name, each in inputs.items()}
        taught |= {"value": values, "log_probability": logs[np.arange(len(logs)), choices]}
        taught["fingerprint"] = np.full(len(logs), self._model.fingerprint)
        shown = {"value": values, "probabilities": np.exp(logs)}
        if self._model.sees and not all(query.explore for query in queries):
            decoded = self._model.roles["decoder"](inputs["features"]).half().cpu().numpy()
            shown |= {"nearness": decoded[:, NEARNESS], "normals": decoded[:, NORMALS]}
        return [
            Decision(
                self._actions[choice],
                Chooser.POLICY,
                self._version,
                {TRAIL: trails[k], MEMORY: after[k]},
                {name: each[k, ...] for name, each in (taught if query.explore else shown).items()},
            )
            for k, (query, choice) in enumerate(zip(queries, choices, strict=True))
        ]
