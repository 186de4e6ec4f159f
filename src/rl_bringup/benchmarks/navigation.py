"""Navigation's environment steps per second, against a plain PyBullet loop."""

import math
import time
from typing import Any

import numpy as np

from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.contracts.protocols import SceneFiles
from rl_core.runs.resolution import SetupRequest, resolve
from rl_core.sim.bullet import connect
from rl_tasks.navigation.actions import actions_of, expert_choices
from rl_tasks.navigation.assets.building import Building, outline_of, upright_faces
from rl_tasks.navigation.config import UNSEEN, NavigationConfig, ViewConfig
from rl_tasks.navigation.sim.scenes import SceneSampler

EPISODES = 20
_PLAIN = "furniture=blocks", "sensors=exact", "scan=false"  # no more than PyBullet's side does


def _load(client: Any, building: Building) -> int:
    """Load the floor and each thing's sides, with no textures, tops or ceiling. Return a base."""
    client.resetSimulation()
    heights = building.heights
    meshes = [upright_faces(outline_of(heights == top), top) for top in np.unique(heights)[1:]]
    for vertices, triangles in meshes:
        both_sides = np.concatenate([triangles, triangles[:, ::-1]]).ravel().tolist()
        mesh = {"vertices": vertices.tolist(), "indices": both_sides}
        solid = client.createCollisionShape(client.GEOM_MESH, **mesh)
        client.createMultiBody(0, solid, client.createVisualShape(client.GEOM_MESH, **mesh))
    floor = client.createVisualShape(client.GEOM_BOX, halfExtents=(20, 20, 0.001))
    client.createMultiBody(0, -1, floor)
    base: int = client.createMultiBody(1, client.createCollisionShape(client.GEOM_SPHERE, 0.01))
    return base


def _plain_seconds(client: Any, building: Building, poses: list[Array], view: ViewConfig) -> float:
    base = _load(client, building)
    upright = math.degrees(2 * math.atan(view.height / 2 / view.focal_length))
    lens = client.computeProjectionMatrixFOV(upright, view.width / view.height, 0.05, 30)
    options = {"renderer": client.ER_TINY_RENDERER, "flags": client.ER_NO_SEGMENTATION_MASK}
    start = time.perf_counter()
    for x, y, heading in poses:
        client.resetBasePositionAndOrientation(base, (x, y, 0.1), (0, 0, 0, 1))
        client.stepSimulation()
        ahead = x + math.cos(heading), y + math.sin(heading), view.mount_height
        eye = client.computeViewMatrix((x, y, view.mount_height), ahead, (0, 0, 1))
        client.getCameraImage(view.width, view.height, eye, lens, **options)
    return time.perf_counter() - start


def measure(episodes: int) -> dict[str, Any]:
    """Follow the expert, and then the same poses in PyBullet. Neither side's loading is timed."""
    setup = resolve(SetupRequest("navigation", policy="random", overrides=_PLAIN))
    client = connect()
    config = setup.config
    environment = setup.make_environment()
    assert isinstance(config, NavigationConfig)
    actions = actions_of(config.robot)
    scenes = SceneSampler(config, SceneFiles())
    for index in range(-1, episodes):
        if index < 1:  # the first compiles
            seconds = dict.fromkeys(("ours", "pybullet", "resets"), 0.0)
            steps = 0
        key = EpisodeKey(Stream.VALIDATION, UNSEEN, 0, index)
        poses = []
        start = time.perf_counter()
        outcome = environment.reset(key).outcome
        begun = time.perf_counter()
        while not (outcome.terminated or outcome.truncated):
            outcome = environment.step(actions[expert_choices(outcome.truth["expert"])]).outcome
            poses.append(outcome.truth["pose"])
        seconds["ours"] += time.perf_counter() - begun
        seconds["resets"] += begun - start
        building = scenes.sample(key).distances.lattice.building
        assert isinstance(building, Building)
        seconds["pybullet"] += _plain_seconds(client, building, poses, config.view)
        steps += len(poses)
    return {
        "ratios": {"pybullet": seconds["pybullet"] / seconds["ours"]},
        "steps_per_second": {name: steps / seconds[name] for name in ("ours", "pybullet")},
        "milliseconds_per_new_building": 1000 * seconds["resets"] / episodes,
    }
