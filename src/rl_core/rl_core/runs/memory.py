"""Tells from a training run's curves whether its memory grows."""

from pathlib import Path

import numpy as np

from rl_core.runs.reporting.scalars import read_scalars


def memory_growth(run: Path) -> dict[str, dict[str, float]]:
    """Compare the second fifth of a run with its last, for the learner and for all workers.

    The first fifth is left for kernels to load and for the replay ring to fill.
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
