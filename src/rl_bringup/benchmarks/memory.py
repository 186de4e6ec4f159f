"""Whether memory stays flat while cloth is trained with full replay rings."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rl_core.config.layers import flatten
from rl_core.runs.collection.worker_pool import default_workers
from rl_core.runs.memory import memory_growth
from rl_core.runs.reporting.scalars import read_scalars
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_core.runs.training.off_policy import Budget, train

_FEWEST_EPISODES = 10  # two for each fifth of the run


def measure(episodes: int) -> dict[str, Any]:
    """Train on rings that a tenth of the episodes fill; return the memory early and late."""
    episodes = max(episodes, _FEWEST_EPISODES)
    defaults = flatten(
        resolve(SetupRequest("cloth", weights=WeightsSource.FRESH)).config.model_dump()
    )
    capacity = defaults["rounds"] * episodes // 10
    overrides = [f"{key}={capacity}" for key in defaults if key.endswith(".capacity")]
    overrides += ["train.episodes_per_iteration=1", "train.report_episodes=0"]
    setup = resolve(SetupRequest("cloth", overrides=overrides, weights=WeightsSource.FRESH))
    with TemporaryDirectory() as folder:
        run = Path(folder)
        budget = Budget(iterations=episodes)
        if train(setup, out=run, seed=0, budget=budget, workers=default_workers()):
            raise KeyboardInterrupt
        rings = {
            tag.split("/")[1]: max(curve.values())
            for tag, curve in read_scalars(run).items()
            if tag.startswith("learner/") and tag.endswith("/samples")
        }
        return {"memory": memory_growth(run), "ring_capacity": capacity, "ring_samples": rings}
