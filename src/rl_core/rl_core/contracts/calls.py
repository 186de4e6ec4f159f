"""Makes a public function tell of a misspelt or missing argument, as the commands do."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from rl_core.contracts.errors import InputError, unknown_choice

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def checked_names(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a function raise `InputError` for an argument that is unknown or missing."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        for name in kwargs:
            if name not in signature.parameters:
                raise unknown_choice("argument", name, set(signature.parameters) - {"self"})
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise InputError(f"{function.__qualname__}: {error}. See its `help`.") from None
        return function(*args, **kwargs)

    return call
