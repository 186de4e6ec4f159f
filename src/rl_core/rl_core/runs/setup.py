"""Resolves what the user asked for into a task, its config, a policy and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rl_core.config.layers import Layer, build_config, file_layer, override_layer
from rl_core.contracts.config import TaskConfig
from rl_core.contracts.data import Stream, Weights
from rl_core.contracts.errors import InputError, unknown_choice
from rl_core.contracts.protocols import Learner, Policy, PolicyKind, SceneFiles, Task
from rl_core.contracts.registry import find_policy, find_task
from rl_core.runs.loop import LocalEnvironment
from rl_core.runs.warm_starts import WarmStart, check_roles, merge_roles
from rl_core.storage.checkpoints import find_checkpoint, read_checkpoint
from rl_core.storage.rig_files import rig_layers
from rl_core.storage.start_sets import StartSet, is_start_set, read_start_set

SCORED_EPISODES = 200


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

    def scene_notes(self) -> list[str]:
        """Return what the task has to tell about the user's scene."""
        return list(getattr(self.task, "scene_notes", lambda files: ())(self.files))

    def make_environment(self) -> LocalEnvironment:
        """Build the simulator and its perception."""
        return LocalEnvironment(self.task.make_world(self.files), self.task.make_perceiver())

    def make_policy(self) -> Policy:
        """Build the policy, with the weights if there are any."""
        policy = self.kind.make_policy(self.config, self.device)
        if self.weights is not None:
            policy.load(self.weights)
        return policy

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


def real_task(setup: Setup) -> Any:
    """Return the task, if it has what `rl_core.control.workcell` asks for."""
    if not hasattr(setup.task, "make_real_world"):
        raise InputError(f"The task {setup.task_name} runs only in simulation.")
    return setup.task


def _check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch  # takes seconds, and most nodes never need it

    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"The device {device!r} cannot be used ({cause}). Try cpu.") from error


def resolve(
    task: str,
    *,
    policy: str | None = None,
    mode: str | None = None,
    checkpoint: Path | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    scene: Path | None = None,
    assets: Path | None = None,
    device: str = "cpu",
    shipped: bool = True,
    saved: Layer | None = None,
    warm_starts: Mapping[str, Path] | None = None,
    as_shipped: bool = False,
    recorded: Layer | None = None,
    rig: Path | None = None,
) -> Setup:
    """Merge defaults < checkpoint < `saved` < `rig` < `config` < `overrides` < `policy` and `mode`.

    Without a checkpoint, a policy that needs weights gets its shipped ones, unless `shipped` is
    false: training starts from nothing. They bring only the policy's `shipped_sections` of their
    config, as does a checkpoint `as_shipped`. `saved` is the config of a run that is being resumed.
    `warm_starts` replace single roles of the weights, and bring no config. `recorded` is the config
    in a bag: it comes after the checkpoint's, but for the sections that the weights depend on.
    """
    config_type: type[TaskConfig] = find_task(task).config_type
    defaults = config_type.model_validate({}).model_dump(mode="json")
    layers = [layer for layer in (recorded, saved) if layer]
    layers += rig_layers(rig, task, with_policy=checkpoint is None) if rig else []
    layers += [file_layer(config)] if config else []
    layers += [override_layer(override) for override in overrides]
    named = {"policy": policy, "mode": mode}
    layers += [Layer(f"The {key}", {key: value}) for key, value in named.items() if value]
    for path in (scene, assets):
        if path is not None and not path.exists():
            raise InputError(f"{path} does not exist. Check the path of the scene or assets.")
    _check_device(device)

    sections = None  # all
    if as_shipped or (checkpoint is None and shipped):
        name = str([defaults["policy"], *_values_of("policy", layers)][-1])
        kind = find_policy(task, name)
        in_mode = str([defaults["mode"], *_values_of("mode", layers)][-1])
        own_file = kind.shipped_by_mode.get(in_mode, kind.shipped_weights)
        checkpoint = checkpoint or own_file
        sections = kind.shipped_sections
        missing = checkpoint == own_file and not (checkpoint and checkpoint.is_file())
        if missing and (checkpoint or kind.make_learner):
            raise InputError(
                f"The {task} policy {name!r} has no shipped weights. "
                f"Train it with `rl train {task}` and give that run as the checkpoint."
            )
    weights = None
    if checkpoint is not None:
        checkpoint = find_checkpoint(checkpoint).absolute()
        stored = read_checkpoint(checkpoint, task)
        if sections is not None:
            _check_trained_as(checkpoint, stored.config, name)
        if recorded:
            own = find_policy(
                task, stored.config.get("policy", defaults["policy"])
            ).shipped_sections
            own += ("policy",) if sections is None else ()
            layers[0] = replace(recorded, values=_without(recorded.values, own))
        brought = {k: v for k, v in stored.config.items() if sections is None or k in sections}
        layers.insert(0, Layer(f"The config in {checkpoint}", brought, stored=True))
        weights = stored.weights

    resolved = build_config(config_type, defaults, layers)
    kind = find_policy(task, resolved.policy)
    if not (kind.make_learner or kind.shipped_weights):
        weights = checkpoint = None  # a baseline takes only the config from a checkpoint
    if checkpoint and shipped and kind.needs_own_weights:
        _check_trained_as(checkpoint, stored.config, resolved.policy)
    origins: dict[str, WarmStart] = {}
    if warm_starts:
        weights, origins = merge_roles(task, weights, warm_starts)
    files = SceneFiles(scene and scene.resolve(), assets and assets.resolve())
    return Setup(task, resolved, weights, checkpoint, files, device, origins)


def _check_trained_as(checkpoint: Path, config: Mapping[str, object], policy: str) -> None:
    if (trained_as := config.get("policy", policy)) != policy:
        raise InputError(
            f"{checkpoint} was trained as {trained_as!r}, not {policy!r}. Give that policy's own."
        )


def _without(values: Mapping[str, object], keys: Sequence[str]) -> dict[str, object]:
    return {key: value for key, value in values.items() if key not in keys}


def _values_of(key: str, layers: Sequence[Layer]) -> list[object]:
    return [layer.values[key] for layer in layers if key in layer.values]
