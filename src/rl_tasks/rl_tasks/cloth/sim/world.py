"""The simulated cloth world: scenes, primitives, cameras and truth."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from rl_core.contracts.data import Action, Array, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import Spectator
from rl_core.contracts.specs import SpecError
from rl_core.control.moves import ToolPose
from rl_core.geometry.cameras import camera_pose
from rl_core.geometry.meshes import VisualMesh, smooth
from rl_core.sim.cloth.flat_area import FlatLay
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.rendering.camera import TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser, PosedArm
from rl_core.sim.view import SceneView
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.episode_state import MAX_MOVES as MAX_MOVES
from rl_tasks.cloth.episode_state import EpisodeState
from rl_tasks.cloth.layout import BLOWER, grippers_of
from rl_tasks.cloth.primitives import perform
from rl_tasks.cloth.sim.robot import SimulatedRobot
from rl_tasks.cloth.sim.scenes import StartState, StartStates, draw_start
from rl_tasks.cloth.sim.variation import Variation, draw_variation

_STEPS_PER_PICTURE = 8


class ClothWorld:
    """A `World`."""

    start: StartState
    variation: Variation
    cloth: Cloth
    cell: SimulatedRobot

    def __init__(self, config: ClothConfig, starts: StartStates | None = None) -> None:
        """Begin episodes from `starts`, or else from generated heaps."""
        self._config = config
        self._starts = starts or partial(draw_start, config.scene, None)
        self._posers = {name: ArmPoser(arm) for name, arm in config.rig.arms.items()}
        self._spectator: Spectator | None = None
        self._state = EpisodeState(config)
        self._steps = 0

    def reset(self, key: EpisodeKey) -> Outcome:
        """Drop a new heap."""
        config = self._config
        self.start = self._starts(key)
        self.variation = varied = draw_variation(config, self.start, key)
        self._flat = FlatLay.measure(self.start.mesh, varied.material)
        self.cloth = Cloth(self.start.mesh, varied.material)
        self.cloth.put(self.start.vertices)
        scene = config.scene.model_copy(update={"jet_speed": varied.jet_speed})
        self.cell = SimulatedRobot(config.model_copy(update={"scene": scene}), self.cloth)
        self._cameras: dict[str, TableCamera] = {}
        self._state = EpisodeState(config)
        self._steps = 0
        return self.outcome()

    def execute(self, action: Action) -> Outcome:
        """Run a primitive; raise `RobotLearningError` for one that the rig could not."""
        self._state.check(action)
        self.cell.on_step = self._film if self._spectator else None
        perform(self.cell, self._config, action)
        self._state.count(action)
        return self.outcome()

    def follow(self, tools: Mapping[str, ToolPose]) -> None:
        """Take a step for each of every tool's poses, (T, 3), in place of a primitive."""
        self.cell.on_step = self._film if self._spectator else None
        self.cell.follow(tools)

    def surface(self) -> VisualMesh:
        """Return the cloth, for a camera."""
        return smooth(self.cloth.vertices, self.cloth.mesh.triangles, self.variation.cloth_colors)

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. Its noise is new after each primitive."""
        rig = self._config.rig
        joints = self._joints()
        for name, camera in rig.cameras.items():
            pose = camera_pose(rig, camera, joints)
            if name not in self._cameras or self._cameras[name].pose != pose:
                self._cameras[name] = TableCamera(name, camera, self.variation.cameras[name], pose)
        grippers = [self._arm(name).surface for name in grippers_of(rig)]
        moving = [*(self._arm(name).surface for name in rig.arms if name == BLOWER), self.surface()]
        number = self._state.rounds * (MAX_MOVES + 1) + self._state.moves
        return [camera.capture(grippers, moving, number) for camera in self._cameras.values()]

    def watch(self, spectator: Spectator | None) -> None:
        """Film primitives for `spectator`, or stop filming."""
        self._spectator = spectator

    @cached_property
    def _view(self) -> SceneView:
        return SceneView(self._config.rig)

    def _arm(self, name: str) -> PosedArm:
        return self._posers[name].posed(self.cell.pose(name), self.cell.active[name])

    def _joints(self) -> Array:
        return np.array([self._arm(name).joints for name in sorted(self._posers)])

    def _film(self) -> None:
        self._steps += 1
        if self._spectator is not None and self._steps % _STEPS_PER_PICTURE == 0:
            varied = self.variation
            cloth = self.cloth
            picture = self._view.draw(
                self.cell.tools,
                self.cell.active,
                cloth.vertices,
                cloth.mesh.triangles,
                varied.cloth_colors,
                varied.table_color,
            )
            self._spectator(picture, _STEPS_PER_PICTURE * PERIOD)

    def outcome(self) -> Outcome:
        """Return the feedback and the truth as they stand."""
        vertices = self.cloth.vertices
        mesh = self.cloth.mesh
        # The comparison is false for NaN too.
        if not np.abs(vertices).max() < 10:
            raise SpecError(
                "The cloth simulation diverged. Move the `scene` settings toward their defaults."
            )
        area, flat_area = self._flat.areas(mesh, vertices)
        feedback = self._state.feedback(self.cell, self._joints())
        return self._state.outcome(feedback, area, flat_area)
