"""Whether memory stays flat while cloth is trained with full replay buffers."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rl_core.config.layers import default_settings, flatten
from rl_core.runs.reporting.scalars import read_scalars
from rl_core.runs.resolution import SetupRequest
from rl_core.runs.training.train import train
from rl_core.runs.training.trainer import Budget, TrainOptions
from rl_tasks.cloth.config import ClothConfig

_FEWEST_EPISODES = 10  # two for each fifth of the run


def memory_growth(run: Path) -> dict[str, dict[str, float]]:
    """Compare the second fifth of a run with its last, for the learner and for all workers.

    The first fifth is left for kernels to load and for the replay buffers to fill.
    """
    curves = read_scalars(run)
    figures = {}
    for name in ("learner", "workers"):
        megabytes = 1000 * np.array(list(curves[f"run/{name}_memory_gb"].values()))
        fifths = np.array_split(megabytes, 5)
        early = float(np.median(fifths[1]))
        late = float(np.median(fifths[4]))
        figures[name] = {"early_mb": early, "late_mb": late, "growth_mb": late - early}
    return figures


def measure(episodes: int) -> dict[str, Any]:
    """Train on buffers that a tenth of the episodes fill; return the memory early and late."""
    episodes = max(episodes, _FEWEST_EPISODES)
    defaults = flatten(default_settings(ClothConfig))
    capacity = defaults["rounds"] * episodes // 10
    overrides = [f"{key}={capacity}" for key in defaults if key.endswith(".capacity")]
    overrides += ["train.episodes_per_iteration=1", "train.report_episodes=0"]
    with TemporaryDirectory() as folder:
        run = Path(folder)
        options = TrainOptions(out=run, budget=Budget(iterations=episodes))
        if train(SetupRequest("cloth", overrides=overrides), options).exit_status:
            raise KeyboardInterrupt
        rings = {
            tag.split("/")[1]: max(curve.values())
            for tag, curve in read_scalars(run).items()
            if tag.startswith("learner/") and tag.endswith("/samples")
        }
        return {"memory": memory_growth(run), "ring_capacity": capacity, "ring_samples": rings}
