"""Times an engine on the drop, judges what it did, and finds its best step."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rl_bringup.benchmarks.cloth_engines.drop import SECONDS, Drop
from rl_core.contracts.data import Array
from rl_core.sim.cloth.crossings import count_crossings

# The same for every engine, and loose, since a strict limit would force peers to short steps.
MAX_MEAN_STRAIN = 0.05
MAX_CROSSINGS_PER_PARTICLE = 0.1
MAX_HEIGHT = 0.2  # metres; enough damping makes any step stable, and keeps the sheet standing
MAX_DEPTH = 0.03  # metres below the table


class Engine(Protocol):
    """A simulator that holds the sheet at its start."""

    period: float  # the seconds that one call of `advance` lasts

    def advance(self) -> None:
        """Simulate one period. Only this is timed."""

    def vertices(self) -> Array:
        """Return the mesh's vertices, (N, 3) metres."""


@dataclass(frozen=True)
class Trial:
    """One drop. With a `fault`, the figures cover it as far as it went."""

    cost: float  # CPU seconds per second of the drop
    mean_strain: float  # over the threads, at the worst moment
    worst_strain: float  # of any thread at any moment
    crossings: int | None  # edges through triangles, at the end
    end: Array  # (N, 3) metres
    fault: str | None

    def figures(self) -> dict[str, Any]:
        """Return what the benchmark prints."""
        return {
            "cpu_seconds_per_second": self.cost,
            "mean_strain": self.mean_strain,
            "worst_strain": self.worst_strain,
            "crossings": self.crossings,
            "pile_height": float(self.end[:, 2].max()),
            "stable": self.fault is None,
        }


def play(drop: Drop, engine: Engine, max_cost: float = math.inf) -> Trial:
    """Play the drop, and give up once it is unstable or has cost more than `max_cost`."""
    cost = 0.0
    mean_strain = 0.0
    worst_strain = 0.0
    end = drop.start
    fault = None
    for _ in range(round(SECONDS / engine.period)):
        before = time.process_time()
        engine.advance()
        cost += (time.process_time() - before) / SECONDS
        vertices = engine.vertices()
        if not np.isfinite(vertices).all():
            fault = "diverged"
            break
        end = vertices
        strain = drop.strain(vertices)
        mean_strain = max(mean_strain, float(strain.mean()))
        worst_strain = max(worst_strain, float(strain.max()))
        if mean_strain > MAX_MEAN_STRAIN or cost > max_cost:
            fault = "overstretched" if mean_strain > MAX_MEAN_STRAIN else "slower"
            break
    crossings = None if fault else count_crossings(end, drop.mesh.triangles)
    if crossings is not None:
        fault = _fault_of_pile(end, crossings)
    return Trial(cost, mean_strain, worst_strain, crossings, end, fault)


def _fault_of_pile(end: Array, crossings: int) -> str | None:
    if crossings > MAX_CROSSINGS_PER_PARTICLE * len(end):
        return "passed through itself"
    if end[:, 2].min() < -MAX_DEPTH:
        return "passed through the table"
    return "did not pile up" if end[:, 2].max() > MAX_HEIGHT else None


def search(
    drop: Drop, make_engine: Callable[[Drop, float], Engine], steps: Sequence[float]
) -> dict[float, Trial]:
    """Try `steps`, longest first, until one is slower than the cheapest that was stable.

    The longest stable step need not be the cheapest: it sinks deeper into more contacts.
    """
    trials: dict[float, Trial] = {}
    best = math.inf
    for step in steps:
        trial = play(drop, make_engine(drop, step), max_cost=best)
        trials[step] = trial
        if trial.fault == "slower":
            break
        if trial.fault is None:
            best = trial.cost
    return trials
