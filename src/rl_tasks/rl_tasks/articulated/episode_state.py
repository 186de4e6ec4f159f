"""Keeps an episode's reference picture, grip and counts, alike in simulation and for real."""

import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, EpisodeKey, Outcome, Stream
from rl_core.contracts.specs import ArraySpec
from rl_core.control.moves import Robot
from rl_tasks.arms.episode_state import EpisodeState
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.perceiver import picture_specs
from rl_tasks.articulated.primitives import ATTACH, DRAG, STOP, Grip

NOVEL_TURN = 0.15  # radians from every earlier state, for a hinge
NOVEL_TRAVEL = 0.035  # metres, for a slide

LEARNING_TRUTH = {
    # Metres from the held point to where it is in the reference. A real robot may not know them.
    "to_reference": ArraySpec("float32", (3,)),
    "knows_reference": ArraySpec("bool"),
}


def feedback_specs(config: ArticulatedConfig) -> dict[str, ArraySpec]:
    """Return the specs of the feedback."""
    return picture_specs(config.view, "reference_") | {
        "has_goal": ArraySpec("bool"),  # the reference is a goal, and not the episode's start
        "attached": ArraySpec("bool"),
        "cup": ArraySpec("float32", (3,)),  # metres, world frame
        "travel": ArraySpec("float32", (3,)),  # of the cup, in the last drag
        "joints": ArraySpec("float32", config.rig.joints_shape),  # the arm's, in radians
    }


def has_goal(config: ArticulatedConfig, key: EpisodeKey) -> bool:
    """Return whether an episode begins with a goal picture."""
    if key.stream == Stream.TRAIN:
        return bool(key.rng("mode").uniform() < config.goal_share)
    return config.mode == "goal"


class ArticulatedEpisodeState(EpisodeState):
    """An episode ends when the policy stops it, or after more actions than it may use."""

    def __init__(self, config: ArticulatedConfig, key: EpisodeKey) -> None:
        self._config = config
        self.has_goal = has_goal(config, key)
        self.grip = Grip()
        specs = picture_specs(config.view).items()
        self.reference: Arrays = {name: np.zeros(spec.shape, spec.dtype) for name, spec in specs}
        self._visited: list[Array] = []
        self._greatest_error = 0.0

    def refusal(self, action: Action) -> str | None:
        primitive = action.primitive
        given = action.parameters
        view = self._config.view
        longest = self._config.cup.longest_drag
        if primitive in (ATTACH, DRAG) and self.grip.attached != (primitive == DRAG):
            return "release first" if self.grip.attached else "attach first"
        if "normal" in given and abs(np.linalg.norm(given["normal"]) - 1) > 0.1:
            return "the normal must have length 1"
        if primitive == DRAG and np.linalg.norm(given["stroke"]) > 1.001 * longest:
            return "the stroke is longer than cup.longest_drag"
        if (
            primitive == ATTACH
            and np.linalg.norm(given["position"] - view.middle) > 2 * view.radius
        ):
            return f"{given['position'].round(3).tolist()} is far from view.middle"
        return None

    def feedback(self, robot: Robot, joints: Array) -> Arrays:
        return {
            "reference_image": self.reference["image"],
            "reference_depth": self.reference["depth"],
            "has_goal": np.array(self.has_goal),
            "attached": np.array(self.grip.attached),
            "cup": robot.pose(self._config.arm_name).position.astype(np.float32),
            "travel": self.grip.travel.astype(np.float32),
            "joints": joints.astype(np.float32),
        }

    @property
    def is_over(self) -> bool:
        """Whether the last action was the episode's last."""
        most = self._config.max_drags + 2 * self._config.max_attachments + 1
        return self.action_count >= most or self.stage == STOP

    def error_left(self, error: float) -> float:
        """Return an error from the reference over the first one or, with no goal, the greatest."""
        if not (self.has_goal and self._greatest_error):
            self._greatest_error = max(self._greatest_error, error)
        if self._greatest_error:
            return error / self._greatest_error
        return 0.0 if self.has_goal else 1.0

    def is_novel(self, state: Array) -> bool:
        """Note a state, in units of novelty, and return whether it is a unit from all before."""
        novel = all(np.linalg.norm(state - before) > 1 for before in self._visited)
        if novel:
            self._visited.append(state)
        return novel

    def outcome(self, feedback: Arrays, truth: Arrays) -> Outcome:
        """Return the outcome of the last action."""
        return self._outcome(feedback, truth, over=self.stage == STOP, late=self.is_over)
