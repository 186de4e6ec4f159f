"""The public Python names. Import them from here: the modules behind this one may move."""

from collections.abc import Sequence
from pathlib import Path

from rl_core.capabilities import SavesStarts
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
from rl_core.perception import PerceptionConfig, RobotFilter, point_cloud, top_down_maps
from rl_core.runs import resolution
from rl_core.runs.setup import Setup
from rl_core.storage.replay import read_replay
from rl_core.storage.start_sets import is_start_set, read_start_set

__all__ = [
    "Action",
    "Array",
    "ArraySpec",
    "Arrays",
    "CameraFrame",
    "Chooser",
    "Decision",
    "Episode",
    "EpisodeKey",
    "InputError",
    "Learner",
    "OnPolicyLearner",
    "Outcome",
    "Panel",
    "Perceiver",
    "PerceptionConfig",
    "Policy",
    "PolicyKind",
    "Pose",
    "Query",
    "ReportRow",
    "RobotFilter",
    "RobotLearningError",
    "SavesStarts",
    "SceneFiles",
    "Section",
    "Spectator",
    "Stream",
    "Task",
    "TaskConfig",
    "TaskSpec",
    "TrainConfig",
    "Transition",
    "Weights",
    "World",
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
