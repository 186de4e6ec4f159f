"""The policy that attaches and drags as its two networks advise."""

from typing import Any

import numpy as np
import torch

from rl_core.contracts.data import Array, Chooser, Query, Weights
from rl_core.learning.tensors import load_networks, to_device
from rl_tasks.articulated.agent.clouds import cloud
from rl_tasks.articulated.agent.directions import search, sphere, untried
from rl_tasks.articulated.agent.dragging_policy import (
    SHORTEST_DRAG,
    Choice,
    DraggingPolicy,
    Situation,
)
from rl_tasks.articulated.agent.networks import DIRECTION, POSITION, build_networks, log_to_gap
from rl_tasks.articulated.agent.planes import RADIUS, STRIDE, make_planes
from rl_tasks.articulated.agent.schedule import Schedule, experience
from rl_tasks.articulated.agent.variants import VARIANTS
from rl_tasks.articulated.config import ArticulatedConfig

_NEAR_ENOUGH = 0.03  # of the first gap
_HOPELESS = 0.08  # the score under which a part that has moved is taken to be at its limit
_TURNING_BACK = 0.7  # of the last travel, at most, so that a part cannot swing to and fro


class LearnedPolicy(DraggingPolicy):
    """Scores positions and directions with its networks. Until it gets weights, it explores."""

    def __init__(self, config: ArticulatedConfig, variant: str, device: str) -> None:
        super().__init__(config)
        self._variant = VARIANTS[variant]
        self._device = device
        self._schedule = Schedule.after(config, 0)
        self._networks = {role: net.to(device) for role, net in build_networks(config, 0).items()}

    def load(self, weights: Weights) -> None:
        load_networks(self._networks, weights.tensors)
        self._schedule = Schedule.after(self.config, experience(weights))
        self.version = weights.version

    def drags_allowed(self, query: Query) -> int:
        """Return how many drags an episode may have. Exploring ones grow longer as it learns."""
        return self._schedule.drags if query.explore else self.config.max_drags

    @torch.inference_mode()
    def score_positions(self, now: Situation, pixels: Array) -> Choice:
        """Return the chance of moving a part and, for a goal, one that is far from it."""
        if now.query.explore and now.rng.random() < self._schedule.exploration[POSITION]:
            return Choice(now.rng.random(len(pixels)), Chooser.EXPLORATION)
        planes = make_planes(now.comparison)
        side = len(now.comparison.steps)
        places = np.array(np.divmod(pixels, side)) // STRIDE
        top, left = places.min(axis=1)
        rows, columns = np.ptp(places, axis=1) + 2 * RADIUS + 1
        # The network values every second place, so four shifted windows cover them all.
        windows = [
            planes[:, row : row + rows, column : column + columns]
            for row in (top, top + 1)
            for column in (left, left + 1)
        ]
        batch = torch.from_numpy(np.stack(windows)).to(self._device).float()
        chances = self._networks[POSITION](batch, whole=True).sigmoid().cpu().numpy()
        down, odd_row = np.divmod(places[0] - top, 2)
        across, odd_column = np.divmod(places[1] - left, 2)
        movable, apart = chances[2 * odd_row + odd_column, :, down, across].T
        scores = movable * apart if now.query.observation["has_goal"] else movable
        scores = now.comparison.now.smoothed(pixels, scores)
        heat = np.zeros(side * side, np.uint8)
        heat[pixels] = 1 + 254 * scores
        return Choice(scores, extras={"heat": heat.reshape(side, side)})

    @torch.inference_mode()
    def choose_stroke(self, now: Situation) -> Choice | None:
        """Return the best drag, or None. Toward the reference, it is as long as the gap seen."""
        memory = now.memory
        rng = now.rng
        agent = self.config.agent
        length = self.config.cup.longest_drag
        candidates = sphere(agent.directions, rng)
        if now.query.explore and rng.random() < self._schedule.exploration[DIRECTION]:
            draws = rng.random(len(candidates)) * untried(candidates, memory.failed)
            direction = candidates[draws.argmax()]
            length *= min(np.exp(rng.uniform(-2, 1)), 1)
            return Choice(max(length, SHORTEST_DRAG) * direction, Chooser.EXPLORATION)
        inputs = cloud(now.comparison, now.query.observation["cup"], memory.axis)
        network: Any = self._networks[DIRECTION]  # a registered one has `context` too
        batch = {name: array[None] for name, array in inputs.items()}
        context = network.context(**to_device(batch, self._device))
        gap = float(log_to_gap(context.log_gap))
        if memory.way < 0:
            memory.first_gap = max(memory.first_gap, gap)
            near_enough = max(_NEAR_ENOUGH * memory.first_gap, SHORTEST_DRAG / 2)
            if memory.stroke.any() and gap < near_enough:
                return None
            length = min(max(gap, SHORTEST_DRAG), length)

        def score(directions: Array) -> Array:
            strokes = {"directions": directions[None], "lengths": np.array([length])}
            outputs = network(context, **to_device(strokes, self._device))
            scores = memory.way * self._variant.score(outputs)[0].cpu().numpy()
            fresh = untried(directions, memory.failed)
            return np.asarray(np.where(fresh, scores, np.minimum(scores, 0) - 0.01))

        directions, scores = search(score, candidates, agent.refinements, rng)
        best = directions[scores.argmax()]
        if memory.way > 0 and memory.moves and scores.max() < _HOPELESS and not now.query.explore:
            return None
        if memory.way < 0 and best @ memory.travel < 0:
            back = _TURNING_BACK * float(np.linalg.norm(memory.travel))
            length = min(length, max(back, SHORTEST_DRAG))
        shown = np.column_stack([directions, memory.way * scores])[: agent.directions]
        extras = {"scored": shown.astype(np.float16), "gap": np.array(gap)}
        return Choice(length * best, extras=extras)
