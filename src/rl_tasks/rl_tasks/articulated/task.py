"""Articulated objects, as the episode loop, the commands and the nodes see them."""

from collections.abc import Iterator, Mapping, Sequence

from rl_core.capabilities import DescribesScenes, HasOfflineSettings, PredictsFromPictures
from rl_core.contracts.data import Action, Array, Arrays, Decision, Episode
from rl_core.contracts.handles import Handles
from rl_core.contracts.prediction import PictureReader
from rl_core.contracts.protocols import Panel, Perceiver, ReportRow, SceneFiles
from rl_core.contracts.specs import TaskSpec
from rl_core.control.workcell import DryRun, RealWorld, Workcell
from rl_core.sim.fake_drivers.arm_scene import FakeArmScene
from rl_core.sim.placement import BareArm, RigDesign
from rl_tasks.arms.task import ArmTask
from rl_tasks.articulated import editing, reach_check, rig_design, scoring
from rl_tasks.articulated.assets.catalogues import read_catalogue
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.episode_state import LEARNING_TRUTH, feedback_specs
from rl_tasks.articulated.perceiver import ObjectPerceiver, view_specs
from rl_tasks.articulated.prediction import ArticulatedPictureReader
from rl_tasks.articulated.primitives import PARAMETERS
from rl_tasks.articulated.real_world import RealArticulatedWorld
from rl_tasks.articulated.report import decision_panels, report_rows
from rl_tasks.articulated.sim.fake_scene import FakeArticulatedScene
from rl_tasks.articulated.sim.world import ArticulatedWorld
from rl_tasks.articulated.splits import SPLITS, TRAIN, UNSEEN_INSTANCES, is_held_out


class ArticulatedTask(ArmTask, DescribesScenes, HasOfflineSettings, PredictsFromPictures):
    """Bring an object's doors and drawers to a goal picture, or explore them, by suction."""

    config_type = ArticulatedConfig
    splits = SPLITS
    train_split = TRAIN
    eval_split = UNSEEN_INSTANCES
    default_rig = "ur5e_suction"
    picture_mode = "explore"
    # A bag holds what it holds: there is nothing to wait for before learning.
    offline_settings = {"agent": {"position_stage": {"start": 0}, "direction_stage": {"start": 0}}}

    def __init__(self, config: ArticulatedConfig) -> None:
        self.config = config
        self.headline_metric = "success" if config.mode == "goal" else "novel_states"

    @property
    def spec(self) -> TaskSpec:
        return TaskSpec(
            view_specs(self.config.view) | feedback_specs(self.config),
            PARAMETERS,
            learning_truth=LEARNING_TRUTH,
            observation_settings=("view.side",),
            is_held_out=is_held_out,
            corrected_state=editing.corrected_state,
        )

    def make_world(self, files: SceneFiles) -> ArticulatedWorld:
        """Build the simulator. A scene is a URDF, its folder, or a tree of such folders."""
        return ArticulatedWorld(self.config, read_catalogue(files, self.config.scene).objects)

    def scene_notes(self, files: SceneFiles) -> Iterator[str]:
        yield from read_catalogue(files, self.config.scene).notes

    def make_real_world(self, workcell: Workcell) -> RealWorld:
        return RealArticulatedWorld(self.config, workcell)

    def try_moves(self, robot: DryRun) -> None:
        reach_check.try_moves(robot, self.config)

    def design_rigs(self, arms: Sequence[BareArm]) -> Iterator[RigDesign]:
        return rig_design.design_rigs(self.config, arms)

    def make_stand_in(self, files: SceneFiles) -> FakeArmScene:
        objects = read_catalogue(files, self.config.scene).objects
        return FakeArticulatedScene(ArticulatedWorld(self.config, objects, solid=True))

    def make_picture_reader(self) -> PictureReader:
        return ArticulatedPictureReader(self.config)

    def make_perceiver(self) -> Perceiver:
        return ObjectPerceiver(self.config)

    def metrics(self, episode: Episode) -> Mapping[str, float | None]:
        return scoring.metrics(episode, self.config)

    def progress(self, episode: Episode) -> str | None:
        return f"action {episode[-1].step + 1}, {scoring.result(episode[-1])}"

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        return report_rows(episode)

    def draw_decision(self, observation: Arrays, decision: Decision) -> Sequence[Panel]:
        return decision_panels(observation, decision)

    def handles(self, observation: Arrays, action: Action) -> Handles:
        return editing.handles(self.config, observation, action)

    def move_handle(self, observation: Arrays, action: Action, name: str, point: Array) -> Action:
        return editing.move_handle(observation, point)
