"""The baseline that learns nothing: it pulls or pushes along the surface's normal."""

import numpy as np

from rl_core.contracts.data import Array
from rl_tasks.articulated.agent.dragging_policy import (
    Choice,
    DraggingPolicy,
    Situation,
)
from rl_tasks.articulated.motion import SHORTEST_DRAG
from rl_tasks.articulated.pictures import GREATEST_STEP


class NormalRule(DraggingPolicy):
    """Drags along the normal, and turns back with half the stroke when the goal looks farther."""

    def score_positions(self, now: Situation, pixels: Array) -> Choice:
        """Prefer great steps, and those in front of the goal: only a moved part can be there."""
        steps = now.comparison.steps.ravel()[pixels]
        in_front = np.where(steps > 0, GREATEST_STEP, 0)
        return Choice(np.abs(steps) + in_front + 0.01 * now.rng.random(len(steps)))

    def choose_stroke(self, now: Situation) -> Choice | None:
        """Begin by pulling, unless the goal lies behind the surface."""
        memory = now.memory
        comparison = now.comparison
        longest = self.config.cup.longest_drag
        if not memory.stroke.any():
            steps = comparison.steps[comparison.now.shows & (comparison.steps != 0)]
            behind = memory.way < 0 and len(steps) and np.median(steps) > 0
            return Choice(memory.normal * longest * (-1 if behind else 1))
        length = np.linalg.norm(memory.stroke)
        sign = np.sign(memory.stroke @ memory.normal)
        max_failures = 1 if memory.way > 0 and memory.moves else 2
        if len(memory.failed) >= max_failures:
            return None
        if memory.way > 0:
            return Choice(memory.normal * length * (-sign if len(memory.failed) else sign))
        if self.looks_close(now):
            return None
        if len(memory.failed) or comparison.difference > memory.last_difference:
            sign = -sign
            if memory.moves:
                length = length / 2
        return Choice(memory.normal * length * sign) if length >= SHORTEST_DRAG else None
