"""Which building an episode plays in, and where it starts and should end."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.geometry.planar import seen_from
from rl_tasks.navigation.assets.building import CELL
from rl_tasks.navigation.assets.floor_plans import generate_building
from rl_tasks.navigation.assets.mesh_worlds import (
    SDF_SUFFIXES,
    WORLD_SUFFIXES,
    MeshWorld,
    read_world,
)
from rl_tasks.navigation.assets.occupancy_maps import MAP_SUFFIXES, map_notes, read_map
from rl_tasks.navigation.assets.styles import draw_appearance
from rl_tasks.navigation.config import DEPTH, TRAIN, NavigationConfig, RobotConfig, WorldConfig
from rl_tasks.navigation.sim.geodesics import GeodesicDistances, Lattice

_SHORTEST = 1.0  # metres along the path from start to goal
_LONGEST = 30.0
_EPISODES_PER_VISIT = 8  # in training, so that a building is not made anew for each
_TRIES = 20


@dataclass(frozen=True)
class Scene:
    """An episode's building, colours, start and goal. Places are in the building's frame."""

    appearance: Array  # see `draw_appearance`
    start: Array  # x, y and heading
    distances: GeodesicDistances  # from the goal in pointnav, and else from the start


def building_key(key: EpisodeKey, train_buildings: int) -> EpisodeKey:
    """Name an episode's building. Validation, and `unseen`, never name one of training's."""
    if key.split != TRAIN or key.stream == Stream.VALIDATION:
        return key
    visit = key.index // (_EPISODES_PER_VISIT if key.stream == Stream.TRAIN else 1)
    number = EpisodeKey(key.stream, TRAIN, key.seed, visit).rng("visit").integers(train_buildings)
    return EpisodeKey(Stream.TRAIN, TRAIN, 0, int(number))


@lru_cache(96)  # more than the environments that step together
def _generated_lattice(key: EpisodeKey, robot: RobotConfig, detailed: bool) -> Lattice:
    return Lattice(generate_building(key.rng("building"), detailed, robot.height), robot.radius)


@lru_cache(1)
def _users_lattice(
    files: SceneFiles, _modified: int, robot: RobotConfig, world: WorldConfig
) -> Lattice:
    path = files.scene
    assert path
    if is_world := path.suffix.lower() in WORLD_SUFFIXES:
        lattice = Lattice(read_world(path, files.assets, world, robot.height), robot.radius)
    elif path.suffix.lower() in MAP_SUFFIXES:
        lattice = Lattice(read_map(path), robot.radius)
    else:
        raise InputError(
            f"{path} is not a map's YAML file, a Gazebo world or a scan. Give the YAML file that "
            f"names a map's image, or one of: {', '.join(WORLD_SUFFIXES)}."
        )
    if not len(lattice.main) or np.ptp(lattice.places[lattice.main], axis=0).max() < _SHORTEST:
        keys = "world.scale, up and floor" if is_world else "its resolution, negate and free_thresh"
        raise InputError(
            f"{path} has no free space in which a robot of radius {robot.radius:g} m can drive "
            f"{_SHORTEST:g} m. Check {keys}."
        )
    return lattice


def users_lattice(config: NavigationConfig, files: SceneFiles) -> Lattice | None:
    """Return the lattice of the user's map or world, if there is one."""
    path = files.scene
    if files.assets and not (path and path.suffix.lower() in SDF_SUFFIXES):
        raise InputError(
            "navigation takes no assets but the models of a Gazebo world. Give the world as the "
            "scene, or leave them out."
        )
    if not path:
        return None
    return _users_lattice(files, path.stat().st_mtime_ns, config.robot, config.world)


def scene_notes(config: NavigationConfig, files: SceneFiles) -> list[str]:
    """Tell what was made of the user's map or world."""
    if not (files.scene and (lattice := users_lattice(config, files))):
        return []
    plan = lattice.building
    return plan.notes if isinstance(plan, MeshWorld) else map_notes(files.scene)


