"""Checks the arguments of a public function against its annotations."""

import inspect
import json
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from rl_core.config.rig_names import find_rig
from rl_core.contracts.calls import checked_names
from rl_core.contracts.errors import InputError

if TYPE_CHECKING:
    from rl_core.runs.resolution import SetupRequest

PathLike = str | Path
Overrides = Mapping[str, Any] | Sequence[str]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Episodes = Annotated[int, Field(ge=1, le=10**6)]
Steps = Annotated[int, Field(ge=1, le=10**12)]
Workers = Annotated[int, Field(ge=1, le=1024)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# Of a union, pydantic would tell what each member wants.
_REMEDIES: dict[object, str] = {
    PathLike: "Give a path",
    PathLike | None: "Give a path",
    Sequence[PathLike]: "Give a list of paths",
    Overrides: 'Give a dict such as {"train.steps": 1000}, or a list of KEY=VALUE',
}
_ANY_CLASS = ConfigDict(arbitrary_types_allowed=True)
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def checked_value(name: str, value: Any, annotation: Any) -> Any:
    """Return `value` as the annotated type, such as 1000 for 1e3, or raise `InputError`."""
    if isinstance(value, np.generic):
        value = value.item()
    given = f"The argument `{name}` is {reprlib.repr(value)}."
    try:
        read = TypeAdapter(annotation, config=_ANY_CLASS).validate_python(value)
    except ValidationError as error:
        wanted = _REMEDIES.get(annotation, error.errors()[0]["msg"])
        raise InputError(f"{given} {wanted}.") from None
    if isinstance(value, bool) and not isinstance(read, bool):
        raise InputError(f"{given} Give a number.")
    return read


def checked(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a function raise `InputError` for an argument that is unknown, missing or ill-typed."""
    signature = inspect.signature(function)
    parameters = signature.parameters

    @checked_names
    @wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name != "self":
                bound.arguments[name] = checked_value(name, value, parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return call


def as_path(path: PathLike) -> Path:
    """Return a path, with its ~ expanded as a shell would."""
    if path == "":
        raise InputError("A path is empty. Give one, or leave the argument out.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def optional_path(path: PathLike | None) -> Path | None:
    """Like `as_path`, but pass None on."""
    return None if path is None else as_path(path)


def as_request(
    task: str,
    *,
    policy: str | None,
    mode: str | None,
    checkpoint: PathLike | None,
    rig: PathLike | None,
    config: PathLike | None,
    overrides: Overrides,
    scene: PathLike | None = None,
    assets: PathLike | None = None,
    device: str = "cpu",
) -> "SetupRequest":
    """Return what the arguments that the public functions share ask for."""
    from rl_core.runs.resolution import SetupRequest  # slow, and `train` must count that time

    if isinstance(overrides, Mapping):
        overrides = [f"{key}={_as_yaml(value)}" for key, value in overrides.items()]
    return SetupRequest(
        task,
        policy=policy,
        mode=mode,
        checkpoint=optional_path(checkpoint),
        rig=None if rig is None else find_rig(str(rig)),
        config=optional_path(config),
        overrides=overrides,
        scene=optional_path(scene),
        assets=optional_path(assets),
        device=device,
    )


def _as_yaml(value: object) -> str:
    def plain(each: object) -> object:
        return each.tolist() if isinstance(each, np.ndarray | np.generic) else str(each)

    return json.dumps(value, default=plain, ensure_ascii=False)
