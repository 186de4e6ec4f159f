"""One self-colliding cloth and one motion in our solver, in PyBullet and in MuJoCo."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from math import isqrt
from statistics import fmean
from typing import Any

from rl_bringup.benchmarks.cloth_engines.drop import MASS, SECONDS, SIDE, Drop, make_drop
from rl_bringup.benchmarks.cloth_engines.mujoco_cloth import NO_MUJOCO, MuJoCoCloth
from rl_bringup.benchmarks.cloth_engines.our_cloth import OurCloth
from rl_bringup.benchmarks.cloth_engines.pybullet_cloth import PyBulletCloth
from rl_bringup.benchmarks.cloth_engines.trials import Trial, play, search
from rl_core.sim.cloth.mesh import ClothMesh, rectangle
from rl_tasks.cloth.config import SceneConfig

EPISODES = 10  # drops in our solver, where a single one is too short to time well


def measure(
    episodes: int, count: int = 40, sizes: Sequence[int] = (25, 32, 40, 56, 80)
) -> dict[str, Any]:
    """Compare the engines at `count` particles a side, and time ours at each of `sizes`."""
    drop = make_drop(count)
    unstructured = ClothMesh(drop.mesh.rest, drop.mesh.triangles, drop.mesh.flat_area)
    engines = {
        "ours": _ours(drop, episodes),
        "general_path": _ours(replace(drop, mesh=unstructured), episodes),
        "pybullet": {"version": version("pybullet"), **_peer(drop, "pybullet", PyBulletCloth)},
    }
    missing = {}
    try:
        mujoco = import_module("mujoco")
    except ImportError:
        missing["mujoco"] = NO_MUJOCO
        print(NO_MUJOCO, file=sys.stderr)
    else:
        engines["mujoco"] = {"version": mujoco.__version__, **_peer(drop, "mujoco", MuJoCoCloth)}
    costs = {
        name: each["cpu_seconds_per_second"] for name, each in engines.items() if each["stable"]
    }
    our_cost = costs.pop("ours", None)
    ratios = {name: cost / our_cost for name, cost in costs.items()} if our_cost else {}
    if "pybullet" in ratios:
        # Training and scoring share one solver, so at the peer's mesh they share one figure.
        ratios["pybullet_thin"] = ratios["pybullet"]
    return {
        "ratios": ratios,
        "coarser_training_mesh": _coarser_training_mesh(episodes),
        "scene": {"particles": f"{count}x{count}", "side": SIDE, "mass": MASS, "seconds": SECONDS},
        "engines": engines,
        "missing": missing,
        "our_sizes": {f"{size}x{size}": _ours(make_drop(size), episodes) for size in sizes},
    }


def _ours(drop: Drop, episodes: int) -> dict[str, Any]:
    first = OurCloth(drop)
    play(drop, first)  # compiles or loads the kernels
    trials = [play(drop, OurCloth(drop)) for _ in range(episodes)]
    mean = replace(trials[0], cost=fmean(trial.cost for trial in trials))
    return {"step": first.step, **mean.figures()}


def _coarser_training_mesh(episodes: int) -> dict[str, Any]:
    """Time the drop at the spacings of scoring and of training. No peer takes part."""
    scene = SceneConfig()
    figures: dict[str, Any] = {}
    for use, spacing in (("scoring", scene.spacing), ("training", scene.training_spacing)):
        count = isqrt(len(rectangle(SIDE, SIDE, spacing or scene.spacing).rest))
        figures[use] = {"particles": f"{count}x{count}", **_ours(make_drop(count), episodes)}
    scoring, training = (each["cpu_seconds_per_second"] for each in figures.values())
    return {"gain": scoring / training, **figures}


def _peer(drop: Drop, name: str, engine: type[PyBulletCloth | MuJoCoCloth]) -> dict[str, Any]:
    print(f"Searching for the best step of {name}.", file=sys.stderr)
    trials = search(drop, engine, engine.STEPS)
    tried = {f"{step:g}": _verdict(trial) for step, trial in trials.items()}
    stable = [step for step, trial in trials.items() if trial.fault is None]
    if not stable:
        return {"stable": False, "steps_tried": tried}
    best = min(stable, key=lambda step: trials[step].cost)
    return {"step": best, **trials[best].figures(), "steps_tried": tried}


def _verdict(trial: Trial) -> str:
    return trial.fault or f"stable, at {trial.cost:.3g} CPU seconds per second"
