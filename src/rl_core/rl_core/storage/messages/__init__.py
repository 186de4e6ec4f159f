"""Reads rl_interfaces messages. Only plain attributes are used, so bags need no ROS."""

import math
from collections.abc import Iterable
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from rl_core.contracts.data import (
    Action,
    Array,
    Arrays,
    Chooser,
    Decision,
    EpisodeKey,
    Query,
    Stream,
    Transition,
    Weights,
)
from rl_core.contracts.specs import SpecError

FORMAT_VERSION = 1  # of Transition, RunConfig and Weights, which bags store

DTYPES = frozenset(
    ["bool", "float16", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)

# Below camera/NAME/, as realsense2_camera names them. Nodes and readers of bags must agree on it.
CAMERA_PARTS = {
    "color": "color/image_raw",
    "depth": "aligned_depth_to_color/image_raw",
    "info": "color/camera_info",
}
_Member = TypeVar("_Member", bound=Enum)


def camera_topic(camera: str, part: str) -> str:
    """Return the relative name of a camera's `color`, `depth` or `info`."""
    return f"camera/{camera}/{CAMERA_PARTS[part]}"


def wire_dtype(name: str, dtype: str) -> np.dtype[Any]:
    """Return the type in which the array `name` travels; raise `SpecError` if it cannot."""
    if dtype not in DTYPES:
        raise SpecError(f"The array {name!r} is {dtype!r}; expected one of {sorted(DTYPES)}.")
    return np.dtype(dtype).newbyteorder("<")


def _read_array(message: Any) -> Array:
    dtype = wire_dtype(message.name, message.dtype)
    shape = tuple(int(size) for size in message.shape)
    try:
        values = np.frombuffer(message.data, dtype).reshape(shape)
    except ValueError as error:
        raise SpecError(
            f"The array {message.name!r} has {len(message.data)} bytes; "
            f"{message.dtype} {shape} needs {math.prod(shape) * dtype.itemsize}."
        ) from error
    return values.astype(message.dtype)  # a copy: aligned, writable and free of the message


def read_arrays(messages: Iterable[Any]) -> Arrays:
    """Read a NamedArray[]; raise `SpecError` for one that contradicts itself."""
    arrays = {}
    for message in messages:
        if message.name in arrays:
            raise SpecError(f"The array {message.name!r} is in one message twice.")
        arrays[message.name] = _read_array(message)
    return arrays


def _member(kind: type[_Member], value: str) -> _Member:
    choices = [member.value for member in kind]
    if value not in choices:
        raise SpecError(f"Unknown {kind.__name__.lower()} {value!r}; expected one of {choices}.")
    return kind(value)


def check_format(what: str, message: Any) -> None:
    """Raise `SpecError` for a message of another format version."""
    if message.format_version != FORMAT_VERSION:
        raise SpecError(
            f"{what} has format version {message.format_version}, and this release reads "
            f"{FORMAT_VERSION}. Use the same release on both sides."
        )


def read_key(message: Any) -> EpisodeKey:
    """Read an EpisodeKey."""
    stream = _member(Stream, message.stream)
    return EpisodeKey(stream, message.split, int(message.seed), int(message.index))


def read_action(message: Any) -> Action:
    """Read a Primitive."""
    return Action(message.name, read_arrays(message.parameters), message.frame_id)


def read_query(request: Any) -> Query:
    """Read a SelectAction request."""
    observation = read_arrays(request.observation)
    state = read_arrays(request.state)
    return Query(observation, state, int(request.seed), bool(request.explore))


def read_decision(message: Any) -> Decision:
    """Read a Decision."""
    return Decision(
        action=read_action(message.action),
        chooser=_member(Chooser, message.chooser),
        weights_version=int(message.weights_version),
        state=read_arrays(message.state),
        extras=read_arrays(message.extras),
    )


def read_transition(message: Any, task: str) -> Transition:
    """Read a Transition; raise `SpecError` for one of another task or format."""
    check_format("The transition", message)
    if message.task != task:
        raise SpecError(f"The transition is of the task {message.task!r}, not {task!r}.")
    return Transition(
        run=message.run,
        episode=read_key(message.episode),
        step=int(message.step),
        stage=message.stage,
        observation=read_arrays(message.observation),
        truth=read_arrays(message.truth),
        decision=read_decision(message.decision),
        executed=read_action(message.executed),
        next_observation=read_arrays(message.next_observation),
        next_truth=read_arrays(message.next_truth),
        terminated=bool(message.terminated),
        truncated=bool(message.truncated),
    )


def read_weights(message: Any, task: str, policy: str) -> Weights:
    """Read Weights; raise `SpecError` for those of another policy or format."""
    check_format("The weights message", message)
    if (message.task, message.policy) != (task, policy):
        raise SpecError(
            f"The weights are for {message.task}.{message.policy}, not {task}.{policy}."
        )
    return Weights(int(message.version), read_arrays(message.tensors))
