"""The simulator: a base with a camera in a building."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, Arrays, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import SceneFiles, Spectator
from rl_core.control.driving import drive
from rl_tasks.navigation.assets.building import CELL
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.perceiver import CAMERA, level_mount, view_intrinsics
from rl_tasks.navigation.sim.camera import photograph
from rl_tasks.navigation.sim.collider import Collider
from rl_tasks.navigation.sim.scenes import Scene, SceneSampler
from rl_tasks.navigation.tracker import NO_EXPERT, NavigationTracker

_PLAN_SIDE = 400  # pixels, at most
_SPECTATOR_SCALE = 6
STEP_SECONDS = 0.12  # in films


def scene_truth(scene: Scene) -> Arrays:
    """Return `plan`, (X, Y) uint8 that is 255 where something stands, and its `plan_scale`."""
    solid = scene.distances.lattice.building.heights > 0
    scale = min(_PLAN_SIDE / max(solid.shape), 1)
    plan = cv2.resize(solid.view(np.uint8) * 255, None, None, scale, scale, cv2.INTER_AREA)
    return {"plan": plan, "plan_scale": np.array(scale / CELL)}  # pixels a metre


class NavigationWorld:
    """A `World`. Its odometry is exact, and its frames are placed in the base's frame."""

    def __init__(self, config: NavigationConfig, files: SceneFiles) -> None:
        self._config = config
        self._scenes = SceneSampler(config, files)
        self._contacts = Collider(config.robot.radius)
        self._trip = NavigationTracker(config)
        self._intrinsics = view_intrinsics(config.view)
        self._mount = level_mount(config.view)
        self._spectator: Spectator | None = None

    def reset(self, key: EpisodeKey) -> Outcome:
        """Enter the scene that `key` names."""
        scene = self._scene = self._scenes.lay(key)
        self._building = scene.distances.lattice.building
        self._pose = scene.start
        self._contacts.enter(self._building)
        self._distance = scene.distances.at(scene.start)
        begun = self._trip.begin(scene.start, scene.distances.source, self._distance)
        return replace(begun, truth={**begun.truth, **self._truth(), **scene_truth(scene)})

    def execute(self, action: Action) -> Outcome:
        """Turn, and then drive until the distance is covered or something is in the way."""
        turn = float(action.parameters["turn"])
        forward = float(action.parameters["forward"])
        before = self._pose + np.array([0, 0, turn])
        distances = self._scene.distances
        pose = self._pose = self._contacts.driven(before, forward) if forward else before
        executed = drive(turn, math.copysign(math.dist(pose[:2], before[:2]), forward))
        # In a nook between the lattice's nodes, the last distance is the best that is known.
        distance = distances.at(pose)
        self._distance = distance if math.isfinite(distance) else self._distance
        outcome = self._trip.advance(pose, distances.source, executed, self._distance)
        if self._spectator:
            self._spectator(self._picture(_SPECTATOR_SCALE)[0], STEP_SECONDS)
        return replace(outcome, truth={**outcome.truth, **self._truth()})

    def _truth(self) -> Arrays:
        config = self._config
        distances = self._scene.distances
        expert = (
            distances.expert(self._pose, config.robot) if config.mode == "pointnav" else NO_EXPERT
        )
        return {"pose": self._pose, "expert": np.array(expert)}

    def _picture(self, scale: int) -> tuple[Array, Array]:
        view = self._config.view
        intrinsics = self._intrinsics if scale == 1 else view_intrinsics(view, scale)
        return photograph(
            self._building, self._scene.look, self._pose, view.mount_height, intrinsics
        )

    def capture(self) -> Sequence[CameraFrame]:
        """Take the picture."""
        return [CameraFrame(CAMERA, *self._picture(1), self._intrinsics, self._mount)]

    def watch(self, spectator: Spectator | None) -> None:
        """Show the camera's view, enlarged, to `spectator`; or stop."""
        self._spectator = spectator
