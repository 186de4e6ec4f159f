"""Cloth unfolding, as the episode loop, the commands and the nodes see it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rl_core.contracts.data import Episode
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver, ReportRow, SceneFiles, World
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.sim.cloth.garments import load_garment
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.perceiver import ClothPerceiver, map_specs
from rl_tasks.cloth.primitives import PARAMETERS
from rl_tasks.cloth.report import report_rows
from rl_tasks.cloth.scenes import SPLITS
from rl_tasks.cloth.world import FEEDBACK, ClothWorld

# Labels are divided by the flat area, and the training curves show the coverage.
_LEARNING_TRUTH = {"flat_area": ArraySpec("float64"), "coverage": ArraySpec("float64")}


def coverages(episode: Episode) -> list[float]:
    """Return the true coverage at the start and after each finished round."""
    placed = [step.next_truth for step in episode if step.executed.primitive == "place"]
    return [float(truth["coverage"]) for truth in (episode[0].truth, *placed)]


def _mishap(episode: Episode) -> str:
    """Return why the round that has just ended could not unfold the cloth, if there is a reason."""
    moves = int(episode[-1].observation["moves"])
    if moves == 0:
        return " (no valid grasp)"
    lifts = [step for step in episode[-1 - moves :] if step.executed.primitive == "lift"]
    held = all(step.next_observation["holding"].all() for step in lifts)
    return "" if held else " (a gripper missed)"


class ClothTask:
    """A `Task`."""

    config_type = ClothConfig
    splits = tuple(SPLITS)
    train_split = "normal_rect"
    eval_split = "large_rect"
    headline_metric = "coverage"

    def __init__(self, config: ClothConfig) -> None:
        self.config = config

    @property
    def spec(self) -> TaskSpec:
        """The arrays that this task exchanges."""
        return TaskSpec(
            map_specs(self.config.perception) | FEEDBACK,
            PARAMETERS,
            learning_truth=_LEARNING_TRUTH,
            observation_settings=("perception.grid",),
        )

    def make_world(self, files: SceneFiles) -> World:
        """Build the simulator. A scene file is a garment's mesh."""
        if files.assets is not None:
            raise InputError(
                "The cloth task has no assets. Leave out --assets; a garment's mesh is a --scene."
            )
        if files.scene is None:
            return ClothWorld(self.config)
        scene = self.config.scene
        return ClothWorld(self.config, load_garment(files.scene, scene.spacing, scene.garment_size))

    def make_perceiver(self) -> Perceiver:
        """Build the perception that simulator, hardware and bags share."""
        return ClothPerceiver(self.config.perception, tuple(self.config.rig.cameras))

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        """Score coverage round by round, and the share of rounds in which both grippers held."""
        initial, *placed = coverages(episode)
        final = float(episode[-1].next_truth["coverage"])
        rounds = self.config.rounds
        placed += [final] * (rounds - len(placed))
        lifts = [step for step in episode if step.executed.primitive == "lift"]
        held = np.count_nonzero([step.next_observation["holding"].all() for step in lifts])
        return {
            "coverage": final,
            "initial_coverage": initial,
            **{f"coverage_round_{number}": value for number, value in enumerate(placed, 1)},
            "grasp_success": float(held / rounds),
        }

    def progress(self, episode: Episode) -> str | None:
        """Tell the coverage whenever a round ends."""
        if episode[-1].executed.primitive != "place":
            return None
        values = coverages(episode)
        number = f"{len(values) - 1}/{self.config.rounds}"
        return f"round {number}: coverage {values[-2]:.0%} → {values[-1]:.0%}{_mishap(episode)}"

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        """Draw each round."""
        return report_rows(episode, self.config)
