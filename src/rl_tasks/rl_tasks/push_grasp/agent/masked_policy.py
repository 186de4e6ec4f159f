"""What every policy does around its choice: follow the target, list the actions, and remember."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, Chooser, Decision, Query
from rl_tasks.arms.policy import ArmPolicy
from rl_tasks.push_grasp.agent.candidates import Candidates, TurnedScene
from rl_tasks.push_grasp.agent.fixed_finger import aimed_at
from rl_tasks.push_grasp.agent.views import HEIGHT, make_planes
from rl_tasks.push_grasp.changes import has_changed, is_too_tall
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.scaling import enlarged, full_size, resized
from rl_tasks.push_grasp.targets import follow_target

PRIMITIVES = (GRASP, PUSH)

_METRES_PER_RADIAN = 0.1  # by which two candidates' headings set them apart


@dataclass(frozen=True)
class Choice:
    """The candidate that a policy chose."""

    primitive: str
    pose: Array  # as `action_at` takes it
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
        self.config = full_size(config)
        self._scale = config.scale
        self.primitives = primitives

    def choose(
        self, scene: TurnedScene, candidates: Mapping[str, Candidates], futile: Array, query: Query
    ) -> Choice | None:
        """Choose at random. `futile` (F, 4): primitive and pose of tries that changed nothing."""
        rng = np.random.default_rng(query.seed)
        for primitive in np.roll(list(candidates), -rng.integers(len(candidates))).tolist():
            listed = candidates[primitive]
            order = np.roll(np.arange(len(listed)), -rng.integers(len(listed)))
            if (index := self.first_in(order, listed, scene, query)) is not None:
                return Choice(primitive, listed.poses[index])
        return None

    def first_in(
        self, order: Array, listed: Candidates, scene: TurnedScene, query: Query
    ) -> int | None:
        """Return the first of the candidates in `order` that the rig can make, if any."""
        places = listed.poses[:, :3] * (1, 1, _METRES_PER_RADIAN)
        return self.first_possible(
            query, order, places, lambda k: self._action(scene, listed.primitive, listed.poses[k])
        )

    def _action(self, scene: TurnedScene, primitive: str, pose: Array) -> Action:
        return resized(aimed_at(self.config, scene.planes, primitive, pose), self._scale)

    def _decide(self, query: Query) -> Decision:
        config = self.config
        seen = enlarged(query.observation, self._scale)
        before = query.state
        state = follow_target(config, seen, before)
        planes = make_planes(config, seen, state["target"])
        scene = TurnedScene(config, planes, bool(seen["retrieving"]))
        candidates = offered(scene, self.primitives)
        if not candidates or is_too_tall(config, seen["height"]):
            return Decision(Action(STOP), state=state)
        futile = np.empty((0, 4))
        if "tried" in before and not seen["carried"]:
            unchanged = not has_changed(config, before["millimetres"] / 1000, seen["height"])
            if unchanged:
                futile = before["tried"]
        if not (choice := self.choose(scene, candidates, futile, query)):
            return Decision(Action(STOP), state=state)
        tried = np.vstack([futile, [PRIMITIVES.index(choice.primitive), *choice.pose[:3]]])
        state = {**state, "tried": tried, "millimetres": planes[..., HEIGHT].copy()}
        action = self._action(scene, choice.primitive, choice.pose)
        return Decision(action, choice.chooser, state=state, extras=choice.extras)
