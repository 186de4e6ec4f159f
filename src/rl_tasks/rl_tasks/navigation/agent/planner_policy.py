"""The policy `planner`: the classical baseline, which learns nothing."""

from collections.abc import Sequence

from rl_core.contracts.data import Decision, Query, Weights
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Policy
from rl_tasks.navigation.actions import actions_of
from rl_tasks.navigation.agent.mapper import MAP, Mapper
from rl_tasks.navigation.agent.obstacle_map import points_of
from rl_tasks.navigation.agent.senses import BUMPED, LAST_CHOICE, TRAIL, sense_all
from rl_tasks.navigation.config import NavigationConfig


class PlannerPolicy(Policy):
    """Builds a map from depth and odometry, and follows the shortest path on it."""

    def __init__(self, config: NavigationConfig) -> None:
        if config.mode != "pointnav":
            raise InputError(f"planner needs a goal, and {config.mode} has none. Choose depth.")
        self._config = config
        self._mapper = Mapper(config)
        self._actions = actions_of(config.robot)

    def load(self, weights: Weights) -> None:
        """Ignore the weights."""

    def act(self, queries: Sequence[Query]) -> list[Decision]:
        return [self._decide(query) for query in queries]

    def _decide(self, query: Query) -> Decision:
        seen = query.observation
        (senses,), (trail,) = sense_all([seen], [query.state], self._config)
        obstacles = self._mapper.updated(query.state, seen, bool(senses[BUMPED]))
        choice = self._mapper.plan(points_of(obstacles), seen, trail).choice
        trail[LAST_CHOICE] = choice
        return Decision(self._actions[choice], state={TRAIL: trail, MAP: obstacles})
