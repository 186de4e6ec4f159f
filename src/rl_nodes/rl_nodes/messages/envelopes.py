"""Writes rl_interfaces messages. `rl_core.storage.messages` reads them."""

import array
from functools import cache
from typing import Any

import numpy as np
from std_msgs.msg import Header

from rl_core.config.layers import config_yaml
from rl_core.contracts.config import TaskConfig
from rl_core.contracts.data import (
    Action,
    Array,
    Arrays,
    Decision,
    EpisodeKey,
    Outcome,
    Query,
    Transition,
    Weights,
)
from rl_core.storage.messages import FORMAT_VERSION, wire_dtype
from rl_interfaces import msg
from rl_interfaces.action import ExecutePrimitive
from rl_interfaces.srv import SelectAction


def byte_field(values: Array) -> "array.array[int]":
    """Return the row-major bytes of `values` in the one type that rclpy takes without a loop."""
    return array.array("B", values.tobytes())


def with_data(message: Any, values: Array) -> Any:
    """Fill a message's empty `data` with one copy, where assigning a `byte_field` makes three."""
    message.data.frombytes(values.ravel().view(np.uint8).data)
    return message


@cache
def _dtype_name(dtype: np.dtype[Any]) -> str:
    """NumPy spells it anew each time, which takes longer than writing a small array."""
    return dtype.name


def _write_array(name: str, values: Array) -> msg.NamedArray:
    dtype = _dtype_name(values.dtype)
    message = msg.NamedArray(name=name, dtype=dtype, shape=values.shape)
    return with_data(message, np.asarray(values, wire_dtype(name, dtype)))


def write_arrays(arrays: Arrays) -> list[msg.NamedArray]:
    """Write a NamedArray[]."""
    return [_write_array(name, values) for name, values in arrays.items()]


def write_key(key: EpisodeKey) -> msg.EpisodeKey:
    """Write an EpisodeKey."""
    return msg.EpisodeKey(stream=key.stream.value, split=key.split, seed=key.seed, index=key.index)


def write_action(action: Action) -> msg.Primitive:
    """Write a Primitive."""
    parameters = write_arrays(action.parameters)
    return msg.Primitive(name=action.primitive, frame_id=action.frame, parameters=parameters)


def write_result(outcome: Outcome, executed: Action) -> ExecutePrimitive.Result:
    """Write the result of an ExecutePrimitive goal that has succeeded."""
    return ExecutePrimitive.Result(
        executed=write_action(executed),
        stage=outcome.stage,
        terminated=bool(outcome.terminated),
        truncated=bool(outcome.truncated),
        overruled=outcome.overruled,
    )


def write_query(query: Query) -> SelectAction.Request:
    """Write a SelectAction request."""
    return SelectAction.Request(
        observation=write_arrays(query.observation),
        state=write_arrays(query.state),
        seed=query.seed,
        explore=query.explore,
    )


def write_decision(decision: Decision) -> msg.Decision:
    """Write a Decision."""
    return msg.Decision(
        action=write_action(decision.action),
        chooser=decision.chooser.value,
        weights_version=int(decision.weights_version),
        state=write_arrays(decision.state),
        extras=write_arrays(decision.extras),
    )


def write_config(header: Header, task: str, run: str, config: TaskConfig) -> msg.RunConfig:
    """Write a RunConfig."""
    return msg.RunConfig(
        header=header, format_version=FORMAT_VERSION, task=task, run=run, yaml=config_yaml(config)
    )


def write_transition(
    header: Header, task: str, transition: Transition, command_ids: tuple[str, str] = ("", "")
) -> msg.Transition:
    """Write a Transition. `command_ids` name the commands that its two observations follow."""
    return msg.Transition(
        header=header,
        format_version=FORMAT_VERSION,
        task=task,
        run=transition.run,
        episode=write_key(transition.episode),
        step=transition.step,
        stage=transition.stage,
        command_id=command_ids[0],
        next_command_id=command_ids[1],
        observation=write_arrays(transition.observation),
        truth=write_arrays(transition.truth),
        decision=write_decision(transition.decision),
        executed=write_action(transition.executed),
        next_observation=write_arrays(transition.next_observation),
        next_truth=write_arrays(transition.next_truth),
        terminated=bool(transition.terminated),
        truncated=bool(transition.truncated),
    )


def write_weights(header: Header, task: str, policy: str, weights: Weights) -> msg.Weights:
    """Write Weights."""
    return msg.Weights(
        header=header,
        format_version=FORMAT_VERSION,
        task=task,
        policy=policy,
        version=int(weights.version),
        tensors=write_arrays(weights.tensors),
    )
