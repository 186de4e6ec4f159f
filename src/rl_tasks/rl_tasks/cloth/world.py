"""The simulated cloth world: scenes, primitives, cameras and truth."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from rl_core.contracts.data import Action, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.protocols import Spectator
from rl_core.contracts.specs import ArraySpec, SpecError
from rl_core.geometry.meshes import smooth
from rl_core.sim.camera import TableCamera
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.posed_arms import ArmPoser, PosedArm
from rl_core.sim.raster import covered_area
from rl_core.sim.view import SceneView
from rl_tasks.cloth.cell import SimulatedCell
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import BLOWER, GRIPPER_ARMS
from rl_tasks.cloth.primitives import perform
from rl_tasks.cloth.rules import refusal
from rl_tasks.cloth.scenes import StartState, StartStates, draw_start
from rl_tasks.cloth.variation import Variation, draw_variation

FEEDBACK = {
    "holding": ArraySpec("bool", (2,)),  # left, right
    "grippers": ArraySpec("float32", (2, 3)),  # fingertips, metres, world frame
    "joints": ArraySpec("float32", (3, 6)),  # radians: blower, left, right
    "moves": ArraySpec("int32"),  # primitives run since the last `place`
}
# A round that a policy never ends with `place` times out after this many primitives.
MAX_MOVES = 32

_COVERAGE_CELL = 0.004  # metres
_STEPS_PER_PICTURE = 8


class ClothWorld:
    """A `World`. An episode is a number of rounds, each of which ends with `place`."""

    start: StartState
    variation: Variation
    cloth: Cloth
    cell: SimulatedCell

    def __init__(self, config: ClothConfig, starts: StartStates | None = None) -> None:
        """Begin episodes from `starts`, or else from generated heaps."""
        self._config = config
        self._starts = starts or partial(draw_start, config.scene, None)
        self._posers = {name: ArmPoser(arm) for name, arm in config.rig.arms.items()}
        self._spectator: Spectator | None = None
        self._rounds = self._moves = self._steps = 0

    def reset(self, key: EpisodeKey) -> Outcome:
        """Drop a new heap."""
        config = self._config
        self.start = self._starts(key)
        self.variation = varied = draw_variation(config, self.start, key)
        self.cloth = Cloth(self.start.mesh, varied.material)
        self.cloth.put(self.start.vertices)
        scene = config.scene.model_copy(update={"jet_speed": varied.jet_speed})
        self.cell = SimulatedCell(config.model_copy(update={"scene": scene}), self.cloth)
        self._cameras = [
            TableCamera(name, camera, varied.cameras[name])
            for name, camera in config.rig.cameras.items()
        ]
        self._rounds = self._moves = self._steps = 0
        return self._outcome(None)

    def execute(self, action: Action) -> Outcome:
        """Run a primitive; raise `RobotLearningError` for one that the rig could not."""
        if reason := refusal(self._config, action, self._moves):
            raise RobotLearningError(f"Refused to {action.primitive}: {reason}.")
        self.cell.on_step = self._film if self._spectator else None
        perform(self.cell, self._config, action)
        self._moves += 1
        if action.primitive == "place":
            self._rounds, self._moves = self._rounds + 1, 0
        return self._outcome(action)

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. Its noise is new after each primitive."""
        cloth = smooth(self.cloth.vertices, self.cloth.mesh.triangles, self.variation.cloth_colors)
        grippers = [self._arm(name).surface for name in GRIPPER_ARMS]
        moving = [self._arm(BLOWER).surface, cloth]
        number = self._rounds * (MAX_MOVES + 1) + self._moves
        return [camera.capture(grippers, moving, number) for camera in self._cameras]

    def watch(self, spectator: Spectator | None) -> None:
        """Film primitives for `spectator`, or stop filming."""
        self._spectator = spectator

    @cached_property
    def _view(self) -> SceneView:
        return SceneView(self._config.rig)

    def _arm(self, name: str) -> PosedArm:
        return self._posers[name].posed(self.cell.pose(name), self.cell.active[name])

    def _film(self) -> None:
        self._steps += 1
        if self._spectator is not None and self._steps % _STEPS_PER_PICTURE == 0:
            varied, cloth = self.variation, self.cloth
            picture = self._view.draw(
                self.cell.tools,
                self.cell.active,
                cloth.vertices,
                cloth.mesh.triangles,
                varied.cloth_colors,
                varied.table_color,
            )
            self._spectator(picture, _STEPS_PER_PICTURE * PERIOD)

    def _outcome(self, action: Action | None) -> Outcome:
        vertices, mesh = self.cloth.vertices, self.cloth.mesh
        # The comparison is false for NaN too.
        if not np.abs(vertices).max() < 10:
            raise SpecError(
                "The cloth simulation diverged. Move the `scene` settings toward their defaults."
            )
        feedback = {
            "holding": np.array([self.cell.holding(arm) for arm in GRIPPER_ARMS]),
            "grippers": np.array([self.cell.pose(arm).position for arm in GRIPPER_ARMS], "f4"),
            "joints": np.array([self._arm(name).joints for name in sorted(self._posers)], "f4"),
            "moves": np.array(self._moves, np.int32),
        }
        area = covered_area(vertices, mesh.triangles, _COVERAGE_CELL)
        truth = {"coverage": np.array(area / mesh.flat_area), "flat_area": np.array(mesh.flat_area)}
        stage, goal = "" if action is None else action.primitive, self._config.stop_coverage
        flat = stage == "place" and goal is not None and bool(truth["coverage"] >= goal)
        out_of_time = self._rounds >= self._config.rounds or self._moves >= MAX_MOVES
        return Outcome(
            feedback,
            truth,
            action,
            stage,
            terminated=flat,
            truncated=out_of_time and not flat,
        )
