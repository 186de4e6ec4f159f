"""Pushing and grasping, as the episode loop, the commands and the nodes see it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from rl_core.capabilities import DescribesScenes, PredictsFromPictures, ReadsLogs, RehearsesActions
from rl_core.contracts.data import Action, Array, Arrays, Decision, Episode
from rl_core.contracts.errors import InputError
from rl_core.contracts.handles import Handles
from rl_core.contracts.prediction import PictureReader
from rl_core.contracts.protocols import Panel, Perceiver, ReportRow, SceneFiles
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.control.moves import Robot
from rl_core.control.workcell import DryRun, RealWorld, Workcell
from rl_core.perception.tabletop import TabletopPerceiver, map_specs
from rl_core.sim.fake_drivers.arm_scene import FakeArmScene
from rl_core.sim.placement import BareArm, RigDesign
from rl_tasks.arms.task import ArmTask
from rl_tasks.push_grasp import editing, reach_check, rig_design, scoring
from rl_tasks.push_grasp.agent.finger_fit import hand_of
from rl_tasks.push_grasp.agent.gripper_fit import misfit
from rl_tasks.push_grasp.assets.arrangements import Arrangement, read_arrangements
from rl_tasks.push_grasp.assets.object_sets import ObjectSet, read_object_set
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.episode_state import feedback_specs
from rl_tasks.push_grasp.log_import import read_log
from rl_tasks.push_grasp.prediction import PushGraspPictureReader
from rl_tasks.push_grasp.primitives import PARAMETERS, perform
from rl_tasks.push_grasp.real_world import RealPushGraspWorld
from rl_tasks.push_grasp.report import decision_panels, report_rows
from rl_tasks.push_grasp.scaling import full_size
from rl_tasks.push_grasp.sim.fake_scene import FakePushGraspScene
from rl_tasks.push_grasp.sim.scenes import SPLITS, Stock
from rl_tasks.push_grasp.sim.world import PushGraspWorld
from rl_tasks.push_grasp.targets import read_mask, target_blocks


class PushGraspTask(ArmTask, DescribesScenes, ReadsLogs, PredictsFromPictures, RehearsesActions):
    """Clear a table of blocks, or retrieve one from among them, by pushes and grasps."""

    config_type = PushGraspConfig
    splits = SPLITS
    train_split = "mixed"
    headline_metric = "completion"
    default_rig = "ur5e_robotiq"
    picture_mode = "clear"

    def __init__(self, config: PushGraspConfig) -> None:
        self.config = config
        self.eval_split = "random" if config.mode == "clear" else "packed"
        self._sets: dict[Path, ObjectSet] = {}

    @property
    def spec(self) -> TaskSpec:
        return TaskSpec(
            map_specs(self.config.perception) | feedback_specs(self.config.rig),
            PARAMETERS,
            learning_truth={"complete": ArraySpec("bool"), "lifted": ArraySpec("int32")},
            observation_settings=("perception.grid",),
        )

    def make_world(self, files: SceneFiles) -> PushGraspWorld:
        """Build the simulator. A scene is an arrangement file, or a folder of them.

        Assets without a scene are the objects of random piles.
        """
        return PushGraspWorld(
            self.config, Stock(self._arrangements(files), self._set(files).shapes)
        )

    def _set(self, files: SceneFiles) -> ObjectSet:
        if files.scene or not files.assets:
            return ObjectSet()
        if files.assets not in self._sets:
            config = self.config
            scale = config.scene.asset_scale
            judged_by = repr((hand_of(full_size(config)), config.perception.grid, config.scene))
            found = read_object_set(files.assets, scale, partial(misfit, config), judged_by)
            self._sets[files.assets] = found
        return self._sets[files.assets]

    def scene_notes(self, files: SceneFiles) -> Iterator[str]:
        yield from self._set(files).notes
        for each in self._arrangements(files):
            if each.dropped:
                yield (
                    f"{each.path}: left out {len(each.dropped)} objects outside the workspace, on "
                    f"lines {', '.join(map(str, each.dropped))}; {len(each.blocks)} remain."
                )

    def _arrangements(self, files: SceneFiles) -> Sequence[Arrangement]:
        config = self.config
        if config.target.mask and config.mode != "clear":
            read_mask(config.target.mask, config.perception.grid.size)
        if files.scene is None:
            return ()
        found = read_arrangements(files.scene, files.assets, config)
        if config.mode == "clear":
            return found
        for each in found:
            count = len(target_blocks(config, dict(enumerate(each.placed(config.centre, 0)))))
            wanted = "under target.mask" if config.target.mask else "of the colour under `target`"
            if not count:
                raise InputError(f"{each.path} has no object {wanted} in the workspace.")
            if count > 1:
                raise InputError(f"{each.path} has {count} objects {wanted}. Give a target.mask.")
        return found

    def make_real_world(self, workcell: Workcell) -> RealWorld:
        return RealPushGraspWorld(self.config, workcell)

    def try_moves(self, robot: DryRun) -> None:
        reach_check.try_moves(robot, self.config)

    def rehearse(self, robot: Robot, action: Action) -> None:
        perform(robot, self.config, action)

    def design_rigs(self, arms: Sequence[BareArm]) -> Iterator[RigDesign]:
        return rig_design.design_rigs(self.config, arms)

    def make_stand_in(self, files: SceneFiles) -> FakeArmScene:
        return FakePushGraspScene(self.make_world(files))

    def make_picture_reader(self) -> PictureReader:
        return PushGraspPictureReader(self.config)

    def make_perceiver(self) -> Perceiver:
        return TabletopPerceiver(self.config.perception, self.config.rig)

    def read_log(self, folder: Path) -> Iterator[Episode]:
        """Yield the episodes of a log of VPG or MORE."""
        return read_log(self.config, folder)

    def metrics(self, episode: Episode) -> Mapping[str, float | None]:
        return scoring.metrics(episode)

    def progress(self, episode: Episode) -> str | None:
        return f"action {episode[-1].step + 1}, {scoring.result(self.config, episode[-1])}"

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        return report_rows(episode, self.config)

    def draw_decision(self, observation: Arrays, decision: Decision) -> Sequence[Panel]:
        return decision_panels(observation, decision, self.config)

    def handles(self, observation: Arrays, action: Action) -> Handles:
        return editing.handles(self.config, action)

    def move_handle(self, observation: Arrays, action: Action, name: str, point: Array) -> Action:
        return editing.move_handle(self.config, observation, action, name, point)
