"""Reads one picture of objects for `rl predict`, and says why a policy would not touch them."""

import numpy as np

from rl_core.contracts.data import Action, Arrays, Decision, Query
from rl_core.contracts.prediction import Explanation, Hints, PictureReader, Sketch
from rl_core.geometry.kinematics import within_reach
from rl_tasks.arms.first_feedback import PICTURE_KEY, first_feedback
from rl_tasks.push_grasp.changes import is_too_tall
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import PushGraspEpisodeState
from rl_tasks.push_grasp.primitives import PUSH, STOP
from rl_tasks.push_grasp.scaling import full_size
from rl_tasks.push_grasp.targets import follow_target, target_at

_CUT_OFF = (
    "Something runs off the map. If it is the wall of a bin, the policy takes it for an object: "
    "give a target, or make perception.grid.size and scene.workspace smaller."
)


class PushGraspPictureReader(PictureReader):
    """The picture shows a table to clear or, with a target, to retrieve one object from."""

    hints = ("target",)
    points = ("position", "start", "end")

    def __init__(self, config: PushGraspConfig) -> None:
        self._config = config
        self.middle = config.centre
        self.span = config.scene.workspace

    def start(self, seen: Arrays, hints: Hints) -> tuple[Arrays, Arrays]:
        config = self._config
        episode = PushGraspEpisodeState(config, PICTURE_KEY)
        episode.retrieving = config.mode == "retrieve" or hints.target is not None
        state = {} if hints.target is None else target_at(config, seen, hints.target)
        return {**seen, **first_feedback(episode, config.rig)}, state

    def explain(self, query: Query, decision: Decision, hints: Hints) -> Explanation:
        action = decision.action
        if action.primitive == STOP:
            return Explanation(action, reason=self._why_not(query, hints))
        mask = query.observation["mask"]
        notes = [_CUT_OFF] if mask.sum() > mask[1:-1, 1:-1].sum() else []
        return Explanation(action, self._sketch(action), notes=notes)

    def _sketch(self, action: Action) -> Sketch:
        given = action.parameters
        if action.primitive == PUSH:
            return Sketch(np.stack([given["start"], given["end"]]), is_arrow=True)
        along = np.array([np.cos(given["yaw"]), np.sin(given["yaw"]), 0])
        fingers = np.outer([-1, 1], along) * self._config.fingers.opening / 2
        return Sketch(given["position"] + fingers, is_arrow=False)

    def _why_not(self, query: Query, hints: Hints) -> str:
        config = self._config
        seen = query.observation
        wanted = seen["mask"]
        if not wanted.any():
            return (
                f"No object is seen: nothing on the map stands {config.perception.min_height:g} m "
                "above the table, or stands out in colour. Put objects in view, or lower "
                "perception.min_height."
            )
        if is_too_tall(config, seen["height"]):
            return (
                f"Something on the map stands {seen['height'].max():.2f} m high, where the gripper "
                "would hit it. Take it away, or raise primitives.travel_height."
            )
        if seen["retrieving"]:
            wanted = follow_target(full_size(config), seen, query.state)["target"]
        if not wanted.any() and hints.target is not None:
            return (
                "The target's pixel shows no object on the map that stands out in depth. Give one "
                "in the middle of a matt part of one colour: shiny parts return false depths."
            )
        if not wanted.any():
            return "No object matches the settings under `target`. Give a pixel of the target."
        if not within_reach(config.arm, config.perception.grid.cell_centres()[wanted]).any():
            return (
                "There is no valid grasp or push: the objects are out of the arm's reach. Move "
                "them toward ({:g}, {:g}) m in the rig's frame.".format(*self.middle.round(3))
            )
        return (
            "There is no valid grasp or push: what the arm reaches is too wide to grasp, and has "
            "no room to be pushed, or the safety stage refuses every move to it. Use objects that "
            "fit between the fingers, and run `rl rig check`."
        )
