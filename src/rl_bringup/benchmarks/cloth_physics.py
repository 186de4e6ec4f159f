"""How far the cloth strays from real cloth, while random grasps and blows tangle it."""

from typing import Any

import numpy as np

from rl_core.contracts.data import EpisodeKey, Query, Stream
from rl_core.runs.loop import LocalEnvironment
from rl_core.sim.cloth.air import Jet
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.solver import PERIOD
from rl_tasks.cloth.agent.round_policy import RandomPolicy
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask

_WATCH_SECONDS = 3.0
# Still cloth is not simulated, and so could not creep. Air that blows away from it keeps it awake.
_DISTANT_JET = Jet(np.array([0, 5.0, 1]), np.array([0, 1.0, 0]), speed=1, diameter=0.05)


def measure(episodes: int) -> dict[str, Any]:
    """Return the mean, 99th percentile and worst of each fault, over large rectangles."""
    config = ClothConfig()
    world = ClothWorld(config)
    policy = RandomPolicy(config)
    environment = LocalEnvironment(world, ClothTask(config).make_perceiver())
    steps = round(_WATCH_SECONDS / PERIOD)
    creep = []
    strains = []
    crossings = []
    for index in range(episodes):
        key = EpisodeKey(Stream.VALIDATION, "large_rect", 0, index)
        world.reset(key)
        cloth = world.cloth
        heap = cloth.vertices
        cloth.follow(np.empty((steps, 0, 3)), jet=_DISTANT_JET)
        creep.append(float(np.linalg.norm(cloth.vertices - heap, axis=1).mean()))

        step = environment.reset(key)
        seeds = key.rng("bench")
        cloth = world.cloth
        while not step.outcome.truncated:
            query = Query(step.observation, {}, int(seeds.integers(2**63)), explore=False)
            step = environment.step(policy.act([query])[0].action)
            strains.append(np.percentile(cloth.strain(), (99, 100)))
            if step.outcome.stage == "place":
                crossings.append(count_crossings(cloth.vertices, cloth.mesh.triangles))
    most_edges, worst_edge = np.transpose(strains)
    faults = {
        "heap_creep_metres": creep,
        "p99_edge_strain_after_a_primitive": most_edges,
        "worst_edge_strain_after_a_primitive": worst_edge,
    }
    figures = {
        name: {"mean": np.mean(values), "p99": np.percentile(values, 99), "worst": np.max(values)}
        for name, values in faults.items()
    }
    return {**figures, "rounds": len(crossings), "pierced_rounds": sum(n > 0 for n in crossings)}
