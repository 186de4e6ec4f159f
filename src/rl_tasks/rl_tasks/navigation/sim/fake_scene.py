"""The building around a base whose drivers are fake."""

import math

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Vector3
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.geometry.planar import placed_in
from rl_core.sim.fake_drivers.base_scene import FakeBaseScene
from rl_tasks.navigation.config import NavigationConfig
from rl_tasks.navigation.sim.scenes import distances_from
from rl_tasks.navigation.sim.world import SimulatedBase

_BODY_SHARE = 0.8  # of the radius that the base keeps clear


class FakeBuildingScene(FakeBaseScene):
    """A building for a fake base. It counts the `contacts` that the obstacle stop let happen."""

    def __init__(self, config: NavigationConfig, files: SceneFiles) -> None:
        self._has_goal = config.mode == "pointnav"
        self._body = _BODY_SHARE * config.robot.radius
        self._base = SimulatedBase(config, files, self._body)

    @property
    def pose(self) -> Array:
        return placed_in(self._base.building.origin, self._base.pose)

    def lay(self, key: EpisodeKey) -> Array:
        self._base.reset(key)
        self._contacts = 0
        return placed_in(self._base.building.origin, (*self._base.distances.source, 0))[:2]

    def aim(self, goal: Array) -> None:
        if self._has_goal:
            distances = distances_from(self._base.distances.lattice, "goal", tuple(goal))
            if math.isinf(distances.at(self._base.start)):
                raise InputError("The goal is unreachable: no path is wide enough. Choose another.")
            self._base.distances = distances

    def move(self, turn: float, forward: float) -> float:
        driven = self._base.move(turn, forward)
        if abs(driven) < abs(forward) - 1e-6:
            self._contacts += 1
        return driven

    def photograph(self, mount: Vector3, intrinsics: Array) -> tuple[Array, Array]:
        ahead = np.array(mount[:2]) * min(self._body / (math.hypot(*mount[:2]) or 1), 1)
        pose = placed_in(self._base.pose, (*ahead, 0))  # within the body, so never within a wall
        return self._base.render(pose, mount[2], intrinsics)

    def truth(self) -> Arrays:
        """Return the geodesic distances of now and of the start, the pose and the plan."""
        base = self._base
        distances = np.array([base.distance(), base.distances.at(base.start)])
        contacts = np.array(self._contacts)
        return {"distances": distances, "pose": base.pose, "contacts": contacts, **base.plan}
