"""Scores the shipped coverage estimate on simulated cloths of splits that it never trained on."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Stream
from rl_tasks.cloth.agent.flatness import estimate_coverage
from rl_tasks.cloth.config import ClothConfig, RandomisationConfig
from rl_tasks.cloth.flatness_training.handling import by_robot, spread_world
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask

_SPLITS = ("large_rect", "xlarge_rect", "shirt", "dress")
_BANDS = (0, 0.9, 0.94, 0.96, 0.98)  # the true coverage at which each begins


def sights(config: ClothConfig, cloths: int) -> Iterator[tuple[float, dict[str, Arrays]]]:
    """Yield the true coverage and each camera's maps: flat, crumpled, and after each round."""
    perceiver = ClothTask(config).make_perceiver()
    for index in range(cloths):
        key = EpisodeKey(Stream.VALIDATION, _SPLITS[index % len(_SPLITS)], 0, index)
        world = spread_world(config, key)
        for _ in chain([None], by_robot(world, key.rng("handling"))):
            outcome = world.outcome()
            frames = {"ideal": world.capture(), "noisy": _randomised(world, key).capture()}
            seen = {
                name: perceiver.observe(each, outcome.feedback) for name, each in frames.items()
            }
            yield float(outcome.truth["coverage"]), seen


def _randomised(world: ClothWorld, key: EpisodeKey) -> ClothWorld:
    """Return a world with the same cloth as it lies, under training's light and depth noise."""
    config = world.config.model_copy(update={"randomisation": RandomisationConfig(episodes="all")})
    start = replace(world.start, vertices=world.cloth.vertices)
    twin = ClothWorld(config, lambda key: start)
    twin.reset(key)
    return twin


def describe(estimates: Array, truths: Array, goal: float) -> str:
    """Return the mean error, and how many cloths of each true coverage reach `goal`."""
    bands = np.digitize(truths, _BANDS) - 1
    counts = [
        f"from {least:g}: {(estimates[bands == band] >= goal).sum()} of {(bands == band).sum()}"
        for band, least in enumerate(_BANDS)
    ]
    return f"mean error {np.abs(estimates - truths).mean():.3f}; left alone {', '.join(counts)}"


def main(arguments: Sequence[str] | None = None) -> None:
    """Print a line for each camera."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cloths", type=int, default=24)
    args = parser.parse_args(arguments)
    if args.cloths < 1:
        parser.error("--cloths must be at least 1")
    config = ClothConfig()
    truths, views = zip(*sights(config, args.cloths), strict=True)
    for camera in views[0]:
        estimates = [estimate_coverage(view[camera], config.perception.grid.cell) for view in views]
        goal = config.agent.flat_enough or 1
        print(f"{camera}: {describe(np.array(estimates, float), np.array(truths), goal)}")


if __name__ == "__main__":
    main()
