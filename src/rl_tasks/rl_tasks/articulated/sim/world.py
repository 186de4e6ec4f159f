"""The simulated world of the articulated task: scenes, primitives and truth."""

from dataclasses import asdict

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, EpisodeKey, Outcome, Stream
from rl_core.contracts.errors import InputError
from rl_core.control.moves import parked
from rl_core.control.trajectories import UnsafeCommand
from rl_core.geometry.meshes import VisualMesh
from rl_tasks.arms.world import ArmWorld, draw_appearance
from rl_tasks.articulated.assets.catalogues import ObjectFiles
from rl_tasks.articulated.assets.generated import CATEGORIES
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import NOVEL_TRAVEL, NOVEL_TURN, ArticulatedEpisodeState
from rl_tasks.articulated.perceiver import ObjectPerceiver
from rl_tasks.articulated.primitives import Cup, Grip
from rl_tasks.articulated.sim.goals import LeftOut, fair_starts
from rl_tasks.articulated.sim.motion_labels import held_joint, place_labels
from rl_tasks.articulated.sim.robot import ContactRobot, SuctionRobot
from rl_tasks.articulated.sim.scenes import RANDOM_TRIES, draw_object, draw_scene

_SCENES = 8  # that are drawn of one object, before another takes its place
_MOST_IN_TURN = 20  # objects that are tried, after those drawn at random
_INSET = 100  # pixels along each side of the goal picture, in the video
_EYE = np.array([-1.05, 0.85, 0.6])  # the video's camera, in metres from what it looks at


class ArticulatedWorld(ArmWorld):
    """An object with joints. The arm hides what a real one would, but touches nothing."""

    steps_per_picture = 10
    robot: SuctionRobot
    start: Array  # (J,) the joints that the episode begins with

    def __init__(self, config: ArticulatedConfig, files: ObjectFiles, solid: bool = False) -> None:
        """Take objects from `files`, or else generate them. `solid` ones push back on the cup."""
        robot = ContactRobot(config) if solid else SuctionRobot(config)
        middle = np.array(config.view.middle) - (0.15, 0.15, 0)
        super().__init__(config.rig, robot, shot=(middle + _EYE, middle))
        self._config = config
        self._files = files
        self._perceiver = ObjectPerceiver(config)

    def reset(self, key: EpisodeKey) -> Outcome:
        """Lay a new scene, and take its reference picture."""
        config = self._config
        self._begin_episode(draw_appearance(config.rig, config.randomisation, key))
        self._state = ArticulatedEpisodeState(config, key)
        self._is_training = key.stream == Stream.TRAIN
        self._left_out = LeftOut()
        self._labelled = np.zeros(0)  # the joints in the last picture that was labelled
        self.start = self._lay_scene(key)
        self._state.reference = self._look_at(self.scene.reference)
        self.robot.mechanism.put(self.start)
        return self._outcome()

    def _lay_scene(self, key: EpisodeKey) -> Array:
        """Draw scenes until one has a goal that shows, if it needs one. Return its start, (J,)."""
        config = self._config
        count = sum(map(len, self._files.get(key.split, {}).values()))
        for attempt in range(_SCENES * (RANDOM_TRIES + min(count, _MOST_IN_TURN))):
            if not attempt % _SCENES:
                thing = draw_object(config, self._files, key, attempt // _SCENES)
            self.scene = draw_scene(config, thing, key, attempt)
            self.robot.lay(self.scene)
            if not self._state.has_goal:
                return self.scene.reference
            counts = self._left_out
            starts = fair_starts(config, self.scene, self.robot.mechanism, self._look_at, counts)
            # Only a score needs all joints counted.
            for start in starts if self._is_training else list(starts):
                return start
            counts.scenes_redrawn += 1
        raise InputError(
            f"No goal can be set on {thing.name}, or on any other object that was tried: in "
            f"{attempt + 1} scenes, no part both showed its move and had room for the cup. "
            "Check `view`, scene.size and cup.diameter."
        )

    def _look_at(self, joints: Array) -> Arrays:
        self.robot.mechanism.put(joints)
        seen = self._perceiver.observe(self.capture(), {"joints": self._joints()})
        self._picture_number += 1
        return seen

    def execute(self, action: Action) -> Outcome:
        self._state.check(action)
        try:
            self._state.grip = Cup(self.robot, self._config).perform(action, self._state.grip)
        except UnsafeCommand:  # only the way to `park` raises, and a robot would plan round
            self.robot.tools = parked(self._rig)
            self._state.grip = Grip()
        self._state.count(action)
        self._picture_number += 1
        return self._outcome()

    def surfaces(self) -> list[VisualMesh]:
        return self.robot.mechanism.surfaces()

    def joint_error(self, joints: Array) -> float:
        """Return how far all joints (J,) are from the reference, in shares of their ranges."""
        lower, upper = self.scene.thing.limits
        return float((np.abs(joints - self.scene.reference) / (upper - lower)).sum())

    @property
    def category(self) -> int:
        """The number of the object's category, or -1 for a user's."""
        return -1 if self._files else CATEGORIES.index(self.scene.thing.name)

    def _outcome(self) -> Outcome:
        state = self._state
        joints = self.robot.mechanism.joints
        units = [NOVEL_TRAVEL if joint.slides else NOVEL_TURN for joint in self.scene.thing.joints]
        truth = {
            "to_reference": self.robot.travel_to(self.scene.reference).astype(np.float32),
            "knows_reference": np.array(True),
            "error": np.array(state.error_left(self.joint_error(joints)), np.float32),
            "novel": np.array(state.is_novel(joints / units)),
            "way_left": np.array(self.robot.travel_left(self.scene.reference), np.float32),
            "category": np.array(self.category, np.int32),
        }
        if self._is_training:
            truth |= self._labels()
        elif state.has_goal:
            truth |= {name: np.array(n, np.int32) for name, n in asdict(self._left_out).items()}
        return state.outcome(state.feedback(self.robot, self._joints()), truth)

    def _labels(self) -> Arrays:
        """Label the joint that is held or, while the arm is parked, all that shows anew."""
        state = self._state
        robot = self.robot
        reference = self.scene.reference
        if robot.holding(self._config.arm_name):
            return {"held_joint": held_joint(robot.mechanism, robot.held_part, reference)}
        joints = robot.mechanism.joints
        if state.grip.attached or np.array_equal(joints, self._labelled):
            return {}
        self._labelled = joints
        return place_labels(robot.mechanism, reference, state.reference, self._config.cup.diameter)

    def picture(self) -> Array:
        picture = super().picture()
        if self._state.has_goal:
            goal = cv2.resize(self._state.reference["image"], (_INSET, _INSET))
            picture[:_INSET, :_INSET] = np.where(goal.any(2, keepdims=True), goal, 230)
        return picture
