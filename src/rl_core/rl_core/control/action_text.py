"""Actions as an operator reads and types them: `lift left=-0.2,0,0.02 right=0.2,0,0.02`."""

import re
from dataclasses import replace

import numpy as np

from rl_core.contracts.data import Action
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import TaskSpec


def answer_word(typed: str) -> str:
    """Return what an operator's line means, however they abbreviate or capitalise it."""
    word = typed.strip().lower()
    return {"": "approve", "s": "stop", "r": "reject"}.get(word, word)


def action_text(action: Action) -> str:
    """Return an action in the form that `parse_action` reads, to a tenth of a millimetre."""
    words = [
        f"{name}={','.join(f'{round(value, 4):g}' for value in values.ravel().tolist())}"
        for name, values in action.parameters.items()
    ]
    return " ".join([action.primitive, *words])


def parse_action(text: str) -> Action:
    """Read a primitive and its parameters, all as flat float64 arrays."""
    primitive, *words = re.sub(r"\s*([,=])\s*", r"\1", text).split() or [""]
    parameters = {}
    for word in words:
        name, _, numbers = word.partition("=")
        try:
            parameters[name] = np.array(numbers.strip("[]()").split(","), np.float64)
        except ValueError as error:
            raise InputError(f"{word!r} is not NAME=NUMBERS, such as left=-0.2,0,0.02.") from error
    return Action(primitive, parameters)


def fitted(action: Action, spec: TaskSpec) -> Action:
    """Give an action's parameters the spec's shapes and types, wherever that loses nothing."""
    parameters = dict(action.parameters)
    for name, wanted in spec.primitives.get(action.primitive, {}).items():
        values = parameters.get(name)
        if values is not None and values.size == np.prod(wanted.shape):
            with np.errstate(invalid="ignore"):
                cast = values.astype(wanted.dtype).reshape(wanted.shape)
            if cast.dtype.kind == "f" or (cast.ravel() == values.ravel()).all():
                parameters[name] = cast
    return replace(action, parameters=parameters)
