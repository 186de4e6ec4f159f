"""The simulated cloth world: scenes, primitives, cameras and truth."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from rl_core.contracts.data import Action, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.protocols import Spectator
from rl_core.contracts.specs import ArraySpec
from rl_core.sim.camera import TableCamera
from rl_core.sim.cloth.solver import PERIOD, Cloth
from rl_core.sim.raster import covered_area
from rl_core.sim.view import SceneView
from rl_tasks.cloth.cell import SimulatedCell
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.layout import GRIPPER_ARMS
from rl_tasks.cloth.primitives import perform
from rl_tasks.cloth.rules import refusal
from rl_tasks.cloth.scenes import StartState, StartStates, draw_start

FEEDBACK = {
    "holding": ArraySpec("bool", (2,)),  # left, right
    "grippers": ArraySpec("float32", (2, 3)),  # fingertips, metres, world frame
    "moves": ArraySpec("int32"),  # primitives run since the last `place`
}
# A round that a policy never ends with `place` times out after this many primitives.
MAX_MOVES = 32

_COVERAGE_CELL = 0.004  # metres
_STEPS_PER_PICTURE = 8


class ClothWorld:
    """A `World`. An episode is a fixed number of rounds, each of which ends with `place`."""

    start: StartState
    cloth: Cloth
    cell: SimulatedCell

    def __init__(self, config: ClothConfig, starts: StartStates | None = None) -> None:
        """Begin episodes from `starts`, or else from generated heaps."""
        self._config = config
        self._starts = starts or partial(draw_start, config.scene, None)
        self._cameras = [TableCamera(*named) for named in config.rig.cameras.items()]
        self._spectator: Spectator | None = None
        self._rounds = self._moves = self._steps = 0

    def reset(self, key: EpisodeKey) -> Outcome:
        """Drop a new heap."""
        self.start = self._starts(key)
        self.cloth = Cloth(self.start.mesh, self.start.material)
        self.cloth.put(self.start.vertices)
        self.cell = SimulatedCell(self._config, self.cloth, self._film)
        self._rounds = self._moves = self._steps = 0
        return self._outcome(None)

    def execute(self, action: Action) -> Outcome:
        """Run a primitive; raise `RobotLearningError` for one that the rig could not."""
        if reason := refusal(self._config, action, self._moves):
            raise RobotLearningError(f"Refused to {action.primitive}: {reason}.")
        perform(self.cell, self._config, action)
        self._moves += 1
        if action.primitive == "place":
            self._rounds, self._moves = self._rounds + 1, 0
        return self._outcome(action)

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. The arms are not in it."""
        scene, cloth = self.start, self.cloth
        return [
            camera.capture(
                cloth.vertices, cloth.mesh.triangles, scene.cloth_color, scene.table_color
            )
            for camera in self._cameras
        ]

    def watch(self, spectator: Spectator | None) -> None:
        """Film primitives for `spectator`, or stop filming."""
        self._spectator = spectator

    @cached_property
    def _view(self) -> SceneView:
        return SceneView(self._config.rig)

    def _film(self) -> None:
        self._steps += 1
        if self._spectator is not None and self._steps % _STEPS_PER_PICTURE == 0:
            scene, cloth = self.start, self.cloth
            picture = self._view.draw(
                self.cell.tools,
                self.cell.active,
                cloth.vertices,
                cloth.mesh.triangles,
                scene.cloth_color,
                scene.table_color,
            )
            self._spectator(picture, _STEPS_PER_PICTURE * PERIOD)

    def _outcome(self, action: Action | None) -> Outcome:
        vertices, mesh = self.cloth.vertices, self.cloth.mesh
        # The comparison is false for NaN too.
        if not np.abs(vertices).max() < 10:
            raise RobotLearningError(
                "The cloth simulation diverged. Move the `scene` settings toward their defaults."
            )
        feedback = {
            "holding": np.array([self.cell.holding(arm) for arm in GRIPPER_ARMS]),
            "grippers": np.array([self.cell.pose(arm).position for arm in GRIPPER_ARMS], "f4"),
            "moves": np.array(self._moves, np.int32),
        }
        area = covered_area(vertices, mesh.triangles, _COVERAGE_CELL)
        truth = {"coverage": np.array(area / mesh.flat_area), "flat_area": np.array(mesh.flat_area)}
        return Outcome(
            feedback,
            truth,
            action,
            stage="" if action is None else action.primitive,
            truncated=self._rounds >= self._config.rounds or self._moves >= MAX_MOVES,
        )
