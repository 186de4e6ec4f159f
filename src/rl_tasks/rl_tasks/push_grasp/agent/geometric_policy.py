"""The baseline that learns nothing: it chooses among the same actions by rules of thumb."""

from collections.abc import Mapping

import numpy as np

from rl_core.contracts.data import Array, Query
from rl_tasks.push_grasp.agent.candidates import Candidates, TurnedScene
from rl_tasks.push_grasp.agent.grasps import quality
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES, Choice, MaskedPolicy
from rl_tasks.push_grasp.agent.views import HEIGHT, TARGET
from rl_tasks.push_grasp.primitives import GRASP

_PUSH_VALUE = 0.2  # a grasp that looks worse than this is put off
_SAME_PLACE = 0.02  # metres from a try that changed nothing, within which the same is not tried
_SAME_HEADING = 0.9  # the cosine between the two, likewise
_NEAR = 0.05  # metres


class GeometricPolicy(MaskedPolicy):
    """Takes the grasp of the best `quality`. With no good one, it pushes through the goal."""

    def choose(
        self, scene: TurnedScene, candidates: Mapping[str, Candidates], futile: Array, query: Query
    ) -> Choice | None:
        best = []
        for role, listed in candidates.items():
            if role == GRASP:
                values = quality(listed.details) * listed.weights
            else:
                values = _PUSH_VALUE * self._push_merits(scene, listed.poses)
            for _, x, y, yaw in futile[futile[:, 0] == PRIMITIVES.index(role)]:
                near = np.hypot(*(listed.poses[:, :2] - (x, y)).T) < _SAME_PLACE
                values[near & (np.abs(np.cos(listed.poses[:, 2] - yaw)) > _SAME_HEADING)] *= 0.1
            index = self.first_in(np.argsort(-values, kind="stable"), listed, scene, query)
            if index is not None:
                best.append((values[index], Choice(role, listed.poses[index])))
        return max(best, key=lambda each: each[0])[1] if best else None

    def _push_merits(self, scene: TurnedScene, poses: Array) -> Array:
        """Favour pushes whose middle meets the goal, and that end near the middle of the map."""
        config = self.config
        cells = np.argwhere(scene.planes[..., TARGET if scene.retrieving else HEIGHT])
        goal = config.perception.grid.to_world(cells.mean(axis=0))
        strokes = config.primitives.push_length * np.column_stack(
            [np.cos(poses[:, 2]), np.sin(poses[:, 2])]
        )
        missed = np.linalg.norm(poses[:, :2] + strokes / 2 - goal, axis=1)
        outward = np.linalg.norm(poses[:, :2] + strokes - config.centre, axis=1)
        return np.asarray(0.5 + 0.5 * np.exp(-(missed + outward / 4) / _NEAR))
