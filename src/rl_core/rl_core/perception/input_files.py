"""Reads a user's file within a size limit, and decodes .npy files without pickle."""

import io
from pathlib import Path

import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

NPY_MAGIC = b"\x93NUMPY"


def read_input(path: Path, what: str, max_mebibytes: int) -> bytes:
    """Return a file's content, or raise `InputError` that calls it the `what`."""
    try:
        with path.open("rb") as file:
            content = file.read((max_mebibytes << 20) + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from error
    if not content:
        raise InputError(f"The {what} {path} is empty. Save it again.")
    if len(content) > max_mebibytes << 20:
        raise InputError(
            f"The {what} {path} is over the limit of {max_mebibytes} MiB. Check the path."
        )
    return content


def decode_npy(content: bytes, path: Path) -> Array:
    """Return the real numbers in a .npy file."""
    try:
        array: Array = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # a damaged header raises errors of Python's own parser, too
        raise InputError(
            f"{path} is damaged or holds Python objects. Save a numeric array with numpy.save."
        ) from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"{path} holds {array.dtype} values. Save an array of real numbers.")
    return array
