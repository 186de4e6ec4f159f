"""The public Python names. Import them from here: the modules behind this one may move."""

from collections.abc import Sequence
from pathlib import Path

from rl_core.capabilities import (
    ChecksReach,
    DescribesScenes,
    DrawsDecisions,
    FilmsEpisodes,
    HasCurveMetrics,
    HasDefaultRig,
    HasFakeArmScene,
    HasFakeBaseScene,
    HasOfflineSettings,
    HoldsOutEpisodes,
    ReadsCameraBags,
    ReadsLogs,
    ReportsHeldOutLosses,
    RunsOnArms,
    RunsOnBase,
    SavesStarts,
)
from rl_core.config.drivers import GripperDriver
from rl_core.config.rig import Rig
from rl_core.contracts.config import Section, TaskConfig, TrainConfig
from rl_core.contracts.data import (
    Action,
    Array,
    Arrays,
    CameraFrame,
    Chooser,
    Decision,
    Episode,
    EpisodeKey,
    Outcome,
    Pose,
    Query,
    Stream,
    Transition,
    Weights,
)
from rl_core.contracts.errors import InputError, RobotLearningError
from rl_core.contracts.protocols import (
    Learner,
    OnPolicyLearner,
    Panel,
    Perceiver,
    Policy,
    PolicyKind,
    ReportRow,
    SceneFiles,
    Spectator,
    Task,
    World,
)
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.control.driving import DRIVE_SPEC, EpisodeTracker, drive
from rl_core.control.grippers import GripperInterface, GripperMessage, GripperType
from rl_core.control.moves import ForceSensingRobot, Move, Robot, ToolPose
from rl_core.control.workcell import DryRun, RealRobot, RealWorld, Workcell
from rl_core.geometry.meshes import VisualMesh
from rl_core.perception import PerceptionConfig, RobotFilter, point_cloud, top_down_maps
from rl_core.runs import resolution
from rl_core.runs.setup import Setup
from rl_core.sim.fake_drivers.arm_scene import EmptyArmScene, FakeArmScene, ReportsHeldWidth
from rl_core.sim.fake_drivers.base_scene import EmptyBaseScene, FakeBaseScene
from rl_core.sim.rendering.camera import CameraConditions
from rl_core.storage.replay import read_replay
from rl_core.storage.start_sets import is_start_set, read_start_set

__all__ = [
    "DRIVE_SPEC",
    "Action",
    "Array",
    "ArraySpec",
    "Arrays",
    "CameraConditions",
    "CameraFrame",
    "ChecksReach",
    "Chooser",
    "Decision",
    "DescribesScenes",
    "DrawsDecisions",
    "DryRun",
    "EmptyArmScene",
    "EmptyBaseScene",
    "Episode",
    "EpisodeKey",
    "EpisodeTracker",
    "FakeArmScene",
    "FakeBaseScene",
    "FilmsEpisodes",
    "ForceSensingRobot",
    "GripperDriver",
    "GripperInterface",
    "GripperMessage",
    "GripperType",
    "HasCurveMetrics",
    "HasDefaultRig",
    "HasFakeArmScene",
    "HasFakeBaseScene",
    "HasOfflineSettings",
    "HoldsOutEpisodes",
    "InputError",
    "Learner",
    "Move",
    "OnPolicyLearner",
    "Outcome",
    "Panel",
    "Perceiver",
    "PerceptionConfig",
    "Policy",
    "PolicyKind",
    "Pose",
    "Query",
    "ReadsCameraBags",
    "ReadsLogs",
    "RealRobot",
    "RealWorld",
    "ReportRow",
    "ReportsHeldOutLosses",
    "ReportsHeldWidth",
    "Rig",
    "Robot",
    "RobotFilter",
    "RobotLearningError",
    "RunsOnArms",
    "RunsOnBase",
    "SavesStarts",
    "SceneFiles",
    "Section",
    "Spectator",
    "Stream",
    "Task",
    "TaskConfig",
    "TaskSpec",
    "ToolPose",
    "TrainConfig",
    "Transition",
    "VisualMesh",
    "Weights",
    "Workcell",
    "World",
    "drive",
    "is_start_set",
    "point_cloud",
    "read_replay",
    "read_start_set",
    "resolve",
    "top_down_maps",
]


def resolve(
    task: str,
    *,
    policy: str | None = None,
    checkpoint: Path | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
) -> Setup:
    """Return the `config`, `task` and `weights` that `rl eval` would use with these options."""
    request = resolution.SetupRequest(
        task, policy=policy, checkpoint=checkpoint, config=config, overrides=overrides
    )
    return resolution.resolve(request)
