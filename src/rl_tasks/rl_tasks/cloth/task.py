"""Cloth unfolding, as the episode loop, the commands and the nodes see it."""

from collections.abc import Mapping, Sequence
from functools import partial

from rl_core.contracts.data import Episode
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import Perceiver, ReportRow, SceneFiles, World
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.sim.cloth.garments import load_garment
from rl_tasks.cloth import scoring
from rl_tasks.cloth.config import ClothConfig
from rl_tasks.cloth.perceiver import ClothPerceiver, map_specs
from rl_tasks.cloth.primitives import PARAMETERS
from rl_tasks.cloth.report import report_rows
from rl_tasks.cloth.scenes import draw_start
from rl_tasks.cloth.sets import SPLITS
from rl_tasks.cloth.world import FEEDBACK, ClothWorld

# Labels are divided by the flat area, and the training curves show the coverage.
_LEARNING_TRUTH = {"flat_area": ArraySpec("float64"), "coverage": ArraySpec("float64")}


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

    @property
    def curve_metrics(self) -> Sequence[str]:
        """The metrics that trace an episode: coverage at the start and after each round."""
        rounds = range(1, self.config.rounds + 1)
        return ("initial_coverage", *(f"coverage_round_{number}" for number in rounds))

    def make_world(self, files: SceneFiles) -> World:
        """Build the simulator. A scene file is a garment's mesh."""
        if files.assets is not None:
            raise InputError(
                "The cloth task has no assets. Leave out --assets; a garment's mesh is a --scene."
            )
        if files.scene is None:
            return ClothWorld(self.config)
        scene = self.config.scene
        garment = load_garment(files.scene, scene.spacing, scene.garment_size)
        return ClothWorld(self.config, partial(draw_start, scene, garment))

    def make_perceiver(self) -> Perceiver:
        """Build the perception that simulator, hardware and bags share."""
        return ClothPerceiver(self.config.perception, tuple(self.config.rig.cameras))

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        """Score coverage round by round."""
        return scoring.metrics(episode, self.config.rounds)

    def progress(self, episode: Episode) -> str | None:
        """Tell the coverage whenever a round ends."""
        return scoring.progress(episode, self.config.rounds)

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        """Draw each round."""
        return report_rows(episode, self.config)
