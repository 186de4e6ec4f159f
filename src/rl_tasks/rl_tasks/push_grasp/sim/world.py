"""The simulated world: scenes, primitives, cameras and truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rl_core.contracts.data import Action, Array, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import Spectator
from rl_core.control.moves import parked
from rl_core.geometry.cameras import camera_pose
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.rendering.camera import TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser
from rl_core.sim.view import SceneView
from rl_tasks.push_grasp.assets.arrangements import Arrangement
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import EpisodeState
from rl_tasks.push_grasp.primitives import perform
from rl_tasks.push_grasp.sim.robot import SimulatedRobot
from rl_tasks.push_grasp.sim.scenes import Scene, draw_scene, retrieves
from rl_tasks.push_grasp.targets import target_blocks

_MOVED = 0.005  # metres
_STEPS_PER_PICTURE = 12
_EYE = np.array([0.62, 0.52, 0.56])  # from the middle
_LOOKED_AT = np.array([-0.03, -0.05, 0.1])  # from the middle


class PushGraspWorld:
    """A `World`."""

    scene: Scene

    def __init__(self, config: PushGraspConfig, files: Sequence[Arrangement] = ()) -> None:
        """Begin episodes from `files`, or else from generated scenes."""
        self._config = config
        self._files = files
        self.cell = SimulatedRobot(config)
        self._parked = ArmPoser(config.arm).posed(parked(config.rig)[config.arm_name], False)
        self._spectator: Spectator | None = None

    def reset(self, key: EpisodeKey) -> Outcome:
        """Lay a new scene."""
        config = self._config
        cell = self.cell
        self.scene = draw_scene(config, self._files, key)
        cell.on_step = None
        cell.lay(self.scene)
        self._state = EpisodeState(config, retrieves(config, key))
        self._wanted = set(cell.pile.blocks)
        if self._state.retrieving:
            lying = {
                k: replace(block, pose=cell.pile.pose(k)) for k, block in cell.pile.blocks.items()
            }
            self._wanted = set(target_blocks(config, lying)[:1])
        self._cameras = [
            TableCamera(
                name,
                camera,
                self.scene.cameras[name],
                camera_pose(config.rig, camera, self._joints),
            )
            for name, camera in config.rig.cameras.items()
        ]
        self._pictures = self._steps = 0
        self.watch(self._spectator)
        outcome = self._outcome(moved=False)
        start = np.array(list(cell.pile.positions().values()), np.float32)
        return replace(outcome, truth={**outcome.truth, "start": start})

    def execute(self, action: Action) -> Outcome:
        """Run a primitive; raise `RobotLearningError` for one that the rig could not."""
        self._state.check(action)
        before = self.cell.pile.positions()
        self._state.count(action, perform(self.cell, self._config, action))
        self._pictures += 1
        shifts = [at - before[number] for number, at in self.cell.pile.positions().items()]
        return self._outcome(moved=any(np.linalg.norm(shift) > _MOVED for shift in shifts))

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. Its noise is new after each primitive."""
        arm = [self._parked.surface]
        blocks = self.cell.pile.surfaces()
        return [camera.capture(arm, blocks, self._pictures) for camera in self._cameras]

    def watch(self, spectator: Spectator | None) -> None:
        """Film primitives for `spectator`, or stop filming."""
        self._spectator = spectator
        self.cell.on_step = self._film if spectator else None

    @property
    def complete(self) -> bool:
        """Whether the very target has reached the bin, or else whether every block has."""
        if self._state.retrieving:
            return bool(self._wanted & set(self.cell.lifted))
        return not self.cell.pile.blocks

    @property
    def _on_map(self) -> set[int]:
        grid = self._config.perception.grid
        positions = self.cell.pile.positions().items()
        cells = {number: grid.to_cells(at) for number, at in positions}
        return {k for k, cell in cells.items() if cell.min() > 0 and cell.max() < grid.size}

    @property
    def _joints(self) -> Array:
        return self._parked.joints[None]

    def _outcome(self, *, moved: bool) -> Outcome:
        on_map = self._on_map
        outcome = self._state.outcome(
            self._state.feedback(self._joints),
            moved=moved,
            lifted=len(self.cell.lifted),
            complete=self.complete,
            lost=not self._wanted & on_map,
        )
        strays = np.array(len(self.cell.pile.blocks) - len(on_map), np.int32)
        return replace(outcome, truth={**outcome.truth, "strays": strays})

    @cached_property
    def _view(self) -> SceneView:
        middle = np.append(self._config.centre, 0)
        return SceneView(self._config.rig, shot=(middle + _EYE, middle + _LOOKED_AT))

    def _film(self) -> None:
        self._steps += 1
        if self._spectator is not None and self._steps % _STEPS_PER_PICTURE == 0:
            cell = self.cell
            arm = self._config.arm_name
            closed = {arm: 1 - cell.gripper.gap / self._config.fingers.opening}
            things = cell.pile.surfaces()
            table = self.scene.table_color
            picture = self._view.draw_things({arm: cell.tool}, closed, things, table)
            self._spectator(picture, _STEPS_PER_PICTURE * PERIOD)
