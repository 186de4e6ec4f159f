"""The simulated world: scenes, primitives, cameras and truth."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import Spectator
from rl_core.geometry.cameras import camera_pose
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.rendering.camera import TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser, PosedArm
from rl_core.sim.view import SceneView
from rl_tasks.articulated.assets.catalogues import ObjectFiles
from rl_tasks.articulated.assets.categories import CATEGORIES
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import NOVEL_TRAVEL, NOVEL_TURN, EpisodeState
from rl_tasks.articulated.perceiver import ObjectPerceiver
from rl_tasks.articulated.pictures import depth_steps
from rl_tasks.articulated.primitives import perform
from rl_tasks.articulated.sim.robot import ContactRobot, SimulatedRobot
from rl_tasks.articulated.sim.scenes import Scene, draw_scene

_VISIBLE = 30  # pixels that a goal must change
_STEPS_PER_PICTURE = 10
_INSET = 100  # pixels of the goal, in a film
_EYE = np.array([-1.05, 0.85, 0.6])  # from the middle of the view


class ArticulatedWorld:
    """A `World`. The arm is drawn, and hides what a real one would, but touches nothing."""

    scene: Scene
    start: Array  # (J,) the joints that the episode begins with

    def __init__(self, config: ArticulatedConfig, files: ObjectFiles) -> None:
        """Take objects from `files`, or else generate them."""
        self._config = config
        self._files = files
        self.cell = SimulatedRobot(config)
        self._poser = ArmPoser(config.arm)
        self._perceiver = ObjectPerceiver(config)
        self._spectator: Spectator | None = None

    def make_solid(self) -> None:
        """Let the object push back on the cup, from the next reset on."""
        self.cell = ContactRobot(self._config)

    def reset(self, key: EpisodeKey) -> Outcome:
        """Lay a new scene, and take its reference picture."""
        config = self._config
        cell = self.cell
        scene = self.scene = draw_scene(config, self._files, key)
        cell.lay(scene.thing)
        joints = self._arm.joints[None]
        self._cameras = [
            TableCamera(name, camera, scene.cameras[name], camera_pose(config.rig, camera, joints))
            for name, camera in config.rig.cameras.items()
        ]
        self._pictures = self._steps = 0
        self._state = EpisodeState(config, bool(scene.starts))
        self._state.reference = self._look_at(scene.reference)
        self.start = scene.reference
        for self.start in scene.starts:
            seen = self._look_at(self.start)["depth"]
            steps = depth_steps(config.view, seen, self._state.reference["depth"])
            if np.count_nonzero(steps) >= _VISIBLE:
                break
        return self._outcome()

    def _look_at(self, joints: Array) -> Arrays:
        self.cell.mechanism.put(joints)
        seen = self._perceiver.observe(self.capture(), {"joints": self._arm.joints[None]})
        self._pictures += 1
        return seen

    def execute(self, action: Action) -> Outcome:
        """Run a primitive; raise `RobotLearningError` for one that cannot come next."""
        self._state.check(action)
        self._state.count(action, perform(self.cell, self._config, action, self._state.grip))
        self._pictures += 1
        return self._outcome()

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. Its noise is new after each primitive."""
        arm = [self._arm.surface]
        parts = self.cell.mechanism.surfaces()
        return [camera.capture(arm, parts, self._pictures) for camera in self._cameras]

    def watch(self, spectator: Spectator | None) -> None:
        """Film primitives for `spectator`, or stop filming."""
        self._spectator = spectator
        self.cell.on_step = self._film if spectator else None

    @property
    def _arm(self) -> PosedArm:
        return self._poser.posed(self.cell.tool, False)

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
        cell = self.cell
        joints = self.cell.mechanism.joints
        units = [NOVEL_TRAVEL if joint.slides else NOVEL_TURN for joint in self.scene.thing.joints]
        truth = {
            "to_reference": cell.to_state(self.scene.reference).astype(np.float32),
            "knows_reference": np.array(True),
            "error": np.array(state.error_left(self.joint_error(joints)), np.float32),
            "novel": np.array(state.is_novel(joints / units)),
            "way_left": np.array(cell.way_left(self.scene.reference), np.float32),
            "category": np.array(self.category, np.int32),
        }
        return state.outcome(state.feedback(cell.tool.position, self._arm.joints[None]), truth)

    @cached_property
    def _view(self) -> SceneView:
        middle = np.array(self._config.view.middle) - (0.15, 0.15, 0)
        return SceneView(self._config.rig, shot=(middle + _EYE, middle))

    def _film(self) -> None:
        self._steps += 1
        if self._spectator is not None and self._steps % _STEPS_PER_PICTURE == 0:
            tools = {self._config.arm_name: self.cell.tool}
            parts = self.cell.mechanism.surfaces()
            picture = self._view.draw_things(tools, {}, parts, self.scene.table_color)
            if self.scene.starts:
                goal = cv2.resize(self._state.reference["image"], (_INSET, _INSET))
                picture[:_INSET, :_INSET] = np.where(goal.any(2, keepdims=True), goal, 230)
            self._spectator(picture, _STEPS_PER_PICTURE * PERIOD)
