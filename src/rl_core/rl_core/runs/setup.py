"""A task with its config, policy and weights. `resolution` makes one from a command's options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from rl_core.capabilities import DescribesScenes, KeepsToRig, RehearsesActions
from rl_core.config.layers import differing_settings
from rl_core.config.rig import Rig
from rl_core.contracts.config import TaskConfig
from rl_core.contracts.data import Action, Arrays, Stream, Weights
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.protocols import Learner, Policy, PolicyKind, SceneFiles, Task
from rl_core.contracts.registry import find_policy, find_task
from rl_core.runs.loop import LocalEnvironment
from rl_core.runs.warm_starts import WarmStart, check_roles
from rl_core.storage.start_sets import StartSet, is_start_set, read_start_set

if TYPE_CHECKING:
    from rl_core.control.rehearsal import Rehearsal

SCORED_EPISODES = 200
_Capability = TypeVar("_Capability")


@dataclass(frozen=True)
class Setup:
    """Everything from which a process builds its part of a run."""

    task_name: str
    config: TaskConfig
    weights: Weights | None = None
    checkpoint: Path | None = None  # the file that the weights came from
    files: SceneFiles = field(default_factory=SceneFiles)
    device: str = "cpu"
    warm_starts: Mapping[str, WarmStart] = field(default_factory=dict)  # roles within `weights`

    @cached_property
    def task(self) -> Task:
        """The task, built from the config."""
        task: Task = find_task(self.task_name)(self.config)
        return task

    @cached_property
    def kind(self) -> PolicyKind:
        """The policy that the config names."""
        return find_policy(self.task_name, self.config.policy)

    @cached_property
    def saved_starts(self) -> StartSet | None:
        """The set that the scene file holds, if it is one."""
        scene = self.files.scene
        return read_start_set(scene, self.task_name) if scene and is_start_set(scene) else None

    def split(self, name: str | None) -> str:
        """Return the split that `name` asks for: by default a saved set's, or the task's own."""
        if name and name not in self.task.splits:
            raise unknown_choice(f"{self.task_name} split", name, self.task.splits)
        if saved := self.saved_starts:
            if name and name != saved.origin.split:
                raise InputError(
                    f"{saved.path} holds {saved.origin.split}, not {name}. Leave the split out."
                )
            return saved.origin.split
        return name or self.task.eval_split

    def episodes(self, count: int | None, stream: Stream) -> int:
        """Return how many episodes to score: by default all of a saved set, or else 200."""
        if saved := self.saved_starts:
            saved.check_run(stream, count or 0)
            return count or len(saved.starts)
        return count or SCORED_EPISODES

    def observation_mismatch(self, stored: Mapping[str, Any]) -> str | None:
        """Name a setting of another run's config by which its observations mean something else."""
        differences = differing_settings(stored, self.config.model_dump(mode="json"))
        return self.task.spec.observation_mismatch(differences)

    def scene_notes(self) -> list[str]:
        """Return what the task has to tell about the user's scene."""
        task = self.task
        return list(task.scene_notes(self.files)) if isinstance(task, DescribesScenes) else []

    @property
    def rig(self) -> Rig | None:
        """The arms and cameras, if the task's config has them as `rig`."""
        rig = dict(self.config).get("rig")
        return rig if isinstance(rig, Rig) else None

    def capability(self, kind: Callable[..., _Capability], lack: str) -> _Capability:
        """Return the task as a protocol of `rl_core.capabilities`, or tell of its `lack`."""
        if not isinstance(self.task, cast(type, kind)):
            raise InputError(f"The task {self.task_name} {lack}.")
        return cast(_Capability, self.task)

    def make_environment(self) -> LocalEnvironment:
        """Build the simulator and its perception."""
        return LocalEnvironment(self.task.make_world(self.files), self.task.make_perceiver())

    def make_policy(self) -> Policy:
        """Build the policy, with the weights if there are any."""
        policy = self.kind.make_policy(self.config, self.device)
        if self.weights is not None:
            policy.load(self.weights)
        if isinstance(policy, KeepsToRig) and self.rig and self.rig.is_limited:
            policy.keep_to(self.can_make)
        return policy

    def can_make(self, observation: Arrays, action: Action) -> bool:
        """Return whether the safety stage would pass all of an action after an observation."""
        task = self.task
        if not (isinstance(task, RehearsesActions) and self.rig and self.rig.is_limited):
            return True
        # With only a camera there are no joints, or a replay's zeros, and the arms count as parked.
        has_robot = np.any(observation.get("joints", 0))
        poses = self._rehearsal.poses(observation["joints"]) if has_robot else None
        return self._rehearsal.allows(lambda robot: task.rehearse(robot, action), poses)

    @cached_property
    def _rehearsal(self) -> "Rehearsal":
        from rl_core.sim.safe_planning import cautious_rehearsal  # only a rig's limits need it

        assert self.rig
        return cautious_rehearsal(self.rig)

    def make_learner(self, seed: int) -> Learner:
        """Build the learner, warm-started from the weights if there are any."""
        if self.kind.make_learner is None:
            raise InputError(f"The policy {self.config.policy!r} does not learn. Choose another.")
        learner = self.kind.make_learner(self.config, seed, self.device)
        if self.warm_starts:
            check_roles(self.warm_starts, learner.weights(), f"The policy {self.config.policy!r}")
        if self.weights is not None:
            learner.warm_start(self.weights)
        return learner
