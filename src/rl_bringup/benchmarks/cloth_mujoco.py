"""The policies that need no air, on the same scenes in our solver and in MuJoCo's flex."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import product
from statistics import fmean
from typing import Any, cast

import numpy as np

from rl_bringup.benchmarks._cloth_episodes import Played, play
from rl_bringup.benchmarks.cloth_engines.flex_cloth import FlexCloth
from rl_bringup.benchmarks.cloth_engines.mujoco_cloth import NO_MUJOCO
from rl_core.contracts.data import Array, EpisodeKey, Stream
from rl_core.contracts.errors import InputError
from rl_core.runs.collection.rollout_worker import RolloutWorker
from rl_core.runs.collection.worker_pool import WorkerPool, default_workers
from rl_core.runs.reporting.scores import Estimate, estimate
from rl_core.runs.resolution import SetupRequest, resolve
from rl_core.sim.cloth.solver import Cloth
from rl_tasks.cloth.config import ClothConfig

EPISODES = 30

_POLICIES = ("flingbot_plus", "pick_and_place")
_ENGINES = {"ours": Cloth, "mujoco": FlexCloth}
_SPLIT = "normal_rect"
_SPACING = 0.035  # metres, in both engines. That of the scores has twice as many vertices


def measure(
    episodes: int, stream: Stream = Stream.TEST, overrides: Sequence[str] = ()
) -> dict[str, Any]:
    """Play each scene with each policy in each engine. `overrides` are as those of `--set`."""
    try:
        mujoco = import_module("mujoco")
    except ImportError as error:
        raise InputError(NO_MUJOCO) from error
    settings = (f"scene.spacing={_SPACING}", *overrides)
    setups = {name: resolve(SetupRequest("cloth", name, overrides=settings)) for name in _POLICIES}
    first = setups[_POLICIES[0]]
    played: dict[str, dict[str, list[Played]]] = {
        policy: {engine: [] for engine in _ENGINES} for policy in _POLICIES
    }
    with WorkerPool(first, default_workers(), on_progress=lambda line: None) as pool:
        pool.wait_until_ready()
        jobs = {}
        for policy, index, engine in product(_POLICIES, range(episodes), _ENGINES):
            setup = setups[policy]
            key = EpisodeKey(stream, _SPLIT, 0, index)
            jobs[policy, index, engine] = pool.submit(_play, setup, setup.config, key, engine)
        for done, ((policy, index, engine), job) in enumerate(jobs.items(), 1):
            episode = job.result()
            played[policy][engine].append(episode)
            line = f"{done}/{len(jobs)} {policy}, scene {index}, {engine}: {_describe(episode)}"
            print(line, file=sys.stderr)
    spacing = cast(ClothConfig, first.config).scene.spacing
    return {
        "scenes": {"stream": stream.value, "split": _SPLIT, "spacing": spacing},
        "mujoco_version": mujoco.__version__,
        "policies": {policy: compare(by_engine) for policy, by_engine in played.items()},
    }


def compare(played: Mapping[str, Sequence[Played]]) -> dict[str, Any]:
    """Return one policy's figures from each engine's episodes, which are in the scenes' order."""
    coverages = {name: np.array([each.coverages for each in played[name]]) for name in _ENGINES}
    coverages["mujoco_minus_ours"] = coverages["mujoco"] - coverages["ours"]
    return {
        "coverage": {name: _by_round(values) for name, values in coverages.items()},
        "health": {name: _health(played[name]) for name in _ENGINES},
    }


def _play(worker: RolloutWorker, config: ClothConfig, key: EpisodeKey, engine: str) -> Played:
    return play(worker.policy, config, key, _ENGINES[engine])


def _describe(episode: Played) -> str:
    coverages = " ".join(f"{coverage:.2f}" for coverage in episode.coverages)
    fault = f". FAILED: {episode.fault}" if episode.fault else ""
    return f"coverage {coverages} in {episode.seconds:.0f} s{fault}"


def _by_round(coverages: Array) -> dict[str, Estimate]:
    """Estimate each column of (episodes, 1 + rounds)."""
    names = ["initial", *(f"round_{number}" for number in range(1, coverages.shape[1]))]
    return {
        name: estimate(column) for name, column in zip(names, coverages.T.tolist(), strict=True)
    }


def _health(episodes: Sequence[Played]) -> dict[str, Any]:
    return {
        "failed_scenes": {index: each.fault for index, each in enumerate(episodes) if each.fault},
        "worst_strain": max(each.strain for each in episodes),
        "pierced_episodes": sum(each.crossings > 0 for each in episodes),
        "most_crossings": max(each.crossings for each in episodes),
        "episodes_with_warnings": sum(each.solver_warnings > 0 for each in episodes),
        "missed_grasps": sum(each.missed_grasps for each in episodes),
        "mean_heap_height": fmean(each.heap_height for each in episodes),
        "cpu_seconds_per_episode": fmean(each.seconds for each in episodes),
    }
