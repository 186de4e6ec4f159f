"""What the simulated worlds do alike: they pose the arms, take pictures and make video."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rl_core.config.rig import Rig
from rl_core.contracts.data import Array, CameraFrame, EpisodeKey
from rl_core.contracts.protocols import Spectator, World
from rl_core.geometry.cameras import camera_pose
from rl_core.geometry.meshes import VisualMesh, obstacles_in_sight
from rl_core.sim.fake_drivers.arm_scene import PERIOD
from rl_core.sim.rendering.backdrop import WHOLE_WORKCELL, Shot
from rl_core.sim.rendering.camera import CameraConditions, TableCamera
from rl_core.sim.rendering.posed_arms import ArmPoser, PosedArm
from rl_core.sim.rendering.randomisation import (
    TRAINING_TABLES,
    SensingRandomisation,
    draw_color,
    draw_conditions,
)
from rl_core.sim.snapshot import Snapshot, show
from rl_core.sim.view import SceneView
from rl_tasks.arms.robot import SimulatedRobot


@dataclass(frozen=True)
class Appearance:
    """An episode's table, and each camera's light and noise."""

    table_color: Array  # (3,) RGB, 0 to 255
    cameras: Mapping[str, CameraConditions]


def ideal_appearance(rig: Rig, table_color: Array) -> Appearance:
    """Return a plain table under even light, seen by cameras without error."""
    conditions = CameraConditions(table_color[None, None])
    return Appearance(table_color, dict.fromkeys(rig.cameras, conditions))


def draw_appearance(rig: Rig, settings: SensingRandomisation, key: EpisodeKey) -> Appearance:
    """Return the appearance that `key` names. Only the colour varies unless `settings` apply."""
    color = draw_color(TRAINING_TABLES, key.rng("table"))
    if not settings.applies_to(key):
        return ideal_appearance(rig, color)
    names = sorted(rig.cameras)
    cameras = draw_conditions(settings, color, names, key.rng("looks"), key.rng("sensors"))
    return Appearance(color, cameras)


class ArmWorld(World):
    """A simulated table with a rig around it. A task adds `reset`, `execute` and `surfaces`."""

    steps_per_picture: int  # of the video

    def __init__(self, rig: Rig, robot: SimulatedRobot, shot: Shot = WHOLE_WORKCELL) -> None:
        self.robot = robot
        self._rig = rig
        self._shot = shot  # of the video
        self._posers = {name: ArmPoser(rig.arms[name]) for name in sorted(rig.arms)}

    @abstractmethod
    def surfaces(self) -> Sequence[VisualMesh]:
        """Return what lies on the table now, in the world frame."""

    def _begin_episode(self, appearance: Appearance) -> None:
        """Set up the cameras and the video. Every `reset` calls this."""
        self.appearance = appearance
        self._cameras: dict[str, TableCamera] = {}
        self._picture_number = 0  # selects the cameras' noise; `execute` advances it
        self._steps = 0

    def capture(self) -> Sequence[CameraFrame]:
        """Take a picture with every camera. Its noise is new after each primitive."""
        rig = self._rig
        joints = self._joints()
        for name, camera in rig.cameras.items():
            pose = camera_pose(rig, camera, joints)
            if name not in self._cameras or self._cameras[name].pose != pose:
                self._cameras[name] = TableCamera(name, camera, self.appearance.cameras[name], pose)
        # A blower is aimed anew while the grippers keep still, and those need no redrawing.
        blowers = [name for name in self._posers if rig.arms[name].tool == "blower"]
        fixtures = [self._arm(name).surface for name in self._posers if name not in blowers]
        fixtures += obstacles_in_sight(rig)
        moving = [*(self._arm(name).surface for name in blowers), *self.surfaces()]
        number = self._picture_number
        return [camera.capture(fixtures, moving, number) for camera in self._cameras.values()]

    def _arm(self, name: str) -> PosedArm:
        closed = bool(self.robot.activity().get(name))
        return self._posers[name].posed(self.robot.pose(name), closed)

    def _joints(self) -> Array:
        return np.array([self._arm(name).joints for name in self._posers])

    def watch(self, spectator: Spectator | None) -> None:
        self.robot.on_step = partial(self._on_step, spectator) if spectator else None

    def _on_step(self, spectator: Spectator) -> None:
        self._steps += 1
        if self._steps % self.steps_per_picture == 0:
            show(spectator, self.picture, self.steps_per_picture * PERIOD)

    def snapshot(self) -> Snapshot:
        """Return the workcell as geometry."""
        return Snapshot(self.robot.tools, self.robot.activity(), self.surfaces())

    def picture(self) -> Array:
        """Return the workcell as a person would watch it, (H, W, 3) uint8 RGB."""
        robot = self.robot
        table = self.appearance.table_color
        return self._view.draw_things(robot.tools, robot.activity(), self.surfaces(), table)

    @cached_property
    def _view(self) -> SceneView:
        return SceneView(self._rig, shot=self._shot)
