"""Plays an episode of the cloth task in a given engine, and watches the health of its cloth."""

import time
from dataclasses import dataclass, field

from rl_bringup.benchmarks.cloth_engines.flex_cloth import FlexCloth
from rl_core.contracts.data import EpisodeKey, Outcome, Transition
from rl_core.contracts.protocols import Policy
from rl_core.contracts.specs import SpecError
from rl_core.runs.loop import LocalEnvironment, play_episodes
from rl_core.sim.cloth.crossings import count_crossings
from rl_core.sim.cloth.solver import Cloth
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.sim.world import ClothWorld
from rl_tasks.cloth.task import ClothTask


@dataclass
class Played:
    """How an episode went."""

    coverages: list[float] = field(default_factory=list)  # at the start, and after each round
    heap_height: float = 0.0  # metres, at the start
    missed_grasps: int = 0
    strain: float = 0.0  # the worst, at the start or after any primitive
    crossings: int = 0  # likewise
    solver_warnings: int = 0  # in the primitives
    seconds: float = 0.0  # of CPU time
    fault: str | None = None  # what cut it short


class _WatchedWorld(ClothWorld):
    """Notes the cloth's state in `played`, at the start and after each primitive."""

    played: Played

    def outcome(self) -> Outcome:
        outcome = super().outcome()
        played = self.played
        cloth = self.cloth
        warnings = cloth.solver_warnings if isinstance(cloth, FlexCloth) else 0
        if not played.coverages:
            played.heap_height = float(cloth.vertices[:, 2].max())
            # MuJoCo's solves are ill-conditioned until the heap's shortened threads have relaxed.
            self._warnings_at_start = warnings
        played.solver_warnings = warnings - self._warnings_at_start
        if not played.coverages or outcome.stage == "place":
            played.coverages.append(float(outcome.truth["coverage"]))
        crossings = count_crossings(cloth.vertices, cloth.mesh.triangles)
        played.crossings = max(played.crossings, crossings)
        played.strain = max(played.strain, float(cloth.strain().max()))
        return outcome


def play(policy: Policy, config: ClothConfig, key: EpisodeKey, engine: type[Cloth]) -> Played:
    """Play greedily. An episode that fails keeps its last coverage, or 0, for the rounds left."""
    began = time.process_time()
    task = ClothTask(config)
    world = _WatchedWorld(config, engine=engine)
    played = Played()
    world.played = played
    episode: list[Transition] = []
    try:
        play_episodes(
            [LocalEnvironment(world, task.make_perceiver())],
            policy,
            [key],
            spec=task.spec,
            run="",
            explore=False,
            on_episode=episode.extend,
        )
    except SpecError as error:
        played.fault = str(error)
    last = played.coverages[-1] if played.coverages else 0.0
    played.coverages += [last] * (config.rounds + 1 - len(played.coverages))
    if episode:
        played.missed_grasps = int(task.metrics(episode)["missed_grasps"])
    played.seconds = time.process_time() - began
    return played
