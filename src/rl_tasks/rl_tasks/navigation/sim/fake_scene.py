"""The building around a base whose drivers are simulated."""

import math

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Vector3
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.geometry.planar import placed_in
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.sim.camera import photograph
from rl_tasks.navigation.sim.collider import Collider
from rl_tasks.navigation.sim.scenes import SceneSampler, given_place
from rl_tasks.navigation.sim.world import scene_truth

_BODY_SHARE = 0.8  # of the radius that the base keeps clear


class FakeBuildingScene:
    """A `FakeBaseScene`. Its truth counts the `contacts` that the obstacle stop let happen."""

    def __init__(self, config: NavigationConfig, files: SceneFiles) -> None:
        self._config = config
        self._scenes = SceneSampler(config, files)
        self._body = _BODY_SHARE * config.robot.radius
        self._contacts = Collider(self._body)

    @property
    def pose(self) -> Array:
        """Where the base truly is."""
        return placed_in(self._building.origin, self._pose)

    def lay(self, key: EpisodeKey) -> Array:
        """Put the base at an episode's start, and return its goal."""
        scene = self._scene = self._scenes.lay(key)
        self._distances = scene.distances
        self._pose = scene.start
        self._plan = scene_truth(scene)
        self._building = scene.distances.lattice.building
        self._touches = 0
        self._first = self._distance = scene.distances.at(scene.start)
        self._contacts.enter(self._building)
        return placed_in(self._building.origin, (*scene.distances.source, 0))[:2]

    def aim(self, goal: Array) -> None:
        """Score the episode by this goal; raise `InputError` if it is unreachable."""
        if self._config.mode == "pointnav":
            distances = given_place(self._distances.lattice, "goal", tuple(goal))
            if math.isinf(first := distances.at(self._scene.start)):
                raise InputError("The goal is unreachable: no path is wide enough. Choose another.")
            self._distances = distances
            self._first = first

    def move(self, turn: float, forward: float) -> float:
        """Turn, drive until something is in the way, and return the metres driven."""
        before = self._pose + np.array([0, 0, turn])
        self._pose = self._contacts.driven(before, forward)
        driven = math.dist(before[:2], self._pose[:2])
        self._touches += driven < abs(forward) - 1e-6
        return math.copysign(driven, forward)

    def photograph(self, mount: Vector3, intrinsics: Array) -> tuple[Array, Array]:
        """Return a level camera's colour and depth."""
        ahead = np.array(mount[:2]) * min(self._body / (math.hypot(*mount[:2]) or 1), 1)
        pose = placed_in(self._pose, (*ahead, 0))  # within the body, and so never within a wall
        return photograph(self._building, self._scene.look, pose, mount[2], intrinsics)

    def truth(self) -> Arrays:
        """Return the geodesic distances of now and of the start, the pose and the plan."""
        if math.isfinite(distance := self._distances.at(self._pose)):
            self._distance = distance
        distances = np.array([self._distance, self._first])
        return {
            "distances": distances,
            "pose": self._pose,
            "contacts": np.array(self._touches),
            **self._plan,
        }
