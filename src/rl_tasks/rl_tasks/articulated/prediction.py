"""Reads one picture of an object for `rl predict`, and says why a policy would not attach to it."""

import numpy as np

from rl_core.contracts.data import Arrays, Decision, Query
from rl_core.contracts.errors import InputError
from rl_core.contracts.prediction import Explanation, Hints, PictureReader, Sketch
from rl_core.geometry.kinematics import within_reach
from rl_tasks.arms.first_feedback import PICTURE_KEY, first_feedback
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import ArticulatedEpisodeState
from rl_tasks.articulated.pictures import Comparison
from rl_tasks.articulated.primitives import ATTACH

_NO_OBJECT = (
    "No object is seen: nothing stands on the table near view.middle. Put one in view or, with a "
    "rig, set view.middle to where it stands."
)
_AT_GOAL = (
    "The object looks as it does in the goal picture, so nothing need move. Give a goal in which "
    "a door or a drawer stands otherwise."
)
_UNREACHED = "The position is beyond the arm's stated reach. Move the object nearer to the arm."


class ArticulatedPictureReader(PictureReader):
    """The picture shows an object to explore or, with a goal picture, to bring to that."""

    hints = ("goal",)
    points = ("position",)
    directions = ("normal",)

    def __init__(self, config: ArticulatedConfig) -> None:
        self._config = config
        self.middle = np.array(config.scene.position)
        self.span = config.view.radius

    def start(self, seen: Arrays, hints: Hints) -> tuple[Arrays, Arrays]:
        if self._config.mode == "goal" and hints.goal is None:
            raise InputError(
                "The mode goal needs a picture of the goal. Give --goal-color and --goal-depth, "
                "or leave the mode out."
            )
        episode = ArticulatedEpisodeState(self._config, PICTURE_KEY)
        episode.has_goal = hints.goal is not None
        episode.reference = hints.goal or seen
        return {**seen, **first_feedback(episode, self._config.rig)}, {}

    def explain(self, query: Query, decision: Decision, hints: Hints) -> Explanation:
        action = decision.action
        if action.primitive != ATTACH:
            shows = Comparison(self._config.view, query.observation).now.shows.any()
            return Explanation(action, reason=_AT_GOAL if shows else _NO_OBJECT)
        position = action.parameters["position"]
        standoff = position + self._config.cup.standoff * action.parameters["normal"]
        notes = [] if within_reach(self._config.arm, position) else [_UNREACHED]
        return Explanation(
            action, Sketch(np.stack([standoff, position]), is_arrow=True), notes=notes
        )
