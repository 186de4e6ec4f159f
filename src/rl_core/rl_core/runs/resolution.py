"""Resolves what the user asked for into a `Setup`: first the weights, and then the config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from rl_core.config.layers import (
    Layer,
    as_it_was,
    build_config,
    default_settings,
    file_layer,
    override_layer,
)
from rl_core.contracts.errors import InputError
from rl_core.contracts.protocols import SceneFiles
from rl_core.contracts.registry import find_policy, find_task
from rl_core.runs.setup import Setup
from rl_core.runs.warm_starts import WarmStart, merge_roles
from rl_core.storage.checkpoints import Checkpoint, find_checkpoint, read_checkpoint
from rl_core.storage.rig_files import is_base_rig, rig_layers


class WeightsSource(Enum):
    """Where weights come from. A checkpoint brings its whole config, unless it is `AS_SHIPPED`."""

    SHIPPED = auto()  # the checkpoint, or else the shipped weights with their `shipped_sections`
    FRESH = auto()  # the checkpoint, or else none: training starts from nothing
    AS_SHIPPED = auto()  # as `SHIPPED`, but a checkpoint too brings only those sections


@dataclass(frozen=True)
class SetupRequest:
    """The options of a command or a node.

    A later source of settings wins: the defaults, the checkpoint, `recorded`, `saved`, `rig`,
    `config`, `overrides`, and last `policy` and `mode`.
    """

    task: str
    policy: str | None = None
    mode: str | None = None
    checkpoint: Path | None = None
    weights: WeightsSource = WeightsSource.SHIPPED
    warm_starts: Mapping[str, Path] = field(default_factory=dict)  # by role; they bring no config
    recorded: Layer | None = None  # a bag's config; the sections of the weights win over it
    saved: Layer | None = None  # the config of a run that is being resumed
    rig: Path | None = None
    config: Path | None = None
    overrides: Sequence[str] = ()
    scene: Path | None = None
    assets: Path | None = None
    device: str = "cpu"


def resolve(request: SetupRequest) -> Setup:
    """Return the task, config and weights; raise `InputError` for what cannot be used."""
    task = request.task
    config_type = find_task(task).config_type
    defaults = default_settings(config_type)
    layers = _config_layers(request)
    files = SceneFiles(_existing(request.scene), _existing(request.assets))
    check_device(request.device)

    path = request.checkpoint
    shipped_policy = None
    wants_shipped = path is None and request.weights is WeightsSource.SHIPPED
    if wants_shipped or request.weights is WeightsSource.AS_SHIPPED:
        shipped_policy = _last_value("policy", defaults, layers)
        path = _shipped_weights(request, shipped_policy, _last_value("mode", defaults, layers))
    stored = None
    if path is not None:
        path = find_checkpoint(path).absolute()
        stored = read_checkpoint(path, task)
        layers = _with_stored_config(request, layers, path, stored, shipped_policy)

    config = build_config(config_type, defaults, layers)
    kind = find_policy(task, config.policy)
    weights = None
    if path and stored and (kind.make_learner or kind.shipped_weights):
        weights = stored.weights
        if kind.needs_own_weights and request.weights is not WeightsSource.FRESH:
            _check_trained_as(task, path, stored, config.policy)
    else:
        path = None  # a baseline takes only the config from a checkpoint
    origins: dict[str, WarmStart] = {}
    if request.warm_starts:
        weights, origins = merge_roles(task, weights, request.warm_starts)
    return Setup(task, config, weights, path, files, request.device, origins)


def _config_layers(request: SetupRequest) -> list[Layer]:
    config_type = find_task(request.task).config_type
    layers = [as_it_was(config_type, layer) for layer in (request.recorded, request.saved) if layer]
    if request.rig:
        if "rig" in config_type.model_fields and is_base_rig(request.rig):
            raise InputError(
                f"{request.rig} is a mobile base's rig, and the task {request.task} needs one with "
                "arms. Give such a rig, or leave the rig out."
            )
        layers += rig_layers(request.rig, request.task, with_policy=request.checkpoint is None)
    if request.config:
        layers.append(file_layer(request.config))
    layers += map(override_layer, request.overrides)
    named = {"policy": request.policy, "mode": request.mode}
    return layers + [Layer(f"The {key}", {key: value}) for key, value in named.items() if value]


def _shipped_weights(request: SetupRequest, policy: str, mode: str) -> Path | None:
    kind = find_policy(request.task, policy)
    shipped = kind.shipped_by_mode.get(mode, kind.shipped_weights)
    is_missing = not shipped.is_file() if shipped else kind.make_learner is not None
    if is_missing and request.checkpoint in (None, shipped):
        raise InputError(
            f"The {request.task} policy {policy!r} has no shipped weights. "
            f"Train it with `rl train {request.task}` and give that run as the checkpoint."
        )
    return request.checkpoint or shipped


def _with_stored_config(
    request: SetupRequest, layers: list[Layer], path: Path, stored: Checkpoint, shipped: str | None
) -> list[Layer]:
    """Put a checkpoint's config under the layers. `shipped` names the policy that ships it."""
    config_type = find_task(request.task).config_type
    values = stored.config
    if shipped:
        _check_trained_as(request.task, path, stored, shipped)
        sections = find_policy(request.task, shipped).shipped_sections
        values = {key: value for key, value in values.items() if key in sections}
    if recorded := request.recorded:
        default = default_settings(config_type)["policy"]
        own = find_policy(request.task, stored.config.get("policy", default)).shipped_sections
        if not shipped:
            own += ("policy",)
        rest = {key: value for key, value in layers[0].values.items() if key not in own}
        layers = [replace(recorded, values=rest), *layers[1:]]
    layer = Layer(f"The config in {path}", values, stored=True)
    # The shipped weights belong to this release, whenever they were trained.
    return [as_it_was(config_type, layer) if request.checkpoint else layer, *layers]


def _last_value(key: str, defaults: Mapping[str, object], layers: Sequence[Layer]) -> str:
    given = [layer.values[key] for layer in layers if key in layer.values]
    return str(given[-1] if given else defaults[key])


def _existing(path: Path | None) -> Path | None:
    if path is not None and not path.exists():
        raise InputError(f"{path} does not exist. Check the path of the scene or assets.")
    return path.resolve() if path else None


def _check_trained_as(task: str, path: Path, stored: Checkpoint, policy: str) -> None:
    """Refuse another policy's weights, unless this one ships with them too."""
    trained_as = stored.config.get("policy", policy)
    if trained_as != policy and path != find_policy(task, policy).shipped_weights:
        raise InputError(
            f"{path} was trained as {trained_as!r}, not {policy!r}. Give that policy's own."
        )


def check_device(device: str) -> None:
    """Raise `InputError` unless PyTorch can compute there."""
    if device == "cpu":
        return
    import torch  # takes seconds, and most nodes never need it

    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"The device {device!r} cannot be used ({cause}). Try cpu.") from error
