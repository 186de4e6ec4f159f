"""What every policy does around its choice: follow the target, list the actions, and remember."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Chooser, Decision, Query
from rl_tasks.arms.policy import ArmPolicy
from rl_tasks.push_grasp.agent.candidates import Candidates, TurnedScene, action_at
from rl_tasks.push_grasp.agent.views import HEIGHT, make_planes
from rl_tasks.push_grasp.changes import has_changed
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.targets import follow_target

PRIMITIVES = (GRASP, PUSH)


@dataclass(frozen=True)
class Choice:
    """The candidate that a policy chose."""

    primitive: str
    index: int
    chooser: Chooser = Chooser.POLICY
    extras: Arrays = field(default_factory=dict)


def offered(scene: TurnedScene, primitives: Sequence[str]) -> dict[str, Candidates]:
    """Return the candidates of those primitives that have any; as a last resort, any grasp."""
    if scene.is_empty:
        return {}
    found = [scene.grasps, scene.pushes] if PUSH in primitives else [scene.grasps]
    if not any(len(each) for each in found):
        found = [scene.unmasked_grasps]
    return {each.primitive: each for each in found if len(each)}


class MaskedPolicy(ArmPolicy):
    """A policy that takes a random primitive, and a random one of its candidates."""

    def __init__(self, config: PushGraspConfig, primitives: Sequence[str] = PRIMITIVES) -> None:
        self.config = config
        self.primitives = primitives

    def choose(
        self, scene: TurnedScene, candidates: Mapping[str, Candidates], futile: Array, query: Query
    ) -> Choice:
        """Choose at random. `futile` (F, 4): primitive and pose of tries that changed nothing."""
        rng = np.random.default_rng(query.seed)
        primitive = list(candidates)[rng.integers(len(candidates))]
        return Choice(primitive, int(rng.integers(len(candidates[primitive]))))

    def _decide(self, query: Query) -> Decision:
        config = self.config
        seen = query.observation
        before = query.state
        state = follow_target(config, seen, before)
        planes = make_planes(config, seen, state["target"])
        scene = TurnedScene(config, planes, bool(seen["retrieving"]))
        candidates = offered(scene, self.primitives)
        if not candidates:
            return Decision(Action(STOP), state=state)
        futile = np.empty((0, 4))
        if "tried" in before and not seen["carried"]:
            unchanged = not has_changed(config, before["millimetres"] / 1000, seen["height"])
            if unchanged:
                futile = before["tried"]
        choice = self.choose(scene, candidates, futile, query)
        pose = candidates[choice.primitive].poses[choice.index]
        tried = np.vstack([futile, [PRIMITIVES.index(choice.primitive), *pose]])
        state = {**state, "tried": tried, "millimetres": planes[..., HEIGHT].copy()}
        action = action_at(config, planes, choice.primitive, pose)
        return Decision(action, choice.chooser, state=state, extras=choice.extras)
