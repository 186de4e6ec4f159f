"""The simulated world of the articulated task: scenes, primitives and truth."""

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, EpisodeKey, Outcome
from rl_core.control.moves import parked
from rl_core.control.trajectories import UnsafeCommand
from rl_core.geometry.meshes import VisualMesh
from rl_tasks.arms.world import ArmWorld, draw_appearance
from rl_tasks.articulated.assets.catalogues import ObjectFiles
from rl_tasks.articulated.assets.categories import CATEGORIES
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import NOVEL_TRAVEL, NOVEL_TURN, ArticulatedEpisodeState
from rl_tasks.articulated.perceiver import ObjectPerceiver
from rl_tasks.articulated.pictures import depth_steps
from rl_tasks.articulated.primitives import Cup, Grip
from rl_tasks.articulated.sim.robot import ContactRobot, SuctionRobot
from rl_tasks.articulated.sim.scenes import draw_scene

_VISIBLE = 30  # pixels that a goal must change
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
        scene = draw_scene(config, self._files, key)
        self.scene = scene
        self.robot.lay(scene.thing)
        self._begin_episode(draw_appearance(config.rig, config.randomisation, key))
        self._state = ArticulatedEpisodeState(config, key)
        self._state.reference = self._look_at(scene.reference)
        self.start = scene.reference
        for start in scene.starts:
            self.start = start
            seen = self._look_at(start)["depth"]
            steps = depth_steps(config.view, seen, self._state.reference["depth"])
            if np.count_nonzero(steps) >= _VISIBLE:
                break
        return self._outcome()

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
        return -1 if self._files else list(CATEGORIES).index(self.scene.thing.name)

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
        return state.outcome(state.feedback(self.robot, self._joints()), truth)

    def picture(self) -> Array:
        picture = super().picture()
        if self._state.has_goal:
            goal = cv2.resize(self._state.reference["image"], (_INSET, _INSET))
            picture[:_INSET, :_INSET] = np.where(goal.any(2, keepdims=True), goal, 230)
        return picture
