"""The simulator: a base with a camera in a building."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from rl_core.contracts.data import Action, Array, CameraFrame, EpisodeKey, Outcome
from rl_core.contracts.protocols import SceneFiles, Spectator, World
from rl_core.control.driving import drive
from rl_core.sim.snapshot import show
from rl_tasks.navigation.assets.building import CELL, Building
from rl_tasks.navigation.assets.mesh_worlds import MeshWorld
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.perceiver import CAMERA, level_mount, view_intrinsics
from rl_tasks.navigation.sim.camera import render
from rl_tasks.navigation.sim.collider import Collider
from rl_tasks.navigation.sim.hardware import NoisyCamera, SlippingWheels
from rl_tasks.navigation.sim.mesh_camera import render_world
from rl_tasks.navigation.sim.scenes import SceneSampler
from rl_tasks.navigation.tracker import NO_EXPERT, NavigationTracker

_PLAN_SIDE = 400  # pixels, at most
_SPECTATOR_SCALE = 6
STEP_SECONDS = 0.12  # in videos


class SimulatedBase:
    """A round base that drives in a scene. Its `pose` is in the building's frame."""

    def __init__(self, config: NavigationConfig, files: SceneFiles, radius: float) -> None:
        self._scenes = SceneSampler(config, files)
        self._collider = Collider(radius)

    def reset(self, key: EpisodeKey) -> None:
        """Go to the start of the scene that `key` names."""
        scene = self._scenes.sample(key)
        self._appearance = scene.appearance
        self.start = scene.start
        self.pose = scene.start
        self.distances = scene.distances
        self.building = scene.distances.lattice.building
        self._distance = scene.distances.at(scene.start)
        self._collider.load(self.building)
        solid = self.building.solid
        scale = min(_PLAN_SIDE / max(solid.shape), 1)
        plan = cv2.resize(solid.view(np.uint8) * 255, None, None, scale, scale, cv2.INTER_AREA)
        # For reports: (X, Y) uint8 that is 255 where something stands, and its pixels a metre.
        self.plan = {"plan": plan, "plan_scale": np.array(scale / CELL)}

    def move(self, turn: float, forward: float) -> float:
        """Turn, drive until something is in the way, and return the signed metres driven."""
        before = self.pose + np.array([0, 0, turn])
        self.pose = self._collider.drive(before, forward)
        return math.copysign(math.dist(self.pose[:2], before[:2]), forward)

    def distance(self) -> float:
        """Return the geodesic distance or, in a nook between the lattice's nodes, the last one."""
        if math.isfinite(distance := self.distances.at(self.pose)):
            self._distance = distance
        return self._distance

    def render(self, pose: Array, height: float, intrinsics: Array) -> tuple[Array, Array]:
        """Return the colour and depth of a level camera at `pose`."""
        if isinstance(self.building, MeshWorld):
            return render_world(self.building, pose, height, intrinsics)
        assert isinstance(self.building, Building)
        return render(self.building, self._appearance, pose, height, intrinsics)


class NavigationWorld(World):
    """Simulates the task. Its frames are placed in the base's frame."""

    def __init__(self, config: NavigationConfig, files: SceneFiles) -> None:
        self._config = config
        self._base = SimulatedBase(config, files, config.robot.radius)
        self._tracker = NavigationTracker(config)
        self._intrinsics = view_intrinsics(config.view)
        self._mount = level_mount(config.view)
        self._spectator: Spectator | None = None
        self._camera: NoisyCamera | None = None
        self._wheels: SlippingWheels | None = None

    def reset(self, key: EpisodeKey) -> Outcome:
        base = self._base
        base.reset(key)
        begun = self._tracker.begin(base.pose, base.distances.source, base.distance())
        self._steps = 0
        if self._config.sensors == "noisy":
            spans = self._config.variation
            self._camera = NoisyCamera(self._config.view, spans, key.rng("camera"))
            self._wheels = SlippingWheels(spans, key.rng("wheels"))
        return self._completed(replace(begun, truth={**begun.truth, **base.plan}))

    def execute(self, action: Action) -> Outcome:
        """Turn, and then drive until the distance is covered or something is in the way."""
        base = self._base
        turn = float(action.parameters["turn"])
        move = partial(self._wheels.move, base.move) if self._wheels else base.move
        executed = drive(turn, move(turn, float(action.parameters["forward"])))
        self._steps += 1
        outcome = self._tracker.advance(base.pose, base.distances.source, executed, base.distance())
        if self._spectator:
            enlarged = view_intrinsics(self._config.view, _SPECTATOR_SCALE)
            show(self._spectator, lambda: self._render(enlarged)[0], STEP_SECONDS)
        return self._completed(outcome)

    def _completed(self, outcome: Outcome) -> Outcome:
        """Add the simulator's truth. The tracker counts by true poses, which no robot knows."""
        base = self._base
        has_goal = self._config.mode == "pointnav"
        expert = base.distances.expert(base.pose, self._config.robot) if has_goal else NO_EXPERT
        feedback = outcome.feedback
        if wheels := self._wheels:
            goal = wheels.goal_in_odometry(base.pose, base.distances.source) * has_goal
            feedback = {"odometry": wheels.odometry.astype("f4"), "goal": goal.astype("f4")}
        truth = {**outcome.truth, "pose": base.pose, "expert": np.array(expert)}
        return replace(outcome, feedback=feedback, truth=truth)

    def _render(self, intrinsics: Array) -> tuple[Array, Array]:
        return self._base.render(self._base.pose, self._config.view.mount_height, intrinsics)

    def capture(self) -> Sequence[CameraFrame]:
        if self._camera:
            return [self._camera.capture(partial(self._base.render, self._base.pose), self._steps)]
        return [CameraFrame(CAMERA, *self._render(self._intrinsics), self._intrinsics, self._mount)]

    def watch(self, spectator: Spectator | None) -> None:
        """Show the camera's view, enlarged, to `spectator`; or stop."""
        self._spectator = spectator