class SceneSampler:
    """Draws scenes in generated buildings, or in the user's map or world."""

    def __init__(self, config: NavigationConfig, files: SceneFiles) -> None:
        self._config = config
        self._map = users_lattice(config, files)
        if self._map:
            self.sample(EpisodeKey(Stream.VALIDATION, TRAIN, 0, 0))
        elif config.start or config.goal:
            raise InputError("start and goal are places on a map. Give one as the scene.")

    def sample(self, key: EpisodeKey) -> Scene:
        """Return the scene that `key` names."""
        config = self._config
        rng = key.rng("scene")
        if key.stream == Stream.TRAIN and key.split != TRAIN:
            raise InputError(f"The split {key.split} is held out. Learn on {TRAIN}.")
        lattice = self._map or _generated_lattice(
            building_key(key, config.train_buildings), config.robot, config.furniture == "detailed"
        )
        start, distances = self._start_and_goal(lattice, rng)
        if config.mode != "pointnav":
            distances = lattice.distances(start[:2]) or distances
        style = config.style
        if key.stream == Stream.TRAIN:
            style = config.train_style or ("varied" if config.policy == DEPTH else style)
        return Scene(draw_appearance(style, key.rng("look")), start, distances)

    def _start_and_goal(
        self, lattice: Lattice, rng: np.random.Generator
    ) -> tuple[Array, GeodesicDistances]:
        """Return the start, and the distances from the goal."""
        config = self._config
        heading = rng.uniform(-math.pi, math.pi)
        from_goal = distances_from(lattice, "goal", config.goal) if config.goal else None
        if config.start:
            from_start = distances_from(lattice, "start", config.start[:2])
            start = np.append(from_start.source, config.start[2] - lattice.building.origin[2])
            if from_goal and math.isinf(from_goal.at(start)):
                raise InputError(
                    f"The goal {config.goal} is unreachable: no path from the start is wide "
                    f"enough for a robot of radius {lattice.radius:g} m. Choose another."
                )
            if from_goal:
                return start, from_goal
            if (goal := _other_end(from_start, rng)) is not None:
                return start, lattice.distances(goal) or from_start
        else:
            for _ in range(_TRIES):
                distances = from_goal or lattice.distances(lattice.places[rng.choice(lattice.main)])
                if distances and (place := _other_end(distances, rng)) is not None:
                    return np.append(place, heading), distances
        name = "start" if config.start else "goal"
        raise InputError(f"The {name} is unreachable from {_SHORTEST:g} m away. Choose another.")


def distances_from(lattice: Lattice, name: str, place: tuple[float, ...]) -> GeodesicDistances:
    """Return the distances from (x, y) in the map's frame; raise `InputError` if it is blocked."""
    source = seen_from(lattice.building.origin, (*place, 0))[:2]
    if (outside := lattice.building.outside) is not None:
        x, y = np.clip(source // CELL, 1, np.subtract(outside.shape, 2)).astype(int)
        if outside[x, y]:
            raise InputError(
                f"The {name} ({place[0]:g}, {place[1]:g}) is outside the building: beyond its "
                "walls, or in a map's grey, unseen space that only free_thresh makes free. Give a "
                "free place inside the walls."
            )
    distances = lattice.distances(source)
    if distances is None:
        raise InputError(
            f"The {name} ({place[0]:g}, {place[1]:g}) is unreachable: it is not free, or within "
            f"{lattice.radius:g} m of something. Give a free place, in metres in the map's frame."
        )
    return distances


def _other_end(distances: GeodesicDistances, rng: np.random.Generator) -> Array | None:
    """Draw a path's other end. Straight paths are rare, as in Habitat (Savva et al., 2019)."""
    lengths = distances.of_nodes
    regions = distances.lattice.regions
    region = regions[np.where(regions < 0, np.inf, lengths).argmin()]
    in_range = (lengths >= _SHORTEST) & (lengths <= _LONGEST)
    nodes = np.flatnonzero(in_range & (regions == region) & (regions >= 0))
    if not len(nodes):
        return None
    places = distances.lattice.places[nodes]
    detours = lengths[nodes] / np.hypot(*(places - distances.source).T)
    weights = np.where(detours < 1.1, 20 * (detours - 0.98) ** 2, 1)
    return np.asarray(rng.choice(places, p=weights / weights.sum()))
