"""Scores the shipped coverage estimate on simulated cloths of splits that it never trained on."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from rl_core.contracts.data import Array, Arrays, EpisodeKey, Stream
from rl_tasks.cloth.agent.flatness import estimate_coverage
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.flatness_training.handling import by_robot, spread_world
from rl_tasks.cloth.task import ClothTask

_SPLITS = ("large_rect", "xlarge_rect", "shirt", "dress")
_CAMERAS = {"ideal": "none", "noisy": "all"}  # and the episodes that are randomised for each
_BANDS = (0, 0.9, 0.94, 0.96, 0.98)  # the true coverage at which each begins


def sights(config: ClothConfig, cloths: int) -> Iterator[tuple[Arrays, float]]:
    """Yield what is seen, and the true coverage: flat, crumpled, and after each round."""
    perceiver = ClothTask(config).make_perceiver()
    for index in range(cloths):
        key = EpisodeKey(Stream.VALIDATION, _SPLITS[index % len(_SPLITS)], 0, index)
        world = spread_world(config, key)
        for _ in chain([None], by_robot(world, key.rng("handling"))):
            outcome = world.outcome()
            seen = perceiver.observe(world.capture(), outcome.feedback)
            yield seen, float(outcome.truth["coverage"])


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
    parser.add_argument("--cloths", type=int, default=32, help="for each camera")
    args = parser.parse_args(arguments)
    if args.cloths < 1:
        parser.error("--cloths must be at least 1")
    for camera, episodes in _CAMERAS.items():
        config = ClothConfig.model_validate({"randomisation": {"episodes": episodes}})
        cell = config.perception.grid.cell
        pairs = [
            (estimate_coverage(seen, cell) or 0, truth)
            for seen, truth in sights(config, args.cloths)
        ]
        estimates, truths = np.transpose(pairs)
        print(f"{camera}: {describe(estimates, truths, config.agent.flat_enough or 1)}", flush=True)


if __name__ == "__main__":
    main()
